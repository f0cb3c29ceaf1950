// Buffers that GL has moved to host memory, going by how the application uses them.
#include "../support/turns.hpp"

#include <glcuda/copy.hpp>
#include <glcuda/shared_buffer.hpp>

#include <algorithm>

using namespace test;
using glcuda::RegisteredBuffer;

namespace {

constexpr GLbitfield writable = GL_MAP_WRITE_BIT;

} // namespace

TEST_SUITE_BEGIN("gl");

TEST_CASE("[system_heap] a buffer that was filled by pointer and then used loses no writes") {
    for (const std::size_t size : {std::size_t{16}, std::size_t{1} << 22U})
        for (const GLbitfield flags : {0U, writable, writable | GL_DYNAMIC_STORAGE_BIT}) {
            CAPTURE(size);
            CAPTURE(flags);
            const Buffer buffer{size};
            if (flags != 0)
                glNamedBufferStorage(buffer, static_cast<GLsizeiptr>(size), nullptr, flags);
            write_by_pointer(buffer, pattern(size, 1));
            use_on_gpu(buffer);
            const RegisteredBuffer<> registered{buffer};
            CHECK(read_buffer(buffer) == pattern(size, 1));
            check_turn(registered, pattern(size, 1), 2);
            check_turn(registered, filled(size, 2), 3);
            CHECK(read_buffer(buffer) == filled(size, 3));
        }
}

TEST_CASE("[system_heap] nor does one of any usage, whenever its first read-back comes") {
    const GLenum usages[] = {GL_STATIC_DRAW,  GL_DYNAMIC_DRAW, GL_STREAM_DRAW, GL_STATIC_COPY,
                             GL_DYNAMIC_COPY, GL_STREAM_COPY,  GL_DYNAMIC_READ};
    for (const GLenum usage : usages)
        for (const unsigned first_read : {0U, 1U, 4U}) {
            CAPTURE(usage);
            CAPTURE(first_read);
            const Buffer buffer{0};
            buffer.assign(Bytes(48), usage);
            write_buffer(buffer, Bytes(48));
            write_by_pointer(buffer, filled(48, 0));
            glFinish();
            use_on_gpu(buffer);
            const RegisteredBuffer<> registered{buffer};
            for (unsigned turn = 0; turn < first_read + 3; ++turn) {
                if (turn >= first_read) CHECK(read_buffer(buffer) == filled(48, turn));
                check_turn(registered, filled(48, turn), turn + 1);
            }
        }
}

TEST_CASE("[system_heap] nor does it in another context than the one that made it") {
    for (const bool immutable : {false, true})
        for (const int steps : {0, 1, 2, 3}) {
            CAPTURE(immutable);
            CAPTURE(steps);
            const Buffer buffer{16};
            if (immutable) glNamedBufferStorage(buffer, 16, nullptr, writable);
            glFinish();
            const OtherGL other{OtherGL::shared};
            glBindBuffer(GL_ARRAY_BUFFER, buffer);
            write_by_pointer(buffer, pattern(16, 1));
            if ((steps & 1) != 0) use_on_gpu(buffer);
            const RegisteredBuffer<> registered{buffer};
            if ((steps & 2) != 0) CHECK(read_buffer(buffer) == pattern(16, 1));
            check_turn(registered, pattern(16, 1), 2);
            CHECK(read_buffer(buffer) == filled(16, 2));
            check_turn(registered, filled(16, 2), 3);
            check_turn(registered, filled(16, 3), 4);
        }
}

