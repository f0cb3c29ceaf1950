// CUDA to GL: a simulation runs flat out on a thread with no GL context, and a 60 Hz viewer draws
// whichever step is the newest.
#include "common/drawing.hpp"
#include "common/run.hpp"

#include <glcuda/egl.hpp>
#include <glcuda/frame_queue.hpp>

#include <algorithm>
#include <future>
#include <thread>

constexpr unsigned particles = 256, size = 512;
using Queue = glcuda::FrameQueue<glcuda::SharedBuffer<float4>>;

// A ring that turns. Its points are far enough apart to have a pixel each.
__global__ void step(glcuda::MappedSpan<float4> points, float time) {
    const float angle = time + 6.2831853F * static_cast<float>(threadIdx.x) / particles;
    points[threadIdx.x] = {0.9F * cosf(angle), 0.9F * sinf(angle), 0, 1};
}

void simulate(const Queue& queue, int device) {
    example::check(cudaSetDevice(device));
    auto producer = queue.cuda_producer(cudaStreamPerThread);
    for (float time = 0; auto frame = producer.acquire(); time += 0.001F) {
        step<<<1, particles, 0, cudaStreamPerThread>>>(frame.view(), time);
        frame.publish();
    }
}

bool view(const Queue& queue) {
    const GLuint screen = example::make_texture(GL_R8, size, size);
    example::use_program("layout(location = 0) in vec4 p; void main() { gl_Position = p; }",
                         "out vec4 colour; void main() { colour = vec4(1.0); }");
    auto consumer = queue.gl_consumer();
    auto shown = consumer.acquire();
    for (int refresh = 0; refresh < 30; ++refresh) {
        if (auto newer = consumer.try_acquire()) shown = std::move(newer);
        example::draw_into(screen, size, size);
        example::use_vertices(shown.gl_handle());
        glDrawArrays(GL_POINTS, 0, static_cast<GLsizei>(shown.size()));
        std::this_thread::sleep_for(
            std::chrono::microseconds{16'667}); // In place of a buffer swap.
    }
    std::cout << "In 30 refreshes the viewer reached step " << shown.number() << ".\n";
    std::vector<unsigned char> pixels(size * size);
    glReadPixels(0, 0, size, size, GL_RED, GL_UNSIGNED_BYTE, pixels.data());
    return shown.number() > 30 && std::count(pixels.begin(), pixels.end(), 255) == particles;
} // The consumer closes the queue here, which ends the simulation's loop.

int main() {
    return example::run_on_gpu([] {
        const glcuda::HeadlessContext gl;
        gladLoadGL(glcuda::HeadlessContext::get_proc_address);
        const glcuda::Context cuda;
        const Queue queue{particles, {glcuda::QueuePolicy::newest_only}};
        auto simulation = std::async(std::launch::async, simulate, queue, cuda.device());
        const bool right = view(queue);
        simulation.get();
        return right;
    });
}
