// The GPU addresses of GL_NV_shader_buffer_load, which belong to a buffer's storage and not its
// name.
#include "mesa.hpp"

using namespace test_double;

namespace {

/// What each vertex array of each share group holds as its element buffer.
std::map<Name, std::shared_ptr<std::uint64_t>>& held() {
    static auto* const all = new std::map<Name, std::shared_ptr<std::uint64_t>>;
    return *all;
}

GLuint bound_to(GLenum target) {
    return target == GL_ARRAY_BUFFER ? gl_integer(GL_ARRAY_BUFFER_BINDING)
           : target == GL_COPY_READ_BUFFER || target == GL_COPY_WRITE_BUFFER ? gl_integer(target)
                                                                             : 0;
}

/// Vertex arrays belong to one context, which the double tells by their labels.
Name bound_vertex_array() {
    const GLuint name = gl_integer(GL_VERTEX_ARRAY_BINDING);
    char label[64] = "";
    if (name != 0) mesa("glGetObjectLabel", GL_VERTEX_ARRAY, name, 64, nullptr, &label[0]);
    return {static_cast<int>(std::hash<std::string_view>{}(label)), name};
}

void object_label(GLenum kind, GLuint name, GLsizei length, const char* label) {
    const std::lock_guard lock{state().mutex};
    mesa("glObjectLabel", kind, name, length, label);
    if (kind == GL_VERTEX_ARRAY && name == gl_integer(GL_VERTEX_ARRAY_BINDING))
        held()[bound_vertex_array()] =
            nvidia().address_of(gl_integer(GL_ELEMENT_ARRAY_BUFFER_BINDING));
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

void get_named_address(GLuint buffer, GLenum, std::uint64_t* value) {
    const std::lock_guard lock{state().mutex};
    *value = *nvidia().address_of(buffer);
}

void get_address(GLenum target, GLenum, std::uint64_t* value) {
    const std::lock_guard lock{state().mutex};
    *value = *(target == GL_ELEMENT_ARRAY_BUFFER ? held().at(bound_vertex_array())
                                                 : nvidia().address_of(bound_to(target)));
}

} // namespace

void test_double::replace_buffer_functions(Replacements& functions) {
    functions.insert({{"glObjectLabel", address(object_label)},
                      {"glBufferData", address(buffer_data)},
                      {"glNamedBufferData", address(named_buffer_data)},
                      {"glGetNamedBufferParameterui64vNV", address(get_named_address)},
                      {"glGetBufferParameterui64vNV", address(get_address)}});
}
