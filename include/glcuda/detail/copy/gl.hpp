// The GL functions that only `copy` and GLImage call.
#pragma once

#include <glcuda/detail/common/pixels.hpp>

GLCUDA_BEGIN_DETAIL

struct CopyGL : PixelGL {
    static constexpr const char* feature = "copy";

    using PixelGL::PixelGL;

    void (*get_integer_at)(U, U, int*) = system.find("glGetIntegeri_v");
    void (*get_integer64_at)(U, U, std::int64_t*) = system.find("glGetInteger64i_v");
    void (*bind_buffer_base)(U, U, U) = system.find("glBindBufferBase");
    void (*bind_buffer_range)(U, U, U, Size, Size) = system.find("glBindBufferRange");
    Flag (*is_sampler)(U) = system.find("glIsSampler");
    void (*gen_samplers)(int, U*) = system.find("glGenSamplers");
    void (*delete_samplers)(int, const U*) = system.find("glDeleteSamplers");
    void (*sampler_parameter)(U, U, int) = system.find("glSamplerParameteri");
    void (*bind_sampler)(U, U) = system.find("glBindSampler");
    void (*bind_image_texture)(U, U, int, Flag, int, U, U) = system.find("glBindImageTexture");
    void (*generate_mipmap)(U) = system.find("glGenerateMipmap");
    void (*get_attachment)(U, U, U, int*) = system.find("glGetFramebufferAttachmentParameteriv");
    void (*begin_conditional_render)(U, U) = system.find(es ? "glBeginConditionalRenderNV"
                                                            : "glBeginConditionalRender");
    U (*create_shader_program)(U, int, const char* const*) = system.find("glCreateShaderProgramv");
    void (*delete_program)(U) = system.find("glDeleteProgram");
    void (*use_program)(U) = system.find("glUseProgram");
    void (*uniform_4i)(int, int, const int*) = system.find("glUniform4iv");
    void (*get_program)(U, U, int*) = system.find("glGetProgramiv");
    void (*get_program_stage)(U, U, U, int*) = system.find("glGetProgramStageiv");
    void (*get_pipeline)(U, U, int*) = system.find("glGetProgramPipelineiv");
    void (*dispatch_compute)(U, U, U) = system.find("glDispatchCompute");

    const bool has_compute = has_barrier && has(43, 31, "GL_ARB_compute_shader") &&
                             has(43, 31, "GL_ARB_shader_storage_buffer_object") &&
                             has(41, 31, "GL_ARB_separate_shader_objects");
    const bool has_conditional_rendering = has(30, never, "GL_NV_conditional_render");
    const bool has_subroutines = has(40, never, "GL_ARB_shader_subroutine");
    const bool has_srgb_decode = has(never, never, "GL_EXT_texture_sRGB_decode");

    [[nodiscard]] unsigned name_at(U binding, U index) const noexcept {
        int value = 0;
        get_integer_at(binding, index, &value);
        return static_cast<unsigned>(value);
    }
};

struct ProgramDeleter {
    void (*destroy)(unsigned) = nullptr;
    void operator()(unsigned name) const noexcept { destroy(name); }
};

using GLProgram = Owned<unsigned, ProgramDeleter>;

GLCUDA_END_DETAIL
