// Long runs on a real GPU.
#include "../support/test.hpp"

#include <glcuda/frame_queue.hpp>

#include <malloc.h>

#include <future>
#include <random>
#include <thread>

using namespace test;
using glcuda::MappedSpan;
using glcuda::QueuePolicy;

namespace {

constexpr unsigned frames = 100'000, side = 32, words = side * side;

struct Usage {
    std::size_t device_free, heap, files;

    static Usage now() {
        glFinish();
        ok(cuCtxSynchronize());
        const auto heap = mallinfo2();
        return {free_device_memory(), heap.uordblks + heap.hblkhd, open_files()};
    }

    void check_flat_since(const Usage& before) const {
        MESSAGE("growth: device ", long(before.device_free - device_free), " B, heap ",
                long(heap - before.heap), " B, files ", long(files - before.files));
        CHECK(device_free + (4U << 20U) >= before.device_free);
        CHECK(heap <= before.heap + (256U << 10U));
        CHECK(files <= before.files);
    }
};

/// Holds up about one frame in 64 on the GPU, by up to 100 µs, each thread for another time.
__device__ void dawdle(unsigned frame) {
    if ((frame * 2654435761U) >> 26U == 0) __nanosleep((threadIdx.x * 97U) % 100'000U);
}

__global__ void stamp(MappedSpan<unsigned> frame, unsigned number) {
    dawdle(number);
    frame[threadIdx.x] = number;
}

/// The far corner of an image, whatever its size.
__global__ void stamp(cudaSurfaceObject_t frame, glcuda::Extent extent, unsigned number) {
    dawdle(number);
    surf2Dwrite(number, frame, 4 * (extent.width - 1 - threadIdx.x % side),
                extent.height - 1 - threadIdx.x / side);
}

__global__ void verify(MappedSpan<const unsigned> frame, unsigned number,
                       MappedSpan<unsigned> tally) {
    dawdle(number + 1);
    atomicAdd(&tally[frame[threadIdx.x] == number ? 0 : 1], 1);
}

__global__ void verify(cudaTextureObject_t frame, glcuda::Extent extent, unsigned number,
                       MappedSpan<unsigned> tally) {
    dawdle(number + 1);
    const auto found = tex2D<unsigned>(frame, extent.width - 1 - threadIdx.x % side,
                                       extent.height - 1 - threadIdx.x / side);
    atomicAdd(&tally[found == number ? 0 : 1], 1);
}

/// A compute shader on one frame, with the same kind of delay.
GLuint frame_shader(const char* body) {
    const GLuint program = compute_program(std::string{R"(
        layout(local_size_x = 1024) in;
        layout(std430, binding = 0) buffer Frame { uint frame[]; };
        layout(std430, binding = 1) buffer Tally { uint tally[]; };
        layout(binding = 0, r32ui) uniform uimage2D image;
        layout(location = 0) uniform uint number;
        void main() {
            uint i = gl_LocalInvocationIndex, x = number | 1u;
            if ((number * 40503u) % 64u == 0u) for (uint k = 0u; k < 4u * i; ++k) x = x * x * x + 2u;
            if (x == 0u) i = 0u;
            ivec2 corner = imageSize(image) - 1 - ivec2(i % 32u, i / 32u);)"} +
                                           body + "}");
    glUseProgram(program);
    return program;
}

void dispatch(unsigned number) {
    glUniform1ui(0, number);
    glDispatchCompute(1, 1, 1);
}

/// Holds up about one frame in 500 on the host.
void hesitate(std::minstd_rand& random) {
    if (random() % 500 == 0)
        std::this_thread::sleep_for(std::chrono::microseconds{random() % 1000});
}

/// Runs `write` on another thread and `read` on this one, and checks the order and the tally.
template <class MakeProducer, class Write, class Consumer, class Read>
void run(QueuePolicy policy, MakeProducer make_producer, Write write, Consumer consumer, Read read,
         const glcuda::SharedBuffer<unsigned>& tally) {
    if (const auto mapping = tally.map(stream())) fill(tally, 0, stream());
    glFinish();
    auto producing = std::async(std::launch::async, [&] {
        std::minstd_rand random{1};
        for (auto [producer, number] = std::pair{make_producer(), 0U}; number < frames; ++number) {
            auto frame = producer.acquire();
            hesitate(random);
            write(frame, number);
            frame.publish();
        }
        eglMakeCurrent(gl_context().display(), nullptr, nullptr, nullptr);
    });
    std::minstd_rand random{2};
    unsigned seen = 0, next = 0, disordered = 0;
    while (const auto frame = consumer.acquire()) {
        const auto number = static_cast<unsigned>(frame.number());
        disordered += number < next ? 1 : 0;
        next = number + 1;
        ++seen;
        hesitate(random);
        read(frame, number);
    }
    producing.get();
    glMemoryBarrier(GL_ALL_BARRIER_BITS);
    const auto mapping = tally.map(stream());
    CHECK(first_word(test::read(mapping.view(), stream())) == seen * words);
    CHECK(first_word(test::read(mapping.view().subspan(1), stream())) == 0);
    CHECK(disordered == 0);
    CHECK(next == frames);
    CHECK(seen >= (policy == QueuePolicy::in_order ? frames : 100));
}

} // namespace

TEST_SUITE_BEGIN("soak");

GPU_TEST_CASE("100,000 frames with resizes leave memory and file descriptors flat") {
    const Buffer buffer{64};
    Image image;
    const glcuda::RegisteredBuffer<unsigned> registered{buffer};
    glcuda::RegisteredImage<uchar4> texels{image, GL_TEXTURE_2D};
    Usage warm{};
    for (unsigned frame = 0; frame < frames; ++frame) {
        if (frame == 5000) warm = Usage::now();
        if (frame % 100 == 0) {
            const unsigned step = 1 + frame / 100 % 10;
            buffer.assign(Bytes(std::size_t{step} << 16U));
            texels.allow_resize();
            image.allocate({GL_TEXTURE_2D, 64 * step, 64});
        }
        if (const auto mapping = glcuda::map(stream(), registered, texels)) {
            stamp<<<1, 1, 0, stream()>>>(std::get<0>(mapping.views()), frame);
            static_cast<void>(std::get<1>(mapping.views()).surface());
        }
        if (frame % 1000 == 99) REQUIRE(first_word(read_buffer(buffer)) == frame);
    }
    Usage::now().check_flat_since(warm);
}

GPU_TEST_CASE("10,000 create and destroy cycles leave memory and file descriptors flat") {
    Usage warm{};
    for (unsigned cycle = 0; cycle < 10'000; ++cycle) {
        if (cycle == 1000) warm = Usage::now();
        const Buffer buffer{4096};
        const Image image;
        const auto mapping = glcuda::map(stream(), glcuda::RegisteredBuffer<>{buffer},
                                         glcuda::RegisteredImage<>{image, GL_TEXTURE_2D},
                                         glcuda::SharedBuffer<>{cycle % 10 == 0 ? 4096U : 0U});
        static_cast<void>(std::get<1>(mapping.views()).texture());
    }
    Usage::now().check_flat_since(warm);
}

GPU_TEST_CASE(
    "100,000 buffer frames go from CUDA to GL with none torn, repeated, reordered or lost") {
    const glcuda::SharedBuffer<unsigned> tally{2};
    const GLuint program = frame_shader(
        "if (frame[i] == number) atomicAdd(tally[0], 1u); else atomicAdd(tally[1], 1u);");
    glBindBufferBase(GL_SHADER_STORAGE_BUFFER, 1, tally.gl_handle());
    const Stream own;
    for (const auto policy : {QueuePolicy::in_order, QueuePolicy::newest_only}) {
        const glcuda::FrameQueue<glcuda::SharedBuffer<unsigned>> queue{words, {policy, 8}};
        run(
            policy, [&] { return queue.cuda_producer(own.get()); },
            [&](auto& frame, unsigned number) {
                stamp<<<1, words, 0, own.get()>>>(frame.view(), number);
            },
            queue.gl_consumer(),
            [](auto& frame, unsigned number) {
                glBindBufferBase(GL_SHADER_STORAGE_BUFFER, 0, frame.gl_handle());
                dispatch(number);
            },
            tally);
    }
    glUseProgram(0);
    glDeleteProgram(program);
}

GPU_TEST_CASE(
    "100,000 buffer frames go from GL to CUDA with none torn, repeated, reordered or lost") {
    const glcuda::SharedBuffer<unsigned> tally{2};
    const MappedSpan<unsigned> counts{tally.data(), 2};
    for (const auto policy : {QueuePolicy::in_order, QueuePolicy::newest_only}) {
        const auto for_buffers = gl_context().create_shared();
        const glcuda::FrameQueue<glcuda::SharedBuffer<unsigned>> buffers{words, {policy, 8}};
        run(
            policy,
            [&] {
                for_buffers.make_current();
                frame_shader("frame[i] = number;");
                return buffers.gl_producer();
            },
            [](auto& frame, unsigned number) {
                glBindBufferBase(GL_SHADER_STORAGE_BUFFER, 0, frame.gl_handle());
                dispatch(number);
            },
            buffers.cuda_consumer(stream()),
            [&](auto& frame, unsigned number) {
                verify<<<1, words, 0, stream()>>>(frame.view(), number, counts);
            },
            tally);
    }
}

GPU_TEST_CASE("100,000 image frames of changing size go each way whole, with flat memory") {
    using Images = glcuda::FrameQueue<glcuda::SharedImage<unsigned>>;
    const glcuda::SharedBuffer<unsigned> tally{2};
    const MappedSpan<unsigned> counts{tally.data(), 2};
    const Stream own;
    const auto other = gl_context().create_shared();
    const GLuint reader = frame_shader(
                     "atomicAdd(tally[imageLoad(image, corner).x == number ? 0 : 1], 1u);"),
                 writer = frame_shader("imageStore(image, corner, uvec4(number));");
    const auto resize = [](const Images& queue, unsigned number) {
        if (number % 500 == 0) queue.resize({side + number % 701, side + number % 397});
    };
    const auto use = [](auto& frame, unsigned number) {
        glBindImageTexture(0, frame.gl_handle(), 0, GL_FALSE, 0, GL_READ_WRITE, GL_R32UI);
        dispatch(number);
        glBindImageTexture(0, 0, 0, GL_FALSE, 0, GL_READ_WRITE, GL_R32UI);
    };
    glUseProgram(reader);
    glBindBufferBase(GL_SHADER_STORAGE_BUFFER, 1, tally.gl_handle());
    const auto both_ways = [&](QueuePolicy policy) {
        const Images to_gl{{side, side}, GL_R32UI, {policy, 8}},
            to_cuda{{side, side}, GL_R32UI, {policy, 8}};
        run(
            policy, [&] { return to_gl.cuda_producer(own.get()); },
            [&](auto& frame, unsigned number) {
                stamp<<<1, words, 0, own.get()>>>(frame.view().surface(), frame.size(), number);
                resize(to_gl, number);
            },
            to_gl.gl_consumer(), use, tally);
        run(
            policy,
            [&] {
                other.make_current();
                glUseProgram(writer);
                return to_cuda.gl_producer();
            },
            [&](auto& frame, unsigned number) {
                use(frame, number);
                resize(to_cuda, number);
            },
            to_cuda.cuda_consumer(stream()),
            [&](auto& frame, unsigned number) {
                verify<<<1, words, 0, stream()>>>(frame.view().texture(), frame.size(), number,
                                                  counts);
            },
            tally);
    };
    both_ways(QueuePolicy::newest_only);
    glcuda::collect();
    const Usage before = Usage::now();
    both_ways(QueuePolicy::in_order);
    glcuda::collect();
    Usage::now().check_flat_since(before);
    glUseProgram(0);
    for (const GLuint program : {reader, writer}) glDeleteProgram(program);
}

TEST_SUITE_END();
