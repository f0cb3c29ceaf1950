#pragma once

#include <glcuda/detail/core/failure.hpp>
#include <glcuda/detail/core/formats.hpp>

GLCUDA_BEGIN_DETAIL

/// What GL holds for an object at one moment.
struct Storage {
    std::size_t bytes = 0;     ///< Of a buffer.
    unsigned buffer_flags = 0; ///< As given to glBufferStorage.
    FormatInfo format;         ///< Of an image, as is the rest.
    Extent base_extent;
    unsigned layers = 1; ///< Of an array; 6 for a cube map.
    unsigned first_level = 0, levels = 1;
    unsigned samples = 0;
    bool is_compressed = false;

    /// For a framebuffer's attachment: how far it starts from the texture's base level and layer 0.
    unsigned skipped_levels = 0, skipped_layers = 0;

    /// A view or a raised base level for which the driver would hand out other texels.
    bool starts_inside = false;

    [[nodiscard]] bool same_as(const Storage& other) const noexcept {
        return bytes == other.bytes && buffer_flags == other.buffer_flags &&
               format.gl_format == other.format.gl_format && format.type == other.format.type &&
               base_extent == other.base_extent && layers == other.layers &&
               first_level == other.first_level && levels == other.levels &&
               samples == other.samples && skipped_levels == other.skipped_levels &&
               skipped_layers == other.skipped_layers;
    }

    [[nodiscard]] unsigned end_level() const noexcept { return first_level + levels; }

    [[nodiscard]] GLCUDA_OUTLINE Extent extent(unsigned level) const noexcept {
        const auto shrink = [steps = level - first_level](unsigned size) {
            return size >> steps > 0 ? size >> steps : 1;
        };
        return {shrink(base_extent.width), shrink(base_extent.height), shrink(base_extent.depth)};
    }

    /// As `extent`, counting layers and faces as depth.
    [[nodiscard]] Extent stacked_extent(unsigned level) const noexcept {
        Extent stacked = extent(level);
        stacked.depth *= layers;
        return stacked;
    }

    /// How many levels there would be, down to one texel.
    [[nodiscard]] GLCUDA_OUTLINE unsigned full_levels() const noexcept {
        unsigned count = 1;
        while (extent(first_level + count - 1) != Extent{1, 1, 1}) ++count;
        return count;
    }

    /// Resolves `base_level`, and refuses what the driver would answer with a made-up array.
    [[nodiscard]] GLCUDA_OUTLINE unsigned checked_level(unsigned level,
                                                        const Attempt& attempt) const {
        if (level == base_level) return first_level;
        if (level < first_level || level - first_level >= levels)
            fail(Reason::out_of_range, attempt,
                 "level %u is outside its levels %u to %u. The chain starts at "
                 "GL_TEXTURE_BASE_LEVEL. It ends at GL_TEXTURE_MAX_LEVEL, or before a level that "
                 "is missing or has another size or format.",
                 level, first_level, end_level() - 1);
        return level;
    }
};

GLCUDA_END_DETAIL
