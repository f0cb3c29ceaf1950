// The test double's GL half: a libglvnd vendor library that is Mesa but for what NVIDIA's GL does
// with CUDA. Here it names its CUDA device, and treats registered textures as NVIDIA's does.
#include "mesa.hpp"

#include <EGL/egl.h>
#include <glvnd/libeglabi.h>

#include <cstring>

using namespace test_double;

namespace {

const __EGLapiExports* glvnd = nullptr;

std::map<EGLContext, int>& share_groups() {
    static auto* const all = new std::map<EGLContext, int>;
    return *all;
}

EGLContext create_context(EGLDisplay display, EGLConfig config, EGLContext shared,
                          const EGLint* attributes) {
    static int last = 0;
    auto* const made = mesa<EGLContext>("eglCreateContext", display, config, shared, attributes);
    const std::lock_guard lock{state().mutex};
    share_groups()[made] = shared != nullptr ? share_groups().at(shared) : ++last;
    return made;
}

const char* query_device_string(EGLDeviceEXT device, EGLint name) {
    if (name == EGL_EXTENSIONS && state().control.gl_device >= 0) return "EGL_NV_device_cuda";
    return mesa<const char*>("eglQueryDeviceStringEXT", device, name);
}

EGLBoolean query_device_attribute(EGLDeviceEXT, EGLint name, EGLAttrib* value) {
    *value = state().control.gl_device;
    return name == EGL_CUDA_DEVICE_NV ? EGL_TRUE : EGL_FALSE;
}

const char* get_string(GLenum name) {
    const char* chosen = name == GL_RENDERER ? state().control.renderer : nullptr;
    return chosen != nullptr ? chosen : mesa<const char*>("glGetString", name);
}

// In place of an extension that no one needs, and that only desktop GL has.
const char* get_string_at(GLenum name, GLuint index) {
    const auto* found = mesa<const char*>("glGetStringi", name, index);
    return found != nullptr && std::strcmp(found, "GL_MESA_pack_invert") == 0
               ? "GL_NV_shader_buffer_load"
               : found;
}

/// The same UUID as the double's cuDeviceGetUuid gives, or that of no device.
void get_device_uuid(GLenum, GLuint, GLubyte* uuid) {
    std::memset(uuid, state().control.gl_device + 1, 16);
}

// A lost context ignores every command.
GLboolean is_shader(GLuint name) {
    return state().control.gl_context_lost ? GL_FALSE : mesa<GLboolean>("glIsShader", name);
}
GLboolean is_texture(GLuint name) {
    return state().control.gl_context_lost ? GL_FALSE : mesa<GLboolean>("glIsTexture", name);
}
void get_integer(GLenum name, GLint* value) {
    if (!state().control.gl_context_lost) mesa("glGetIntegerv", name, value);
}

bool is_locked(GLenum target) {
    return target == GL_TEXTURE_2D &&
           nvidia().registered_textures.count(named(gl_integer(GL_TEXTURE_BINDING_2D))) != 0;
}

void note_face(GLuint texture, GLenum face, GLint level, bool written) {
    const std::lock_guard lock{state().mutex};
    if (written) nvidia().unwritten_faces.erase({named(texture), {face, level}});
    else if (face - GL_TEXTURE_CUBE_MAP_POSITIVE_X < 6)
        nvidia().unwritten_faces.insert({named(texture), {face, level}});
}

void tex_image_2d(GLenum target, GLint level, GLint internal, GLsizei width, GLsizei height,
                  GLint border, GLenum format, GLenum type, const void* texels) {
    const std::lock_guard lock{state().mutex};
    if (level == 0 && is_locked(target)) return mesa("glUniform1i", -2, 0); // GL_INVALID_OPERATION
    note_face(gl_integer(GL_TEXTURE_BINDING_CUBE_MAP), target, level, texels != nullptr);
    if (target == GL_TEXTURE_2D)
        nvidia().upload_types[named(gl_integer(GL_TEXTURE_BINDING_2D))] = type;
    mesa("glTexImage2D", target, level, internal, width, height, border, format, type, texels);
}

void tex_parameter(GLenum target, GLenum name, GLint value) {
    const std::lock_guard lock{state().mutex};
    if ((name == GL_TEXTURE_BASE_LEVEL || name == GL_TEXTURE_MAX_LEVEL) && is_locked(target))
        return mesa("glUniform1i", -2, 0);
    mesa("glTexParameteri", target, name, value);
}

void tex_sub_image_2d(GLenum target, GLint level, GLint x, GLint y, GLsizei width, GLsizei height,
                      GLenum format, GLenum type, const void* texels) {
    const std::lock_guard lock{state().mutex};
    nvidia().idle_buffers.erase(named(gl_integer(GL_PIXEL_UNPACK_BUFFER_BINDING)));
    note_face(gl_integer(GL_TEXTURE_BINDING_CUBE_MAP), target, level, true);
    mesa("glTexSubImage2D", target, level, x, y, width, height, format, type, texels);
}

void attach_texture(GLenum binding, GLenum point, GLenum target, GLuint texture, GLint level) {
    if (binding != GL_READ_FRAMEBUFFER) note_face(texture, target, level, true);
    mesa("glFramebufferTexture2D", binding, point, target, texture, level);
}

void get_level_parameter(GLuint texture, GLint level, GLenum name, GLint* value) {
    mesa("glGetTextureLevelParameteriv", texture, level, name, value);
    if (name == GL_TEXTURE_WIDTH || name == GL_TEXTURE_HEIGHT)
        *value *= state().control.reported_scale;
}

void* get_proc_address(const char* name) {
    static const Replacements* const replaced = [] {
        auto* functions =
            new Replacements{{"eglCreateContext", address(create_context)},
                             {"eglQueryDeviceStringEXT", address(query_device_string)},
                             {"eglQueryDeviceAttribEXT", address(query_device_attribute)},
                             {"glGetUnsignedBytei_vEXT", address(get_device_uuid)},
                             {"glIsShader", address(is_shader)},
                             {"glIsTexture", address(is_texture)},
                             {"glGetIntegerv", address(get_integer)},
                             {"glGetString", address(get_string)},
                             {"glGetStringi", address(get_string_at)},
                             {"glTexImage2D", address(tex_image_2d)},
                             {"glTexParameteri", address(tex_parameter)},
                             {"glTexSubImage2D", address(tex_sub_image_2d)},
                             {"glFramebufferTexture2D", address(attach_texture)},
                             {"glGetTextureLevelParameteriv", address(get_level_parameter)}};
        replace_buffer_functions(*functions);
        replace_memory_functions(*functions);
        return functions;
    }();
    const auto found = replaced->find(name);
    return found != replaced->end() ? found->second : gl_address(name);
}

} // namespace

EGLBoolean __egl_Main(uint32_t version, const __EGLapiExports* exports, __EGLvendorInfo* vendor,
                      __EGLapiImports* imports) {
    void* library = dlopen("libEGL_mesa.so.0", RTLD_LAZY);
    if (library == nullptr) return EGL_FALSE;
    const auto mesa_main =
        reinterpret_cast<__PFNEGLMAINPROC>(dlsym(library, __EGL_MAIN_PROTO_NAME));
    if (mesa_main(version, exports, vendor, imports) == EGL_FALSE) return EGL_FALSE;
    glvnd = exports;
    nvidia().share_group = [] { return share_groups()[glvnd->getCurrentContext()]; };
    nvidia().context = [] { return glvnd->getCurrentContext(); };
    nvidia().mesa_address = std::exchange(imports->getProcAddress, get_proc_address);
    return EGL_TRUE;
}
