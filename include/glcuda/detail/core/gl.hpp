#pragma once

#include <glcuda/detail/core/gl_constants.hpp>
#include <glcuda/detail/core/owned.hpp>
#include <glcuda/detail/core/window_system.hpp>

GLCUDA_BEGIN_DETAIL

/// The GL functions that the core calls, and which of them one kind of context really has. A
/// feature derives from this to declare its own, and gets them from `ShareGroup::gl`.
struct GL : Immovable {
    static constexpr const char* feature = "core";

    using U = unsigned;
    using Flag = unsigned char;
    using Size = std::ptrdiff_t;

    /// A context of that window system must be current.
    GLCUDA_OUTLINE explicit GL(const WindowSystem& current) : system{current} {}

    const WindowSystem system;

    U (*get_error)() = system.find("glGetError");
    const char* (*get_string)(U) = system.find("glGetString");
    const char* (*get_string_at)(U, U) = system.find("glGetStringi");
    void (*get_integer)(U, int*) = system.find("glGetIntegerv");
    Flag (*is_enabled)(U) = system.find("glIsEnabled");
    void (*enable)(U) = system.find("glEnable");
    void (*disable)(U) = system.find("glDisable");
    void (*finish)() = system.find("glFinish");
    void (*memory_barrier)(U) = system.find("glMemoryBarrier");
    void (*object_label)(U, U, int, const char*) = system.find("glObjectLabel");
    void (*get_object_label)(U, U, int, int*, char*) = system.find("glGetObjectLabel");
    void (*push_debug_group)(U, U, int, const char*) = system.find("glPushDebugGroup");
    void (*pop_debug_group)() = system.find("glPopDebugGroup");

    Flag (*is_buffer)(U) = system.find("glIsBuffer");
    void (*gen_buffers)(int, U*) = system.find("glGenBuffers");
    void (*delete_buffers)(int, const U*) = system.find("glDeleteBuffers");
    void (*bind_buffer)(U, U) = system.find("glBindBuffer");
    void (*buffer_data)(U, Size, const void*, U) = system.find("glBufferData");
    void (*buffer_sub_data)(U, Size, Size, const void*) = system.find("glBufferSubData");
    void (*named_buffer_sub_data)(U, Size, Size, const void*) = system.find("glNamedBufferSubData");
    void (*get_buffer_sub_data)(U, Size, Size, void*) = system.find("glGetBufferSubData");
    void (*get_named_buffer_data)(U, Size, Size, void*) = system.find("glGetNamedBufferSubData");
    void (*copy_buffer_sub_data)(U, U, Size, Size, Size) = system.find("glCopyBufferSubData");
    void (*copy_named_buffer)(U, U, Size, Size, Size) = system.find("glCopyNamedBufferSubData");
    void* (*map_buffer_range)(U, Size, Size, U) = system.find("glMapBufferRange");
    Flag (*unmap_buffer)(U) = system.find("glUnmapBuffer");
    void (*get_buffer)(U, U, std::int64_t*) = system.find("glGetBufferParameteri64v");
    void (*get_named_buffer)(U, U, std::int64_t*) = system.find("glGetNamedBufferParameteri64v");
    void (*get_buffer_pointer)(U, U, void**) = system.find("glGetBufferPointerv");
    void (*get_named_buffer_pointer)(U, U, void**) = system.find("glGetNamedBufferPointerv");

