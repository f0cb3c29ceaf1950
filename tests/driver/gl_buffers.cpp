// What NVIDIA's GL does with buffers: GPU addresses, which belong to a buffer's storage and not its
// name, uploads that overtake CUDA, and moves to host memory.
#include "mesa.hpp"

using namespace test_double;

GLuint test_double::bound_to(GLenum target) {
    return target == GL_ARRAY_BUFFER ? gl_integer(GL_ARRAY_BUFFER_BINDING)
           : target == GL_COPY_READ_BUFFER || target == GL_COPY_WRITE_BUFFER ? gl_integer(target)
                                                                             : 0;
}

void test_double::note_read_back(GLuint buffer) {
    Place& place = nvidia().places[named(buffer)];
    if (place == Place::written_by_host) place = Place::cached;
    if (place == Place::system_heap) place = Place::leaving_heap;
}

namespace {

void get_named_buffer_sub_data(GLuint buffer, GLintptr offset, GLsizeiptr size, void* bytes) {
    const std::lock_guard lock{state().mutex};
    note_read_back(buffer);
    mesa("glGetNamedBufferSubData", buffer, offset, size, bytes);
}

void texture_buffer(GLuint texture, GLenum format, GLuint buffer) {
    const std::lock_guard lock{state().mutex};
    nvidia().attached_buffers.insert(named(buffer));
    mesa("glTextureBuffer", texture, format, buffer);
}

void tex_buffer(GLenum target, GLenum format, GLuint buffer) {
    const std::lock_guard lock{state().mutex};
    nvidia().attached_buffers.insert(named(buffer));
    mesa("glTexBuffer", target, format, buffer);
}

/// The first storage is in device memory whatever its usage.
void note_storage(GLuint buffer, GLenum usage) {
    const bool replaced = nvidia().buffer_addresses.count(named(buffer)) != 0;
    const bool read = usage == GL_STREAM_READ || usage == GL_DYNAMIC_READ;
    nvidia().places[named(buffer)] = replaced && read ? Place::cached : Place::device;
    nvidia().address_of(buffer, true);
}

void buffer_data(GLenum target, GLsizeiptr size, const void* data, GLenum usage) {
    const std::lock_guard lock{state().mutex};
    note_storage(bound_to(target), usage);
    mesa("glBufferData", target, size, data, usage);
}

void named_buffer_data(GLuint buffer, GLsizeiptr size, const void* data, GLenum usage) {
    const std::lock_guard lock{state().mutex};
    note_storage(buffer, usage);
    mesa("glNamedBufferData", buffer, size, data, usage);
}

void note_upload(GLuint buffer) {
    Place& place = nvidia().places[named(buffer)];
    if (place == Place::system_heap) place = Place::leaving_heap;
}

void buffer_sub_data(GLenum target, GLintptr offset, GLsizeiptr size, const void* data) {
    const std::lock_guard lock{state().mutex};
    note_upload(bound_to(target));
    mesa("glBufferSubData", target, offset, size, data);
}

/// A large upload is lost under CUDA's earlier work, unless a GL command has used the buffer since,
/// or the buffer has been attached to a texture.
void named_buffer_sub_data(GLuint buffer, GLintptr offset, GLsizeiptr size, const void* data) {
    const std::lock_guard lock{state().mutex};
    note_upload(buffer);
    if (size < 1 << 20 || nvidia().idle_buffers.count(named(buffer)) == 0 ||
        nvidia().attached_buffers.count(named(buffer)) != 0)
        mesa("glNamedBufferSubData", buffer, offset, size, data);
}

void note_write_by_gpu(GLuint buffer) {
    Place& place = nvidia().places[named(buffer)];
    if (place == Place::cached || place == Place::leaving_heap) place = Place::device;
}

void copy_named_buffer(GLuint from, GLuint to, GLintptr start, GLintptr offset, GLsizeiptr size) {
    const std::lock_guard lock{state().mutex};
    nvidia().idle_buffers.erase(named(from));
    Place& source = nvidia().places[named(from)];
    if (source == Place::written_by_host) source = Place::system_heap;
    note_write_by_gpu(to);
    // NVIDIA's GL tells of most uses of a buffer.
    mesa("glDebugMessageInsert", GL_DEBUG_SOURCE_THIRD_PARTY, GL_DEBUG_TYPE_OTHER, 131185U,
         GL_DEBUG_SEVERITY_NOTIFICATION, -1, "Buffer detailed info");
    mesa("glCopyNamedBufferSubData", from, to, start, offset, size);
}

void copy_buffer(GLenum from, GLenum to, GLintptr start, GLintptr offset, GLsizeiptr size) {
    const std::lock_guard lock{state().mutex};
    note_write_by_gpu(bound_to(to));
    mesa("glCopyBufferSubData", from, to, start, offset, size);
}

void* map_named_buffer(GLuint buffer, GLenum access) {
    const std::lock_guard lock{state().mutex};
    Place& place = nvidia().places[named(buffer)];
    GLint usage = 0;
    mesa("glGetNamedBufferParameteriv", buffer, GL_BUFFER_USAGE, &usage);
    if (place == Place::device && usage != GL_STREAM_READ && usage != GL_DYNAMIC_READ &&
        nvidia().registered_buffers.count(named(buffer)) == 0)
        place = Place::written_by_host;
    return mesa<void*>("glMapNamedBuffer", buffer, access);
}

void get_named_address(GLuint buffer, GLenum, std::uint64_t* value) {
    const std::lock_guard lock{state().mutex};
    if (Place& place = nvidia().places[named(buffer)]; place == Place::cached) place = Place::fixed;
    *value = nvidia().address_of(buffer);
}

} // namespace

void test_double::replace_buffer_functions(Replacements& functions) {
    functions.insert({{"glBufferData", address(buffer_data)},
                      {"glNamedBufferData", address(named_buffer_data)},
                      {"glBufferSubData", address(buffer_sub_data)},
                      {"glNamedBufferSubData", address(named_buffer_sub_data)},
                      {"glCopyNamedBufferSubData", address(copy_named_buffer)},
                      {"glCopyBufferSubData", address(copy_buffer)},
                      {"glGetNamedBufferSubData", address(get_named_buffer_sub_data)},
                      {"glTextureBuffer", address(texture_buffer)},
                      {"glTexBuffer", address(tex_buffer)},
                      {"glMapNamedBuffer", address(map_named_buffer)},
                      {"glGetNamedBufferParameterui64vNV", address(get_named_address)}});
}
