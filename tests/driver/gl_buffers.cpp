// What NVIDIA's GL does with buffers: GPU addresses, which belong to a buffer's storage and not its
// name, uploads that overtake CUDA, and moves to host memory.
#include "mesa.hpp"

using namespace test_double;

GLuint test_double::bound_to(GLenum target) {
    return target == GL_ARRAY_BUFFER ? gl_integer(GL_ARRAY_BUFFER_BINDING)
           : target == GL_COPY_READ_BUFFER || target == GL_COPY_WRITE_BUFFER ? gl_integer(target)
                                                                             : 0;
}

namespace {

bool is_marked(GLuint buffer) { return nvidia().marked_buffers.count(named(buffer)) != 0; }

void move_to_device(GLuint buffer, Place if_marked) {
    nvidia().places[named(buffer)] = is_marked(buffer) ? if_marked : Place::device;
    if (is_marked(buffer)) nvidia().moved_while_marked.insert(named(buffer));
}

/// It leaves an upload pending. With no mark, the real driver needs a second context for that.
void leave_heap(GLuint buffer) {
    if (nvidia().places[named(buffer)] != Place::system_heap) return;
    move_to_device(buffer, Place::device);
    nvidia().places[named(buffer)] = Place::leaving_heap;
}

} // namespace

void test_double::note_read_back(GLuint buffer) {
    Place& place = nvidia().places[named(buffer)];
    if (place == Place::written_by_host || place == Place::orphaned) place = Place::cached;
    leave_heap(buffer);
}

namespace {

void get_named_buffer_sub_data(GLuint buffer, GLintptr offset, GLsizeiptr size, void* bytes) {
    const std::lock_guard lock{state().mutex};
    note_read_back(buffer);
    if (nvidia().places[named(buffer)] != Place::stale_on_host)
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
void note_storage(GLuint buffer, const void* data, GLenum usage) {
    const bool replaced = nvidia().buffer_addresses.count(named(buffer)) != 0;
    const bool read = usage == GL_STREAM_READ || usage == GL_DYNAMIC_READ;
    nvidia().places[named(buffer)] = !replaced         ? Place::device
                                     : read            ? Place::cached
                                     : data == nullptr ? Place::orphaned
                                                       : Place::device;
    nvidia().is_for_reading[named(buffer)] = read;
    nvidia().moved_while_marked.erase(named(buffer));
    nvidia().address_of(buffer, true);
}

void buffer_data(GLenum target, GLsizeiptr size, const void* data, GLenum usage) {
    const std::lock_guard lock{state().mutex};
    note_storage(bound_to(target), data, usage);
    mesa("glBufferData", target, size, data, usage);
}

void named_buffer_data(GLuint buffer, GLsizeiptr size, const void* data, GLenum usage) {
    const std::lock_guard lock{state().mutex};
    note_storage(buffer, data, usage);
    mesa("glNamedBufferData", buffer, size, data, usage);
}

void note_upload(GLuint buffer) {
    Place& place = nvidia().places[named(buffer)];
    if (place == Place::orphaned) place = Place::device;
    leave_heap(buffer);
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
    if (place == Place::orphaned || place == Place::leaving_heap) place = Place::device;
    if (place == Place::cached) move_to_device(buffer, Place::device);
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

bool is_for_reading(GLuint buffer) { return nvidia().is_for_reading[named(buffer)]; }

void* map_named_buffer(GLuint buffer, GLenum access) {
    const std::lock_guard lock{state().mutex};
    Place& place = nvidia().places[named(buffer)];
    if (!is_for_reading(buffer)) {
        if (place == Place::device && !is_marked(buffer)) place = Place::written_by_host;
        if (place == Place::orphaned) place = Place::system_heap;
    }
    return mesa<void*>("glMapNamedBuffer", buffer, access);
}

void* map_named_range(GLuint buffer, GLintptr offset, GLsizeiptr size, GLbitfield access) {
    const std::lock_guard lock{state().mutex};
    if (Place& place = nvidia().places[named(buffer)]; place == Place::orphaned)
        place = (access & GL_MAP_READ_BIT) != 0 ? Place::cached : Place::system_heap;
    return mesa<void*>("glMapNamedBufferRange", buffer, offset, size, access);
}

/// If a shader's use brings a marked GL_*_READ buffer back from host memory, read-backs miss its
/// writes.
void bind_buffer_base(GLenum target, GLuint index, GLuint buffer) {
    const std::lock_guard lock{state().mutex};
    if (target == GL_SHADER_STORAGE_BUFFER && nvidia().places[named(buffer)] == Place::cached)
        move_to_device(buffer, is_for_reading(buffer) ? Place::stale_on_host : Place::device);
    if (target == GL_SHADER_STORAGE_BUFFER) note_write_by_gpu(buffer);
    mesa("glBindBufferBase", target, index, buffer);
}

void begin_transform_feedback(GLenum mode) {
    const std::lock_guard lock{state().mutex};
    if (nvidia().moved_while_marked.count(
            named(gl_integer(GL_TRANSFORM_FEEDBACK_BUFFER_BINDING))) != 0)
        crash("transform feedback wrote to a buffer that GL had moved while it was registered");
    mesa("glBeginTransformFeedback", mode);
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
                      {"glBeginTransformFeedback", address(begin_transform_feedback)},
                      {"glBindBufferBase", address(bind_buffer_base)},
                      {"glMapNamedBufferRange", address(map_named_range)},
                      {"glMapNamedBuffer", address(map_named_buffer)},
                      {"glGetNamedBufferParameterui64vNV", address(get_named_address)}});
}
