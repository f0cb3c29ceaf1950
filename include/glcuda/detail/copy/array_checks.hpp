// Checks that a DeviceArray describes memory that is there.
#pragma once

#include <glcuda/detail/common/device_range.hpp>
#include <glcuda/detail/core/formats.hpp>
#include <glcuda/device_array.hpp>

#include <algorithm>
#include <array>

GLCUDA_BEGIN_DETAIL

struct Axis {
    std::size_t size;
    std::ptrdiff_t step;
};

/// In a buffer's order, the fastest first.
inline std::array<Axis, 5> axes_of(const DeviceArray& array) noexcept {
    const Strides& step = array.strides;
    return {{{array.channels, step.channel},
             {array.extent.width, step.x},
             {array.extent.height, step.y},
             {array.extent.depth, step.z},
             {array.count, array.batch_stride}}};
}

inline CUdeviceptr address_of(const DeviceArray& array) noexcept {
    return reinterpret_cast<CUdeviceptr>(array.data);
}

inline bool is_empty(const DeviceArray& array) noexcept {
    return array.extent.width == 0 || array.extent.height == 0 || array.extent.depth == 0 ||
           array.count == 0 || array.channels == 0;
}

inline bool is_yuv(const DeviceArray& array) noexcept { return array.chroma.data != nullptr; }

GLCUDA_OUTLINE inline void require_within_limits(const DeviceArray& array, const Attempt& attempt) {
    if (is_negative(array.extent))
        fail(Reason::invalid_argument, attempt,
             "the array is %s. A size cannot be negative, or over %zu.",
             extent_text(array.extent).c_str(), most_along_an_axis);
    if (is_empty(array)) return;
    std::size_t room = most_elements;
    for (const Axis& axis : axes_of(array))
        if ((room /= axis.size) == 0)
            fail(Reason::out_of_range, attempt,
                 "the array has more than %zu elements, which is the limit. Copy it in parts.",
                 most_elements);
}

/// A YUV array's U and V, as an array of two channels.
GLCUDA_OUTLINE inline DeviceArray chroma_plane(const DeviceArray& array) noexcept {
    const Chroma& chroma = array.chroma;
    DeviceArray plane = array;
    plane.data = chroma.data;
    plane.extent.width = chroma.extent.width;
    plane.extent.height = chroma.extent.height;
    plane.channels = 2;
    plane.strides = {chroma.step, chroma.pitch, chroma.batch_stride, chroma.u_to_v};
    plane.batch_stride = chroma.batch_stride;
    plane.chroma = {};
    return plane;
}

/// The bytes that an array's elements take.
class ArrayMemory {
public:
    /// The array must not be empty.
    GLCUDA_OUTLINE ArrayMemory(const DeviceArray& array, const Attempt& attempt)
        : lowest{address_of(array)}, element_{size_of(array.type)}, axes_{axes_of(array)} {
        static constexpr std::size_t farthest = std::size_t{1}
                                                << 48U; // Keeps sums from overflowing.
        bool sane = lowest % element_ == 0;
        for (Axis& axis : axes_) {
            const std::size_t distance = axis.size == 1  ? 0
                                         : axis.step < 0 ? 0 - static_cast<std::size_t>(axis.step)
                                                         : static_cast<std::size_t>(axis.step);
            sane = sane && distance % element_ == 0 && distance <= farthest / axis.size;
            if (axis.step < 0) lowest -= distance * (axis.size - 1);
            axis.step = static_cast<std::ptrdiff_t>(distance);
        }
        if (!sane)
            fail(Reason::invalid_argument, attempt,
                 "the array's address or strides are not multiples of its %zu-byte elements, or "
                 "exceed any memory. Give strides in bytes.",
                 element_);
        for (std::size_t i = 1; i < rank; ++i) // For so few, std::sort would be far more code.
            for (std::size_t j = i; j > 0 && axes_[j].step < axes_[j - 1].step; --j)
                std::swap(axes_[j], axes_[j - 1]);
    }

    /// From the lowest byte to past the highest, along the first `count` axes.
    [[nodiscard]] GLCUDA_OUTLINE std::size_t span(std::size_t count = rank) const noexcept {
        std::size_t bytes = element_;
        for (std::size_t i = 0; i < count; ++i) bytes += step(i) * (axes_[i].size - 1);
        return bytes;
    }

    [[nodiscard]] bool overlaps_itself() const noexcept {
        for (std::size_t i = 0; i < axes_.size(); ++i)
            if (axes_[i].size > 1 && step(i) < span(i)) return true;
        return false;
    }

