// Checks that a DeviceArray describes memory that is there.
#pragma once

#include <glcuda/detail/cuda/device_range.hpp>
#include <glcuda/detail/gl/formats.hpp>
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

/// A YUV array's second plane, as an array of two channels.
inline DeviceArray chroma_plane(const DeviceArray& array) noexcept {
    const auto size = static_cast<std::ptrdiff_t>(size_of(array.type));
    DeviceArray plane = array;
    plane.data = array.chroma.data;
    plane.extent = {(array.extent.width + 1) / 2, (array.extent.height + 1) / 2,
                    array.extent.depth};
    plane.channels = 2;
    plane.strides = {2 * size, array.chroma.pitch, array.chroma.batch_stride, size};
    plane.batch_stride = array.chroma.batch_stride;
    plane.chroma = {};
    return plane;
}

/// For an array that is not empty, in the current context, which is `cuda`.
inline void require_memory(const DeviceArray& array, bool written, const CudaContext& cuda,
                           const Attempt& attempt) {
    const std::size_t element = size_of(array.type);
    static constexpr std::size_t farthest = std::size_t{1} << 48U; // Keeps sums from overflowing.
    CUdeviceptr lowest = address_of(array);
    bool sane = lowest % element == 0;
    auto axes = axes_of(array);
    for (Axis& axis : axes) {
        const std::size_t distance = axis.size == 1  ? 0
                                     : axis.step < 0 ? 0 - static_cast<std::size_t>(axis.step)
                                                     : static_cast<std::size_t>(axis.step);
        sane = sane && distance % element == 0 && distance <= farthest / axis.size;
        if (axis.step < 0) lowest -= distance * (axis.size - 1);
        axis.step = static_cast<std::ptrdiff_t>(distance);
    }
    if (!sane)
        fail(Reason::invalid_argument, attempt,
             "the array's address or strides are not multiples of its ", element,
             "-byte elements, or exceed any memory. Give strides in bytes.");

    std::sort(axes.begin(), axes.end(),
              [](const Axis& a, const Axis& b) { return a.step < b.step; });
    std::size_t span = element;
    for (const Axis& axis : axes) {
        const auto step = static_cast<std::size_t>(axis.step);
        if (written && axis.size > 1 && step < span)
            fail(Reason::invalid_argument, attempt,
                 "the array's strides make its elements overlap. Check the pitch.");
        span += step * (axis.size - 1);
    }
    if (const CUdevice device = require_device_range(lowest, span, attempt);
        device != cuda.device())
        fail(Reason::wrong_gpu, attempt, "the array is on ", device_text(device),
             " and GL's side on ", device_text(cuda.device()), ". Move the array there first.");
    if (array.chroma.data != nullptr) require_memory(chroma_plane(array), written, cuda, attempt);
}

GLCUDA_END_DETAIL
