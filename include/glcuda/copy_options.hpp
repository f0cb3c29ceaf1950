#pragma once

#include <glcuda/sampler.hpp>

#include <array>
#include <cstddef>
#include <optional>

GLCUDA_BEGIN_NAMESPACE

/// The values of an array, in its own units, that stand for 0 and 1 in the image.
struct ValueRange {
    double low = 0, high = 1;
};

/// What a copy does with the sRGB curve, on its way from the source to the target.
enum class Srgb { as_stored, encode, decode };

/// Red, green, blue and alpha.
using Color = std::array<float, 4>;

/// Refers to a table of colours in host memory, which must last until `copy` returns. The values
/// from 0 to 1 are cut into as many equal parts as it has colours, and those beyond take its ends.
struct Colormap {
    const Color* colors = nullptr;
    std::size_t size = 0;

    constexpr Colormap() = default;
    constexpr Colormap(const Color* first, std::size_t count) noexcept
        : colors{first}, size{count} {}

    /// From an array or a vector of Color, which cannot be a temporary.
    template <class Table,
              class = decltype(static_cast<const Color*>(std::data(std::declval<Table&>())))>
    constexpr Colormap(Table& table) noexcept : colors{std::data(table)}, size{std::size(table)} {}
};

/// How a copy changes the values of an image, and its size.
///
/// On the way to an image the range comes first, and on the way from one it comes last. In between
/// come sRGB decoding, resizing, scale and offset, the colour map, and sRGB encoding.
struct CopyOptions {
    std::optional<ValueRange> range{};

    /// Each of red, green, blue and alpha becomes `value * scale + offset`.
    std::array<float, 4> scale{1, 1, 1, 1}, offset{};

    /// An array's one channel goes to red, green and blue.
    bool grey = false;

    Srgb srgb = Srgb::as_stored;

    /// Lets the width and height differ. Texel centres are matched, and edges clamped.
    std::optional<Filter> resize{};

    /// Turns a source of one channel into colours.
    Colormap colormap{};

    /// For a texel that has a NaN in any channel. With a colour map, the default is magenta.
    std::optional<Color> nan_color{};

    /// Calls glGenerateMipmap on the texture afterwards, so that its smaller levels show the new
    /// picture.
    bool mipmaps = false;
};

GLCUDA_END_NAMESPACE
