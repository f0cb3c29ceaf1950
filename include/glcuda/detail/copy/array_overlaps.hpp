#pragma once

#include <glcuda/detail/copy/array_checks.hpp>

#include <vector>

GLCUDA_BEGIN_DETAIL

/// The arrays that one batch writes. A kernel's threads run in no order, so no two of the arrays
/// may share a byte. They may lie among each other, as the tiles or the channels of one image do.
class WrittenArrays {
public:
    /// The array must not be empty.
    GLCUDA_OUTLINE void add(const DeviceArray& array, const Attempt& attempt) {
        const ArrayMemory memory{array, attempt};
        arrays_.push_back({memory, memory.lowest, ArrayMemory::rank});
        if (!is_yuv(array)) return;
        DeviceArray plane = chroma_plane(array);
        plane.channels = 1;
        add(plane, attempt);
        plane.data = advanced(plane.data, plane.strides.channel);
        add(plane, attempt);
    }

    void require_apart() { require_apart(arrays_.data(), arrays_.data() + arrays_.size()); }

private:
    /// An array, seen as its first slice along all but its first `axes` axes.
    struct Folded {
        ArrayMemory memory;
        CUdeviceptr start;
        std::size_t axes;

        [[nodiscard]] CUdeviceptr end() const noexcept { return start + memory.span(axes); }
        [[nodiscard]] std::size_t step() const noexcept {
            return axes > 0 ? memory.step(axes - 1) : 0;
        }
    };

    /// Cuts the arrays into groups whose ranges of addresses do not meet.
    GLCUDA_OUTLINE static void require_apart(Folded* first, Folded* end) {
        std::sort(first, end, [](const Folded& a, const Folded& b) { return a.start < b.start; });
        while (first != end) {
            Folded* next = first + 1;
            for (CUdeviceptr reach = first->end(); next != end && next->start < reach; ++next)
                reach = (std::max)(reach, next->end());
            if (next - first > 1 && fold(first, next)) require_apart(first, next);
            else compare_in_pairs(first, next);
            first = next;
        }
    }

    /// The tiles of one image have the same pitch, and can meet only if their columns do. So this
    /// lays all rows over the first, if it can. That keeps thousands of tiles from being compared.
    static bool fold(Folded* first, Folded* end) noexcept {
        const CUdeviceptr origin = first->start;
        const std::size_t pitch = first->step();
        for (const Folded* array = first; array != end; ++array)
            if (pitch == 0 || array->step() != pitch ||
                (array->start - origin) % pitch + array->memory.span(array->axes - 1) > pitch)
                return false;
        for (Folded* array = first; array != end; ++array) {
            array->start = (array->start - origin) % pitch;
            --array->axes;
        }
        return true;
    }

    static void compare_in_pairs(const Folded* first, const Folded* end) {
        for (; first != end; ++first)
            for (const Folded* other = first + 1; other != end && other->start < first->end();
                 ++other)
                if (first->memory.meets(other->memory))
                    fail(Reason::invalid_argument, {"copy"},
                         "two copies in the batch, or two planes of a video frame, write to the "
                         "same array elements. Make the later one in a call of its own.");
    }

    std::vector<Folded> arrays_;
};

GLCUDA_END_DETAIL
