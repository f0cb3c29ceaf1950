// GL's own ways of making images and moving texels. The caller checks for GL errors.
#pragma once

#include <glcuda/detail/common/pixel_state.hpp>

GLCUDA_BEGIN_DETAIL

/// A box of texels in one level. `z` counts slices, layers or faces.
struct Box {
    unsigned level = 0;
    unsigned x = 0, y = 0, z = 0;
    Extent extent;

    [[nodiscard]] Box slice(unsigned index) const noexcept {
        return {level, x, y, z + index, {extent.width, extent.height}};
    }
};

/// An immutable texture that can be sampled as it is. `allocate` gives the bound texture its
/// storage; without it, that is GL's own memory.
GLCUDA_OUTLINE inline GLName make_texture(const PixelGL& api, unsigned target,
                                          const Storage& storage, const Attempt& attempt,
                                          const Action* allocate = nullptr) {
    api.require(api.has_texture_storage, "GL 4.2 or GL_ARB_texture_storage", attempt);
    GLName texture = make_name(api.gen_textures, api.delete_textures);
    PixelScope scope{api};
    scope.bind_image({texture.get(), target});
    const Extent size = storage.stacked_extent(storage.first_level);
    const int levels = as_int(storage.levels), width = as_int(size.width),
              height = as_int(size.height);
    const unsigned format = storage.format.sized_name();
    if (allocate != nullptr) (*allocate)();
    else if (has_depth(target))
        api.tex_storage_3d(target, levels, format, width, height, as_int(size.depth));
    else api.tex_storage_2d(target, levels, format, width, height);

    const bool blends = !storage.format.integer();
    const unsigned one_level = blends ? gl::linear : gl::nearest,
                   all_levels = blends ? gl::linear_mipmap_linear : gl::nearest_mipmap_nearest;
    api.tex_parameter(target, gl::texture_mag_filter, as_int(one_level));
    api.tex_parameter(target, gl::texture_min_filter, as_int(levels > 1 ? all_levels : one_level));
    return texture;
}

/// A 2D texture of an image's format, through which texels reach what GL cannot write or sample.
inline GLName make_relay(const PixelGL& api, const FormatInfo& format, const Extent& extent,
                         const Attempt& attempt) {
    Storage flat;
    flat.format = format;
    flat.base_extent = {extent.width, extent.height};
    return make_texture(api, gl::texture_2d, flat, attempt);
}

inline void attach(const PixelGL& api, unsigned binding, unsigned point, const GLObject& image,
                   unsigned level = 0, unsigned z = 0) noexcept {
    if (image.target == gl::renderbuffer)
        api.attach_renderbuffer(binding, point, gl::renderbuffer, image.name);
    else if (image.target == gl::texture_1d)
        api.attach_1d(binding, point, image.target, image.name, as_int(level));
    else if (has_depth(image.target) || image.target == gl::texture_1d_array)
        api.attach_layer(binding, point, image.name, as_int(level), as_int(z));
    else
        api.attach_texture(binding, point, face_target(image.target, z), image.name, as_int(level));
}

/// The buffer of the window that drawing goes to. Framebuffer 0 must be bound for drawing.
inline unsigned window_color_buffer(const PixelGL& api) noexcept {
    return api.es ? gl::back : api.integer(gl::doublebuffer) != 0 ? gl::back_left : gl::front_left;
}

/// How texels of a format are sent to GL. GLES takes RGB only as three channels, and converts next
/// to nothing.
inline Texels uploaded_texels(const PixelGL& api, FormatInfo format) noexcept {
    if (!api.es) return format.transferred();
    if ((format.group == FormatInfo::packed && format.packed_size < 4) ||
        format.group == FormatInfo::opaque) {
        format.type = ElementType::uint8; // For the formats of 16 bits.
        format.normalized = true;
    }
    Texels texels = format.transferred(/*pad=*/false);
    if (format.layout == luminance) texels.pixel_format = gl::luminance;
    if (format.type == ElementType::float16 &&
        (format.layout > rgba || format.group == FormatInfo::unsized))
        texels.pixel_type = gl::half_float_oes;
    return texels;
}