    /// Whether any element has a byte from `begin` up to `end`.
    [[nodiscard]] bool touches(CUdeviceptr begin, CUdeviceptr end) const noexcept {
        return touches(begin, end, lowest, axes_.size());
    }

    /// Whether the two have a byte in common.
    [[nodiscard]] bool meets(const ArrayMemory& other) const noexcept {
        return meets(*this, axes_.size(), other, axes_.size(),
                     static_cast<std::ptrdiff_t>(other.lowest - lowest));
    }

    /// The axes are in the order of their steps, the least first.
    [[nodiscard]] std::size_t step(std::size_t axis) const noexcept {
        return static_cast<std::size_t>(axes_[axis].step);
    }

    static constexpr std::size_t rank = 5;
    CUdeviceptr lowest;

private:
    [[nodiscard]] bool touches(CUdeviceptr begin, CUdeviceptr end, CUdeviceptr start,
                               std::size_t count) const noexcept {
        if (end <= start || begin >= start + span(count)) return false;
        if (begin <= start || count == 0 || step(count - 1) == 0) return true;
        // Of the parts along the slowest axis: the last that starts by `begin`, and the next.
        const std::size_t last = axes_[count - 1].size - 1;
        const std::size_t index = std::min<std::size_t>((begin - start) / step(count - 1), last);
        const CUdeviceptr part = start + index * step(count - 1);
        return touches(begin, end, part, count - 1) ||
               (index < last && part + step(count - 1) < end);
    }

    /// Of the parts of `a` and `b` along their first axes, when `b` starts `gap` bytes after `a`.
    /// It cuts the one with the longer step into its slices, and looks at those that can reach the
    /// other.
    static bool meets(const ArrayMemory& a, std::size_t a_axes, const ArrayMemory& b,
                      std::size_t b_axes, std::ptrdiff_t gap) noexcept {
        const auto span = [](const ArrayMemory& of, std::size_t axes) {
            return static_cast<std::ptrdiff_t>(of.span(axes));
        };
        if (gap >= span(a, a_axes) || -gap >= span(b, b_axes)) return false;
        const std::ptrdiff_t step = a_axes > 0 ? a.axes_[a_axes - 1].step : 0,
                             b_step = b_axes > 0 ? b.axes_[b_axes - 1].step : 0;
        if (b_step > step) return meets(b, b_axes, a, a_axes, -gap);
        if (step == 0) return true;
        // With equal steps only the difference of the two indices matters, so both are cut at once.
        const std::ptrdiff_t least =
            b_step == step ? 1 - static_cast<std::ptrdiff_t>(b.axes_[--b_axes].size) : 0;
        const auto count = static_cast<std::ptrdiff_t>(a.axes_[--a_axes].size);
        for (std::ptrdiff_t i = (std::max)(least, (gap - span(a, a_axes)) / step);
             i < count && i * step - gap < span(b, b_axes); ++i)
            if (meets(a, a_axes, b, b_axes, gap - i * step)) return true;
        return false;
    }

    std::size_t element_;
    std::array<Axis, rank> axes_; ///< No step is negative.
};

/// For an array that is not empty, in the current context, which is `cuda`.
GLCUDA_OUTLINE inline void require_memory(const DeviceArray& array, bool written,
                                          const CudaContext& cuda, const Attempt& attempt) {
    const ArrayMemory memory{array, attempt};
    if (written && memory.overlaps_itself())
        fail(Reason::invalid_argument, attempt,
             "the array's strides make its elements overlap. Check the pitch.");
    const std::optional<CUdevice> device =
        require_reachable_range(memory.lowest, memory.span(), attempt);
    if (device && *device != cuda.device())
        fail(Reason::wrong_gpu, attempt,
             "the array is on %s and GL's side on %s. Move the array there first.",
             device_text(*device).c_str(), device_text(cuda.device()).c_str());
    if (!is_yuv(array)) return;

    DeviceArray plane = chroma_plane(array); // U and V may lie in allocations of their own.
    plane.channels = 1;
    require_memory(plane, written, cuda, attempt);
    plane.data = advanced(plane.data, plane.strides.channel);
    require_memory(plane, written, cuda, attempt);
    if (written &&
        (plane.strides.channel == 0 || plane.data == array.data || array.chroma.data == array.data))
        fail(Reason::invalid_argument, attempt,
             "two of Y, U and V start at the same address. Check the planes.");
}

GLCUDA_END_DETAIL
