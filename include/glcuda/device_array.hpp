#pragma once

#include <glcuda/element_type.hpp>
#include <glcuda/error.hpp>
#include <glcuda/format.hpp>
#include <glcuda/options.hpp>
#include <glcuda/span.hpp>

#include <cstddef>
#include <initializer_list>

struct __half;        // NOLINT(bugprone-reserved-identifier): cuda_fp16.h's.
struct __nv_bfloat16; // NOLINT(bugprone-reserved-identifier): cuda_bf16.h's.

GLCUDA_BEGIN_NAMESPACE

/// The standard whose weights of red, green and blue a video's luma has.
enum class YuvMatrix { bt601, bt709, bt2020 };

/// `limited` is 16 to 235 for luma and 16 to 240 for chroma, in 8 bits.
enum class YuvRange { limited, full };

/// Where a sample of fewer than 16 bits lies in its word: `high` in P010 and in NVDEC's surfaces,
/// and `low` in FFmpeg's planar formats, such as yuv420p10le.
enum class BitAlignment { high, low };

/// The U and V of a video frame. `DeviceArray::yuv` fills it in.
struct Chroma {
    const void* data = nullptr; ///< The first U. Null for an array that is not YUV.
    std::ptrdiff_t pitch = 0, batch_stride = 0;
    YuvMatrix matrix = YuvMatrix::bt709;
    YuvRange range = YuvRange::limited;

    /// How many samples of each there are.
    Extent extent{};
    std::ptrdiff_t step = 0;   ///< The bytes from a U to the next in its row.
    std::ptrdiff_t u_to_v = 0; ///< The bytes from a U to its V.

    unsigned bits = 0; ///< Of a sample. 0 stands for 8 in bytes, and 10 in words.
    BitAlignment alignment = BitAlignment::high;
};

/// The bytes from one element to the next along each axis. They may be negative.
struct Strides {
    std::ptrdiff_t x = 0, y = 0, z = 0, channel = 0;
};

