#pragma once

#include <glcuda/element_type.hpp>
#include <glcuda/error.hpp>
#include <glcuda/format.hpp>
#include <glcuda/options.hpp>

#include <cstddef>
#include <initializer_list>

struct __half;        // NOLINT(bugprone-reserved-identifier): cuda_fp16.h's.
struct __nv_bfloat16; // NOLINT(bugprone-reserved-identifier): cuda_bf16.h's.

GLCUDA_BEGIN_NAMESPACE

/// The standard whose weights of red, green and blue a video's luma has.
enum class YuvMatrix { bt601, bt709, bt2020 };

/// `limited` is 16 to 235 for luma and 16 to 240 for chroma, in 8 bits.
enum class YuvRange { limited, full };

/// A video frame's second plane, with a U and a V for every 2x2 texels.
struct Chroma {
    const void* data = nullptr; ///< Null for an array that is not YUV.
    std::ptrdiff_t pitch = 0, batch_stride = 0;
    YuvMatrix matrix = YuvMatrix::bt709;
    YuvRange range = YuvRange::limited;
};

/// The bytes from one element to the next along each axis. They may be negative.
struct Strides {
    std::ptrdiff_t x = 0, y = 0, z = 0, channel = 0;
};

namespace detail {

template <class T> constexpr ElementType element_type_of() noexcept {
    using S = ScalarOf<T>;
    static_assert(std::is_same_v<S, ::__half> || std::is_same_v<S, ::__nv_bfloat16> ||
                      (std::is_arithmetic_v<S> && sizeof(S) <= 8),
                  "use a number or a vector of numbers, or pass an ElementType");
    ElementType type = std::is_same_v<S, ::__half> ? ElementType::float16
                       : std::is_same_v<S, bool>   ? ElementType::boolean
                                                   : ElementType::bfloat16;
    if (!std::is_same_v<S, bool>) find_element_type<S>(type);
    return type;
}

inline const void* advanced(const void* pointer, std::ptrdiff_t bytes) noexcept {
    return reinterpret_cast<const void*>(reinterpret_cast<std::uintptr_t>(pointer) +
                                         static_cast<std::uintptr_t>(bytes));
}

} // namespace detail

/// Describes an image in device memory, or a batch of them, for `copy`. It owns nothing. Row 0 is
/// GL's bottom row.
struct DeviceArray {
    const void* data = nullptr; ///< The first channel of the texel at the origin.
    ElementType type = ElementType::uint8;
    Extent extent;         ///< `depth` counts slices, layers or faces.
    unsigned channels = 1; ///< 1 to 4, unless it is copied to or from a buffer.
    Strides strides;
    bool bgr = false;                ///< The first three channels are blue, green and red.
    bool read_only = false;          ///< Set for a pointer to `const`.
    std::size_t count = 1;           ///< The images in a batch.
    std::ptrdiff_t batch_stride = 0; ///< In bytes.
    Chroma chroma{};

    /// HWC: the channels of a texel lie together. `pitch` is a row's bytes, if rows are padded.
    static DeviceArray interleaved(const void* pointer, ElementType element, const Extent& size,
                                   unsigned count, std::size_t pitch = 0) noexcept {
        const auto step = static_cast<std::ptrdiff_t>(size_of(element));
        const auto row =
            pitch != 0 ? static_cast<std::ptrdiff_t>(pitch) : step * count * size.width;
        return {pointer,
                element,
                size,
                count,
                {step * count, row,
                 static_cast<std::ptrdiff_t>(static_cast<std::size_t>(row) * size.height), step}};
    }

    /// CHW: each channel is an image of its own.
    static DeviceArray planar(const void* pointer, ElementType element, const Extent& size,
                              unsigned count, std::size_t pitch = 0) noexcept {
        DeviceArray array = interleaved(pointer, element, size, 1, pitch);
        array.channels = count;
        array.strides.channel = array.strides.z * size.depth;
        return array;
    }

    /// The same two, with the element type taken from the pointer: `uchar4*` gives `uint8`.
    template <class T>
    static DeviceArray interleaved(T* pointer, const Extent& size, unsigned count,
                                   std::size_t pitch = 0) noexcept {
        return interleaved(pointer, detail::element_type_of<T>(), size, count, pitch)
            .template as<T>();
    }

