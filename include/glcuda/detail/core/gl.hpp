#pragma once

#include <glcuda/detail/core/failure.hpp>
#include <glcuda/detail/core/owned.hpp>
#include <glcuda/detail/core/gl_constants.hpp>
#include <glcuda/detail/core/window_system.hpp>

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstring>

// Each entry: our name, GL's name, the result and the parameters.
#define GLCUDA_GL_ENTRIES(X)                                                                       \
    X(get_error, GetError, U)                                                                      \
    X(get_string, GetString, const char*, U)                                                       \
    X(get_string_at, GetStringi, const char*, U, U)                                                \
    X(get_integer, GetIntegerv, void, U, int*)                                                     \
    X(get_integer_at, GetIntegeri_v, void, U, U, int*)                                             \
    X(get_integer64, GetInteger64v, void, U, std::int64_t*)                                        \
    X(get_integer64_at, GetInteger64i_v, void, U, U, std::int64_t*)                                \
    X(is_enabled, IsEnabled, Flag, U)                                                              \
    X(enable, Enable, void, U)                                                                     \
    X(disable, Disable, void, U)                                                                   \
    X(enable_at, Enablei, void, U, U)                                                              \
    X(disable_at, Disablei, void, U, U)                                                            \
    X(pixel_store, PixelStorei, void, U, int)                                                      \
    X(flush, Flush, void)                                                                          \
    X(finish, Finish, void)                                                                        \
    X(memory_barrier, MemoryBarrier, void, U)                                                      \
    X(fence_sync, FenceSync, void*, U, U)                                                          \
    X(client_wait_sync, ClientWaitSync, U, void*, U, std::uint64_t)                                \
    X(wait_sync, WaitSync, void, void*, U, std::uint64_t)                                          \
    X(delete_sync, DeleteSync, void, void*)                                                        \
    X(object_label, ObjectLabel, void, U, U, int, const char*)                                     \
    X(get_object_label, GetObjectLabel, void, U, U, int, int*, char*)                              \
    X(is_buffer, IsBuffer, Flag, U)                                                                \
    X(gen_buffers, GenBuffers, void, int, U*)                                                      \
    X(delete_buffers, DeleteBuffers, void, int, const U*)                                          \
    X(bind_buffer, BindBuffer, void, U, U)                                                         \
    X(bind_buffer_base, BindBufferBase, void, U, U, U)                                             \
    X(bind_buffer_range, BindBufferRange, void, U, U, U, Size, Size)                               \
    X(buffer_data, BufferData, void, U, Size, const void*, U)                                      \
    X(buffer_sub_data, BufferSubData, void, U, Size, Size, const void*)                            \
    X(get_buffer_sub_data, GetBufferSubData, void, U, Size, Size, void*)                           \
    X(copy_buffer_sub_data, CopyBufferSubData, void, U, U, Size, Size, Size)                       \
    X(copy_named_buffer, CopyNamedBufferSubData, void, U, U, Size, Size, Size)                     \
    X(map_buffer_range, MapBufferRange, void*, U, Size, Size, U)                                   \
    X(unmap_buffer, UnmapBuffer, Flag, U)                                                          \
    X(get_buffer, GetBufferParameteri64v, void, U, U, std::int64_t*)                               \
    X(get_named_buffer, GetNamedBufferParameteri64v, void, U, U, std::int64_t*)                    \
    X(get_named_buffer_nv, GetNamedBufferParameterui64vNV, void, U, U, std::uint64_t*)             \
    X(is_resident, IsNamedBufferResidentNV, Flag, U)                                               \
    X(make_resident, MakeNamedBufferResidentNV, void, U, U)                                        \
    X(make_non_resident, MakeNamedBufferNonResidentNV, void, U)                                    \
    X(create_memory_objects, CreateMemoryObjectsEXT, void, int, U*)                                \
    X(delete_memory_objects, DeleteMemoryObjectsEXT, void, int, const U*)                          \
    X(import_memory_fd, ImportMemoryFdEXT, void, U, std::uint64_t, U, int)                         \
    X(import_memory_win32, ImportMemoryWin32HandleEXT, void, U, std::uint64_t, U, void*)           \
    X(buffer_storage_mem, BufferStorageMemEXT, void, U, Size, U, std::uint64_t)                    \
    X(is_texture, IsTexture, Flag, U)                                                              \
    X(gen_textures, GenTextures, void, int, U*)                                                    \
    X(delete_textures, DeleteTextures, void, int, const U*)                                        \
    X(active_texture, ActiveTexture, void, U)                                                      \
    X(bind_texture, BindTexture, void, U, U)                                                       \
    X(gen_samplers, GenSamplers, void, int, U*)                                                    \
    X(delete_samplers, DeleteSamplers, void, int, const U*)                                        \
    X(sampler_parameter, SamplerParameteri, void, U, U, int)                                       \
    X(bind_sampler, BindSampler, void, U, U)                                                       \
    X(bind_image_texture, BindImageTexture, void, U, U, int, Flag, int, U, U)                      \
    X(tex_parameter, TexParameteri, void, U, U, int)                                               \
    X(tex_parameter_float, TexParameterf, void, U, U, float)                                       \
    X(get_tex_float, GetTexParameterfv, void, U, U, float*)                                        \
    X(get_tex, GetTexParameteriv, void, U, U, int*)                                                \
    X(get_named_tex, GetTextureParameteriv, void, U, U, int*)                                      \
    X(get_tex_level, GetTexLevelParameteriv, void, U, int, U, int*)                                \
    X(get_named_tex_level, GetTextureLevelParameteriv, void, U, int, U, int*)                      \
    X(tex_storage_2d, TexStorage2D, void, U, int, U, int, int)                                     \
    X(tex_sub_image_1d, TexSubImage1D, void, U, int, int, int, U, U, const void*)                  \
    X(tex_sub_image_2d, TexSubImage2D, void, U, int, int, int, int, int, U, U, const void*)        \
    X(tex_sub_image_3d, TexSubImage3D, void, U, int, int, int, int, int, int, int, U, U,           \
      const void*)                                                                                 \
    X(get_tex_image, GetTexImage, void, U, int, U, U, void*)                                       \
    X(generate_mipmap, GenerateMipmap, void, U)                                                    \
    X(is_renderbuffer, IsRenderbuffer, Flag, U)                                                    \
    X(bind_renderbuffer, BindRenderbuffer, void, U, U)                                             \
    X(get_renderbuffer, GetRenderbufferParameteriv, void, U, U, int*)                              \
    X(gen_framebuffers, GenFramebuffers, void, int, U*)                                            \
    X(delete_framebuffers, DeleteFramebuffers, void, int, const U*)                                \
    X(bind_framebuffer, BindFramebuffer, void, U, U)                                               \
    X(attach_texture, FramebufferTexture2D, void, U, U, U, U, int)                                 \
    X(attach_1d, FramebufferTexture1D, void, U, U, U, U, int)                                      \
    X(attach_layer, FramebufferTextureLayer, void, U, U, U, int, int)                              \
    X(attach_renderbuffer, FramebufferRenderbuffer, void, U, U, U, U)                              \
    X(check_framebuffer, CheckFramebufferStatus, U, U)                                             \
    X(blit_framebuffer, BlitFramebuffer, void, int, int, int, int, int, int, int, int, U, U)       \
    X(read_pixels, ReadPixels, void, int, int, int, int, U, U, void*)                              \
    X(clear, Clear, void, U)                                                                       \
    X(get_float, GetFloatv, void, U, float*)                                                       \
    X(pixel_transfer, PixelTransferf, void, U, float)                                              \
    X(clamp_color, ClampColor, void, U, U)                                                         \
    X(push_debug_group, PushDebugGroup, void, U, U, int, const char*)                              \
    X(pop_debug_group, PopDebugGroup, void)                                                        \
    X(gen_queries, GenQueries, void, int, U*)                                                      \
    X(delete_queries, DeleteQueries, void, int, const U*)                                          \
    X(query_counter, QueryCounter, void, U, U)                                                     \
    X(get_query_buffer, GetQueryBufferObjectuiv, void, U, U, U, Size)                              \
    X(get_named_buffer_data, GetNamedBufferSubData, void, U, Size, Size, void*)                    \
    X(named_buffer_sub_data, NamedBufferSubData, void, U, Size, Size, const void*)                 \
    X(get_named_buffer_pointer, GetNamedBufferPointerv, void, U, U, void**)                        \
    X(begin_conditional_render, BeginConditionalRender, void, U, U)                                \
    X(get_buffer_pointer, GetBufferPointerv, void, U, U, void**)                                   \
    X(get_bytes_at, GetUnsignedBytei_vEXT, void, U, U, void*)                                      \
    X(memory_object_parameter, MemoryObjectParameterivEXT, void, U, U, const int*)                 \
    X(tex_storage_mem_2d, TexStorageMem2DEXT, void, U, int, U, int, int, U, std::uint64_t)         \
    X(tex_storage_mem_3d, TexStorageMem3DEXT, void, U, int, U, int, int, int, U, std::uint64_t)    \
    X(tex_storage_3d, TexStorage3D, void, U, int, U, int, int, int)                                \
    X(get_tex_sub_image, GetTextureSubImage, void, U, int, int, int, int, int, int, int, U, U,     \
      int, void*)                                                                                  \
    X(copy_image, CopyImageSubData, void, U, U, int, int, int, int, U, U, int, int, int, int, int, \
      int, int)                                                                                    \
    X(is_framebuffer, IsFramebuffer, Flag, U)                                                      \
    X(get_attachment, GetFramebufferAttachmentParameteriv, void, U, U, U, int*)                    \
    X(read_buffer, ReadBuffer, void, U)                                                            \
    X(draw_buffers, DrawBuffers, void, int, const U*)                                              \
    X(draw_buffer, DrawBuffer, void, U)                                                            \
    X(get_program_stage, GetProgramStageiv, void, U, U, U, int*)                                   \
    X(get_pipeline, GetProgramPipelineiv, void, U, U, int*)                                        \
    X(is_sampler, IsSampler, Flag, U)                                                              \
    X(is_shader, IsShader, Flag, U)                                                                \
    X(create_shader, CreateShader, U, U)                                                           \
    X(shader_source, ShaderSource, void, U, int, const char* const*, const int*)                   \
    X(get_shader_source, GetShaderSource, void, U, int, int*, char*)                               \
    X(create_shader_program, CreateShaderProgramv, U, U, int, const char* const*)                  \
    X(get_program, GetProgramiv, void, U, U, int*)                                                 \
    X(get_program_log, GetProgramInfoLog, void, U, int, int*, char*)                               \
    X(delete_program, DeleteProgram, void, U)                                                      \
    X(use_program, UseProgram, void, U)                                                            \
    X(uniform_4i, Uniform4iv, void, int, int, const int*)                                          \
    X(dispatch_compute, DispatchCompute, void, U, U, U)

