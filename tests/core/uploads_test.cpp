// GL's uploads from the host come after CUDA's turn, like its other commands.
#include "../support/test.hpp"

#include <glcuda/copy.hpp>
#include <glcuda/shared_buffer.hpp>
#include <glcuda/shared_image.hpp>

#include <cstring>
#include <optional>
#include <thread>

using namespace test;
using glcuda::RegisteredBuffer;

namespace {

enum Upload { by_name, by_binding, as_new_storage };

void upload(GLuint buffer, const Bytes& bytes, Upload way) {
    const auto size = static_cast<GLsizeiptr>(bytes.size());
    if (way == by_name) return glNamedBufferSubData(buffer, 0, size, bytes.data());
    glBindBuffer(GL_ARRAY_BUFFER, buffer);
    if (way == by_binding) glBufferSubData(GL_ARRAY_BUFFER, 0, size, bytes.data());
    else glBufferData(GL_ARRAY_BUFFER, size, bytes.data(), GL_DYNAMIC_DRAW);
}

/// Each frame, a slow turn reads the last upload and overwrites it, and the next upload follows.
template <class Resource>
void check_uploads(const Resource& resource, std::size_t size, Upload way) {
    constexpr unsigned frames = 4;
    const DeviceMemory seen{std::size_t{4} * frames};
    for (unsigned frame = 0; frame < frames; ++frame) {
        upload(resource.gl_handle(), filled(size, 10 + frame), way);
        const auto mapping = resource.map(stream());
        stall(stream(), 3000);
        ok(cuMemcpyDtoDAsync(seen.address + std::size_t{4} * frame, mapping.view().device_ptr(), 4,
                             stream()));
        fill(mapping.view(), 7, stream());
    }
    upload(resource.gl_handle(), filled(size, 99), way);
    Words found(frames);
    std::memcpy(found.data(), read_device(seen.address, std::size_t{4} * frames, stream()).data(),
                std::size_t{4} * frames);
    CHECK(found == Words{10, 11, 12, 13});
    const auto mapping = resource.map(stream());
    CHECK(read(mapping.view(), stream()) == filled(size, 99));
}

GLuint uniform_binding_count() {
    GLint count = 0;
    glGetIntegerv(GL_MAX_UNIFORM_BUFFER_BINDINGS, &count);
    return static_cast<GLuint>(count);
}

/// The buffers on the uniform buffer binding points that have one, from the last point down.
Words uniform_buffers() {
    Words found;
    for (GLuint index = uniform_binding_count(); index-- > 0;) {
        GLint buffer = 0;
        glGetIntegeri_v(GL_UNIFORM_BUFFER_BINDING, index, &buffer);
        if (buffer != 0) found.push_back(static_cast<GLuint>(buffer));
    }
    return found;
}

void map_once_and_drop(GLuint buffer) {
    if (const auto mapping = RegisteredBuffer<>{buffer, transports()[0]}.map(stream()))
        fill(mapping.view(), 2, stream());
}

} // namespace

TEST_SUITE_BEGIN("gl");

TEST_CASE("[unordered_upload] an upload overtakes neither CUDA's reads nor its writes") {
    for (const std::size_t size : {std::size_t{16}, std::size_t{1} << 16U, std::size_t{1} << 21U}) {
        CAPTURE(size);
        for (const Upload way : {by_name, by_binding, as_new_storage}) {
            CAPTURE(way);
            const Buffer buffer{size};
            check_uploads(RegisteredBuffer<>{buffer, transports()[0]}, size, way);
            const DeviceMemory memory{size};
            if (way != as_new_storage)
                check_uploads(glcuda::SharedBuffer<>::adopt(memory.as<std::byte>(), size,
                                                            glcuda::Fallback::if_needed),
                              size, way);
        }
        const OtherGL es{glcuda::GLProfile::es};
        const Buffer buffer{size};
        check_uploads(RegisteredBuffer<>{buffer, transports()[0]}, size, by_binding);
    }
}

