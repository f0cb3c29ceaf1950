// GL's own ways of making images and moving texels. The caller checks for GL errors.
#pragma once

#include <glcuda/detail/copy/attachment.hpp>

GLCUDA_BEGIN_DETAIL

inline GLName make_buffer(const GL& api, std::size_t bytes, const void* data, unsigned usage) {
    GLName buffer = make_name(api.gen_buffers, api.delete_buffers);
    GLScope scope{api};

    scope.bind_buffer(gl::copy_write_buffer, buffer.get());
    api.buffer_data(gl::copy_write_buffer, as_size(bytes), data, usage);
    return buffer;
}

/// Copies the first bytes of one buffer to another.
inline void copy_bytes(const GL& api, unsigned from, unsigned to, std::size_t bytes) {
    if (api.has_dsa) return api.copy_named_buffer(from, to, 0, 0, as_size(bytes));
    GLScope scope{api};
    scope.bind_buffer(gl::copy_read_buffer, from);
    scope.bind_buffer(gl::copy_write_buffer, to);
    api.copy_buffer_sub_data(gl::copy_read_buffer, gl::copy_write_buffer, 0, 0, as_size(bytes));
}

/// An immutable texture that can be sampled as it is: in GL's memory, or in a memory object.
inline GLName make_texture(const GL& api, unsigned target, const Storage& storage,
                           const Attempt& attempt, unsigned memory = 0, std::size_t offset = 0) {
    api.require(api.has_texture_storage, "GL 4.2 or GL_ARB_texture_storage", attempt);
    GLName texture = make_name(api.gen_textures, api.delete_textures);
    GLScope scope{api};
    scope.bind_image({texture.get(), target});
    const Extent size = storage.stacked_extent(storage.first_level);
    const int levels = as_int(storage.levels), width = as_int(size.width),
              height = as_int(size.height), depth = as_int(size.depth);
    const unsigned format = storage.format.sized_name();
    if (memory != 0 && has_depth(target))
        api.tex_storage_mem_3d(target, levels, format, width, height, depth, memory, offset);
    else if (memory != 0)
        api.tex_storage_mem_2d(target, levels, format, width, height, memory, offset);
    else if (has_depth(target)) api.tex_storage_3d(target, levels, format, width, height, depth);
    else api.tex_storage_2d(target, levels, format, width, height);
    const bool blends = !storage.format.integer();
    api.tex_parameter(target, gl::texture_mag_filter, as_int(blends ? gl::linear : gl::nearest));
    api.tex_parameter(target, gl::texture_min_filter,
                      as_int(levels > 1
                                 ? (blends ? gl::linear_mipmap_linear : gl::nearest_mipmap_nearest)
                                 : (blends ? gl::linear : gl::nearest)));
    return texture;
}

/// A 2D texture of an image's format, through which texels reach what GL cannot write or sample.
inline GLName make_relay(const GL& api, const FormatInfo& format, const Extent& extent,
                         const Attempt& attempt) {
    Storage flat;
    flat.format = format;
    flat.base_extent = {extent.width, extent.height};
    return make_texture(api, gl::texture_2d, flat, attempt);
}

inline void attach(const GL& api, unsigned binding, unsigned point, const GLObject& image,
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

/// One slice of an image, bound for a scope as the read or draw framebuffer.
class BoundSlice {
public:
    BoundSlice(const GL& api, unsigned binding, const GLObject& image, const FormatInfo& format,
               unsigned level, unsigned z)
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
    void choose_window_buffer(const GL& api, unsigned binding) {
        scope_.bind_framebuffer(gl::draw_framebuffer, 0);
        // NVIDIA's EGL says that a pbuffer is single-buffered, and then has only GL_BACK for it.
        const bool is_egl_surface = api.system.is_egl && api.nvidia;
        const unsigned buffer = is_egl_surface ? gl::back : window_color_buffer(api);
        if (binding == gl::read_framebuffer) {
            scope_.on_exit(
                [old = api.name(gl::read_buffer)](const GL& gl) { gl.read_buffer(old); });
            api.read_buffer(buffer);
        } else if (!api.es) {
            scope_.on_exit(
                [old = api.name(gl::draw_buffer0)](const GL& gl) { gl.draw_buffer(old); });
            api.draw_buffer(buffer);
        }
    }

    GLName framebuffer_;
    GLScope scope_;
};

/// Copies slice `box.z` of an image to the same place in a relay, or back, resolving samples.
inline void blit(const GL& api, const GLObject& image, const GLObject& relay, bool to_relay,
                 const FormatInfo& format, const Box& box) {
    const BoundSlice source{api,    gl::read_framebuffer,     to_relay ? image : relay,
                            format, to_relay ? box.level : 0, to_relay ? box.z : 0};
    const BoundSlice target{api,    gl::draw_framebuffer,     to_relay ? relay : image,
                            format, to_relay ? 0 : box.level, to_relay ? 0 : box.z};
    GLScope scope{api};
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

inline void write_pixels(const GL& api, const GLObject& texture, const Box& box,
                         const Pixels& from) {
    GLScope scope{api};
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
inline void read_pixels(const GL& api, const GLObject& image, const FormatInfo& format,
                        const Box& box, bool whole, const Pixels& to) {
    GLScope scope{api};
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

inline void generate_mipmaps(const GL& api, const GLObject& texture, const Attempt& attempt) {
    const GLErrorTrap trap{api};
    GLScope scope{api};
    scope.bind_image(texture);
    api.generate_mipmap(texture.target);
    trap.check(attempt,
               "It has the new texels, but glGenerateMipmap was refused. Copy without mipmaps.");
}

/// Copies a rectangle of one slice to the same place in another image, bit for bit.
inline void copy_bits(const GL& api, const GLObject& from, const GLObject& to,
                      const Box& box) noexcept {
    const int level = as_int(box.level), x = as_int(box.x), y = as_int(box.y), z = as_int(box.z);
    api.copy_image(from.name, from.target, level, x, y, z, to.name, to.target, level, x, y, z,
                   as_int(box.extent.width), as_int(box.extent.height), 1);
}

/// Moves a whole level of a colour texture or renderbuffer to or from client memory.
inline void transfer_level(const GL& api, const GLObject& image, const Storage& storage,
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
        write_pixels(api, relay, box, pixels);
        if (exact) copy_bits(api, relay, image, box);
        else blit(api, image, relay, false, storage.format, box);
    } else {
        copy_bits(api, image, relay, box);
        read_pixels(api, relay, storage.format, box, true, pixels);
    }
}

GLCUDA_END_DETAIL