namespace detail {

// The limits of one array. They count broadcast elements too, and lie above any GPU's memory.
inline constexpr std::size_t most_elements = std::size_t{1} << 39U, most_along_an_axis = INT32_MAX;

template <class T> constexpr ElementType element_type_of() noexcept {
    using S = ScalarOf<T>;
    static_assert(
        std::is_same_v<S, ::__half> || std::is_same_v<S, ::__nv_bfloat16> ||
            (std::is_arithmetic_v<S> && sizeof(S) <= 8),
        "glcuda: use a pointer to numbers or to vectors of numbers, or pass an ElementType");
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

    /// HWC: the channels of a texel lie together. `pitch` is a row's bytes, if rows are padded. A
    /// pointer to `const` makes the array read-only.
    template <class T>
    static DeviceArray interleaved(T* pointer, ElementType element, detail::ExtentArgument size,
                                   unsigned count, std::size_t pitch = 0) noexcept {
        const auto step = static_cast<std::ptrdiff_t>(size_of(element));
        const auto row =
            pitch != 0 ? static_cast<std::ptrdiff_t>(pitch) : step * count * size.value.width;
        const auto slice =
            static_cast<std::ptrdiff_t>(static_cast<std::size_t>(row) * size.value.height);
        return {pointer, element,           size.value, count, {step * count, row, slice, step},
                false,   std::is_const_v<T>};
    }

    /// CHW: each channel is an image of its own.
    template <class T>
    static DeviceArray planar(T* pointer, ElementType element, detail::ExtentArgument size,
                              unsigned count, std::size_t pitch = 0) noexcept {
        DeviceArray array = interleaved(pointer, element, size, 1, pitch);
        array.channels = count;
        array.strides.channel = array.strides.z * size.value.depth;
        return array;
    }

    /// The same two, with the element type taken from the pointer: `uchar4*` gives `uint8`.
    template <class T>
    static DeviceArray interleaved(T* pointer, detail::ExtentArgument size, unsigned count,
                                   std::size_t pitch = 0) noexcept {
        return interleaved(pointer, detail::element_type_of<T>(), size, count, pitch);
    }

    template <class T>
    static DeviceArray planar(T* pointer, detail::ExtentArgument size, unsigned count,
                              std::size_t pitch = 0) noexcept {
        return planar(pointer, detail::element_type_of<T>(), size, count, pitch);
    }

    /// The same two for a span. They throw if the image runs past its end.
    template <class T>
    static DeviceArray interleaved(MappedSpan<T> span, detail::ExtentArgument size, unsigned count,
                                   std::size_t pitch = 0) {
        return interleaved(span.data(), size, count, pitch).within(span.size_bytes());
    }

    template <class T>
    static DeviceArray planar(MappedSpan<T> span, detail::ExtentArgument size, unsigned count,
                              std::size_t pitch = 0) {
        return planar(span.data(), size, count, pitch).within(span.size_bytes());
    }

    /// `count` elements side by side, for a copy to or from a buffer.
    template <class T> static DeviceArray linear(T* pointer, std::size_t count) noexcept {
        if constexpr (std::is_class_v<detail::ScalarOf<T>> || std::is_enum_v<T>)
            return interleaved(pointer, ElementType::uint8, Extent{1}, sizeof(T)).batch(count);
        else
            return interleaved(
                       pointer, Extent{1},
                       static_cast<unsigned>(sizeof(T) / size_of(detail::element_type_of<T>())))
                .batch(count);
    }

    /// NV12 from a pointer to bytes, and P010 from one to 16-bit words. Both planes have that
    /// pitch, or no padding without one. A null `uv` is the plane that follows `y`.
    template <class T>
    static DeviceArray yuv(T* y, std::add_pointer_t<T> uv, detail::ExtentArgument size,
                           std::size_t pitch = 0, YuvMatrix matrix = YuvMatrix::bt709,
                           YuvRange range = YuvRange::limited) noexcept {
        DeviceArray array = interleaved(y, size.value, 1, pitch);
        const std::ptrdiff_t odd = pitch == 0 && size.value.width % 2 != 0 ? array.strides.x : 0;
        const Extent half{(size.value.width + 1) / 2, (size.value.height + 1) / 2};
        const void* first = uv != nullptr ? uv : detail::advanced(y, array.strides.z);
        array.chroma = {
            first,          array.strides.y + odd, 0, matrix, range, half, 2 * array.strides.x,
            array.strides.x};
        return array;
    }

    /// Video of any layout, from arrays of one channel each. `u` and `v` have the size of `y`, or
    /// half of it across, upwards or both, rounded up. All three may lie among each other, as in
    /// YUYV. Throws unless they agree in type and count, and `u` and `v` in size and strides.
    static DeviceArray yuv(const DeviceArray& y, const DeviceArray& u, const DeviceArray& v,
                           YuvMatrix matrix = YuvMatrix::bt709,
                           YuvRange range = YuvRange::limited) {
        if (u.channels != 1 || v.channels != 1 || u.type != v.type || u.extent != v.extent ||
            u.count != v.count || (u.extent.width > 1 && u.strides.x != v.strides.x) ||
            (u.extent.height > 1 && u.strides.y != v.strides.y) ||
            (u.count > 1 && u.batch_stride != v.batch_stride))
            detail::refuse(
                Reason::invalid_argument, {"use three arrays as YUV"},
                "U and V must each have one channel, and the same type, size and strides.");
        DeviceArray uv = u;
        uv.channels = 2;
        uv.strides.channel =
            reinterpret_cast<std::intptr_t>(v.data) - reinterpret_cast<std::intptr_t>(u.data);
        uv.read_only = u.read_only || v.read_only;
        return yuv(y, uv, matrix, range);
    }

    /// The same, with U and V as the two channels of one array.
    static DeviceArray yuv(const DeviceArray& y, const DeviceArray& uv,
                           YuvMatrix matrix = YuvMatrix::bt709,
                           YuvRange range = YuvRange::limited) {
        const auto covers = [](unsigned part, unsigned whole) {
            return part == whole || part == (whole + 1) / 2;
        };
        if (uv.channels != 2 || uv.type != y.type || uv.count != y.count || uv.extent.depth != 1 ||
            !covers(uv.extent.width, y.extent.width) || !covers(uv.extent.height, y.extent.height))
            detail::refuse(
                Reason::invalid_argument, {"use arrays as YUV"},
                "Y is %zu of %ux%u in %s, and the chroma %zu of %ux%u in %s with %u channels. It "
                "needs Y's type and count, a U and a V, and Y's size or half of it.",
                y.count, y.extent.width, y.extent.height, to_string(y.type), uv.count,
                uv.extent.width, uv.extent.height, to_string(uv.type), uv.channels);
        DeviceArray array = y;
        array.read_only = y.read_only || uv.read_only;
        array.chroma = {uv.data, uv.strides.y, uv.batch_stride, matrix,
                        range,   uv.extent,    uv.strides.x,    uv.strides.channel};
        return array;
    }

    /// The same video frame, with samples of 8 to 16 bits in its words.
    [[nodiscard]] DeviceArray
    with_bits(unsigned bits, BitAlignment alignment = BitAlignment::high) const noexcept {
        DeviceArray array = *this;
        array.chroma.bits = bits;
        array.chroma.alignment = alignment;
        return array;
    }

    /// `images` of this layout, `stride` bytes apart or, by default, with no gap: NHWC or NCHW.
    [[nodiscard]] DeviceArray batch(std::size_t images, std::ptrdiff_t stride = 0) const noexcept {
        const auto span = [](std::ptrdiff_t step, unsigned steps) {
            return (step < 0 ? -step : step) * steps;
        };
        const bool packed = chroma.data != nullptr &&
                            span(strides.x, 1) > static_cast<std::ptrdiff_t>(size_of(type));
        const bool apart =
            chroma.data != nullptr && span(chroma.u_to_v, 1) >= span(chroma.pitch, 1);
        const std::ptrdiff_t rows = span(strides.y, extent.height) +
                                    span(chroma.pitch, chroma.extent.height) * (packed  ? 0
                                                                                : apart ? 2
                                                                                        : 1);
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
        array.chroma.data = detail::advanced(
            chroma.data, chroma.pitch * (chroma.extent.height > 0 ? chroma.extent.height - 1 : 0));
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
    /// For one image with no negative stride. The sum is in doubles, which cannot overflow.
    [[nodiscard]] DeviceArray within(std::size_t bytes) const {
        const auto reach = [](std::ptrdiff_t step, unsigned steps) {
            return static_cast<double>(step) * (steps - 1.0);
        };
        const double end = reach(strides.x, extent.width) + reach(strides.y, extent.height) +
                           reach(strides.z, extent.depth) + reach(strides.channel, channels) +
                           static_cast<double>(size_of(type));
        if (extent.width != 0 && extent.height != 0 && extent.depth != 0 && channels != 0 &&
            end > static_cast<double>(bytes))
            detail::refuse(Reason::out_of_range, {"use a span as an image"},
                           "the image takes %.0f bytes, and the span has %zu. Check the size and "
                           "the channels.",
                           end, bytes);
        return *this;
    }
};

GLCUDA_END_NAMESPACE
