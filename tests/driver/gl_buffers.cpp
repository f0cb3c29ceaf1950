// What NVIDIA's GL does with buffers: GPU addresses, which belong to a buffer's storage and not its
// name, uploads that overtake CUDA, and moves to host memory.
#include "mesa.hpp"

using namespace test_double;

namespace {

GLuint bound_to(GLenum target) {
    return target == GL_ARRAY_BUFFER ? gl_integer(GL_ARRAY_BUFFER_BINDING)
           : target == GL_COPY_READ_BUFFER || target == GL_COPY_WRITE_BUFFER ? gl_integer(target)
                                                                             : 0;
}

void buffer_data(GLenum target, GLsizeiptr size, const void* data, GLenum usage) {
    const std::lock_guard lock{state().mutex};
    nvidia().address_of(bound_to(target), true);
    mesa("glBufferData", target, size, data, usage);
}

void named_buffer_data(GLuint buffer, GLsizeiptr size, const void* data, GLenum usage) {
    const std::lock_guard lock{state().mutex};
    nvidia().address_of(buffer, true);
    mesa("glNamedBufferData", buffer, size, data, usage);
}

/// A large upload is lost under CUDA's earlier work, unless a GL command has used the buffer since.
void named_buffer_sub_data(GLuint buffer, GLintptr offset, GLsizeiptr size, const void* data) {
    const std::lock_guard lock{state().mutex};
    if (size < 1 << 20 || nvidia().idle_buffers.count(named(buffer)) == 0)
        mesa("glNamedBufferSubData", buffer, offset, size, data);
}

void copy_named_buffer(GLuint from, GLuint to, GLintptr start, GLintptr offset, GLsizeiptr size) {
    const std::lock_guard lock{state().mutex};
    nvidia().idle_buffers.erase(named(from));
    nvidia().pull_to_host.erase(named(to));
    mesa("glCopyNamedBufferSubData", from, to, start, offset, size);
}

void* map_named_buffer(GLuint buffer, GLenum access) {
    const std::lock_guard lock{state().mutex};
    nvidia().pull_to_host[named(buffer)] = 1;
    return mesa<void*>("glMapNamedBuffer", buffer, access);
}

void get_named_address(GLuint buffer, GLenum, std::uint64_t* value) {
    const std::lock_guard lock{state().mutex};
    *value = nvidia().address_of(buffer);
}

} // namespace

void test_double::replace_buffer_functions(Replacements& functions) {
    functions.insert({{"glBufferData", address(buffer_data)},
                      {"glNamedBufferData", address(named_buffer_data)},
                      {"glNamedBufferSubData", address(named_buffer_sub_data)},
                      {"glCopyNamedBufferSubData", address(copy_named_buffer)},
                      {"glMapNamedBuffer", address(map_named_buffer)},
                      {"glGetNamedBufferParameterui64vNV", address(get_named_address)}});
}