TEST_CASE("nor does any of many that are first mapped together, also in GLES") {
    for (const auto profile : {glcuda::GLProfile::core, glcuda::GLProfile::es}) {
        const OtherGL context{profile};
        const Buffer target{64};
        const auto copy_out = [&](GLuint buffer) {
            glBindBuffer(GL_COPY_READ_BUFFER, buffer);
            glBindBuffer(GL_COPY_WRITE_BUFFER, target);
            glCopyBufferSubData(GL_COPY_READ_BUFFER, GL_COPY_WRITE_BUFFER, 0, 0, 4);
        };
        const auto host_pointer = [](GLuint buffer, GLbitfield access) {
            glBindBuffer(GL_ARRAY_BUFFER, buffer);
            return static_cast<unsigned*>(glMapBufferRange(GL_ARRAY_BUFFER, 0, 64, access));
        };
        std::vector<Buffer> buffers;
        std::vector<RegisteredBuffer<>> resources;
        resources.reserve(70);
        for (unsigned i = 0; i < 70; ++i) {
            const Buffer& buffer = buffers.emplace_back(64);
            buffer.assign(Bytes(64), i % 2 == 0 ? GL_STATIC_DRAW : GL_DYNAMIC_DRAW);
            std::fill_n(host_pointer(buffer, GL_MAP_WRITE_BIT), 16, 7U);
            glUnmapBuffer(GL_ARRAY_BUFFER);
            copy_out(buffer);
            resources.emplace_back(buffer);
        }
        for (unsigned word = 7; word < 10; ++word) {
            if (const auto mapping = glcuda::map(stream(), resources))
                for (unsigned i = 0; i < 70; ++i) {
                    CHECK(read(mapping[i], stream()) == filled(64, word));
                    fill(mapping[i], word + 1, stream());
                }
            for (const Buffer& buffer : buffers) {
                if (profile == glcuda::GLProfile::core) {
                    CHECK(read_buffer(buffer) == filled(64, word + 1));
                    continue;
                }
                CHECK(*host_pointer(buffer, GL_MAP_READ_BIT) == word + 1);
                glUnmapBuffer(GL_ARRAY_BUFFER);
            }
        }
    }
}

TEST_CASE("[buffer_on_host] many small buffers in GL's system heap can all be registered") {
    for (const GLenum usage : Words{GL_STATIC_DRAW, GL_DYNAMIC_DRAW}) {
        std::vector<Buffer> buffers;
        for (unsigned i = 0; i < 200; ++i) {
            const Buffer& buffer = buffers.emplace_back(0);
            buffer.assign(Bytes(4096), usage);
            write_by_pointer(buffer, filled(4096, i));
            use_on_gpu(buffer);
        }
        const std::vector<RegisteredBuffer<>> resources(buffers.begin(), buffers.end());
        const auto mapping = glcuda::map(stream(), resources);
        for (unsigned i = 0; i < 200; ++i) CHECK(read(mapping[i], stream()) == filled(4096, i));
    }
}

TEST_CASE("small buffers in the system heap can be registered in GLES, and if immutable") {
    for (const auto profile : {glcuda::GLProfile::core, glcuda::GLProfile::es})
        for (const GLbitfield flags :
             {0U, writable | GL_MAP_READ_BIT, writable | GL_DYNAMIC_STORAGE_BIT}) {
            CAPTURE(flags);
            const OtherGL context{profile};
            const auto storage =
                reinterpret_cast<PFNGLBUFFERSTORAGEPROC>(glcuda::HeadlessContext::get_proc_address(
                    profile == glcuda::GLProfile::es ? "glBufferStorageEXT" : "glBufferStorage"));
            const Buffer target{4};
            std::vector<Buffer> buffers;
            for (unsigned i = 0; i < 100; ++i) {
                glBindBuffer(GL_COPY_READ_BUFFER, buffers.emplace_back(4096));
                if (flags != 0) storage(GL_COPY_READ_BUFFER, 4096, nullptr, flags);
                void* host = glMapBufferRange(GL_COPY_READ_BUFFER, 0, 4096, writable);
                std::fill_n(static_cast<unsigned*>(host), 1024, i);
                glUnmapBuffer(GL_COPY_READ_BUFFER);
                glBindBuffer(GL_COPY_WRITE_BUFFER, target);
                glCopyBufferSubData(GL_COPY_READ_BUFFER, GL_COPY_WRITE_BUFFER, 0, 0, 4);
            }
            const std::vector<RegisteredBuffer<>> resources(buffers.begin(), buffers.end());
            const auto mapping = glcuda::map(stream(), resources);
            for (unsigned i = 0; i < 100; ++i) CHECK(read(mapping[i], stream()) == filled(4096, i));
        }
}

