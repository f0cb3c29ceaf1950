// Asks GL what it holds for an object. None of this leaves a GL error or changes GL's state.
#pragma once

#include <glcuda/detail/core/error_trap.hpp>
#include <glcuda/detail/core/storage.hpp>

GLCUDA_BEGIN_DETAIL

GLCUDA_OUTLINE inline std::int64_t buffer_parameter(const GL& api, unsigned buffer, unsigned name) {
    std::int64_t value = 0;
    if (api.has_dsa) {
        api.get_named_buffer(buffer, name, &value);
    } else {
        GLScope scope{api};
        scope.bind_buffer(gl::copy_read_buffer, buffer);
        api.get_buffer(gl::copy_read_buffer, name, &value);
    }
    return value;
}

enum class HostMapping { none, ordinary, persistent };

/// How the application has a buffer mapped.
GLCUDA_OUTLINE inline HostMapping host_mapping(const GL& api, unsigned buffer) {
    if (buffer_parameter(api, buffer, gl::buffer_mapped) == 0) return HostMapping::none;
    const bool lasts =
        (buffer_parameter(api, buffer, gl::buffer_access_flags) & gl::map_persistent_bit) != 0;
    return lasts ? HostMapping::persistent : HostMapping::ordinary;
}

/// A context without storage flags has only mutable buffers, which allow these three things.
inline unsigned buffer_flags(const GL& api, unsigned buffer) {
    if (!api.has_storage_flags)
        return gl::map_read_bit | gl::map_write_bit | gl::dynamic_storage_bit;
    return static_cast<unsigned>(buffer_parameter(api, buffer, gl::buffer_storage_flags));
}

GLCUDA_OUTLINE inline Storage query_buffer(const GL& api, unsigned buffer, const Attempt& attempt) {
    Storage storage;
    storage.bytes = static_cast<std::size_t>(buffer_parameter(api, buffer, gl::buffer_size));
    storage.buffer_flags = buffer_flags(api, buffer);
    if (storage.bytes == 0 &&
        storage.buffer_flags == 0) // glBufferData sets some even for zero bytes.
        fail(Reason::no_storage, attempt, "it has no storage. Call glBufferData first.");
    return storage;
}

/// An unsized format says nothing of its channels; the size of the first one does.
GLCUDA_OUTLINE inline void resolve_unsized(FormatInfo& format, unsigned bits,
                                           bool floating) noexcept {
    if (bits == 8) return;
    format.normalized = bits == 16 && !floating;
    format.type = bits != 16                         ? ElementType::float32
                  : floating                         ? ElementType::float16
                  : format.type == ElementType::int8 ? ElementType::int16
                                                     : ElementType::uint16;
    if (bits != 16 && bits != 32) format.group = FormatInfo::opaque;
}

GLCUDA_OUTLINE inline Storage query_renderbuffer(const GL& api, const GLObject& object,
                                                 const Attempt& attempt) {
    GLScope scope{api};
    scope.bind_image(object);
    const auto get = [&](unsigned name) {
        int value = 0;
        api.get_renderbuffer(gl::renderbuffer, name, &value);
        return static_cast<unsigned>(value);
    };
    Storage storage;
    storage.base_extent = {get(gl::renderbuffer_width), get(gl::renderbuffer_height)};
    if (storage.base_extent.width == 0 || storage.base_extent.height == 0)
        fail(Reason::no_storage, attempt, "it has no storage. Call glRenderbufferStorage first.");
    storage.format = describe_format(get(gl::renderbuffer_internal_format));
    if (storage.format.group == FormatInfo::unsized && storage.format.layout <= rgba)
        resolve_unsized(storage.format, get(gl::renderbuffer_red_size), false);
    storage.samples = get(gl::renderbuffer_samples);
    return storage;
}

