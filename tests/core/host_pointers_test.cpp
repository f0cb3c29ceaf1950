// Buffers that the application maps with GL as well.
#include "../support/test.hpp"

#include <glcuda/mapping.hpp>

using namespace test;
using glcuda::RegisteredBuffer;

namespace {

constexpr GLbitfield lasting = GL_MAP_WRITE_BIT | GL_MAP_PERSISTENT_BIT | GL_MAP_COHERENT_BIT,
                     readable = lasting | GL_MAP_READ_BIT;

Buffer immutable(GLbitfield flags) {
    Buffer buffer{64};
    glDeleteBuffers(1, &buffer.name);
    glCreateBuffers(1, &buffer.name);
    glNamedBufferStorage(buffer, 64, Bytes(64).data(), flags);
    return buffer;
}

unsigned* pointer_to(GLuint buffer, GLbitfield access) {
    return static_cast<unsigned*>(glMapNamedBufferRange(buffer, 0, 64, access));
}

unsigned seen_by_cuda(const RegisteredBuffer<>& resource) {
    const auto mapping = resource.map(stream());
    return first_word(read(mapping.view(), stream()));
}

} // namespace

TEST_SUITE_BEGIN("gl");

TEST_CASE("[persistent_mapping] a readable persistent pointer is staged, or refused") {
    for (const bool mapped_first : {true, false}) {
        const Buffer buffer = immutable(readable);
        unsigned* host = mapped_first ? pointer_to(buffer, readable) : nullptr;
        if (mapped_first)
            CHECK_ERROR(wrong_access, ("persistently", "if_needed"), RegisteredBuffer<>{buffer});
        const RegisteredBuffer<> staged{buffer, glcuda::Fallback::if_needed};
        if (!mapped_first) host = pointer_to(buffer, readable);
        *host = 6;
        CHECK(seen_by_cuda(staged) == 6);
        if (const auto mapping = staged.map(stream())) fill(mapping.view(), 7, stream());
        glFinish();
        CHECK(*host == 7);
    }
}

TEST_CASE("a write-only persistent pointer works, taken before registering or after") {
    for (const bool mapped_first : {true, false})
        for (const GLbitfield flags : {lasting, lasting | GL_DYNAMIC_STORAGE_BIT}) {
            const Buffer buffer = immutable(flags);
            unsigned* host = mapped_first ? pointer_to(buffer, lasting) : nullptr;
            const RegisteredBuffer<> registered{buffer};
            if (!mapped_first) host = pointer_to(buffer, lasting);
            for (const unsigned word : {8U, 9U}) {
                *host = word;
                CHECK(seen_by_cuda(registered) == word);
                glFinish();
            }
        }
}

TEST_CASE("a persistent pointer that registering has led astray is refused until it is unmapped") {
    for (const bool storage_first : {true, false}) {
        const GLbitfield flags = storage_first ? readable : lasting;
        const Buffer buffer = storage_first ? immutable(flags) : Buffer{64};
        const RegisteredBuffer<> registered{buffer};
        if (!storage_first) glNamedBufferStorage(buffer, 64, Bytes(64).data(), flags);
        REQUIRE(pointer_to(buffer, flags) != nullptr);
        for (int again = 0; again < 2; ++again)
            CHECK_ERROR(wrong_access, ("persistently", "glUnmapBuffer"), registered.map(stream()));
        glUnmapNamedBuffer(buffer);
        if (const auto mapping = registered.map(stream())) fill(mapping.view(), 9, stream());
        CHECK(first_word(read_buffer(buffer)) == 9);
    }
}

TEST_CASE("[mapped_by_gl] a buffer that GL has mapped is refused, and nothing written is lost") {
    for (const auto fallback : transports()) {
        const Buffer buffer{64};
        const RegisteredBuffer<> registered{buffer, fallback};
        glObjectLabel(GL_BUFFER, buffer, -1, "mesh"); // So that its identity has to be confirmed.
        unsigned* host = pointer_to(buffer, GL_MAP_WRITE_BIT);
        CHECK_ERROR(wrong_access, ("GL has it mapped", "glUnmapBuffer"), registered.map(stream()));
        *host = 5;
        glUnmapNamedBuffer(buffer);
        CHECK(seen_by_cuda(registered) == 5);
    }
}

TEST_CASE("[mapped_by_gl] a buffer can be registered while GL has it mapped") {
    for (const auto fallback : transports()) {
        const Buffer buffer{64};
        unsigned* host = pointer_to(buffer, GL_MAP_WRITE_BIT);
        const RegisteredBuffer<> registered{buffer, fallback};
        *host = 4;
        glUnmapNamedBuffer(buffer);
        CHECK(seen_by_cuda(registered) == 4);
    }
}

TEST_CASE("[mapped_unregister] a resource that is dropped while GL has its buffer mapped waits") {
    for (const GLbitfield access : {GLbitfield{GL_MAP_WRITE_BIT}, readable}) {
        const OtherGL context; // The driver would crash in destroying it.
        const Buffer buffer = access == readable ? immutable(access) : Buffer{64};
        RegisteredBuffer<> registered{buffer};
        unsigned* host = pointer_to(buffer, access);
        registered = {};
        CHECK(glcuda::collect() == 0);
        *host = 3;
        glUnmapNamedBuffer(buffer);
        CHECK(glcuda::collect() == 1);
        if (access != readable) CHECK(first_word(read_buffer(buffer)) == 3);
    }
}

TEST_CASE("a context can end with a buffer in glMapBuffer, wherever its resource was dropped") {
    for (const bool immutable : {false, true})
        for (const bool ends_mapped : {false, true}) {
            const OtherGL context;
            GLuint buffer = 0; // It goes with the context.
            glCreateBuffers(1, &buffer);
            if (immutable) glNamedBufferStorage(buffer, 64, nullptr, GL_MAP_WRITE_BIT);
            else glNamedBufferData(buffer, 64, nullptr, GL_DYNAMIC_DRAW);
            RegisteredBuffer<> registered{buffer};
            if (const auto mapping = registered.map(stream())) fill(mapping.view(), 2, stream());
            unsigned* host = pointer_to(buffer, GL_MAP_WRITE_BIT);
            {
                const OtherGL unrelated;
                registered = {};
            }
            context.context.make_current();
            *host = 3;
            if (ends_mapped) continue;
            CHECK(glUnmapNamedBuffer(buffer) == GL_TRUE);
            CHECK(first_word(read_buffer(buffer)) == 3);
        }
}

TEST_SUITE_END();
