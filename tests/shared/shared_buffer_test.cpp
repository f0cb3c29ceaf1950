#include "../support/test.hpp"

#include <glcuda/shared_buffer.hpp>

#include <numeric>
#include <optional>
#include <random>

using namespace test;
using glcuda::Fallback;
using glcuda::SharedBuffer;

namespace {

constexpr std::size_t mebibyte = std::size_t{1} << 20U;

/// Virtual memory as a framework makes it: 2 MiB chunks, side by side in one range.
class Chunks {
public:
    Chunks(std::size_t count, CUmemAllocationHandleType type) : count_{count} {
        CUmemAllocationProp properties{};
        properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
        properties.requestedHandleTypes = type;
        properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
        const CUmemAccessDesc access{properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
        ok(cuMemAddressReserve(&start_, count * size, 0, 0, 0));
        for (std::size_t i = 0; i < count; ++i) {
            CUmemGenericAllocationHandle handle = 0;
            ok(cuMemCreate(&handle, size, &properties, 0));
            ok(cuMemMap(start_ + i * size, size, 0, handle, 0));
            ok(cuMemSetAccess(start_ + i * size, size, &access, 1));
            ok(cuMemRelease(handle));
        }
    }
    Chunks(const Chunks&) = delete;
    ~Chunks() {
        for (std::size_t i = 0; i < count_; ++i) cuMemUnmap(start_ + i * size, size);
        cuMemAddressFree(start_, count_ * size);
    }

    [[nodiscard]] std::byte* at(std::size_t offset) const {
        return reinterpret_cast<std::byte*>(start_ + offset);
    }

    static constexpr std::size_t size = 2 * mebibyte;

private:
    std::size_t count_;
    CUdeviceptr start_ = 0;
};

CUdeviceptr address_of(const void* pointer) { return reinterpret_cast<CUdeviceptr>(pointer); }

} // namespace

TEST_SUITE_BEGIN("shared_data");

TEST_CASE("a shared buffer's bytes cross both ways, at one address") {
    for (const auto fallback : transports()) {
        const SharedBuffer<unsigned> shared{1000, fallback};
        CHECK(shared.transport() == (fallback == Fallback::never ? glcuda::Transport::shared
                                                                 : glcuda::Transport::staged));
        for (unsigned frame = 0; frame < 3; ++frame) {
            write_buffer(shared.gl_handle(), pattern(4000, frame));
            if (const auto mapping = shared.map(stream())) {
                CHECK(mapping.view().data() == shared.data());
                CHECK(read(mapping.view(), stream()) == pattern(4000, frame));
                fill(mapping.view(), frame, stream());
            }
            CHECK(read_buffer(shared.gl_handle()) == filled(4000, frame));
        }
    }
}

TEST_CASE("[buffer_read_back] GL reads back what CUDA wrote last, and not a copy that it kept") {
    for (const auto fallback : transports()) {
        const SharedBuffer<unsigned> shared{16, fallback};
        for (unsigned frame = 1; frame < 5; ++frame) {
            if (const auto mapping = shared.map(stream())) fill(shared, frame, stream());
            CHECK(read_buffer(shared.gl_handle()) == filled(64, frame));
        }
    }
}

TEST_CASE("a mapping orders shared buffers both ways, alone or beside any registered resource") {
    for (const auto fallback : transports()) {
        const SharedBuffer<unsigned> first{4, fallback}, second{4, fallback};
        const Buffer buffer{16};
        const Image image;
        const auto check_beside = [&](const auto& other) {
            write_buffer(first.gl_handle(), filled(16, 1));
            slowly_copy_word(first.gl_handle(), 1, 0, 41);
            if (const auto mapping = glcuda::map(stream(), first, other)) {
                CHECK(first_word(read(first, stream())) == 42);
                stall(stream());
                fill(first, 2, stream());
            }
            slowly_copy_word(first.gl_handle(), 1, 0, 5);
            CHECK(first_word(read_buffer(first.gl_handle())) == 7);
        };
        check_beside(second);
        check_beside(glcuda::RegisteredBuffer<const int>{buffer, fallback});
        check_beside(
            glcuda::RegisteredBuffer<int>{buffer, glcuda::Access::write_discard, fallback});
        check_beside(glcuda::RegisteredImage<const void>{image, GL_TEXTURE_2D, fallback});
        check_beside(glcuda::RegisteredBuffer<>{buffer, Fallback::always});
    }
}

TEST_CASE("two shared buffers can be in two mappings at once") {
    const SharedBuffer<> first{16, transports()[0]}, second{16, transports()[0]};
    const Stream other;
    {
        const auto one = first.map(stream());
        const auto two = second.map(other.get());
        stall(other.get());
        fill(first, 1, stream());
        fill(second, 2, other.get());
    }
    CHECK(read_buffer(first.gl_handle()) == filled(16, 1));
    CHECK(read_buffer(second.gl_handle()) == filled(16, 2));
}

TEST_CASE("memory allocated before GL is adopted with its contents, and outlives its owner") {
    for (const auto fallback : transports()) {
        std::byte* memory = nullptr;
        on_another_thread([&] { memory = glcuda::ShareableAllocator<std::byte>{}.allocate(4096); });
        write_device(address_of(memory), pattern(4096, 1), stream());
        const auto tail = SharedBuffer<>::adopt(memory + 1024, 3072, fallback);
        glcuda::free_shareable(memory);
        const SharedBuffer<> next{4096, fallback};
        if (const auto mapping = next.map(stream())) fill(next, 0, stream());
        const Bytes whole = pattern(4096, 1);
        CHECK(read_buffer(tail.gl_handle()) == Bytes(whole.begin() + 1024, whole.end()));

        fill(tail, 9, stream()); // Before the mapping, as a training step would be.
        static_cast<void>(tail.map(stream()));
        CHECK(read_buffer(tail.gl_handle()) == filled(3072, 9));
    }
}

TEST_CASE("GL uses a shared buffer as a vertex, pixel and texture buffer") {
    const SharedBuffer<> shared{256, transports()[0]};
    if (const auto mapping = shared.map(stream()))
        write_device(shared.device_ptr(), pattern(256, 1), stream());
    const Buffer result{256};

    SUBCASE("vertices") {
        const char* source = "#version 440\nin uint word; layout(xfb_offset = 0) out uint copy;"
                             "void main() { copy = word; }";
        const GLuint program = glCreateShaderProgramv(GL_VERTEX_SHADER, 1, &source);
        const Image target;
        const Framebuffer framebuffer{target, GL_TEXTURE_2D};
        glUseProgram(program);
        glBindBuffer(GL_ARRAY_BUFFER, shared.gl_handle());
        glVertexAttribIPointer(0, 1, GL_UNSIGNED_INT, 0, nullptr);
        glEnableVertexAttribArray(0);
        glBindBufferBase(GL_TRANSFORM_FEEDBACK_BUFFER, 0, result);
        glBeginTransformFeedback(GL_POINTS);
        glDrawArrays(GL_POINTS, 0, 64);
        glEndTransformFeedback();
        glDisableVertexAttribArray(0);
        glUseProgram(0);
        glDeleteProgram(program);
        CHECK(read_buffer(result) == pattern(256, 1));
    }
    SUBCASE("pixels") {
        const Image image{rgba8, {GL_TEXTURE_2D, 8, 8}};
        glBindBuffer(GL_PIXEL_UNPACK_BUFFER, shared.gl_handle());
        glTexSubImage2D(GL_TEXTURE_2D, 0, 0, 0, 8, 8, GL_RGBA, GL_UNSIGNED_BYTE, nullptr);
        glBindBuffer(GL_PIXEL_UNPACK_BUFFER, 0);
        CHECK(image.read() == pattern(256, 1));
    }
    SUBCASE("texture") {
        GLuint texture = 0;
        glGenTextures(1, &texture);
        glBindTexture(GL_TEXTURE_BUFFER, texture);
        glTexBuffer(GL_TEXTURE_BUFFER, GL_R32UI, shared.gl_handle());
        const GLuint program = compute_program(R"(
            layout(local_size_x = 64) in;
            uniform usamplerBuffer source;
            layout(std430, binding = 0) buffer Words { uint words[]; };
            void main() { int i = int(gl_LocalInvocationIndex); words[i] = texelFetch(source, i).r; })");
        glUseProgram(program);
        glBindBufferBase(GL_SHADER_STORAGE_BUFFER, 0, result);
        glDispatchCompute(1, 1, 1);
        glMemoryBarrier(GL_ALL_BARRIER_BITS);
        glUseProgram(0);
        glDeleteProgram(program);
        glDeleteTextures(1, &texture);
        CHECK(read_buffer(result) == pattern(256, 1));
    }
}

TEST_CASE("an empty shared buffer maps to an empty view") {
    for (const auto fallback : transports()) {
        const SharedBuffer<float> empty{0, fallback};
        const auto mapping = empty.map(stream());
        CHECK(mapping.view().empty());
        CHECK(read_buffer(empty.gl_handle()).empty());
    }
}

TEST_SUITE_END();
TEST_SUITE_BEGIN("shared");

TEST_CASE("a framework's exportable memory is adopted, and its owner is held") {
    auto chunks = std::make_shared<Chunks>(2, CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR);
    const std::weak_ptr<Chunks> watch = chunks;
    std::byte* memory = chunks->at(Chunks::size + 512);
    CHECK(glcuda::can_adopt(memory, 64));
    std::optional shared{SharedBuffer<>::adopt(memory, 64, Fallback::never, std::move(chunks))};
    const GLuint name = shared->gl_handle();
    if (const auto mapping = shared->map(stream())) fill(mapping.view(), 3, stream());
    CHECK(read_buffer(name) == filled(64, 3));
    on_another_thread([&] { shared.reset(); });
    CHECK_FALSE(watch.expired());
    glcuda::collect();
    CHECK(watch.expired());
    CHECK(glIsBuffer(name) == GL_FALSE);
}

TEST_CASE("memory that cannot be adopted is refused, saying why and how to allocate it") {
    const DeviceMemory plain{4096};
    const Chunks two{2, CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR},
        closed{1, CU_MEM_HANDLE_TYPE_NONE};
    const SharedBuffer<> small{1000};
    std::byte host[512];
    const auto refused = [](glcuda::Reason reason, const std::vector<std::string>& words,
                            std::byte* data, std::size_t size) {
        CHECK_FALSE(glcuda::can_adopt(data, size));
        check_error(reason, words, [&] { static_cast<void>(SharedBuffer<>::adopt(data, size)); });
    };
    using glcuda::Reason;
    refused(Reason::not_shareable, {"cuMemAlloc", "allocate_shareable"}, plain.as<std::byte>(),
            4096);
    refused(Reason::not_shareable, {"across", "allocate_shareable"}, two.at(Chunks::size - 256),
            512);
    refused(Reason::not_shareable, {"exportable"}, closed.at(0), 512);
    refused(Reason::not_shareable, {"256"}, two.at(4), 512);
    refused(Reason::out_of_range, {"1000"}, small.data(), 1001);
    refused(Reason::invalid_argument, {"host pointer"}, host, sizeof host);
    refused(Reason::invalid_argument, {}, nullptr, 4);
}

TEST_CASE("freeing a stray pointer is reported") {
    void* memory = glcuda::allocate_shareable(64);
    glcuda::free_shareable(memory);
    glcuda::free_shareable(nullptr);
    CHECK(reports().empty());
    glcuda::free_shareable(memory);
    CHECK(reports() == std::vector{glcuda::Reason::invalid_argument});
}

TEST_CASE("ten thousand small buffers share their memory and file descriptors") {
    static_cast<void>(SharedBuffer<>{16}.map(stream()));
    const std::size_t files = open_files(), memory = free_device_memory();
    std::vector<SharedBuffer<unsigned>> buffers(10'000);
    for (auto& buffer : buffers) buffer = SharedBuffer<unsigned>{1024};
    CHECK(open_files() <= files + 50);
    CHECK(free_device_memory() + 64 * mebibyte >= memory);
    if (const auto mapping = glcuda::map(stream(), buffers))
        for (unsigned i = 0; i < buffers.size(); ++i) fill(mapping[i], i, stream());
    for (unsigned i = 0; i < buffers.size(); ++i)
        REQUIRE(read_buffer(buffers[i].gl_handle()) == filled(4096, i));
    buffers.clear();
    CHECK(open_files() <= files);
}

TEST_CASE("[dedicated_import] buffers of any size and offset, made and dropped at random, each see "
          "their own memory") {
    Words words(4 * mebibyte);
    std::iota(words.begin(), words.end(), 1);
    const auto* expected = reinterpret_cast<const unsigned char*>(words.data());
    const std::size_t total = 4 * words.size();
    const SharedBuffer<> whole{total};
    write_device(whole.device_ptr(), {expected, expected + total}, stream());
    const auto holds_its_own = [&](const SharedBuffer<>& part) {
        const auto* first = expected + (part.data() - whole.data());
        return read_buffer(part.gl_handle()) == Bytes(first, first + part.size());
    };

    std::minstd_rand random{1};
    std::vector<SharedBuffer<>> parts(150);
    for (int turn = 0; turn < 1500; ++turn) {
        auto& part = parts[random() % parts.size()];
        INFO("size ", part.size(), " at ", part.data() - whole.data());
        if (part) REQUIRE(holds_its_own(part));
        const std::size_t size = turn % 20 == 0
                                     ? (1 + random() % 3) * 2 * mebibyte
                                     : 4 + 4 * (random() % (std::size_t{1} << (6 + random() % 15)));
        const std::size_t unit = std::size_t{256} << (random() % 14);
        part = SharedBuffer<>::adopt(whole.data() + random() % (total - size) / unit * unit, size);
    }
}

GPU_TEST_CASE("a buffer over 4 GiB works to its last byte") {
    const std::size_t size = 4097 * mebibyte;
    const SharedBuffer<> large{size};
    if (const auto mapping = large.map(stream())) {
        fill(mapping.view().subspan(mebibyte - 4, 4), 1, stream());
        fill(mapping.view().subspan(size - 4), 77, stream());
    }
    unsigned last = 0;
    glGetNamedBufferSubData(large.gl_handle(), static_cast<GLintptr>(size - 4), 4, &last);
    CHECK(last == 77);
}

GPU_TEST_CASE("GLES shares a buffer too") {
    const OtherGL es{glcuda::GLProfile::es};
    const SharedBuffer<unsigned> shared{64};
    CHECK(shared.transport() == glcuda::Transport::shared);
    if (const auto mapping = shared.map(stream())) fill(shared, 5, stream());
    const Buffer copy{256};
    glBindBuffer(GL_COPY_READ_BUFFER, shared.gl_handle());
    glBindBuffer(GL_COPY_WRITE_BUFFER, copy);
    glCopyBufferSubData(GL_COPY_READ_BUFFER, GL_COPY_WRITE_BUFFER, 0, 0, 256);
    const auto* bytes = static_cast<const unsigned char*>(
        glMapBufferRange(GL_COPY_WRITE_BUFFER, 0, 256, GL_MAP_READ_BIT));
    REQUIRE(bytes != nullptr);
    CHECK(Bytes(bytes, bytes + 256) == filled(256, 5));
}

TEST_CASE("ordinary memory is mirrored on the GPU when a fallback allows it") {
    const DeviceMemory memory{64};
    write_device(memory.address, pattern(64, 1), stream());
    const auto mirrored =
        SharedBuffer<unsigned>::adopt(memory.as<unsigned>(), 16, glcuda::Fallback::if_needed);
    CHECK(mirrored.transport() == glcuda::Transport::mirrored);
    CHECK(read_buffer(mirrored.gl_handle()) == pattern(64, 1));
    write_buffer(mirrored.gl_handle(), pattern(64, 2));
    if (const auto mapping = mirrored.map(stream())) {
        CHECK(read_device(memory.address, 64, stream()) == pattern(64, 2));
        fill(mirrored, 3, stream());
    }
    CHECK(read_buffer(mirrored.gl_handle()) == filled(64, 3));
}

TEST_CASE("running out of memory is an error that leaks nothing") {
    const std::size_t files = open_files(), memory = free_device_memory();
    CHECK_ERROR(out_of_memory, (), SharedBuffer<>{std::size_t{1} << 40U});
    CHECK_ERROR(out_of_memory, ("count"), SharedBuffer<float4>{SIZE_MAX / 4});
    CHECK(open_files() == files);
    CHECK(free_device_memory() >= memory);
    CHECK(SharedBuffer<>{16}.size() == 16);
}

TEST_SUITE_END();
