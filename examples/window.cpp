// A resizable GLFW window that shows an image in device memory, by one copy in each frame.
// With --check it resizes itself, compares the window with the image, and quits.
#include "common/run.hpp"

#include <glad/gl.h>
#include <glcuda/allocator.hpp>
#include <glcuda/copy.hpp>

#define GLFW_INCLUDE_NONE
#include <GLFW/glfw3.h>

namespace {

constexpr unsigned side = 256;

/// Stands in for a kernel: a colour for each row.
void paint(unsigned* pixels, unsigned frame) {
    for (unsigned row = 0; row < side; ++row)
        example::check(
            cuMemsetD32Async(reinterpret_cast<CUdeviceptr>(pixels + std::size_t{row} * side),
                             0xFF000040U | (row + frame) % 256 << 8U, side, nullptr));
}

/// For --check: in every tenth frame, looks at the top right pixel and makes the window wider.
void check_and_resize(GLFWwindow* window, unsigned frame) {
    if (frame % 10 != 9) return;
    int width = 0, height = 0;
    unsigned char corner[4] = {};
    glfwGetFramebufferSize(window, &width, &height);
    glReadPixels(width - 1, height - 1, 1, 1, GL_RGBA, GL_UNSIGNED_BYTE, corner);
    if (corner[0] != 0x40 || corner[1] != (side - 1 + frame) % 256 || frame > 100)
        throw std::runtime_error{"The window does not show the image."};
    if (width > 600) glfwSetWindowShouldClose(window, GLFW_TRUE);
    else glfwSetWindowSize(window, width + 101, height + 33);
}

// glcuda's objects are locals here, so they go before the window and its context do.
bool show(GLFWwindow* window, bool check) {
    const glcuda::Context cuda{glcuda::Fallback::if_needed};
    const std::shared_ptr<unsigned> pixels{
        glcuda::ShareableAllocator<unsigned>{}.allocate(std::size_t{side} * side),
        glcuda::free_shareable};
    const auto image =
        glcuda::DeviceArray::interleaved(pixels.get(), glcuda::ElementType::uint8, {side, side}, 4);

    // Framebuffer 0 is the window, at whatever size it has when it is used.
    const glcuda::GLImage screen = glcuda::GLFramebuffer{0, glcuda::Fallback::if_needed}.color();
    glcuda::CopyOptions stretch;
    stretch.resize = glcuda::Filter::nearest;

    for (unsigned frame = 0; glfwWindowShouldClose(window) == 0; ++frame) {
        glfwPollEvents();
        while (glfwGetWindowAttrib(window, GLFW_ICONIFIED) != 0) glfwWaitEvents();
        paint(pixels.get(), frame);
        glcuda::copy(nullptr, image, screen, stretch);
        if (check) check_and_resize(window, frame);
        glfwSwapBuffers(window);
    }
    return true;
}

} // namespace

int main(int argc, char** argv) {
    glfwSetErrorCallback([](int, const char* message) { std::cerr << message << '\n'; });
    if (glfwInit() == GLFW_FALSE) return 1;
    glfwWindowHint(GLFW_CONTEXT_VERSION_MAJOR, 3);
    glfwWindowHint(GLFW_CONTEXT_VERSION_MINOR, 3);
    glfwWindowHint(GLFW_OPENGL_PROFILE, GLFW_OPENGL_CORE_PROFILE);
    GLFWwindow* window = glfwCreateWindow(320, 320, "glcuda", nullptr, nullptr);
    if (window == nullptr) return 1;
    glfwMakeContextCurrent(window);
    gladLoadGL(glfwGetProcAddress);
    const int status =
        example::run([&] { return show(window, argc > 1 && argv[1] == std::string{"--check"}); });
    glfwTerminate();
    return status;
}
