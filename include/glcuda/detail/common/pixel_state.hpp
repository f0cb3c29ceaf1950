// The GL functions for images that several features call, and the state that those depend on.
#pragma once

#include <glcuda/detail/core/buffer_commands.hpp>

GLCUDA_BEGIN_DETAIL

struct PixelGL : GL {
    static constexpr const char* feature = "pixels";

    using GL::GL;

    void (*enable_at)(U, U) = system.find("glEnablei");
    void (*disable_at)(U, U) = system.find("glDisablei");
    void (*get_float)(U, float*) = system.find("glGetFloatv");
    void (*pixel_store)(U, int) = system.find("glPixelStorei");
    void (*pixel_transfer)(U, float) = system.find("glPixelTransferf");
    void (*clamp_color)(U, U) = system.find("glClampColor");
    void (*tex_storage_2d)(U, int, U, int, int) = system.find("glTexStorage2D");
    void (*tex_storage_3d)(U, int, U, int, int, int) = system.find("glTexStorage3D");
    void (*tex_sub_image_1d)(U, int, int, int, U, U, const void*) = system.find("glTexSubImage1D");
    void (*get_tex_image)(U, int, U, U, void*) = system.find("glGetTexImage");
    void (*get_tex_sub_image)(U, int, int, int, int, int, int, int, U, U, int,
                              void*) = system.find("glGetTextureSubImage");
    void (*copy_image)(U, U, int, int, int, int, U, U, int, int, int, int, int, int,
                       int) = system.find("glCopyImageSubData");
    void (*attach_1d)(U, U, U, U, int) = system.find("glFramebufferTexture1D");
    void (*attach_layer)(U, U, U, int, int) = system.find("glFramebufferTextureLayer");
    void (*attach_renderbuffer)(U, U, U, U) = system.find("glFramebufferRenderbuffer");
    void (*blit_framebuffer)(int, int, int, int, int, int, int, int, U,
                             U) = system.find("glBlitFramebuffer");
    void (*read_pixels)(int, int, int, int, U, U, void*) = system.find("glReadPixels");
    void (*read_buffer)(U) = system.find("glReadBuffer");
    void (*draw_buffer)(U) = system.find("glDrawBuffer");
    void (*draw_buffers)(int, const U*) = system.find("glDrawBuffers");

    const bool has_copy_image = has(43, 32, "GL_ARB_copy_image");
    const bool has_sub_image_reads = has(45, never, "GL_ARB_get_texture_sub_image");

    void require_no_list(const Attempt& attempt) const {
        if (is_recording_list())
            fail(Reason::gl_failure, attempt,
                 "it takes GL commands, which the display list that is being recorded would "
                 "swallow. Call glEndList first.");
    }
};

/// Whether a texture's filters are known to leave it complete.
GLCUDA_OUTLINE inline bool is_complete(const GL& api, const GLObject& texture, bool integer,
                                       bool past_base_level) noexcept {
    if (!api.has_dsa || past_base_level) return false;
    const auto filter = [&](unsigned name) {
        int value = 0;
        api.get_named_tex(texture.name, name, &value);
        return static_cast<unsigned>(value);
    };
    const unsigned minifying = filter(gl::texture_min_filter);
    return integer ? minifying == gl::nearest && filter(gl::texture_mag_filter) == gl::nearest
                   : minifying == gl::nearest || minifying == gl::linear;
}

/// A GLScope that also knows the state of pixel transfers and blits.
class PixelScope : public GLScope {
public:
    explicit PixelScope(const PixelGL& api) noexcept : GLScope{api}, api_{&api} {}

    /// Stores and image copies fail on a texture that its filters leave incomplete. Returns false
    /// if the filters cannot be changed.
    bool make_complete(const GLObject& texture, bool integer, bool past_base_level) {
        if (is_complete(*api_, texture, integer, past_base_level)) return true;
        bind_image(texture);
        return tex_parameter(texture.target, gl::texture_min_filter,
                             past_base_level ? gl::nearest_mipmap_nearest : gl::nearest) &&
               (!integer || tex_parameter(texture.target, gl::texture_mag_filter, gl::nearest));
    }

    GLCUDA_OUTLINE void disable(unsigned capability) {
        if (api_->is_enabled(capability) == 0) return;
        // glDisable would lose the scissor tests of the other viewports.
        if (capability == gl::scissor_test && api_->at_least(41, GL::never)) {
            on_exit([enable = api_->enable_at](const GL&) { enable(gl::scissor_test, 0); });
            api_->disable_at(capability, 0);
        } else {
            on_exit([capability](const GL& api) { api.enable(capability); });
            api_->disable(capability);
        }
    }

    /// Makes pixel transfers exact, with rows of that alignment in `buffer`, or in client memory.
    GLCUDA_OUTLINE void plain_pixels(unsigned buffer, int alignment) {
        bind_buffer(gl::pixel_pack_buffer, buffer);
        bind_buffer(gl::pixel_unpack_buffer, buffer);
        for (const unsigned name : {0x0D05U, 0x0CF5U}) pixel_store(name, alignment);
        // Row length, skipped rows and skipped pixels, both ways; skipped images and image height.
        for (const unsigned name :
             {0x0D02U, 0x0D03U, 0x0D04U, 0x0CF2U, 0x0CF3U, 0x0CF4U, 0x806DU, 0x806EU})
            pixel_store(name, 0);
        if (api_->es) return;
        // Byte swapping, and the last two above for packing.
        for (const unsigned name : {0x0D00U, 0x0CF0U, 0x806BU, 0x806CU}) pixel_store(name, 0);
        on_exit([clamp = api_->clamp_color, old = api_->name(gl::clamp_read_color)](const GL&) {
            clamp(gl::clamp_read_color, old);
        });
        api_->clamp_color(gl::clamp_read_color, 0);
        if (!api_->is_compatibility()) return;
        // The scale and the bias of red, green, blue, alpha and depth; then the colour map.
        for (const unsigned scale : {0x0D14U, 0x0D18U, 0x0D1AU, 0x0D1CU, 0x0D1EU}) {
            pixel_transfer(scale, 1);
            pixel_transfer(scale + 1, 0);
        }
        pixel_transfer(0x0D10, 0);
    }

    /// Calls `choose(buffer)`, which is glReadBuffer or glDrawBuffer. `query` tells the present
    /// one.
    void choose_buffer(void (*choose)(unsigned), unsigned query, unsigned buffer) {
        on_exit([choose, old = api_->name(query)](const GL&) { choose(old); });
        choose(buffer);
    }

private:
    GLCUDA_OUTLINE void pixel_store(unsigned name, int value) {
        const int old = api_->integer(name);
        if (old == value) return;
        on_exit([store = api_->pixel_store, name, old](const GL&) { store(name, old); });
        api_->pixel_store(name, value);
    }

    GLCUDA_OUTLINE void pixel_transfer(unsigned name, float value) {
        float old = 0;
        api_->get_float(name, &old);
        if (old == value) return;
        on_exit([set = api_->pixel_transfer, name, old](const GL&) { set(name, old); });
        api_->pixel_transfer(name, value);
    }

    const PixelGL* api_;
};

GLCUDA_END_DETAIL
