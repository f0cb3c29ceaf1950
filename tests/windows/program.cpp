// Buffers, images, copies and a queue under WGL. With --no-driver, checks that CUDA is missing.
#include <windows.h>

#include <GL/gl.h>
#include <GL/glext.h>

#include <glcuda/copy.hpp>
#include <glcuda/diagnose.hpp>
#include <glcuda/frame_queue.hpp>

#include <future>
#include <iostream>

namespace {

using Words = std::vector<unsigned>;

template <class... Args> void gl(const char* name, Args... args) {
    reinterpret_cast<void (*)(Args...)>(reinterpret_cast<void (*)()>(wglGetProcAddress(name)))(
        args...);
}

void require(bool fact, const char* what) {
    std::cout << what << (fact ? ": right\n" : ": WRONG\n");
    if (!fact) std::exit(1);
}

void start_gl() {
    HDC window = GetDC(CreateWindowA("STATIC", "glcuda", WS_POPUP, 0, 0, 2, 2, nullptr, nullptr,
                                     nullptr, nullptr));
    PIXELFORMATDESCRIPTOR format{};
    format.dwFlags = PFD_DRAW_TO_WINDOW | PFD_SUPPORT_OPENGL | PFD_DOUBLEBUFFER;
    format.cColorBits = 32;
    SetPixelFormat(window, ChoosePixelFormat(window, &format), &format);
    wglMakeCurrent(window, wglCreateContext(window));
}

Words in_buffer(GLuint name) {
    Words words(4);
    gl("glBindBuffer", GL_ARRAY_BUFFER, name);
    gl("glGetBufferSubData", GL_ARRAY_BUFFER, GLintptr{0}, GLsizeiptr{16}, words.data());
    return words;
}

Words in_texture(GLuint name) {
    Words words(4);
    glBindTexture(GL_TEXTURE_2D, name);
    glGetTexImage(GL_TEXTURE_2D, 0, GL_RGBA, GL_UNSIGNED_BYTE, words.data());
    return words;
}

void exchange(glcuda::Fallback fallback) {
    const Words words{1, 2, 3, 4}, flipped{3, 4, 1, 2};
    GLuint buffer = 0, texture = 0;
    gl("glGenBuffers", 1, &buffer);
    gl("glBindBuffer", GL_ARRAY_BUFFER, buffer);
    gl("glBufferData", GL_ARRAY_BUFFER, GLsizeiptr{16}, words.data(), GL_DYNAMIC_DRAW);
    glGenTextures(1, &texture);
    glBindTexture(GL_TEXTURE_2D, texture);
    glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA8, 2, 2, 0, GL_RGBA, GL_UNSIGNED_BYTE, nullptr);

    const glcuda::SharedBuffer<unsigned> shared{4, fallback};
    const auto linear = glcuda::DeviceArray::linear(shared.data(), 4);
    const auto array =
        glcuda::DeviceArray::interleaved(shared.data(), glcuda::ElementType::uint8, {2, 2}, 4);
    glcuda::copy(nullptr, glcuda::RegisteredBuffer<>{buffer, fallback}, linear);
    shared.map(nullptr).unmap();
    require(in_buffer(shared.gl_handle()) == words, "a registered and a shared buffer");
    glcuda::copy(nullptr, array.flipped(),
                 glcuda::RegisteredImage<>{texture, GL_TEXTURE_2D, fallback});
    require(in_texture(texture) == flipped, "a registered image");
    glcuda::copy(nullptr, array, glcuda::GLImage{texture, GL_TEXTURE_2D, fallback});
    require(in_texture(texture) == words, "a GLImage");

    const glcuda::FrameQueue<glcuda::SharedImage<>> queue{
        {2, 2}, GL_RGBA8, {glcuda::QueuePolicy::in_order, 3, fallback}};
    auto producing = std::async(std::launch::async, [&] {
        auto producer = queue.cuda_producer(nullptr);
        for (int i = 0; i < 10; ++i) {
            auto frame = producer.acquire();
            glcuda::copy(nullptr, i % 2 == 0 ? array : array.flipped(), frame);
            frame.publish();
        }
    });
    int right = 0;
    for (auto consumer = queue.gl_consumer(); const auto frame = consumer.acquire();)
        right +=
            in_texture(frame.gl_handle()) == (frame.number() % 2 == 0 ? words : flipped) ? 1 : 0;
    producing.get();
    require(right == 10, "a queue of images");

    glcuda::copy(nullptr, array, glcuda::GLFramebuffer{0, fallback}.color());
    Words shown(4);
    glReadPixels(0, 0, 2, 2, GL_RGBA, GL_UNSIGNED_BYTE, shown.data());
    require((shown[3] & 0xFFFFFFU) == 4, "the window");
}

} // namespace

int main(int argc, char**) try {
    start_gl();
    const glcuda::Diagnosis found = glcuda::diagnose();
    std::cout << found;
    // Here the double exports no memory, so shared resources need the fallback.
    require(found.verdict == (argc > 1 ? glcuda::Diagnosis::Verdict::unusable
                                       : glcuda::Diagnosis::Verdict::fallback_only),
            "the verdict");
    if (argc > 1) return 0;
    exchange(glcuda::Fallback::if_needed);
    exchange(glcuda::Fallback::always);
} catch (const std::exception& error) {
    std::cout << error.what() << '\n';
    return 1;
}