TEST_CASE("many small buffers can be rewritten by pointer between their mappings") {
    const unsigned count = 150;
    for (const bool orphans : {false, true})
        for (const std::size_t size : {std::size_t{16}, std::size_t{4096}}) {
            CAPTURE(orphans);
            CAPTURE(size);
            std::vector<Buffer> buffers;
            while (buffers.size() < count) buffers.emplace_back(size);
            const std::vector<RegisteredBuffer<>> resources(buffers.begin(), buffers.end());
            for (unsigned frame = 0; frame < 4; ++frame) {
                for (unsigned i = 0; i < count; ++i) {
                    if (orphans)
                        glNamedBufferData(buffers[i], static_cast<GLsizeiptr>(size), nullptr,
                                          GL_DYNAMIC_DRAW);
                    write_by_pointer(buffers[i], filled(size, frame + i));
                    use_on_gpu(buffers[i]);
                }
                const auto mapping = glcuda::map(stream(), resources);
                for (unsigned i = 0; i < count; ++i) {
                    CHECK(read(mapping[i], stream()) == filled(size, frame + i));
                    fill(mapping[i], 100 + i, stream());
                }
            }
            for (unsigned i = 0; i < count; ++i)
                CHECK(read_buffer(buffers[i]) == filled(size, 100 + i));
        }
}

TEST_CASE(
    "a first mapping behind busy GL changes nothing that GL's earlier commands read or write") {
    const Buffer busy{16};
    for (const GLenum usage : Words{GL_STATIC_DRAW, GL_DYNAMIC_DRAW, GL_DYNAMIC_COPY})
        for (const std::size_t size : {std::size_t{16}, std::size_t{1} << 21U})
            for (unsigned history = 0; history < 8; ++history) {
                CAPTURE(usage);
                CAPTURE(size);
                CAPTURE(history);
                const Buffer buffer{0}, earlier{16}, later{16}, source{filled(16, 0x0505)};
                Bytes expected = filled(size, 0x0303);
                buffer.assign(expected, usage);
                if ((history & 1U) != 0) write_by_pointer(buffer, expected);
                use_on_gpu(buffer);
                const RegisteredBuffer<const unsigned> registered{buffer};
                glFinish();
                slowly_copy_word(busy, 0, 1, 1);
                glFlush();
                if ((history & 2U) != 0) {
                    glCopyNamedBufferSubData(source, buffer, 0, 0, 16);
                    std::copy_n(filled(16, 0x0505).begin(), 16, expected.begin());
                }
                if ((history & 4U) != 0) glCopyNamedBufferSubData(buffer, earlier, 0, 0, 16);
                if (const auto mapping = registered.map(stream()))
                    CHECK(read(mapping.view(), stream()) == expected);
                glCopyNamedBufferSubData(buffer, later, 0, 0, 16);
                CHECK(read_buffer(buffer) == expected);
                expected.resize(16);
                CHECK(read_buffer(later) == expected);
                if ((history & 4U) != 0) CHECK(read_buffer(earlier) == expected);
            }
}

TEST_CASE("a debug callback hears nothing from registering, mapping, copying or releasing") {
    const OtherGL context;
    static std::vector<std::string> heard;
    const auto note = [](GLenum, GLenum, GLuint, GLenum, GLsizei, const GLchar* message,
                         const void*) { heard.emplace_back(message); };
    glEnable(GL_DEBUG_OUTPUT_SYNCHRONOUS);
    glDebugMessageCallback(note, nullptr);
    glDebugMessageControl(GL_DONT_CARE, GL_DONT_CARE, GL_DONT_CARE, 0, nullptr, GL_TRUE);
    const DeviceMemory memory{140};
    for (const GLenum usage : Words{GL_DYNAMIC_DRAW, GL_STATIC_DRAW, GL_STREAM_READ}) {
        const Buffer buffer{16};
        const Image image;
        buffer.assign(Bytes(16), usage);
        write_by_pointer(buffer, pattern(16, 1));
        use_on_gpu(buffer);
        glFinish();
        glEnable(GL_DEBUG_OUTPUT);
        {
            const RegisteredBuffer<> registered{buffer};
            const glcuda::SharedBuffer<> shared{16};
            check_turn(registered, pattern(16, 1), 2);
            shared.map(stream()).unmap();
            glcuda::map(stream(), registered, shared).unmap();
            glcuda::copy(stream(), glcuda::DeviceArray::interleaved(memory.as<uchar4>(), {7, 5}, 4),
                         glcuda::GLImage{image, GL_TEXTURE_2D});
        }
        glDebugMessageInsert(GL_DEBUG_SOURCE_APPLICATION, GL_DEBUG_TYPE_MARKER, 1,
                             GL_DEBUG_SEVERITY_HIGH, -1, "ours");
        glDisable(GL_DEBUG_OUTPUT);
        CHECK_MESSAGE(heard == std::vector<std::string>{"ours"}, heard.at(0));
        heard.clear();
    }
}