    Flag (*is_texture)(U) = system.find("glIsTexture");
    void (*gen_textures)(int, U*) = system.find("glGenTextures");
    void (*delete_textures)(int, const U*) = system.find("glDeleteTextures");
    void (*create_textures)(U, int, U*) = system.find("glCreateTextures");
    void (*tex_buffer)(U, U, U) = system.find("glTexBuffer");
    void (*named_tex_buffer)(U, U, U) = system.find("glTextureBuffer");
    void (*active_texture)(U) = system.find("glActiveTexture");
    void (*bind_texture)(U, U) = system.find("glBindTexture");
    void (*tex_parameter)(U, U, int) = system.find("glTexParameteri");
    void (*tex_parameter_float)(U, U, float) = system.find("glTexParameterf");
    void (*get_tex)(U, U, int*) = system.find("glGetTexParameteriv");
    void (*get_tex_float)(U, U, float*) = system.find("glGetTexParameterfv");
    void (*get_named_tex)(U, U, int*) = system.find("glGetTextureParameteriv");
    void (*get_tex_level)(U, int, U, int*) = system.find("glGetTexLevelParameteriv");
    void (*get_named_tex_level)(U, int, U, int*) = system.find("glGetTextureLevelParameteriv");
    void (*tex_sub_image_2d)(U, int, int, int, int, int, U, U,
                             const void*) = system.find("glTexSubImage2D");
    void (*tex_sub_image_3d)(U, int, int, int, int, int, int, int, U, U,
                             const void*) = system.find("glTexSubImage3D");

    Flag (*is_renderbuffer)(U) = system.find("glIsRenderbuffer");
    void (*bind_renderbuffer)(U, U) = system.find("glBindRenderbuffer");
    void (*get_renderbuffer)(U, U, int*) = system.find("glGetRenderbufferParameteriv");
    Flag (*is_framebuffer)(U) = system.find("glIsFramebuffer");
    void (*gen_framebuffers)(int, U*) = system.find("glGenFramebuffers");
    void (*delete_framebuffers)(int, const U*) = system.find("glDeleteFramebuffers");
    void (*bind_framebuffer)(U, U) = system.find("glBindFramebuffer");
    void (*attach_texture)(U, U, U, U, int) = system.find("glFramebufferTexture2D");
    U (*check_framebuffer)(U) = system.find("glCheckFramebufferStatus");
    void (*clear)(U) = system.find("glClear");

    Flag (*is_shader)(U) = system.find("glIsShader");
    U (*create_shader)(U) = system.find("glCreateShader");
    void (*shader_source)(U, int, const char* const*, const int*) = system.find("glShaderSource");
    void (*get_shader_source)(U, int, int*, char*) = system.find("glGetShaderSource");
    U (*create_shader_program)(U, int, const char* const*) = system.find("glCreateShaderProgramv");
    void (*delete_program)(U) = system.find("glDeleteProgram");
    void (*use_program)(U) = system.find("glUseProgram");
    void (*get_program)(U, U, int*) = system.find("glGetProgramiv");
    void (*get_program_stage)(U, U, U, int*) = system.find("glGetProgramStageiv");
    void (*get_pipeline)(U, U, int*) = system.find("glGetProgramPipelineiv");
    void (*dispatch_compute)(U, U, U) = system.find("glDispatchCompute");
    void (*get_integer_at)(U, U, int*) = system.find("glGetIntegeri_v");
    void (*get_integer64_at)(U, U, std::int64_t*) = system.find("glGetInteger64i_v");
    void (*bind_buffer_base)(U, U, U) = system.find("glBindBufferBase");
    void (*bind_buffer_range)(U, U, U, Size, Size) = system.find("glBindBufferRange");

    const Text description = text("%s", string(gl::version)); ///< It tells the kinds apart.
    const bool es = std::strncmp(description.c_str(), "OpenGL ES", 9) == 0;
    const bool nvidia = std::strstr(string(gl::vendor), "NVIDIA") != nullptr;
    const int version = version_in(description.c_str()); ///< 33 for 3.3.

    const bool has_dsa = has(45, never, "GL_ARB_direct_state_access");
    const bool has_labels = es ? version >= 32 : has(43, never, "GL_KHR_debug");
    const bool has_storage_flags =
        has(44, never, es ? "GL_EXT_buffer_storage" : "GL_ARB_buffer_storage");
    const bool has_texture_storage = has(42, 30, "GL_ARB_texture_storage");
    const bool has_barrier = has(42, 31, "GL_ARB_shader_image_load_store");
    const bool has_views = has(43, never, es ? "GL_OES_texture_view" : "GL_ARB_texture_view");
    const bool has_compute = has_barrier && has(43, 31, "GL_ARB_compute_shader") &&
                             has(43, 31, "GL_ARB_shader_storage_buffer_object") &&
                             has(41, 31, "GL_ARB_separate_shader_objects");
    const bool has_subroutines = has(40, never, "GL_ARB_shader_subroutine");