TEST_CASE("an upload does not overtake the move that registering starts") {
    const Buffer buffer{16};
    *static_cast<unsigned*>(glMapNamedBuffer(buffer, GL_WRITE_ONLY)) = 1;
    glUnmapNamedBuffer(buffer);
    const RegisteredBuffer<> registered{buffer, transports()[0]};
    upload(buffer, filled(16, 2), by_binding);
    CHECK(read_buffer(buffer) == filled(16, 2));
}

TEST_CASE("an upload does not overtake a write by pointer") {
    for (const std::size_t size : {std::size_t{4}, std::size_t{4096}}) {
        CAPTURE(size);
        const Buffer buffer{size}, relay{size};
        const RegisteredBuffer<> registered{buffer, transports()[0]};
        if (const auto mapping = registered.map(stream())) fill(mapping.view(), 2, stream());
        glBindBuffer(GL_ARRAY_BUFFER, buffer);
        std::memset(
            glMapBufferRange(GL_ARRAY_BUFFER, 0, static_cast<GLsizeiptr>(size), GL_MAP_WRITE_BIT),
            3, size);
        glUnmapBuffer(GL_ARRAY_BUFFER);
        upload(buffer, filled(size, 4), by_binding);
        CHECK(read_buffer(buffer) == filled(size, 4));
        glCopyNamedBufferSubData(buffer, relay, 0, 0, static_cast<GLsizeiptr>(size));
        CHECK(read_buffer(relay) == filled(size, 4));
    }
}

TEST_CASE("an upload to a texture does not overtake CUDA's writes") {
    for (const unsigned side : {2U, 1024U}) {
        const std::size_t size = std::size_t{4} * side * side;
        const DeviceMemory zeros{size};
        fill_words(zeros.address, size / 4, 0, stream());
        const Bytes bytes = filled(size, 5);
        const auto check = [&](const auto& image) {
            if (const auto mapping = image.map(stream())) {
                stall(stream(), 3000);
                glcuda::copy(
                    stream(),
                    glcuda::DeviceArray::interleaved(zeros.as<unsigned char>(), {side, side}, 4),
                    mapping.view());
            }
            const auto length = static_cast<GLsizei>(side);
            glBindTexture(GL_TEXTURE_2D, image.gl_handle());
            glTexSubImage2D(GL_TEXTURE_2D, 0, 0, 0, length, length, GL_RGBA, GL_UNSIGNED_BYTE,
                            bytes.data());
            ok(cuStreamSynchronize(stream()));
            CHECK(read_texture(image.gl_handle(), rgba8, size) == bytes);
        };
        const Image texture{rgba8, {GL_TEXTURE_2D, side, side}};
        check(glcuda::RegisteredImage<>{texture, GL_TEXTURE_2D, transports()[0]});
        check(glcuda::SharedImage<>{glcuda::Extent{side, side}, GL_RGBA8, transports()[0]});
    }
}

TEST_CASE("an upload follows GL's copy into a buffer that the application uses only by name") {
    const std::size_t size = 65536;
    const Buffer sevens{filled(size, 7)}, relay{size};
    for (int i = 0; i < 4; ++i) {
        GLuint name = 0;
        glCreateBuffers(1, &name);
        glNamedBufferData(name, size, filled(size, 1).data(), GL_DYNAMIC_DRAW);
        const RegisteredBuffer<> registered{name, transports()[0]};
        registered.map(stream()).unmap();
        glFinish();
        glCopyNamedBufferSubData(sevens, name, 0, 0, size);
        glNamedBufferSubData(name, 400, 4000, filled(4000, 9).data());
        glCopyNamedBufferSubData(name, relay, 2000, 0, 4);
        CHECK(first_word(read_buffer(relay)) == 9);
        glDeleteBuffers(1, &name);
    }
}