TEST_CASE("the first word of each of many new buffers survives its first mappings") {
    for (const auto profile : {glcuda::GLProfile::core, glcuda::GLProfile::es}) {
        const OtherGL context{profile};
        std::vector<Buffer> buffers;
        std::vector<RegisteredBuffer<>> resources;
        resources.reserve(40);
        for (unsigned i = 0; i < 40; ++i)
            resources.emplace_back(buffers.emplace_back(pattern(1 + i, i)));
        glBindBufferRange(GL_SHADER_STORAGE_BUFFER, 0, buffers[20], 0, 8);
        for (int frame = 0; frame < 4; ++frame) {
            const auto mapping = glcuda::map(stream(), resources);
            for (unsigned i = 0; i < 40; ++i)
                CHECK(read(mapping[i], stream()) == pattern(1 + i, i));
        }
        GLint bound = 0;
        glGetIntegeri_v(GL_SHADER_STORAGE_BUFFER_BINDING, 0, &bound);
        CHECK(bound == static_cast<GLint>(buffers[20].name));
        CHECK(glGetError() == GL_NO_ERROR);
    }
}

TEST_CASE("registering leaves the application's bindings and its choice of debug messages") {
    for (const auto profile : {glcuda::GLProfile::core, glcuda::GLProfile::es}) {
        const OtherGL context{profile};
        const Buffer buffer{16};
        Words heard;
        const auto note = [](GLenum, GLenum, GLuint id, GLenum, GLsizei, const GLchar*,
                             const void* list) {
            static_cast<Words*>(const_cast<void*>(list))->push_back(id);
        };
        const GLuint wanted = 2;
        glDebugMessageCallback(note, &heard);
        glDebugMessageControl(GL_DONT_CARE, GL_DONT_CARE, GL_DONT_CARE, 0, nullptr, GL_FALSE);
        glDebugMessageControl(GL_DEBUG_SOURCE_APPLICATION, GL_DEBUG_TYPE_MARKER, GL_DONT_CARE, 1,
                              &wanted, GL_TRUE);
        glEnable(GL_DEBUG_OUTPUT);
        const auto bindings = [] {
            GLint unit = 0, texture = 0, depth = 0;
            glGetIntegerv(GL_ACTIVE_TEXTURE, &unit);
            glGetIntegerv(GL_TEXTURE_BINDING_BUFFER, &texture);
            glGetIntegerv(GL_DEBUG_GROUP_STACK_DEPTH, &depth);
            return std::vector<GLint>{unit, texture, depth,
                                      glIsEnabled(GL_DEBUG_OUTPUT_SYNCHRONOUS)};
        };
        const auto before = bindings();
        RegisteredBuffer<>{buffer, transports()[0]}.map(stream()).unmap();
        CHECK(bindings() == before);
        glEnable(GL_DEBUG_OUTPUT_SYNCHRONOUS);
        for (const GLuint id : {1U, wanted})
            glDebugMessageInsert(GL_DEBUG_SOURCE_APPLICATION, GL_DEBUG_TYPE_MARKER, id,
                                 GL_DEBUG_SEVERITY_HIGH, -1, "ours");
        glDisable(GL_DEBUG_OUTPUT);
        CHECK(heard == Words{wanted});
        CHECK(glGetError() == GL_NO_ERROR);
    }
}

TEST_CASE("a buffer that was filled by pointer stays right through hundreds of mappings") {
    const Buffer buffer{4096};
    write_by_pointer(buffer, filled(4096, 0));
    use_on_gpu(buffer);
    const RegisteredBuffer<> registered{buffer};
    for (unsigned turn = 0; turn < 600; ++turn) {
        check_turn(registered, filled(4096, turn), turn + 1);
        use_on_gpu(buffer);
    }
    CHECK(read_buffer(buffer) == filled(4096, 600));
}

