#pragma once

#include <glcuda/detail/common/driver.hpp>
#include <glcuda/detail/core/storage.hpp>

GLCUDA_BEGIN_DETAIL

/// One side of a 3D copy.
struct CopySide {
    CUmemorytype type = CU_MEMORYTYPE_DEVICE;
    CUarray array = nullptr;
    void* host = nullptr;
    CUdeviceptr device = 0;
    std::size_t pitch = 0;
    std::size_t x_bytes = 0, y = 0, z = 0;

    static CopySide in(CUarray handle, std::size_t left = 0, std::size_t row = 0,
                       std::size_t slice = 0) noexcept {
        return {CU_MEMORYTYPE_ARRAY, handle, nullptr, 0, 0, left, row, slice};
    }
    static CopySide on_host(void* address, std::size_t row_pitch) noexcept {
        return {CU_MEMORYTYPE_HOST, nullptr, address, 0, row_pitch};
    }
};

struct CopySize {
    std::size_t row_bytes, rows, slices;
};

inline CopySize level_size(const Storage& storage, unsigned level) noexcept {
    const Extent extent = storage.stacked_extent(level);
    return {extent.width * storage.format.stored().size(), extent.height, extent.depth};
}

/// In linear memory, each slice follows the rows of the one before.
inline void copy_3d(const CopySide& from, const CopySide& to, const CopySize& size, CUstream stream,
                    const Attempt& attempt) {
    CUDA_MEMCPY3D copy{};
    copy.srcMemoryType = from.type;
    copy.srcArray = from.array;
    copy.srcHost = from.host;
    copy.srcDevice = from.device;
    copy.srcPitch = from.pitch;
    copy.srcXInBytes = from.x_bytes;
    copy.srcY = from.y;
    copy.srcZ = from.z;
    copy.dstMemoryType = to.type;
    copy.dstArray = to.array;
    copy.dstHost = to.host;
    copy.dstDevice = to.device;
    copy.dstPitch = to.pitch;
    copy.dstXInBytes = to.x_bytes;
    copy.dstY = to.y;
    copy.dstZ = to.z;
    copy.WidthInBytes = size.row_bytes;
    copy.Height = copy.srcHeight = copy.dstHeight = size.rows;
    copy.Depth = size.slices;
    common_driver().copy_3d.checked(attempt, &copy, stream);
}

GLCUDA_END_DETAIL