TEST_CASE("[overtaken_copy] an upload follows GL's clear after the buffer's resource is gone") {
    const OtherGL own_bindings;
    const std::size_t size = 4096;
    const Buffer relay{size};
    for (const GLbitfield flags : Words{0, GL_CLIENT_STORAGE_BIT}) {
        GLuint name = 0;
        glCreateBuffers(1, &name);
        glNamedBufferStorage(name, size, nullptr, GL_DYNAMIC_STORAGE_BIT | flags);
        map_once_and_drop(name);
        CHECK(uniform_buffers() == Words{name});
        for (unsigned frame = 0; frame < 3; ++frame) {
            glClearNamedBufferData(name, GL_R8UI, GL_RED_INTEGER, GL_UNSIGNED_BYTE, nullptr);
            upload(name, filled(size, 10 + frame), by_name);
            glCopyNamedBufferSubData(name, relay, 0, 0, size);
            CHECK(read_buffer(relay) == filled(size, 10 + frame));
        }
        glDeleteBuffers(1, &name);
        CHECK(uniform_buffers().empty());
    }
}

TEST_CASE("a buffer has one binding point, and only while it has no resource") {
    const OtherGL own_bindings;
    const Buffer buffer{16};
    for (int i = 0; i < 2; ++i) map_once_and_drop(buffer);
    CHECK(uniform_buffers() == Words{buffer});
    const RegisteredBuffer<> registered{buffer, transports()[0]};
    CHECK(uniform_buffers().empty());
    buffer.assign(Bytes(32));
    registered.map(stream()).unmap();
    CHECK(uniform_buffers().empty());
}

TEST_CASE("dropped resources borrow no binding point that is in use or in the lower half") {
    const OtherGL own_bindings;
    const GLuint count = uniform_binding_count();
    const Buffer block{1024}, general{16};
    glBindBufferRange(GL_UNIFORM_BUFFER, count - 1, block, 256, 16);
    glBindBuffer(GL_UNIFORM_BUFFER, general);
    const auto before = gl_state();
    std::vector<Buffer> buffers;
    Words expected{block};
    for (GLuint i = 0; i < count; ++i) {
        map_once_and_drop(buffers.emplace_back(16));
        if (expected.size() < count - count / 2) expected.push_back(buffers.back());
    }
    CHECK(uniform_buffers() == expected);
    CHECK(gl_state() == before);
}

TEST_CASE("dropping the resource of a buffer that has become empty raises no GL error") {
    for (const auto profile : {glcuda::GLProfile::core, glcuda::GLProfile::es}) {
        const OtherGL own_bindings{profile};
        const Buffer buffer{16};
        RegisteredBuffer<> registered{buffer, transports()[0]};
        buffer.assign({});
        registered = {};
        CHECK(glGetError() == GL_NO_ERROR);
        CHECK(uniform_buffers() == Words{buffer});
    }
}

TEST_CASE("a resource that outlives its buffer does not bind the next buffer of that name") {
    const OtherGL own_bindings;
    std::optional<Buffer> buffer{16};
    RegisteredBuffer<> registered{*buffer, transports()[0]};
    buffer.emplace(16);
    registered = {};
    CHECK(uniform_buffers().empty());
}

TEST_CASE("collect() and the next registration unbind a buffer that another context deleted") {
    const OtherGL first;
    const Buffer next{16};
    const glcuda::HeadlessContext second = first.context.create_shared();
    for (const bool by_collect : {true, false}) {
        std::optional<Buffer> buffer{16};
        map_once_and_drop(*buffer);
        std::thread{[&] {
            second.make_current();
            buffer.reset();
            second.release();
        }}.join();
        REQUIRE(uniform_buffers().size() == 1);
        RegisteredBuffer<> registered;
        if (by_collect) glcuda::collect();
        else registered = RegisteredBuffer<>{next, transports()[0]};
        CHECK(uniform_buffers().empty());
    }
}

TEST_SUITE_END();