    static constexpr int never = 99;

    [[nodiscard]] bool at_least(int desktop, int embedded) const noexcept {
        return version >= (es ? embedded : desktop);
    }

    /// Whether the context has one of those versions, or else that extension.
    [[nodiscard]] GLCUDA_OUTLINE bool has(int desktop, int embedded,
                                          const char* extension) const noexcept {
        if (at_least(desktop, embedded)) return true;
        for (unsigned i = at_least(33, 30) ? name(gl::num_extensions) : 0; i-- > 0;)
            if (std::strcmp(get_string_at(gl::extensions, i), extension) == 0) return true;
        return false;
    }

    [[nodiscard]] const char* string(U which) const noexcept {
        const char* found = get_string(which);
        return found != nullptr ? found : "unknown";
    }

    [[nodiscard]] GLCUDA_OUTLINE int integer(U which) const noexcept {
        int value = 0;
        get_integer(which, &value);
        return value;
    }

    [[nodiscard]] unsigned name(U binding) const noexcept {
        return static_cast<unsigned>(integer(binding));
    }

    [[nodiscard]] unsigned name_at(U binding, U index) const noexcept {
        int value = 0;
        get_integer_at(binding, index, &value);
        return static_cast<unsigned>(value);
    }

    [[nodiscard]] int program_value(U program, U which) const noexcept {
        int value = 0;
        get_program(program, which, &value);
        return value;
    }

    /// Whether the context has GL's old fixed state, such as pixel scales.
    [[nodiscard]] bool is_compatibility() const noexcept {
        return !es && integer(gl::context_profile_mask) != 1;
    }

    /// Between glNewList and glEndList, where most commands would go into the application's list.
    /// Those on buffer objects never do.
    [[nodiscard]] GLCUDA_OUTLINE bool is_recording_list() const noexcept {
        return is_compatibility() && integer(gl::list_index) != 0;
    }

    /// False for a context made with KHR_no_error.
    [[nodiscard]] bool reports_errors() const noexcept {
        return !at_least(33, 32) || (name(gl::context_flags) & gl::no_error_bit) == 0;
    }

    GLCUDA_OUTLINE void require(bool present, const char* what, const Attempt& attempt) const {
        if (!present)
            fail(Reason::unsupported_gl, attempt,
                 "it needs %s, and this context is %s. Create a context that has it.", what,
                 description.c_str());
    }

    /// Makes what shaders have written visible to every later command.
    void barrier() const noexcept {
        if (has_barrier && !is_recording_list()) memory_barrier(gl::all_barrier_bits);
    }

private:
    static int version_in(const char* line) noexcept {
        const char* dot = std::strchr(line, '.');
        return dot != nullptr && dot != line ? (dot[-1] - '0') * 10 + dot[1] - '0' : 0;
    }
};

inline GL::Size as_size(std::size_t value) noexcept { return static_cast<GL::Size>(value); }

/// The window's images always exist.
GLCUDA_OUTLINE inline bool exists(const GL& api, const GLObject& object) noexcept {
    const unsigned kind = object.kind();
    if (kind == gl::window) return true;
    return (kind == gl::buffer    ? api.is_buffer
            : kind == gl::texture ? api.is_texture
                                  : api.is_renderbuffer)(object.name) != 0;
}

struct GLDeleter {
    void (*destroy)(int, const unsigned*) = nullptr;
    void operator()(unsigned name) const noexcept { destroy(1, &name); }
};

/// Owns a GL name. Its owner must be destroyed with a suitable context current: see GLBound.
using GLName = Owned<unsigned, GLDeleter>;

GLCUDA_OUTLINE inline GLName make_name(void (*create)(int, unsigned*),
                                       void (*destroy)(int, const unsigned*)) {
    unsigned name = 0;
    create(1, &name);
    return {name, {destroy}};
}

GLCUDA_END_DETAIL
