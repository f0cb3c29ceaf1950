#pragma once

#include <glcuda/sampler.hpp>

#include <array>
#include <optional>

GLCUDA_BEGIN_NAMESPACE

/// The values of an array, in its own units, that stand for 0 and 1 in the image.
struct ValueRange {
    float low = 0, high = 1;
};

/// What a copy does with the sRGB curve, on its way from the source to the target.
enum class Srgb { as_stored, encode, decode };

/// How a copy changes the values of an image, and its size.
///
/// On the way to an image the range comes first, and on the way from one it comes last. In between:
/// sRGB decoding, resizing, scale and offset, and sRGB encoding.
struct CopyOptions {
    std::optional<ValueRange> range{};

    /// Each of red, green, blue and alpha becomes `value * scale + offset`.
    std::array<float, 4> scale{1, 1, 1, 1}, offset{};

    /// An array's one channel goes to red, green and blue.
    bool grey = false;

    Srgb srgb = Srgb::as_stored;

    /// Lets the width and height differ. Texel centres are matched, and edges clamped.
    std::optional<Filter> resize{};
};

GLCUDA_END_NAMESPACE