    template <class T>
    static DeviceArray planar(T* pointer, const Extent& size, unsigned count,
                              std::size_t pitch = 0) noexcept {
        return planar(pointer, detail::element_type_of<T>(), size, count, pitch).template as<T>();
    }

    /// The same four, for a size in signed integers.
    template <std::size_t N>
    static DeviceArray interleaved(const void* pointer, ElementType element,
                                   detail::Integers<N> size, unsigned count,
                                   std::size_t pitch = 0) noexcept {
        return interleaved(pointer, element, detail::triple_of<Extent>(size), count, pitch);
    }
    template <std::size_t N>
    static DeviceArray planar(const void* pointer, ElementType element, detail::Integers<N> size,
                              unsigned count, std::size_t pitch = 0) noexcept {
        return planar(pointer, element, detail::triple_of<Extent>(size), count, pitch);
    }
    template <class T, std::size_t N>
    static DeviceArray interleaved(T* pointer, detail::Integers<N> size, unsigned count,
                                   std::size_t pitch = 0) noexcept {
        return interleaved(pointer, detail::triple_of<Extent>(size), count, pitch);
    }
    template <class T, std::size_t N>
    static DeviceArray planar(T* pointer, detail::Integers<N> size, unsigned count,
                              std::size_t pitch = 0) noexcept {
        return planar(pointer, detail::triple_of<Extent>(size), count, pitch);
    }

    /// `count` elements side by side, for a copy to or from a buffer.
    template <class T> static DeviceArray linear(T* pointer, std::size_t count) noexcept {
        if constexpr (std::is_class_v<detail::ScalarOf<T>> || std::is_enum_v<T>)
            return interleaved(pointer, ElementType::uint8, Extent{1}, sizeof(T))
                .template as<T>()
                .batch(count);
        else
            return interleaved(
                       pointer, Extent{1},
                       static_cast<unsigned>(sizeof(T) / size_of(detail::element_type_of<T>())))
                .batch(count);
    }

    /// NV12 from a pointer to bytes, and P010 from one to 16-bit words. Both planes have that
    /// pitch, and a null `uv` is the plane that follows `y`.
    template <class T>
    static DeviceArray yuv(T* y, std::add_pointer_t<T> uv, detail::ExtentArgument size,
                           std::size_t pitch = 0, YuvMatrix matrix = YuvMatrix::bt709,
                           YuvRange range = YuvRange::limited) noexcept {
        DeviceArray array = interleaved(y, size.value, 1, pitch);
        array.chroma = {uv != nullptr ? uv : detail::advanced(y, array.strides.z), array.strides.y,
                        0, matrix, range};
        return array;
    }

    /// `images` of this layout, `stride` bytes apart or, by default, with no gap: NHWC or NCHW.
    [[nodiscard]] DeviceArray batch(std::size_t images, std::ptrdiff_t stride = 0) const noexcept {
        const auto span = [](std::ptrdiff_t step, unsigned steps) {
            return (step < 0 ? -step : step) * steps;
        };
        const std::ptrdiff_t rows =
            span(strides.y, extent.height) + span(chroma.pitch, (extent.height + 1) / 2);
        DeviceArray array = *this;
        array.count = images;
        array.batch_stride = stride;
        for (const std::ptrdiff_t bytes :
             {span(strides.x, extent.width), rows, span(strides.z, extent.depth),
              span(strides.channel, channels)})
            if (stride == 0 && bytes > array.batch_stride) array.batch_stride = bytes;
        array.chroma.batch_stride = array.batch_stride;
        return array;
    }

    /// The same memory, upside down: for arrays whose first row is the top one.
    [[nodiscard]] DeviceArray flipped() const noexcept {
        DeviceArray array = *this;
        const unsigned last = extent.height > 0 ? extent.height - 1 : 0;
        array.data = detail::advanced(data, strides.y * last);
        array.strides.y = -strides.y;
        array.chroma.data = detail::advanced(chroma.data, chroma.pitch * (last / 2));
        array.chroma.pitch = -chroma.pitch;
        return array;
    }

    /// The same memory, holding BGR or BGRA.
    [[nodiscard]] DeviceArray as_bgr() const noexcept {
        DeviceArray array = *this;
        array.bgr = true;
        return array;
    }

private:
    template <class T> DeviceArray& as() noexcept {
        read_only = std::is_const_v<T>;
        return *this;
    }
};

GLCUDA_END_NAMESPACE
