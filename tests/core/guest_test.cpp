// glcuda among the rest of a program: its captures, its CUDA contexts and its dead GL contexts.
#include "../support/test.hpp"

#include <glcuda/copy.hpp>
#include <glcuda/diagnose.hpp>
#include <glcuda/frame_queue.hpp>

#include <optional>

using namespace test;

namespace {

/// Makes, uses and drops one of everything.
void use_everything(glcuda::Fallback fallback, const DeviceMemory& memory) {
    const Buffer buffer{16};
    const Image image;
    const glcuda::RegisteredBuffer<> registered{buffer, fallback};
    const glcuda::SharedBuffer<> shared{std::size_t{3} << 20U, fallback};
    const glcuda::SharedImage<> texture{{7, 5}, GL_RGBA8, fallback};
    glcuda::map(stream(), registered, shared, texture).unmap();
    const auto array = glcuda::DeviceArray::interleaved(memory.as<uchar4>(), {7, 5}, 4);
    glcuda::copy(stream(),
                 {{array, texture}, {array, glcuda::GLImage{image, GL_TEXTURE_2D, fallback}}});
    glcuda::free_shareable(glcuda::allocate_shareable(100));
    const glcuda::FrameQueue<glcuda::SharedImage<>> queue{
        {2, 2}, GL_RGBA8, {glcuda::QueuePolicy::newest_only, 3, fallback}};
    auto producer = queue.cuda_producer(stream());
    auto consumer = queue.gl_consumer();
    producer.acquire().publish();
    while (!consumer.try_acquire()) {}
}

} // namespace

TEST_SUITE_BEGIN("guest");

TEST_CASE("[context_wait] nothing ruins a capture, in any mode, on this thread "
          "or another") {
    const DeviceMemory memory{140}, counter{4};
    for (const auto fallback : transports())
        for (const auto mode : {CU_STREAM_CAPTURE_MODE_GLOBAL, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL,
                                CU_STREAM_CAPTURE_MODE_RELAXED})
            for (const bool elsewhere : {false, true}) {
                const auto context = gl_context().create_shared();
                const unsigned word = 10U + mode + (elsewhere ? 5 : 0);
                const Capture capture{mode};
                fill_words(counter.address, 1, word, capture.stream.get());
                if (!elsewhere) use_everything(fallback, memory);
                else
                    on_another_thread([&] {
                        context.make_current();
                        use_everything(fallback, memory);
                        context.release();
                    });
                REQUIRE(capture.replay());
                CHECK(first_word(read_device(counter.address, 4, stream())) == word);
            }
}

TEST_CASE("a default stream is the caller's, even for a resource of another CUDA context") {
    const Buffer buffer{16};
    std::optional<OwnContext> other{std::in_place};
    const glcuda::SharedBuffer<unsigned> shared{4, transports()[0]};
    const NoCudaContext back_in_the_primary;
    const DeviceMemory source{16};
    stall(nullptr);
    fill_words(source.address, 4, 77, nullptr);
    if (const auto mapping = shared.map(nullptr)) {
        stall(nullptr);
        ok(cuMemcpyAsync(shared.device_ptr(), source.address, 16, nullptr));
    }
    CHECK(read_buffer(shared.gl_handle()) == filled(16, 77));
}

TEST_CASE("a copy to an image that is mapped through another handle is refused") {
    const Image image;
    const DeviceMemory memory{140};
    const glcuda::RegisteredImage<> registered{image, GL_TEXTURE_2D, transports()[0]};
    const auto mapping = registered.map(stream());
    CHECK_ERROR(already_mapped, (),
                glcuda::copy(stream(), glcuda::DeviceArray::planar(memory.as<float>(), {7, 5}, 1),
                             glcuda::GLImage{image, GL_TEXTURE_2D, transports()[0]}));
}

TEST_CASE("an empty mapping takes a later one, as separate callbacks need") {
    const Buffer buffer{16};
    const glcuda::RegisteredBuffer<> registered{buffer, transports()[0]};
    glcuda::ScopedMapping<glcuda::RegisteredBuffer<>> mapping;
    CHECK_ERROR(not_mapped, (), mapping.view());
    mapping = registered.map(stream());
    fill(mapping.view(), 4, stream());
    mapping = {};
    CHECK(read_buffer(buffer) == filled(16, 4));
}

TEST_SUITE_END();
TEST_SUITE_BEGIN("shared");

TEST_CASE("memory comes back when its GL context has gone") {
    constexpr std::size_t size = std::size_t{64} << 20U;
    glcuda::SharedBuffer<> buffer;
    glcuda::SharedImage<> image;
    glcuda::RegisteredBuffer<> registered;
    std::size_t after_warming_up = 0;
    for (int cell = 0; cell < 8; ++cell) {
        const OtherGL notebook;
        buffer = glcuda::SharedBuffer<>{size};
        image = {{2048, 2048}, GL_RGBA8};
        Buffer vertices{size / 4};
        registered = glcuda::RegisteredBuffer<>{std::exchange(vertices.name, 0)};
        glcuda::map(stream(), buffer, image, registered).unmap();
        if (cell == 2) after_warming_up = free_device_memory();
        if (cell < 7) continue;
        CHECK(free_device_memory() + size / 2 > after_warming_up);
        buffer = {}, image = {}, registered = {};
    }
}

// GL keeps freed memory for its next buffers, also after raw calls. So the test is that it reuses
// it.
GPU_TEST_CASE("buffers that are dropped and deleted in a shared context give their memory back") {
    const std::size_t size = std::size_t{128} << 20U, before = free_device_memory();
    std::size_t after_first_round = 0;
    for (int round = 0; round < 4; ++round) {
        std::vector<Buffer> buffers;
        std::vector<glcuda::RegisteredBuffer<>> registered;
        while (buffers.size() < 8) {
            const Buffer& buffer = buffers.emplace_back(0);
            glNamedBufferData(buffer, size, nullptr, GL_DYNAMIC_DRAW);
            if (round % 2 == 0) glObjectLabel(GL_BUFFER, buffer, -1, "mesh");
            registered.emplace_back(buffer);
        }
        glcuda::map(stream(), registered).unmap();
        glBindBuffer(GL_ARRAY_BUFFER, 0);
        glFinish();
        if (round == 0) after_first_round = free_device_memory();
        REQUIRE(after_first_round + 4 * size < before);
        CHECK(free_device_memory() + size / 2 > after_first_round);
        const OtherGL other{OtherGL::shared};
        registered.clear();
        buffers.clear();
        glFinish();
    }
}

TEST_SUITE_END();
