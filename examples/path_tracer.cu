// CUDA renders floats on its own thread, at a resolution that keeps changing. A window shows the
// newest frame, with a GL overlay. With --check it compares the window with the scene, and quits.
#include "common/drawing.hpp"
#include "common/run.hpp"

#include <glcuda/frame_queue.hpp>

#define GLFW_INCLUDE_NONE
#include <GLFW/glfw3.h>

#include <future>

namespace {

using Frames = glcuda::FrameQueue<glcuda::SharedImage<float4>>;

__device__ float noise(unsigned& state) {
    state = state * 747796405U + 2891336453U;
    return static_cast<float>((state ^ state >> 15U) * 277803737U >> 8U) / 16777216;
}

/// A red ball on a grey floor, under a blue sky.
__global__ void trace(cudaSurfaceObject_t image, glcuda::Extent size, unsigned seed) {
    const unsigned x = blockIdx.x * 16 + threadIdx.x, y = blockIdx.y * 16 + threadIdx.y;
    if (x >= size.width || y >= size.height) return;
    constexpr int samples = 64;
    unsigned state = (seed * size.height + y) * size.width + x;
    float red = 0, others = 0;
    for (int sample = 0; sample < samples; ++sample) {
        float at[3] = {0, 0, 3}, way[3] = {2 * (x + noise(state)) / size.width - 1,
                                           2 * (y + noise(state)) / size.height - 1, -1.5F};
        float weight = 1, tint = 1;
        for (int bounce = 0; bounce < 5; ++bounce) {
            const auto dot = [](const float* a, const float* b) {
                return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
            };
            const float b = dot(at, way), inside = b * b - dot(way, way) * (dot(at, at) - 1);
            const bool ball = inside > 0 && b < 0;
            if (!ball && way[1] >= 0) {
                red += weight, others += weight * tint;
                break;
            }
            const float distance =
                ball ? (-b - sqrtf(inside)) / dot(way, way) : (-1 - at[1]) / way[1];
            const float up = 2 * noise(state) - 1, turn = 2 * noise(state),
                        flat = sqrtf(1 - up * up);
            const float scatter[3] = {flat * cospif(turn), up, flat * sinpif(turn)};
            for (int i = 0; i < 3; ++i) {
                at[i] += distance * way[i];
                way[i] = (ball ? at[i] : i == 1 ? 1.0F : 0.0F) + 0.99F * scatter[i];
            }
            weight *= ball ? 0.9F : 0.6F, tint *= ball ? 0.1F : 1;
        }
    }
    surf2Dwrite(float4{0.8F * red / samples, 0.9F * others / samples, others / samples, 1}, image,
                16 * x, y);
}

void render(const Frames& queue) {
    auto producer = queue.cuda_producer(cudaStreamPerThread);
    for (unsigned number = 0; auto frame = producer.acquire(); ++number) {
        const glcuda::Extent size = frame.size();
        const dim3 blocks{(size.width + 15) / 16, (size.height + 15) / 16};
        trace<<<blocks, dim3{16, 16}, 0, cudaStreamPerThread>>>(frame.view().surface(), size,
                                                                number);
        example::check(cudaGetLastError());
        frame.publish();
        const unsigned side = 128 + 64 * (number / 200 % 7);
        queue.resize({side, side});
    }
}

bool show(GLFWwindow* window, const Frames& queue, bool check) {
    example::use_vertices(example::make_buffer(48));
    example::use_program(
        "out vec2 at; void main() { at = ivec2(gl_VertexID & 1, gl_VertexID >> 1) * 2;"
        "gl_Position = vec4(at * 2 - 1, 0, 1); }",
        "uniform sampler2D image; in vec2 at; out vec4 colour;"
        "void main() { colour = texture(image, at); }");
    auto consumer = queue.gl_consumer();
    for (unsigned last_width = 0, resizes = 0; glfwWindowShouldClose(window) == 0;
         glfwPollEvents()) {
        const auto frame = consumer.acquire();
        if (!frame) return false;
        int width = 0, height = 0;
        glfwGetFramebufferSize(window, &width, &height);
        glViewport(0, 0, width, height);
        glBindTexture(GL_TEXTURE_2D, frame.gl_handle());
        glDrawArrays(GL_TRIANGLES, 0, 3);

        glEnable(GL_SCISSOR_TEST); // The overlay: a bar as long as the frame is wide.
        glScissor(0, 0, static_cast<int>(frame.size().width), 8);
        glClearColor(0, 1, 0, 1);
        glClear(GL_COLOR_BUFFER_BIT);
        glDisable(GL_SCISSOR_TEST);

        if (check) {
            uchar4 sky{}, ball{}, bar{};
            glReadPixels(4, height - 4, 1, 1, GL_RGBA, GL_UNSIGNED_BYTE, &sky);
            glReadPixels(width / 2, height / 2, 1, 1, GL_RGBA, GL_UNSIGNED_BYTE, &ball);
            glReadPixels(4, 4, 1, 1, GL_RGBA, GL_UNSIGNED_BYTE, &bar);
            if (sky.x != 204 || sky.z != 255 || ball.x < 4 * ball.z + 20 || bar.y != 255)
                return false;
            resizes += std::exchange(last_width, frame.size().width) != frame.size().width ? 1 : 0;
            if (resizes == 10) return true;
        }
        glfwSwapBuffers(window);
    }
    return true;
}

} // namespace

int main(int argc, char** argv) {
    const int status = example::run_on_gpu([&] {
        GLFWwindow* window = glfwInit() != GLFW_FALSE
                                 ? glfwCreateWindow(512, 512, "glcuda", nullptr, nullptr)
                                 : nullptr;
        if (window == nullptr) throw std::runtime_error{"There is no display for a window."};
        glfwMakeContextCurrent(window);
        gladLoadGL(glfwGetProcAddress);
        const Frames queue{{128, 128}, GL_RGBA32F, {glcuda::QueuePolicy::newest_only}};
        auto rendering = std::async(std::launch::async, render, queue);
        const bool right = show(window, queue, argc > 1 && argv[1] == std::string{"--check"});
        rendering.get(); // The end of the consumer closed the queue.
        return right;
    });
    glfwTerminate();
    return status;
}
