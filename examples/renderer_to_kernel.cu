// GL to CUDA: one thread renders frames, and another, in a shared context, reads every one of them
// in a kernel. Neither writes a fence, a flush or an event.
#include "common/drawing.hpp"
#include "common/run.hpp"

#include <glcuda/egl.hpp>
#include <glcuda/frame_queue.hpp>

#include <future>

constexpr unsigned size = 128, frames = 128;
using Queue = glcuda::FrameQueue<glcuda::SharedImage<uchar4>>;

__managed__ unsigned lit[frames];

__global__ void count_lit(cudaTextureObject_t frame, unsigned* total) {
    if (tex2D<uchar4>(frame, threadIdx.x, blockIdx.x).x > 0) atomicAdd(total, 1);
}

// Frame n is a bar n texels wide.
void render(const Queue& queue, const glcuda::HeadlessContext& context) {
    context.make_current();
    {
        auto producer = queue.gl_producer();
        for (unsigned n = 0; n < frames; ++n) {
            auto frame = producer.acquire();
            example::draw_into(frame.gl_handle(), size, size);
            const float white[] = {1, 1, 1, 1};
            glEnable(GL_SCISSOR_TEST);
            glScissor(0, 0, static_cast<GLsizei>(n), size);
            glClearBufferfv(GL_COLOR, 0, white);
            glDisable(GL_SCISSOR_TEST);
            frame.publish();
        }
    } // The producer closes the queue here.
    context.release();
}

bool measure_frames() {
    const glcuda::HeadlessContext gl;
    gladLoadGL(glcuda::HeadlessContext::get_proc_address);
    const glcuda::Context cuda;
    const glcuda::HeadlessContext shared = gl.create_shared();
    const Queue queue{{size, size}, GL_RGBA8};
    auto renderer = std::async(std::launch::async, render, queue, std::cref(shared));

    auto consumer = queue.cuda_consumer(cudaStreamPerThread);
    while (const auto frame = consumer.acquire())
        count_lit<<<size, size, 0, cudaStreamPerThread>>>(frame.view().texture(),
                                                          &lit[frame.number()]);
    renderer.get();
    example::check(cudaDeviceSynchronize());

    unsigned right = 0;
    for (unsigned n = 0; n < frames; ++n) right += lit[n] == n * size ? 1 : 0;
    std::cout << right << " of " << frames << " frames reached the kernel as they were drawn.\n";
    return right == frames;
}

int main() { return example::run_on_gpu(measure_frames); }