/// One slice of an image, bound for a scope as the read or draw framebuffer.
class BoundSlice {
public:
    GLCUDA_OUTLINE BoundSlice(const PixelGL& api, unsigned binding, const GLObject& image,
                              const FormatInfo& format, unsigned level, unsigned z)
        : scope_{api} {
        if (image.target != gl::window)
            framebuffer_ = make_name(api.gen_framebuffers, api.delete_framebuffers);
        scope_.bind_framebuffer(binding, framebuffer_.get());
        if (!api.es) scope_.disable(gl::framebuffer_srgb);
        if (image.target == gl::window) {
            if (!format.is_depth()) choose_window_buffer(api, binding);
            return;
        }
        attach(api, binding, format.is_depth() ? gl::depth_attachment : gl::color_attachment0,
               image, level, z);
        if (!format.is_depth()) return;
        const unsigned none = 0; // Before GL 4.1, a missing colour buffer leaves it incomplete.
        if (binding == gl::read_framebuffer) api.read_buffer(none);
        else api.draw_buffers(1, &none);
    }

private:
    void choose_window_buffer(const PixelGL& api, unsigned binding) {
        scope_.bind_framebuffer(gl::draw_framebuffer, 0);
        // NVIDIA's EGL says that a pbuffer is single-buffered, and then has only GL_BACK for it.
        const bool is_egl_surface = api.system.is_egl && api.nvidia;
        const unsigned buffer = is_egl_surface ? gl::back : window_color_buffer(api);
        if (binding == gl::read_framebuffer)
            scope_.choose_buffer(api.read_buffer, gl::read_buffer, buffer);
        else if (!api.es) scope_.choose_buffer(api.draw_buffer, gl::draw_buffer0, buffer);
    }

    GLName framebuffer_;
    PixelScope scope_;
};

/// Copies slice `box.z` of an image to the same place in a relay, or back, resolving samples.
GLCUDA_OUTLINE inline void blit(const PixelGL& api, const GLObject& image, const GLObject& relay,
                                bool to_relay, const FormatInfo& format, const Box& box) {
    const BoundSlice source{api,    gl::read_framebuffer,     to_relay ? image : relay,
                            format, to_relay ? box.level : 0, to_relay ? box.z : 0};
    const BoundSlice target{api,    gl::draw_framebuffer,     to_relay ? relay : image,
                            format, to_relay ? 0 : box.level, to_relay ? 0 : box.z};
    PixelScope scope{api};
    scope.disable(gl::scissor_test);
    scope.disable(gl::rasterizer_discard);
    const int x0 = as_int(box.x), x1 = as_int(box.x + box.extent.width);
    const int y0 = as_int(box.y), y1 = as_int(box.y + box.extent.height);
    api.blit_framebuffer(x0, y0, x1, y1, x0, y0, x1, y1,
                         format.is_depth() ? gl::depth_buffer_bit : gl::color_buffer_bit,
                         gl::nearest);
}

/// In a buffer, rows start at multiples of 4 bytes, since a shader works on whole words.
inline std::size_t buffer_pitch(const Texels& texels, const Extent& extent) noexcept {
    return (texels.size() * extent.width + 3) / 4 * 4;
}

/// A box's texels in linear memory: at `address` in the client's, or at that offset in a buffer.
struct Pixels {
    Texels texels;
    unsigned buffer = 0;
    std::uintptr_t address = 0;

    [[nodiscard]] std::size_t pitch(const Extent& extent) const noexcept {
        return buffer != 0 ? buffer_pitch(texels, extent) : texels.size() * extent.width;
    }
    [[nodiscard]] std::size_t slice_bytes(const Extent& extent) const noexcept {
        return pitch(extent) * extent.height;
    }
    [[nodiscard]] Pixels slice(const Extent& extent, unsigned z) const noexcept {
        return {texels, buffer, address + z * slice_bytes(extent)};
    }
    [[nodiscard]] void* pointer() const noexcept { return reinterpret_cast<void*>(address); }
};

GLCUDA_OUTLINE inline void write_pixels(const PixelGL& api, const GLObject& texture, const Box& box,
                                        const Pixels& from) {
    PixelScope scope{api};
    scope.plain_pixels(from.buffer, from.buffer != 0 ? 4 : 1);
    scope.bind_image(texture);
    const int level = as_int(box.level), x = as_int(box.x), y = as_int(box.y);
    const int width = as_int(box.extent.width), height = as_int(box.extent.height);
    const unsigned format = from.texels.pixel_format, type = from.texels.pixel_type;
    for (unsigned i = 0; i < box.extent.depth; ++i) {
        const void* slice = from.slice(box.extent, i).pointer();
        if (texture.target == gl::texture_1d)
            api.tex_sub_image_1d(texture.target, level, x, width, format, type, slice);
        else if (texture.target == gl::texture_1d_array)
            api.tex_sub_image_2d(texture.target, level, x, as_int(box.z + i), width, 1, format,
                                 type, slice);
        else if (has_depth(texture.target))
            api.tex_sub_image_3d(texture.target, level, x, y, as_int(box.z + i), width, height, 1,
                                 format, type, slice);
        else
            api.tex_sub_image_2d(face_target(texture.target, box.z + i), level, x, y, width, height,
                                 format, type, slice);
    }
}

