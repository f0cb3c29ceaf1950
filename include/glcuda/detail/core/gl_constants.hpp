#pragma once

#include <glcuda/detail/core/message.hpp>

// GL's enumerants without their prefix, in lower case, so that no GL header's macros touch them.
GLCUDA_BEGIN_DETAIL
namespace gl {

constexpr unsigned invalid_enum = 0x0500, invalid_value = 0x0501, out_of_memory = 0x0505,
                   invalid_operation = 0x0502, stack_overflow = 0x0503, stack_underflow = 0x0504,
                   invalid_framebuffer_operation = 0x0506;
constexpr unsigned context_flags = 0x821E, no_error_bit = 0x0008, debug_output = 0x92E0,
                   debug_group_stack_depth = 0x826D, max_debug_group_stack_depth = 0x826C,
                   debug_source_third_party = 0x8249, debug_output_synchronous = 0x8242,
                   debug_callback_function = 0x8244, debug_callback_user_param = 0x8245,
                   dont_care = 0x1100, modelview = 0x1700, modelview_stack_depth = 0x0BA3;
constexpr unsigned vendor = 0x1F00, renderer = 0x1F01, version = 0x1F02, extensions = 0x1F03,
                   num_extensions = 0x821D, context_profile_mask = 0x9126;

// Kinds of object, and their binding points.
constexpr unsigned buffer = 0x82E0, texture = 0x1702, renderbuffer = 0x8D41,
                   renderbuffer_binding = 0x8CA7;
constexpr unsigned window = 0x8218, framebuffer = 0x8D40;
constexpr unsigned max_texture_units = 0x8B4D, max_image_units = 0x8F38,
                   max_storage_bindings = 0x90DD, storage_offset_alignment = 0x90DF;
constexpr unsigned texture_2d = 0x0DE1, texture_3d = 0x806F, texture_rectangle = 0x84F5,
                   texture_cube_map = 0x8513, texture_cube_map_positive_x = 0x8515,
                   texture_2d_array = 0x8C1A, texture_2d_multisample = 0x9100,
                   texture_2d_multisample_array = 0x9102, texture_1d = 0x0DE0,
                   texture_1d_array = 0x8C18, texture_cube_map_array = 0x9009;
constexpr unsigned copy_read_buffer = 0x8F36, copy_write_buffer = 0x8F37,
                   pixel_pack_buffer = 0x88EB, pixel_pack_buffer_binding = 0x88ED,
                   pixel_unpack_buffer = 0x88EC, pixel_unpack_buffer_binding = 0x88EF;
constexpr unsigned uniform_buffer = 0x8A11, uniform_buffer_binding = 0x8A28,
                   uniform_buffer_size = 0x8A2A, max_uniform_bindings = 0x8A2F;
constexpr unsigned shader_storage_buffer = 0x90D2, shader_storage_buffer_binding = 0x90D3,
                   max_shader_storage_block_size = 0x90DE;
constexpr unsigned texture_buffer = 0x8C2A, texture_binding_buffer = 0x8C2C;
constexpr unsigned read_framebuffer = 0x8CA8, draw_framebuffer = 0x8CA9,
                   read_framebuffer_binding = 0x8CAA, draw_framebuffer_binding = 0x8CA6;
constexpr unsigned active_texture = 0x84E0, texture0 = 0x84C0, sampler_binding = 0x8919,
                   current_program = 0x8B8D;
constexpr unsigned image_binding_name = 0x8F3A, image_binding_level = 0x8F3B,
                   image_binding_layered = 0x8F3C, image_binding_layer = 0x8F3D,
                   image_binding_access = 0x8F3E, image_binding_format = 0x906E;

// Buffers.
constexpr unsigned buffer_size = 0x8764, buffer_storage_flags = 0x8220,
                   dynamic_storage_bit = 0x0100, map_read_bit = 0x0001, map_write_bit = 0x0002,
                   stream_draw = 0x88E0, dynamic_copy = 0x88EA, dynamic_draw = 0x88E8,
                   read_write = 0x88BA;
constexpr unsigned buffer_mapped = 0x88BC, buffer_access_flags = 0x911F,
                   buffer_map_pointer = 0x88BD, map_persistent_bit = 0x0040,
                   client_storage_bit = 0x0200, sparse_storage_bit = 0x0400;
constexpr unsigned dedicated_memory_object = 0x9581;
constexpr unsigned handle_type_opaque_fd = 0x9586, handle_type_opaque_win32 = 0x9587;

// Textures and renderbuffers.
constexpr unsigned texture_width = 0x1000, texture_height = 0x1001, texture_depth = 0x8071,
                   texture_internal_format = 0x1003, texture_samples = 0x9106,
                   texture_red_size = 0x805C, texture_red_type = 0x8C10, texture_target = 0x1006,
                   texture_base_level = 0x813C, texture_max_level = 0x813D,
                   texture_immutable_format = 0x912F, max_texture_size = 0x0D33,
                   texture_view_min_level = 0x82DB, texture_view_min_layer = 0x82DD;
constexpr unsigned texture_mag_filter = 0x2800, texture_min_filter = 0x2801,
                   texture_wrap_s = 0x2802, texture_wrap_t = 0x2803, clamp_to_edge = 0x812F,
                   texture_swizzle_r = 0x8E42, depth_stencil_texture_mode = 0x90EA,
                   texture_srgb_decode = 0x8A48, skip_decode = 0x8A4A, nearest = 0x2600,
                   linear = 0x2601, nearest_mipmap_nearest = 0x2700, write_only = 0x88B9;
constexpr unsigned linear_mipmap_linear = 0x2703, texture_immutable_levels = 0x82DF,
                   max_3d_texture_size = 0x8073, max_array_texture_layers = 0x88FF;
constexpr unsigned renderbuffer_width = 0x8D42, renderbuffer_height = 0x8D43,
                   renderbuffer_internal_format = 0x8D44, renderbuffer_samples = 0x8CAB,
                   renderbuffer_red_size = 0x8D50;
constexpr unsigned red = 0x1903, luminance = 0x1909, depth_component = 0x1902, float_type = 0x1406,
                   r8 = 0x8229, unsigned_byte = 0x1401, unpack_skip_rows = 0x0CF3,
                   unpack_skip_pixels = 0x0CF4;

constexpr unsigned texture_alpha_size = 0x805F, texture_luminance_size = 0x8060,
                   texture_intensity_size = 0x8061, stencil_index = 0x1901;
constexpr unsigned texture_sparse = 0x91A6, texture_compressed = 0x86A1,
                   depth_texture_mode = 0x884B;
constexpr unsigned list_index = 0x0B33, texture_min_lod = 0x813A, texture_alpha_type = 0x8C13,
                   texture_luminance_type = 0x8C14, texture_intensity_type = 0x8C15,
                   half_float_oes = 0x8D61;
constexpr unsigned device_uuid = 0x9597;
constexpr unsigned stencil_index8 = 0x8D48, rgb565 = 0x8D62, rgb9_e5 = 0x8C3D;

// Framebuffers.
constexpr unsigned color_attachment0 = 0x8CE0, depth_attachment = 0x8D00, color_buffer_bit = 0x4000,
                   depth_buffer_bit = 0x0100, scissor_test = 0x0C11, framebuffer_srgb = 0x8DB9,
                   rasterizer_discard = 0x8C89, max_color_attachments = 0x8CDF;
constexpr unsigned attachment_type = 0x8CD0, attachment_name = 0x8CD1, attachment_level = 0x8CD2,
                   attachment_face = 0x8CD3, attachment_layer = 0x8CD4, attachment_layered = 0x8DA7,
                   attachment_encoding = 0x8210, attachment_component_type = 0x8211,
                   attachment_red_size = 0x8212, attachment_alpha_size = 0x8215,
                   attachment_depth_size = 0x8216, attachment_stencil_size = 0x8217;
constexpr unsigned front_left = 0x0400, back_left = 0x0402, back = 0x0405, depth = 0x1801,
                   stencil = 0x1802, doublebuffer = 0x0C32, samples = 0x80A9, read_buffer = 0x0C02,
                   draw_buffer0 = 0x8825, clamp_read_color = 0x891C, srgb = 0x8C40;

// Shaders and synchronisation.
constexpr unsigned vertex_shader = 0x8B31, compute_shader = 0x91B9, link_status = 0x8B82,
                   all_barrier_bits = 0xFFFFFFFF, sync_gpu_commands_complete = 0x9117,
                   timeout_expired = 0x911B, delete_status = 0x8B80,
                   program_pipeline_binding = 0x825A, active_subroutine_uniforms = 0x8DE6,
                   query_wait = 0x8E13, transform_feedback_active = 0x8E24,
                   transform_feedback_paused = 0x8E23;

struct Target {
    unsigned value;
    unsigned binding; ///< 0 for the targets that glcuda can only name.
    const char* name;
};

inline constexpr Target targets[] = {
    {texture_2d, 0x8069, "GL_TEXTURE_2D"},
    {renderbuffer, renderbuffer_binding, "GL_RENDERBUFFER"},
    {texture_3d, 0x806A, "GL_TEXTURE_3D"},
    {texture_rectangle, 0x84F6, "GL_TEXTURE_RECTANGLE"},
    {texture_cube_map, 0x8514, "GL_TEXTURE_CUBE_MAP"},
    {texture_2d_array, 0x8C1D, "GL_TEXTURE_2D_ARRAY"},
    {texture_2d_multisample, 0x9104, "GL_TEXTURE_2D_MULTISAMPLE"},
    {texture_2d_multisample_array, 0x9105, "GL_TEXTURE_2D_MULTISAMPLE_ARRAY"},
    {texture_1d, 0x8068, "GL_TEXTURE_1D"},
    {texture_1d_array, 0x8C1C, "GL_TEXTURE_1D_ARRAY"},
    {texture_cube_map_array, 0x900A, "GL_TEXTURE_CUBE_MAP_ARRAY"},
    {0x8C2A, 0, "GL_TEXTURE_BUFFER"},
    {0x8D65, 0, "GL_TEXTURE_EXTERNAL_OES"},
};

GLCUDA_OUTLINE inline Target describe_target(unsigned value) noexcept {
    for (const Target& target : targets)
        if (target.value == value) return target;
    return {value, 0, "an unknown target"};
}

} // namespace gl

