// The GL functions that only `copy` and GLImage call.
#pragma once

#include <glcuda/detail/common/pixels.hpp>

GLCUDA_BEGIN_DETAIL

struct CopyGL : PixelGL {
    static constexpr const char* feature = "copy";

    using PixelGL::PixelGL;
    using DebugCallback = void (*)(U, U, U, U, int, const char*, void*);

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
    void (*uniform_4i)(int, int, const int*) = system.find("glUniform4iv");
    void (*debug_callback)(DebugCallback, void*) = system.find("glDebugMessageCallback");
    void (*debug_control)(U, U, U, int, const U*, Flag) = system.find("glDebugMessageControl");
    void (*get_pointer)(U, void**) = system.find("glGetPointerv");

    const bool has_conditional_rendering = has(30, never, "GL_NV_conditional_render");
    const bool has_srgb_decode = has(never, never, "GL_EXT_texture_sRGB_decode");
};

struct ProgramDeleter {
    void (*destroy)(unsigned) = nullptr;
    void operator()(unsigned name) const noexcept { destroy(name); }
};

using GLProgram = Owned<unsigned, ProgramDeleter>;

GLCUDA_END_DETAIL
