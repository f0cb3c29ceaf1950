// Checks that a copy's options make sense for its array and its image.
#pragma once

#include <glcuda/detail/copy/array_checks.hpp>
#include <glcuda/detail/copy/request.hpp>

#include <cmath>

GLCUDA_BEGIN_DETAIL

GLCUDA_OUTLINE inline bool changes_values(const CopyRequest& request) noexcept {
    const CopyOptions& options = request.options;
    const CopyOptions none;
    return request.options.range || options.srgb != none.srgb || options.scale != none.scale ||
           options.offset != none.offset || options.colormap.colors != nullptr ||
           options.nan_color || request.decoding != Decoding::none;
}

/// Whether the array holds an image's packed texels as they are, one word for each.
inline bool holds_packed_words(const DeviceArray& array, const Texels& texels) noexcept {
    const bool integers = array.channels == 1 && !is_real(array.type) && !is_yuv(array);
    return integers && (texels.ten_bit ? size_of(array.type) == 4
                                       : texels.packed && size_of(array.type) >= texels.size());
}

inline bool copies_integers(const DeviceArray& array, const Texels& texels) noexcept {
    return holds_packed_words(array, texels) || (texels.integer() && !texels.packed);
}

inline void require_valid_video(const DeviceArray& array, const CopyRequest& request,
                                const Attempt& attempt) {
    if ((array.type != ElementType::uint8 && array.type != ElementType::uint16) ||
        array.channels != 1 || array.extent.depth != 1 || request.options.range)
        fail(Reason::invalid_argument, attempt,
             "YUV has a Y of one channel of uint8 or uint16, and takes no value range.");
    const unsigned bits = array.chroma.bits;
    if (bits != 0 && (bits < 8 || bits > 8 * size_of(array.type)))
        fail(Reason::invalid_argument, attempt,
             "samples of %u bits do not suit %s. Give 8 for bytes, and 8 to 16 for words.", bits,
             to_string(array.type));
    if (array.strides.y < 0 && array.extent.height % 2 != 0 &&
        chroma_plane(array).extent.height != array.extent.height)
        fail(Reason::invalid_argument, attempt,
             "a 4:2:0 frame of odd height cannot be flipped. Give it an even one.");
}

inline void require_valid_range(const ValueRange& range, ElementType type, const Attempt& attempt) {
    const double width = range.high - range.low;
    if (!std::isfinite(width) || !std::isfinite(1 / width))
        fail(Reason::invalid_argument, attempt,
             "the value range is empty or not finite. Give two different numbers.");
    const double farthest = std::fmax(std::fabs(range.low), std::fabs(range.high));
    if (size_of(type) < 8 && (farthest > 0x1p128 || std::fabs(width) < 0x1p-149))
        fail(Reason::invalid_argument, attempt,
             "the value range is too wide or too narrow for %s. Give one that a float can hold.",
             to_string(type));
}

GLCUDA_OUTLINE inline void require_convertible(const DeviceArray& array, const FormatInfo& format,
                                               const Texels& texels, const CopyRequest& request,
                                               const Attempt& attempt) {
    const CopyOptions& options = request.options;
    if (array.channels < (array.bgr ? 3 : 1) || array.channels > 4)
        fail(Reason::invalid_argument, attempt,
             "the array has %u channels. It needs 1 to 4, and 3 or 4 for BGR.", array.channels);
    const bool from_one_channel = request.to_gl ? array.channels == 1 && !is_yuv(array)
                                                : layouts[format.layout].channels == 1;
    if (options.grey && !(request.to_gl && from_one_channel))
        fail(Reason::invalid_argument, attempt,
             "grey is for copying an array of one channel to an image. Leave it out.");
    if (options.colormap.colors != nullptr || options.colormap.size != 0) {
        if (!from_one_channel && request.decoding != Decoding::object_index &&
            (request.to_gl || format.group != FormatInfo::opaque))
            fail(Reason::invalid_argument, attempt,
                 "a colour map takes a source of one channel. Choose one of them.");
        if (options.colormap.colors == nullptr || options.colormap.size == 0 ||
            options.colormap.size > 65536)
            fail(Reason::invalid_argument, attempt,
                 "the colour map has %zu colours. Give 1 to 65536.",
                 options.colormap.colors != nullptr ? options.colormap.size : 0);
    }
    if (const auto range = request.options.range) require_valid_range(*range, array.type, attempt);
    if (is_yuv(array)) require_valid_video(array, request, attempt);

    if (copies_integers(array, texels)) {
        if (is_real(array.type) || is_yuv(array))
            fail(Reason::wrong_type, attempt,
                 "its format is %s, and the array holds %s. Use integers, such as %s%s",
                 format_text(format).c_str(), is_yuv(array) ? "YUV" : to_string(array.type),
                 to_string(texels.type), format.group == FormatInfo::packed ? " words." : ".");
        if (changes_values(request) || options.resize.value_or(Filter::nearest) != Filter::nearest)
            fail(Reason::invalid_argument, attempt,
                 "its format is %s, and integers are copied as they are. Leave out ranges, scales, "
                 "sRGB, colours, and any resizing but nearest.",
                 format_text(format).c_str());
        return;
    }
    const bool has_unit = is_real(array.type) || array.type == ElementType::uint8 ||
                          array.type == ElementType::uint16 || array.type == ElementType::boolean ||
                          (is_signed_integer(texels.type) && array.type == texels.type);
    if (!has_unit && !request.options.range)
        fail(Reason::wrong_type, attempt,
             "its format is %s, and the array holds %s. Give a value range, or use uint8, uint16 "
             "or a floating type.",
             format_text(format).c_str(), to_string(array.type));
}

GLCUDA_END_DETAIL