TEST_CASE("mapping leaves the program, the pipeline and every storage binding as they were") {
    const OtherGL context;
    GLint points = 0;
    glGetIntegerv(GL_MAX_SHADER_STORAGE_BUFFER_BINDINGS, &points);
    const auto state = [&] {
        std::vector<GLint> values;
        for (const GLenum name : Words{GL_CURRENT_PROGRAM, GL_PROGRAM_PIPELINE_BINDING,
                                       GL_SHADER_STORAGE_BUFFER_BINDING})
            glGetIntegerv(name, &values.emplace_back());
        for (GLuint i = 0; i < static_cast<GLuint>(points); ++i)
            for (const GLenum name :
                 Words{GL_SHADER_STORAGE_BUFFER_BINDING, GL_SHADER_STORAGE_BUFFER_START,
                       GL_SHADER_STORAGE_BUFFER_SIZE})
                glGetIntegeri_v(name, i, &values.emplace_back());
        return values;
    };
    const Buffer bound{1024}, general{4};
    for (GLuint i = 0; i < static_cast<GLuint>(points); ++i) {
        if (i % 3 == 0) glBindBufferBase(GL_SHADER_STORAGE_BUFFER, i, bound);
        if (i % 3 == 1) glBindBufferRange(GL_SHADER_STORAGE_BUFFER, i, bound, 256, 4 + i);
    }
    glBindBuffer(GL_SHADER_STORAGE_BUFFER, general);
    const char* source = "#version 430\nvoid main() { gl_FragDepth = 0.0; }";
    const GLuint program = glCreateShaderProgramv(GL_FRAGMENT_SHADER, 1, &source);
    GLuint pipeline = 0;
    glGenProgramPipelines(1, &pipeline);
    glBindProgramPipeline(pipeline);
    glUseProgramStages(pipeline, GL_FRAGMENT_SHADER_BIT, program);
    std::vector<Buffer> buffers;
    std::vector<RegisteredBuffer<>> resources;
    for (unsigned count = 1; count < 19; ++count) {
        CAPTURE(count);
        resources.emplace_back(buffers.emplace_back(filled(16, count)), transports()[0]);
        glUseProgram(count % 2 == 0 ? program : 0);
        const std::vector<GLint> before = state();
        glcuda::map(stream(), resources).unmap();
        CHECK(state() == before);
        CHECK(glGetError() == GL_NO_ERROR);
    }
    for (unsigned i = 0; i < 18; ++i) CHECK(read_buffer(buffers[i]) == filled(16, i + 1));
}

TEST_CASE("registering for write_discard keeps the contents until the first mapping") {
    for (const bool by_pointer : {false, true}) {
        const Buffer buffer{pattern(4096, 1)};
        if (by_pointer) write_by_pointer(buffer, pattern(4096, 1));
        const RegisteredBuffer<> registered{buffer, glcuda::Access::write_discard};
        CHECK(read_buffer(buffer) == pattern(4096, 1));
    }
}

TEST_CASE("the fallback's upload is not overtaken by one that GL had put off") {
    const Buffer buffer{16};
    const RegisteredBuffer<> staged{buffer, glcuda::Fallback::always};
    use_on_gpu(buffer);
    write_by_pointer(buffer, pattern(16, 1));
    check_turn(staged, pattern(16, 1), 2);
    const Buffer copy{16};
    glCopyNamedBufferSubData(buffer, copy, 0, 0, 16);
    CHECK(read_buffer(copy) == filled(16, 2));
}

TEST_CASE("a labelled buffer that GL has moved to host memory can still be registered") {
    const Buffer buffer{16};
    glObjectLabel(GL_BUFFER, buffer, -1, "mesh");
    const RegisteredBuffer<> staged{buffer, glcuda::Fallback::always};
    for (int i = 0; i < 9; ++i) read_buffer(buffer);
    write_by_pointer(buffer, pattern(16, 1));
    check_turn(staged, pattern(16, 1), 2);
    check_turn(RegisteredBuffer<>{buffer}, filled(16, 2), 3);
}

TEST_CASE("[buffer_on_host] a buffer that the host has mapped and read back can be registered") {
    for (const auto workarounds : {glcuda::Workarounds::all, glcuda::Workarounds::costless}) {
        const Buffer buffer{16};
        write_by_pointer(buffer, pattern(16, 1));
        REQUIRE(read_buffer(buffer) == pattern(16, 1));
        const RegisteredBuffer<> registered{buffer, workarounds};
        const auto mapping = registered.map(stream());
        CHECK(read(mapping.view(), stream()) == pattern(16, 1));
    }
}

TEST_SUITE_END();
