// Registered buffers to which glBufferData gives new storage, which may be in host memory.
#include "../driver/control.hpp"
#include "../support/turns.hpp"

#include <glcuda/shared_buffer.hpp>

#include <optional>

using namespace test;
using glcuda::RegisteredBuffer;

namespace {

void write_by_shader(GLuint buffer, unsigned word) {
    static const GLuint program = compute_program(R"(
        layout(local_size_x = 1) in;
        layout(std430, binding = 0) buffer Words { uint first; };
        layout(location = 0) uniform uint word;
        void main() { first = word; })");
    glUseProgram(program);
    glUniform1ui(0, word);
    glBindBufferBase(GL_SHADER_STORAGE_BUFFER, 0, buffer);
    glDispatchCompute(1, 1, 1);
    glMemoryBarrier(GL_ALL_BARRIER_BITS);
    glBindBufferBase(GL_SHADER_STORAGE_BUFFER, 0, 0);
    glUseProgram(0);
}

} // namespace

TEST_SUITE_BEGIN("gl");

TEST_CASE("[replaced_for_reading] a read-back after glBufferData has a shader's later words") {
    for (const GLenum first_usage : Words{GL_STREAM_READ, GL_DYNAMIC_DRAW})
        for (const std::size_t size : {std::size_t{65536}, std::size_t{1024}}) {
            CAPTURE(first_usage);
            CAPTURE(size);
            const Buffer buffer{4};
            buffer.assign(filled(65536, 1), first_usage);
            const RegisteredBuffer<> registered{buffer, transports()[0]};
            buffer.assign(filled(65536, 1), GL_STREAM_READ);
            check_turn(registered, filled(65536, 1), 3);
            buffer.assign(filled(size, 2), GL_STREAM_READ);
            slowly_copy_word(buffer, 1, 0, 5);
            CHECK(first_word(read_buffer(buffer)) == 7);
        }
}

TEST_CASE("[replaced_for_reading] so it has if the usage changes, and no mapping follows") {
    for (const GLenum usage : Words{GL_STREAM_READ, GL_DYNAMIC_READ})
        for (const GLsizeiptr size : {1024, 65536, 1 << 22}) {
            CAPTURE(usage);
            CAPTURE(size);
            const Buffer buffer{65536};
            const RegisteredBuffer<> registered{buffer, transports()[0]};
            check_turn(registered, Bytes(65536), 3);
            use_on_gpu(buffer);
            glNamedBufferData(buffer, size, nullptr, usage);
            write_by_shader(buffer, 7);
            CHECK(first_word(read_buffer(buffer)) == 7);
        }
}

TEST_CASE("a labelled buffer can be mapped after its new storage was read back") {
    const Buffer buffer{16};
    glObjectLabel(GL_BUFFER, buffer, -1, "mesh");
    const RegisteredBuffer<> registered{buffer};
    glNamedBufferData(buffer, 16, nullptr, GL_DYNAMIC_DRAW);
    read_buffer(buffer);
    if (const auto mapping = registered.map(stream())) fill(mapping.view(), 2, stream());
    check_turn(registered, filled(16, 2), 3);
    CHECK(read_buffer(buffer) == filled(16, 3));
}

TEST_CASE("[replaced_on_host] a buffer for reading back can be orphaned before every mapping") {
    for (const std::size_t size : {std::size_t{16}, std::size_t{1} << 22U}) {
        const Buffer buffer{4};
        buffer.assign(Bytes(size), GL_STREAM_READ);
        for (const auto workarounds : {glcuda::Workarounds::all, glcuda::Workarounds::costless}) {
            const RegisteredBuffer<> registered{buffer, workarounds};
            const test_double::Control* driver = test_double::control();
            const long objects = driver != nullptr ? driver->live : 0;
            for (unsigned frame = 0; frame < 4; ++frame) {
                use_on_gpu(buffer);
                buffer.assign(pattern(size, frame), GL_STREAM_READ);
                check_turn(registered, pattern(size, frame), frame);
                CHECK(read_buffer(buffer) == filled(size, frame));
            }
            if (driver != nullptr) CHECK(driver->live <= objects);
        }
    }
}

TEST_CASE("[replaced_on_host] so can any of a batch, from whichever contexts") {
    const auto costless = glcuda::Workarounds::costless; // Keeps them marked.
    for (const bool mixed : {false, true})
        for (unsigned chosen = 1; chosen < 8; ++chosen) {
            CAPTURE(mixed);
            CAPTURE(chosen);
            const std::array<Buffer, 3> buffers{Buffer{16}, Buffer{16}, Buffer{16}};
            std::array<RegisteredBuffer<>, 3> resources;
            std::optional<OtherGL> other;
            resources[0] = RegisteredBuffer<>{buffers[0], costless};
            resources[2] = RegisteredBuffer<>{buffers[2], costless};
            if (mixed) other.emplace(OtherGL::shared);
            resources[1] = RegisteredBuffer<>{buffers[1], costless};
            for (unsigned frame = 0; frame < 3; ++frame) {
                for (unsigned i = 0; i < 3; ++i) {
                    use_on_gpu(buffers[i]);
                    buffers[i].assign(pattern(16, frame + i),
                                      (chosen >> i & 1U) != 0 ? GL_STREAM_READ : GL_DYNAMIC_DRAW);
                }
                const auto mapping = glcuda::map(stream(), resources);
                for (unsigned i = 0; i < 3; ++i) {
                    CHECK(read(mapping[i], stream()) == pattern(16, frame + i));
                    fill(mapping[i], i, stream());
                }
            }
            for (unsigned i = 0; i < 3; ++i) CHECK(read_buffer(buffers[i]) == filled(16, i));
            resources = {};
            other.reset();
            glcuda::collect();
        }
}

TEST_CASE("a batch keeps all its data while one of its buffers is orphaned now and then") {
    const Buffer orphaned{16}, staged{filled(16, 0)};
    const Image image;
    const RegisteredBuffer<> first{orphaned}, second{staged, glcuda::Fallback::always};
    const glcuda::SharedBuffer<> third{16};
    const glcuda::RegisteredImage<> fourth{image, GL_TEXTURE_2D};
    for (unsigned frame = 0; frame < 12; ++frame) {
        CAPTURE(frame);
        if (frame % 4 == 0) {
            glNamedBufferData(orphaned, 16, nullptr, GL_STREAM_DRAW);
            write_by_pointer(orphaned, filled(16, frame));
        }
        if (const auto mapping = glcuda::map(stream(), second, first, third, fourth)) {
            const auto [a, b, c, d] = mapping.views();
            if (frame == 0) fill(c, 0, stream());
            for (const auto& span : {a, b, c}) {
                CHECK(read(span, stream()) == filled(16, frame));
                fill(span, frame + 1, stream());
            }
            CHECK(d.surface() != 0);
        }
        for (const GLuint buffer : Words{orphaned, staged, third.gl_handle()})
            CHECK(read_buffer(buffer) == filled(16, frame + 1));
    }
}

TEST_SUITE_END();