/// What a texture was created as, or 0. Where GL does not tell, `likely` is tried first.
GLCUDA_OUTLINE inline unsigned target_of(const GL& api, unsigned texture, unsigned likely) {
    // Mesa refuses this query in a compatibility context.
    if (api.has_dsa && (api.nvidia || !api.is_compatibility())) {
        int target = 0;
        api.get_named_tex(texture, gl::texture_target, &target);
        return static_cast<unsigned>(target);
    }
    const GLErrorTrap trap{api};
    const auto binds_to = [&](unsigned target) {
        GLScope{api}.bind_image({texture, target});
        return trap.take() == 0;
    };
    if (binds_to(likely)) return likely;
    for (const gl::Target& target : gl::targets)
        if (target.binding != 0 && target.value != gl::renderbuffer && binds_to(target.value))
            return target.value;
    return 0;
}

/// Reads a texture's parameters, by name where GL can and through a binding elsewhere.
class TextureQuery {
public:
    /// The texture must have that target.
    GLCUDA_OUTLINE TextureQuery(const GL& api, const GLObject& texture)
        : gl_{api}, scope_{api}, texture_{texture} {
        if (!named_) scope_.bind_image(texture);
    }

    [[nodiscard]] GLCUDA_OUTLINE unsigned get(unsigned name) const noexcept {
        int value = 0;
        if (named_) gl_.get_named_tex(texture_.name, name, &value);
        else gl_.get_tex(texture_.target, name, &value);
        return static_cast<unsigned>(value);
    }

    [[nodiscard]] GLCUDA_OUTLINE unsigned get(unsigned name, unsigned level,
                                              unsigned face = 0) const noexcept {
        int value = 0;
        if (named_) gl_.get_named_tex_level(texture_.name, as_int(level), name, &value);
        else gl_.get_tex_level(face_target(texture_.target, face), as_int(level), name, &value);
        return static_cast<unsigned>(value);
    }

    /// Whether every face of a level has the size and the format that the base level implies.
    [[nodiscard]] GLCUDA_OUTLINE bool fits(const Storage& storage, unsigned level) const noexcept {
        const Extent extent = storage.stacked_extent(level);
        const unsigned rows =
            texture_.target == gl::texture_1d_array ? extent.depth : extent.height;
        for (unsigned face = 0; face < (texture_.target == gl::texture_cube_map ? 6U : 1U); ++face)
            if (get(gl::texture_width, level, face) != extent.width ||
                get(gl::texture_height, level, face) != rows ||
                (has_depth(texture_.target) && get(gl::texture_depth, level) != extent.depth) ||
                get(gl::texture_internal_format, level, face) != storage.format.gl_format)
                return false;
        return true;
    }

    [[nodiscard]] bool is_immutable() const noexcept {
        return gl_.has_texture_storage && get(gl::texture_immutable_format) != 0;
    }

    /// How many levels a whole chain would have, up to GL_TEXTURE_MAX_LEVEL.
    [[nodiscard]] unsigned most_levels(const Storage& storage) const noexcept {
        const unsigned last = get(gl::texture_max_level), full = storage.full_levels();
        if (last < storage.first_level) return 1;
        return last - storage.first_level < full ? last - storage.first_level + 1 : full;
    }

    /// How many levels, from the base level on, have the size and the format that it implies.
    [[nodiscard]] unsigned count_levels(const Storage& storage) const noexcept {
        const unsigned first = storage.first_level;
        if (storage.base_extent == Extent{1, 1, 1} || get(gl::texture_width, first + 1) == 0)
            return 1;
        const unsigned end = first + most_levels(storage);
        const bool immutable = is_immutable();
        unsigned level = first + 1;
        while (level < end &&
               (immutable ? get(gl::texture_width, level) != 0 : fits(storage, level)))
            ++level;
        return level - first;
    }