GLCUDA_BEGIN_DETAIL

/// The GL functions that glcuda uses, and which of them one kind of context really has.
struct GL {
    using U = unsigned;
    using Flag = unsigned char;
    using Size = std::ptrdiff_t;

    template <class Result, class... Args> using Pointer = Result (*)(Args...);
#define GLCUDA_X(member, name, ...) Pointer<__VA_ARGS__> member = nullptr;
    GLCUDA_GL_ENTRIES(GLCUDA_X)
#undef GLCUDA_X

    WindowSystem system;
    std::string description; ///< GL_VERSION, which tells the kinds apart.
    bool es = false, nvidia = false;
    int version = 0; ///< 33 for 3.3.
    bool has_dsa = false, has_labels = false, has_storage_flags = false,
         has_texture_storage = false, has_barrier = false, has_compute = false,
         has_srgb_decode = false, has_addresses = false, has_memory_import = false,
         has_views = false, has_copy_image = false, has_sub_image_reads = false,
         has_subroutines = false, has_query_buffers = false;
    unsigned uniform_bindings = 0; ///< GL_MAX_UNIFORM_BUFFER_BINDINGS

    explicit GL(const WindowSystem& current) : system{current} {
#define GLCUDA_X(member, name, ...)                                                                \
    member = reinterpret_cast<decltype(member)>(system.address("gl" #name));
        GLCUDA_GL_ENTRIES(GLCUDA_X)
#undef GLCUDA_X
        description = string(gl::version);
        es = description.rfind("OpenGL ES", 0) == 0;
        nvidia = string(gl::vendor).find("NVIDIA") != std::string::npos;
        const std::size_t dot = description.find('.');
        if (dot != std::string::npos && dot > 0)
            version = (description[dot - 1] - '0') * 10 + description[dot + 1] - '0';
        if (!at_least(33, 30)) return;

        std::string names = " ";
        for (int i = 0, count = integer(gl::num_extensions); i < count; ++i)
            names += text(get_string_at(gl::extensions, static_cast<U>(i)), " ");
        const auto has = [&](const char* extension) {
            return names.find(text(" GL_", extension, " ")) != std::string::npos;
        };
        has_dsa = at_least(45, 99) || has("ARB_direct_state_access");
        has_labels = at_least(43, 32) || (!es && has("KHR_debug"));
        has_storage_flags =
            at_least(44, 99) || has("ARB_buffer_storage") || has("EXT_buffer_storage");
        has_texture_storage = at_least(42, 30) || has("ARB_texture_storage");
        has_barrier = at_least(42, 31) || has("ARB_shader_image_load_store");
        has_compute = at_least(43, 31) || (has_barrier && has("ARB_compute_shader") &&
                                           has("ARB_shader_storage_buffer_object") &&
                                           has("ARB_separate_shader_objects"));
        has_copy_image = at_least(43, 32) || has("ARB_copy_image");
        has_sub_image_reads = at_least(45, 99) || has("ARB_get_texture_sub_image");
        has_subroutines = at_least(40, 99) || has("ARB_shader_subroutine");
        has_query_buffers = at_least(44, 99) || has("ARB_query_buffer_object");
        uniform_bindings = name(gl::max_uniform_buffer_bindings);
        has_views = at_least(43, 99) || has("ARB_texture_view") || has("OES_texture_view");
        has_srgb_decode = has("EXT_texture_sRGB_decode");
        has_addresses = has("NV_shader_buffer_load");
        has_memory_import = has("EXT_memory_object_fd") || has("EXT_memory_object_win32");
    }

    [[nodiscard]] bool at_least(int desktop, int embedded) const noexcept {
        return version >= (es ? embedded : desktop);
    }

    [[nodiscard]] std::string string(U name) const { return text_of(get_string(name)); }

    [[nodiscard]] int integer(U name) const noexcept {
        int value = 0;
        get_integer(name, &value);
        return value;
    }

    [[nodiscard]] unsigned name(U binding) const noexcept {
        return static_cast<unsigned>(integer(binding));
    }

    /// Whether the context has GL's old fixed state, such as pixel scales.
    [[nodiscard]] bool is_compatibility() const noexcept {
        return !es && integer(gl::context_profile_mask) != 1;
    }

    /// Between glNewList and glEndList, where most commands would go into the application's list.
    /// Those on buffer objects never do.
    [[nodiscard]] bool is_recording_list() const noexcept {
        return is_compatibility() && integer(gl::list_index) != 0;
    }

    void require_no_list(const Attempt& attempt) const {
        if (is_recording_list())
            fail(Reason::gl_failure, attempt, "it takes GL commands, which the display list that ",
                 "is being recorded would swallow. Call glEndList first.");
    }

    /// False for a context made with KHR_no_error.
    [[nodiscard]] bool reports_errors() const noexcept {
        return !at_least(33, 32) || (name(gl::context_flags) & gl::no_error_bit) == 0;
    }

    void require(bool present, const char* feature, const Attempt& attempt) const {
        if (!present)
            fail(Reason::unsupported_gl, attempt, "it needs ", feature, ", and this context is ",
                 string(gl::version), ". Create a context that has it.");
    }

    /// Whether GL_TEXTURE_TARGET can be asked. Mesa refuses it in a compatibility context.
    [[nodiscard]] bool tells_target() const noexcept {
        return has_dsa && (nvidia || !is_compatibility());
    }

    /// Makes what shaders have written visible to every later command.
    void barrier() const noexcept {
        if (has_barrier) memory_barrier(gl::all_barrier_bits);
    }
};

inline int as_int(std::size_t value) noexcept { return static_cast<int>(value); }
inline GL::Size as_size(std::size_t value) noexcept { return static_cast<GL::Size>(value); }

/// The window's images always exist.
inline bool exists(const GL& api, const GLObject& object) noexcept {
    const unsigned kind = object.kind();
    return kind == gl::window || (kind == gl::buffer    ? api.is_buffer
                                  : kind == gl::texture ? api.is_texture
                                                        : api.is_renderbuffer)(object.name) != 0;
}

struct GLDeleter {
    void (*destroy)(int, const unsigned*) = nullptr;
    void operator()(unsigned name) const noexcept { destroy(1, &name); }
};

/// Owns a GL name. Its owner must be destroyed with a suitable context current: see GLBound.
using GLName = Owned<unsigned, GLDeleter>;

struct ProgramDeleter {
    const GL* api = nullptr;
    void operator()(unsigned name) const noexcept { api->delete_program(name); }
};
using GLProgram = Owned<unsigned, ProgramDeleter>;

inline GLName make_name(void (*create)(int, unsigned*), void (*destroy)(int, const unsigned*)) {
    unsigned name = 0;
    create(1, &name);
    return {name, {destroy}};
}

GLCUDA_END_DETAIL

#undef GLCUDA_GL_ENTRIES
