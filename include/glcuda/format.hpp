#pragma once

#include <glcuda/detail/core/config.hpp>

#include <cstddef>
#include <cstdint>
#include <initializer_list>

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

/// A parameter that takes an Extent or an Offset, or up to three numbers in braces. Those may be
/// signed, as a window's size is. A negative one becomes too large for any image, and is refused.
template <class Triple> struct TripleArgument {
    constexpr TripleArgument(const Triple& triple) noexcept : value{triple} {}

    constexpr TripleArgument(std::initializer_list<std::int64_t> numbers) noexcept : value{} {
        auto& [first, second, third] = value;
        unsigned* const fields[] = {&first, &second, &third};
        std::size_t count = 0;
        for (const std::int64_t number : numbers) {
            const bool fits = count < 3 && number <= INT32_MAX && number >= INT32_MIN;
            *fields[count < 3 ? count++ : 2] = fits ? static_cast<unsigned>(number) : ~0U >> 1U;
        }
    }

    Triple value;
};

using ExtentArgument = TripleArgument<Extent>;
using OffsetArgument = TripleArgument<Offset>;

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

    /// In bytes.
    [[nodiscard]] constexpr std::size_t texel_size() const noexcept {
        return std::size_t{channels} * channel_size;
    }
};

/// As a level argument: the texture's `GL_TEXTURE_BASE_LEVEL`, which is usually 0.
inline constexpr unsigned base_level = ~0U;

GLCUDA_END_NAMESPACE
