#pragma once

#include <glcuda/detail/copy/array_checks.hpp>

#include <vector>

GLCUDA_BEGIN_DETAIL

/// The arrays that one batch writes. A kernel's threads run in no order, so no two of the arrays
/// may share a byte. They may lie among each other, as the tiles or the channels of one image do.
class WrittenArrays {
public:
    /// The array must not be empty.
    void add(const DeviceArray& array, const Attempt& attempt) {
        arrays_.emplace_back(array, attempt);
        if (!is_yuv(array)) return;
        DeviceArray plane = chroma_plane(array);
        plane.channels = 1;
        arrays_.emplace_back(plane, attempt);
        plane.data = advanced(plane.data, plane.strides.channel);
        arrays_.emplace_back(plane, attempt);
    }

    void require_apart() {
        std::sort(arrays_.begin(), arrays_.end(),
                  [](const ArrayMemory& a, const ArrayMemory& b) { return a.lowest < b.lowest; });
        for (auto first = arrays_.begin(); first != arrays_.end(); ++first) {
            const CUdeviceptr end = first->lowest + first->span();
            for (auto other = first + 1; other != arrays_.end() && other->lowest < end; ++other)
                if (first->meets(*other))
                    fail(Reason::invalid_argument, {"copy"},
                         "two copies in the batch, or two planes of a video frame, write to the "
                         "same array elements. Make the later one in a call of its own.");
        }
    }

private:
    std::vector<ArrayMemory> arrays_;
};

GLCUDA_END_DETAIL
