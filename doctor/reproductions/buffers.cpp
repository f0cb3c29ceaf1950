// Faults of registered buffers.
#include "reproductions.hpp"

#include <chrono>
#include <cstdlib>
#include <stdexcept>
#include <thread>

namespace doctor {
namespace {

constexpr Size mebibyte = 1 << 20;

bool unordered_upload() {
    const U buffer = make_buffer(mebibyte);
    glBindBuffer(GL_ARRAY_BUFFER, buffer);
    CUgraphicsResource resource = register_buffer(buffer);
    const CUhostFn pause = [](void*) {
        std::this_thread::sleep_for(std::chrono::milliseconds{20});
    };
    bool lost = false;
    for (int frame = 0; frame < 3; ++frame) {
        map(resource);
        CU(cuLaunchHostFunc, stream(), pause, nullptr);
        CU(cuMemsetD32Async, mapped_pointer(resource), 1, 1, stream());
        unmap(resource);
        glNamedBufferSubData(buffer, 0, mebibyte, Words(mebibyte / 4, 2).data());
        lost = read_in_cuda(resource) != 2 || lost;
    }
    return lost;
}

void write_by_pointer(U buffer, unsigned word) {
    *static_cast<unsigned*>(glMapNamedBuffer(buffer, GL_WRITE_ONLY)) = word;
    glUnmapNamedBuffer(buffer);
}

bool system_heap() {
    U buffer = 0;
    glCreateBuffers(1, &buffer);
    glNamedBufferData(buffer, mebibyte, nullptr, GL_DYNAMIC_DRAW);
    write_by_pointer(buffer, 1);
    use_on_gpu(buffer);
    CUgraphicsResource resource = register_buffer(buffer);
    write_in_cuda(resource, 2);
    read_back(buffer);
    write_in_cuda(resource, 3);
    return read_in_cuda(resource) != 3;
}

bool is_refused_as_out_of_memory(U buffer) {
    CUgraphicsResource resource = nullptr;
    const CUresult result = try_to_register(buffer, &resource);
    if (result == CUDA_ERROR_OUT_OF_MEMORY) return true;
    require_success(result, "cuGraphicsGLRegisterBuffer");
    CU(cuGraphicsUnregisterResource, resource);
    return false;
}

/// Orphans a busy buffer for reading back, a few times, until `is_faulty` says yes.
bool orphan_until(bool (*is_faulty)(U buffer, CUgraphicsResource resource)) {
    const U buffer = make_buffer(16, 0, GL_STREAM_READ);
    glBindBuffer(GL_ARRAY_BUFFER, buffer);
    CUgraphicsResource resource = register_buffer(buffer);
    for (unsigned frame = 0; frame < 6; ++frame) {
        use_on_gpu(buffer);
        store(buffer, 16, frame, GL_STREAM_READ);
        if (is_faulty(buffer, resource)) return true;
        write_in_cuda(resource, frame);
        read_back(buffer);
    }
    return false;
}

bool buffer_on_host() {
    return orphan_until(
        [](U buffer, CUgraphicsResource) { return is_refused_as_out_of_memory(buffer); });
}

bool replaced_on_host() {
    return orphan_until([](U, CUgraphicsResource resource) {
        if (TRY_CU(cuGraphicsMapResources, 1, &resource, stream()) == CUDA_ERROR_OUT_OF_MEMORY)
            return true;
        unmap(resource);
        return false;
    });
}

constexpr U persistent_and_readable =
    GL_MAP_READ_BIT | GL_MAP_WRITE_BIT | GL_MAP_PERSISTENT_BIT | GL_MAP_COHERENT_BIT;

U make_persistent_buffer() {
    U buffer = 0;
    glCreateBuffers(1, &buffer);
    glNamedBufferStorage(buffer, 64, Words(16).data(), persistent_and_readable);
    return buffer;
}

bool persistent_mapping() {
    const U buffer = make_persistent_buffer();
    auto* host =
        static_cast<unsigned*>(glMapNamedBufferRange(buffer, 0, 64, persistent_and_readable));
    CUgraphicsResource resource = register_buffer(buffer);
    wait_for_both_apis();
    *host = 6;
    if (read_in_cuda(resource) != 6) return true;
    write_in_cuda(resource, 7);
    wait_for_both_apis();
    return *host != 7;
}

bool mapped_by_gl() {
    const U buffer = make_buffer(64);
    glBindBuffer(GL_ARRAY_BUFFER, buffer);
    auto* host = static_cast<unsigned*>(glMapNamedBufferRange(buffer, 0, 64, GL_MAP_WRITE_BIT));
    CUgraphicsResource resource = register_buffer(buffer);
    wait_for_both_apis();
    *host = 4;
    glUnmapNamedBuffer(buffer);
    return read_in_cuda(resource) != 4;
}

bool mapped_unregister() {
    for (const U access : {GL_MAP_WRITE_BIT, persistent_and_readable}) {
        const GLContext destroyed_at_the_end;
        const U buffer = access == GL_MAP_WRITE_BIT ? make_buffer(64) : make_persistent_buffer();
        glBindBuffer(GL_ARRAY_BUFFER, buffer);
        CUgraphicsResource resource = register_buffer(buffer);
        glMapNamedBufferRange(buffer, 0, 64, access);
        expect_crash();
        CU(cuGraphicsUnregisterResource, resource);
    }
    return false;
}

bool overtaken_copy() {
    const U sevens = make_buffer(65536, 7);
    bool overtaken = false;
    for (int i = 0; i < 4; ++i) {
        const U buffer = make_buffer(65536, 1);
        glBindBuffer(GL_ARRAY_BUFFER, buffer);
        glFinish();
        glCopyNamedBufferSubData(sevens, buffer, 0, 0, 65536);
        glNamedBufferSubData(buffer, 400, 4000, Words(1000, 9).data());
        overtaken = word_on_gpu(buffer, 2000) != 9 || overtaken;
    }
    return overtaken;
}

/// Makes each dispatch write a 7 to the word of `buffer` that uniform 0 numbers.
void use_shader_that_writes_7(U buffer) {
    const char* source = "#version 430\n"
                         "layout(local_size_x = 1) in;\n"
                         "layout(location = 0) uniform uint index;\n"
                         "layout(std430, binding = 0) buffer Words { uint words[]; };\n"
                         "void main() { words[index] = 7u; }";
    glUseProgram(glCreateShaderProgramv(GL_COMPUTE_SHADER, 1, &source));
    glBindBufferBase(GL_SHADER_STORAGE_BUFFER, 0, buffer);
}

bool replaced_for_reading() {
    const U buffer = make_buffer(65536, 1, GL_STREAM_READ);
    glBindBuffer(GL_ARRAY_BUFFER, buffer);
    write_in_cuda(register_buffer(buffer), 2);
    store(buffer, 1024, 3, GL_STREAM_READ);
    use_shader_that_writes_7(buffer);
    glDispatchCompute(1, 1, 1);
    glMemoryBarrier(GL_ALL_BARRIER_BITS);
    unsigned word = 0;
    glGetNamedBufferSubData(buffer, 0, 4, &word);
    require_no_gl_error();
    return word != 7;
}

bool dispatch_after_pixels() {
    const U texture = make_texture(GL_TEXTURE_2D, 8, 8);
    U buffer = 0;
    glCreateBuffers(1, &buffer);
    glNamedBufferData(buffer, mebibyte, nullptr, GL_DYNAMIC_COPY);
    use_shader_that_writes_7(buffer);
    for (U index = 1024; index < 1026; ++index) {
        glUniform1ui(0, index);
        glDispatchCompute(1, 1, 1);
        glBindBuffer(GL_PIXEL_PACK_BUFFER, buffer);
        glGetTextureImage(texture, 0, GL_RGBA, GL_FLOAT, 1024, nullptr);
        glBindBuffer(GL_PIXEL_PACK_BUFFER, 0);
    }
    glMemoryBarrier(GL_ALL_BARRIER_BITS);
    require_no_gl_error();
    return word_on_gpu(buffer, Size{4} * 1025) != 7;
}

} // namespace

std::vector<Reproduction> buffer_reproductions() {
    return {{"unordered_upload", unordered_upload},
            {"system_heap", system_heap},
            {"buffer_on_host", buffer_on_host},
            {"replaced_for_reading", replaced_for_reading},
            {"replaced_on_host", replaced_on_host},

            {"persistent_mapping", persistent_mapping},
            {"mapped_by_gl", mapped_by_gl},
            {"mapped_unregister", mapped_unregister},
            {"overtaken_copy", overtaken_copy},
            {"dispatch_after_pixels", dispatch_after_pixels}};
}

} // namespace doctor
