#pragma once

#include <glcuda/detail/core/config.hpp>

#include <cstddef>
#include <cstdint>

GLCUDA_BEGIN_NAMESPACE

/// A size in texels.
struct Extent {
    unsigned width = 0;
    unsigned height = 1;
    unsigned depth = 1;

    friend GLCUDA_HOST_DEVICE constexpr bool operator==(const Extent& a, const Extent& b) {
        return a.width == b.width && a.height == b.height && a.depth == b.depth;
    }
    friend GLCUDA_HOST_DEVICE constexpr bool operator!=(const Extent& a, const Extent& b) {
        return !(a == b);
    }
};

/// A position in texels. `z` counts slices, layers or faces.
struct Offset {
    unsigned x = 0, y = 0, z = 0;
};

namespace detail {

/// `{width, height}` in signed integers, which would narrow to an Extent or an Offset. Those
/// are aggregates, so functions that take one have an overload for these.
template <std::size_t Count> using Integers = const std::int64_t (&)[Count];

/// A negative number becomes one too large for any image, and is refused as such.
template <class Triple, std::size_t Count>
constexpr Triple triple_of(Integers<Count> numbers) noexcept {
    static_assert(Count <= 3, "give at most three numbers");
    const auto at = [&](std::size_t i) {
        return numbers[i] > INT32_MAX || numbers[i] < INT32_MIN ? ~0U >> 1U
                                                                : static_cast<unsigned>(numbers[i]);
    };
    if constexpr (Count == 1) return {at(0)};
    else if constexpr (Count == 2) return {at(0), at(1)};
    else return {at(0), at(1), at(2)};
}

/// The same in one parameter, where designated initializers have never been possible.
struct ExtentArgument {
    constexpr ExtentArgument(const Extent& extent) noexcept : value{extent} {}
    constexpr ExtentArgument(std::int64_t width, std::int64_t height,
                             std::int64_t depth = 1) noexcept
        : value{triple_of<Extent>({width, height, depth})} {}

    Extent value;
};

constexpr bool is_negative(const Extent& extent) noexcept {
    return (extent.width | extent.height | extent.depth) > INT32_MAX;
}

} // namespace detail

/// What the bits of a channel mean.
enum class ChannelKind {
    normalized, ///< Unsigned integers that GL reads as 0 to 1.
    unsigned_integer,
    signed_integer,
    floating_point,
};

/// An image's texels, as CUDA sees them.
struct Format {
    unsigned gl_format = 0;    ///< GL's internal format, such as `GL_RGBA8`.
    unsigned channels = 0;     ///< 1, 2 or 4: RGB formats are padded.
    unsigned channel_size = 0; ///< In bytes.
    ChannelKind kind = ChannelKind::normalized;

    [[nodiscard]] constexpr std::size_t texel_size() const noexcept {
        return std::size_t{channels} * channel_size;
    }
};

/// As a level argument: the texture's `GL_TEXTURE_BASE_LEVEL`, which is usually 0.
inline constexpr unsigned base_level = ~0U;

GLCUDA_END_NAMESPACE