/// From any image that is not multisampled. `whole` says that the box is all of its level.
GLCUDA_OUTLINE inline void read_pixels(const PixelGL& api, const GLObject& image,
                                       const FormatInfo& format, const Box& box, bool whole,
                                       const Pixels& to) {
    PixelScope scope{api};
    scope.plain_pixels(to.buffer, to.buffer != 0 ? 4 : 1);
    const bool is_texture = image.kind() == gl::texture && !api.es;
    if (is_texture) scope.bind_image(image);
    const int level = as_int(box.level), x = as_int(box.x), y = as_int(box.y);
    const int width = as_int(box.extent.width), height = as_int(box.extent.height);
    const unsigned order = to.texels.pixel_format, type = to.texels.pixel_type;
    const bool rows_are_layers = image.target == gl::texture_1d_array;
    const bool is_one_call = has_depth(image.target) || rows_are_layers; // To glGetTexImage.
    for (unsigned i = 0; i < box.extent.depth; ++i) {
        void* slice = to.slice(box.extent, i).pointer();
        const int z = as_int(box.z + i);
        if (is_texture && whole && (!is_one_call || !api.has_sub_image_reads)) {
            if (i == 0 || !is_one_call)
                api.get_tex_image(face_target(image.target, box.z + i), level, order, type, slice);
        } else if (is_texture && api.has_sub_image_reads) {
            api.get_tex_sub_image(image.name, level, x, rows_are_layers ? z : y,
                                  rows_are_layers ? 0 : z, width, height, 1, order, type, INT32_MAX,
                                  slice);
        } else {
            const BoundSlice source{api, gl::read_framebuffer, image, format, box.level, box.z + i};
            api.read_pixels(x, y, width, height, order, type, slice);
        }
    }
}

[[noreturn]] inline void fail_as_conditional(const Attempt& attempt) {
    fail(Reason::gl_failure, attempt,
         "it takes a blit, which conditional rendering may discard. Call glEndConditionalRender "
         "first.");
}

/// Throws if conditional rendering discards blits now. This tries one, and so waits for GL.
GLCUDA_OUTLINE inline void require_working_blits(const PixelGL& api, const Attempt& attempt) {
    const FormatInfo format = describe_format(0x8058); // GL_RGBA8
    const Box box{0, 0, 0, 0, {1, 1}};
    const GLName first = make_relay(api, format, box.extent, attempt),
                 second = make_relay(api, format, box.extent, attempt);
    const GLObject from{first.get(), gl::texture_2d}, to{second.get(), gl::texture_2d};
    std::uint32_t texel = 0;
    const Pixels pixels{format.stored(), 0, reinterpret_cast<std::uintptr_t>(&texel)};
    write_pixels(api, to, box, pixels);
    texel = 1;
    write_pixels(api, from, box, pixels);
    api.finish(); // Under GL_QUERY_NO_WAIT, GL discards nothing until the query has its result.
    blit(api, from, to, true, format, box);
    read_pixels(api, to, format, box, true, pixels);
    if (texel == 0) fail_as_conditional(attempt);
}

/// Copies a rectangle of one slice to the same place in another image, bit for bit.
inline void copy_bits(const PixelGL& api, const GLObject& from, const GLObject& to,
                      const Box& box) noexcept {
    const int level = as_int(box.level), x = as_int(box.x), y = as_int(box.y), z = as_int(box.z);
    api.copy_image(from.name, from.target, level, x, y, z, to.name, to.target, level, x, y, z,
                   as_int(box.extent.width), as_int(box.extent.height), 1);
}

/// Moves a whole level of a colour texture or renderbuffer to or from client memory.
inline void transfer_level(const PixelGL& api, const GLObject& image, const Storage& storage,
                           unsigned level, bool to_image, unsigned char* memory,
                           const Attempt& attempt) {
    api.require_no_list(attempt);
    const Box box{level, 0, 0, 0, storage.stacked_extent(level)};
    const Pixels pixels{storage.format.stored(), 0, reinterpret_cast<std::uintptr_t>(memory)};
    // Blits and glReadPixels go through the blend unit, which changes NaNs.
    const bool exact = api.has_copy_image && api.has_texture_storage &&
                       storage.format.group != FormatInfo::unsized;
    if (image.target != gl::renderbuffer || (!to_image && !exact))
        return to_image ? write_pixels(api, image, box, pixels)
                        : read_pixels(api, image, storage.format, box, true, pixels);
    const GLName name = make_relay(api, storage.format, box.extent, attempt);
    const GLObject relay{name.get(), gl::texture_2d};
    if (to_image) {
        if (!exact) require_working_blits(api, attempt);
        write_pixels(api, relay, box, pixels);
        if (exact) copy_bits(api, relay, image, box);
        else blit(api, image, relay, false, storage.format, box);
    } else {
        copy_bits(api, image, relay, box);
        read_pixels(api, relay, storage.format, box, true, pixels);
    }
}

GLCUDA_END_DETAIL
