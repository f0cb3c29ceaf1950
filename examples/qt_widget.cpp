// A CUDA image in a QOpenGLWidget, whose context Qt remakes when it moves to another window.
// With --check it resizes and moves the widget, checks its pixels and device memory, and quits.
#include <QApplication>
#include <QOpenGLContext>
#include <QOpenGLWidget>

#include "common/run.hpp"

#include <glcuda/allocator.hpp>
#include <glcuda/copy.hpp>

#include <optional>

namespace {

class CudaWidget : public QOpenGLWidget {
public:
    explicit CudaWidget(const glcuda::DeviceArray& image) : image_{image} {}
    ~CudaWidget() override { let_go(); }

private:
    void initializeGL() override {
        goodbye_ =
            connect(context(), &QOpenGLContext::aboutToBeDestroyed, this, [this] { let_go(); });
    }

    // Qt gives the widget a new framebuffer for each size.
    void paintGL() override {
        if (!target_ || target_->gl_handle() != defaultFramebufferObject())
            target_.emplace(defaultFramebufferObject(), glcuda::Fallback::if_needed);
        glcuda::CopyOptions options;
        options.resize = glcuda::Filter::nearest;
        glcuda::copy(nullptr, image_.flipped(), target_->color(), options);
    }

    void let_go() {
        disconnect(goodbye_);
        makeCurrent();
        target_.reset();
        doneCurrent();
    }

    glcuda::DeviceArray image_;
    std::optional<glcuda::GLFramebuffer> target_;
    QMetaObject::Connection goodbye_;
};

bool show(bool check) {
    // Stands in for a kernel: red above, and blue below.
    const std::unique_ptr<void, void (*)(void*)> pixels{glcuda::allocate_shareable(8),
                                                        glcuda::free_shareable};
    CUcontext cuda = nullptr;
    example::check(cuDevicePrimaryCtxRetain(&cuda, 0));
    example::check(cuCtxSetCurrent(cuda));
    const unsigned colours[] = {0xFF0000FF, 0xFFFF0000};
    example::check(cuMemcpyHtoD(reinterpret_cast<CUdeviceptr>(pixels.get()), colours, 8));

    QWidget windows[2];
    CudaWidget widget{
        glcuda::DeviceArray::interleaved(pixels.get(), glcuda::ElementType::uint8, {1, 2}, 4)};
    std::size_t free_early = 0, free_now = 0, total = 0;
    for (int round = 0; round < (check ? 24 : 1); ++round) {
        widget.setParent(check ? &windows[round / 2 % 2] : nullptr);
        widget.resize(900 + round % 4 * 50, 700);
        widget.window()->show();
        widget.show();
        QApplication::processEvents();
        const QImage seen = widget.grabFramebuffer();
        if (seen.width() != widget.width() || seen.pixelColor(seen.width() - 1, 0) != Qt::red ||
            seen.pixelColor(0, seen.height() - 1) != Qt::blue)
            return false;
        example::check(cuMemGetInfo(round == 7 ? &free_early : &free_now, &total));
    }
    if (!check) return QApplication::exec() == 0;
    std::cout << "Device memory grew by " << static_cast<long>(free_early - free_now)
              << " bytes.\n";
    return free_now + (4U << 20U) > free_early;
}

} // namespace

int main(int argc, char** argv) {
    const QApplication application{argc, argv};
    glcuda::set_error_handler([](const glcuda::Error& error) { qFatal("%s", error.what()); });
    return example::run([&] { return show(argc > 1 && argv[1] == std::string{"--check"}); });
}
