#pragma once

#include <glcuda/detail/core/config.hpp>

GLCUDA_BEGIN_NAMESPACE

/// How a texel is made from those of an image of another size. A Sampler takes only the first two.
enum class Filter {
    nearest,
    linear, ///< Blends the four nearest texels. When shrinking, it skips the others.
    area,   ///< The mean of all the texels that it covers, even in part.
    peak,   ///< Of those, in each channel, the value of greatest magnitude. A NaN is always kept.
};

/// What a read outside the image gives. `border` gives zero.
enum class AddressMode { wrap, clamp, mirror, border };

/// How a CUDA texture object reads an image. The default reads stored texels as they are.
struct Sampler {
    /// `linear` needs a float format, or `read_as_float`.
    Filter filter = Filter::nearest;

    /// `wrap` and `mirror` need `normalized_coordinates`.
    AddressMode address_mode = AddressMode::clamp;

    /// Coordinates run from 0 to 1, and not up to the extent.
    bool normalized_coordinates = false;

    /// 8- and 16-bit integers are read as floats from 0 (or -1) to 1.
    bool read_as_float = false;

    /// Applies the sRGB curve to 8-bit colour. Needs `read_as_float`.
    bool decode_srgb = false;

    /// Covers every level, for `tex2DLod` and its kin. Needs `normalized_coordinates`.
    bool mipmaps = false;
    Filter mipmap_filter = Filter::nearest;
};

GLCUDA_END_NAMESPACE