inline int as_int(std::size_t value) noexcept { return static_cast<int>(value); }

/// A GL object. `target` is `gl::buffer`, `gl::renderbuffer`, a texture target, or `gl::window`,
/// whose `name` is an attachment point.
struct GLObject {
    unsigned name = 0;
    unsigned target = 0;

    /// The namespace that the name is in.
    [[nodiscard]] unsigned kind() const noexcept {
        return target == gl::buffer || target == gl::renderbuffer || target == gl::window
                   ? target
                   : gl::texture;
    }

    GLCUDA_OUTLINE operator Subject() const noexcept {
        if (target == gl::window)
            return {name == gl::depth_attachment ? "the depth of framebuffer"
                                                 : "the colour of framebuffer"};
        return {target == gl::buffer    ? "buffer"
                : kind() == gl::texture ? "texture"
                                        : "renderbuffer",
                name};
    }
};

inline bool is_layered(unsigned target) noexcept {
    return target == gl::texture_cube_map || target == gl::texture_2d_array;
}

inline bool is_multisample(unsigned target) noexcept {
    return target == gl::texture_2d_multisample || target == gl::texture_2d_multisample_array;
}

/// Whether GL's calls take a z for it.
inline bool has_depth(unsigned target) noexcept {
    return target == gl::texture_3d || target == gl::texture_2d_array ||
           target == gl::texture_2d_multisample_array || target == gl::texture_cube_map_array;
}

/// CUDA cannot register these, and glcuda's shader does not know them.
inline bool takes_pixel_transfers(unsigned target) noexcept {
    return target == gl::texture_1d || target == gl::texture_1d_array ||
           target == gl::texture_cube_map_array;
}

/// The target that names one 2D image of a texture.
inline unsigned face_target(unsigned target, unsigned z) noexcept {
    return target == gl::texture_cube_map ? gl::texture_cube_map_positive_x + z : target;
}
GLCUDA_END_DETAIL