    /// Finds out what GL has chosen for an unsized format.
    GLCUDA_OUTLINE void resolve_unsized_format(Storage& storage) const {
        FormatInfo& format = storage.format;
        if (gl_.es && format.layout > rgba) return resolve_by_upload(storage);
        // The enumerants of the sizes, and of the types, run red, green, blue, alpha, luminance,
        // intensity.
        const unsigned channel = format.layout <= rgba        ? 0
                                 : format.layout == alpha     ? 3
                                 : format.layout == intensity ? 5
                                                              : 4;
        resolve_unsized(format, get(gl::texture_red_size + channel, storage.first_level),
                        get(gl::texture_red_type + channel, storage.first_level) == gl::float_type);
    }

private:
    /// GLES has no query for luminance. It takes an upload only in the type that it stores, though,
    /// so this tries uploads of no texels.
    GLCUDA_OUTLINE void resolve_by_upload(Storage& storage) const {
        const GLErrorTrap trap{gl_};
        GLScope scope{gl_};
        scope.bind_buffer(gl::pixel_unpack_buffer, 0);
        const auto takes = [&](unsigned type) {
            const int level = as_int(storage.first_level), nothing = 0;
            const unsigned format = storage.format.gl_format;
            if (has_depth(texture_.target))
                gl_.tex_sub_image_3d(texture_.target, level, 0, 0, 0, 0, 0, 0, format, type,
                                     &nothing);
            else
                gl_.tex_sub_image_2d(face_target(texture_.target, 0), level, 0, 0, 0, 0, format,
                                     type, &nothing);
            return trap.take() == 0;
        };
        if (!takes(gl::unsigned_byte))
            resolve_unsized(storage.format, takes(gl::half_float_oes) ? 16 : 32, true);
    }

    const GL& gl_;
    GLScope scope_;
    GLObject texture_;
    bool named_ = gl_.has_dsa && texture_.target != gl::texture_cube_map;
};

GLCUDA_OUTLINE inline Storage query_texture(const GL& api, const GLObject& texture,
                                            const Attempt& attempt) {
    const unsigned target = texture.target;
    api.require(api.at_least(33, 31), "GL 3.3 or GLES 3.1", attempt);
    api.require(!api.es || target != gl::texture_rectangle, "desktop GL", attempt);
    if (const unsigned actual = target_of(api, texture.name, target); actual != target)
        fail(Reason::wrong_target, attempt,
             "its target is %s, not %s. Pass the target it was created with.",
             gl::describe_target(actual).name, gl::describe_target(target).name);

    const TextureQuery query{api, texture};
    const bool mipmapped = !is_multisample(target) && target != gl::texture_rectangle;
    Storage storage;
    const unsigned base = storage.first_level = mipmapped ? query.get(gl::texture_base_level) : 0;
    // Asking about a level that no texture could have is a GL error.
    if (base == 0 || (base < 31 && api.integer(gl::max_texture_size) >> base > 0))
        storage.base_extent = {query.get(gl::texture_width, base),
                               query.get(gl::texture_height, base)};
    bool filled = storage.base_extent.width > 0 && storage.base_extent.height > 0;
    if (filled) {
        storage.format = describe_format(query.get(gl::texture_internal_format, base));
        if (target == gl::texture_1d_array)
            storage.layers = std::exchange(storage.base_extent.height, 1);
        if (has_depth(target))
            (target == gl::texture_3d ? storage.base_extent.depth : storage.layers) =
                query.get(gl::texture_depth, base);
        if (target == gl::texture_cube_map) {
            storage.layers = 6;
            filled = query.fits(storage, base);
        }
    }
    if (!filled || storage.layers == 0 || storage.base_extent.depth == 0)
        fail(Reason::no_storage, attempt,
             "it has no storage at its base level, %u. Call glTexStorage or glTexImage first, "
             "alike for every face of a cube map.",
             base);
    if (storage.format.group == FormatInfo::unsized) query.resolve_unsized_format(storage);
    if (is_multisample(target)) storage.samples = query.get(gl::texture_samples, base);
    storage.starts_inside = (base > 0 && is_layered(target)) ||
                            (api.has_views && (query.get(gl::texture_view_min_level) != 0 ||
                                               query.get(gl::texture_view_min_layer) != 0));
    if (mipmapped) storage.levels = query.count_levels(storage);
    return storage;
}

/// The object must exist, and not be the window's.
inline Storage query_storage(const GL& api, const GLObject& object, const Attempt& attempt) {
    if (object.target == gl::buffer) return query_buffer(api, object.name, attempt);
    if (object.target == gl::renderbuffer) return query_renderbuffer(api, object, attempt);
    return query_texture(api, object, attempt);
}

GLCUDA_END_DETAIL
