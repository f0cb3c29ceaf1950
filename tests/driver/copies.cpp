// Copies and fills.
#include "state.hpp"

#include <algorithm>
#include <cstring>

using namespace test_double;

namespace {

struct Side {
    unsigned char* start;
    std::size_t pitch, slice;
};

/// False if the box does not fit.
bool locate(Side& side, const CUDA_MEMCPY3D& copy, CUarray handle, std::size_t x, std::size_t y,
            std::size_t z) {
    if (const auto* array = reinterpret_cast<const Array*>(handle)) {
        if (y + copy.Height > array->desc.Height ||
            z + copy.Depth > std::max<std::size_t>(array->desc.Depth, 1))
            return false;
        side = {array->data, array->row_bytes(), array->slice_bytes()};
    }
    side.start += x + y * side.pitch + z * side.slice;
    return x + copy.WidthInBytes <= side.pitch;
}

Side linear(const void* host, CUdeviceptr device, std::size_t pitch, std::size_t height) {
    return {reinterpret_cast<unsigned char*>(reinterpret_cast<CUdeviceptr>(host) + device), pitch,
            pitch * height};
}

void* host(CUdeviceptr address) { return reinterpret_cast<void*>(address); }

/// `device` is an address that the work uses, whose memory must not have been freed.
CUresult on_memory(CUdeviceptr device, std::size_t size, CUstream stream,
                   std::function<void()> work) {
    return size == 0 || range_at(device) != nullptr ? enqueue(stream, std::move(work))
                                                    : CUDA_ERROR_INVALID_VALUE;
}

CUresult copy(void* to, const void* from, CUdeviceptr device, std::size_t size, CUstream stream) {
    return on_memory(device, size, stream, [=] { std::memmove(to, from, size); });
}

CUresult and_wait(CUresult result) {
    return result != CUDA_SUCCESS ? result : cuStreamSynchronize(nullptr);
}

} // namespace

extern "C" {

CUresult cuMemcpy3DAsync(const CUDA_MEMCPY3D* request, CUstream stream) {
    ENTER_IN_CONTEXT();
    const CUDA_MEMCPY3D c = *request;
    Side from = linear(c.srcHost, c.srcDevice, c.srcPitch, c.srcHeight);
    Side to = linear(c.dstHost, c.dstDevice, c.dstPitch, c.dstHeight);
    if (!locate(from, c, c.srcArray, c.srcXInBytes, c.srcY, c.srcZ) ||
        !locate(to, c, c.dstArray, c.dstXInBytes, c.dstY, c.dstZ))
        return CUDA_ERROR_INVALID_VALUE;
    return enqueue(stream, [=] {
        for (std::size_t z = 0; z < c.Depth; ++z)
            for (std::size_t y = 0; y < c.Height; ++y)
                std::memcpy(to.start + z * to.slice + y * to.pitch,
                            from.start + z * from.slice + y * from.pitch, c.WidthInBytes);
    });
}

CUresult cuMemcpy2DAsync(const CUDA_MEMCPY2D* flat, CUstream stream) {
    const CUDA_MEMCPY2D& c = *flat;
    const CUDA_MEMCPY3D deep{c.srcXInBytes,
                             c.srcY,
                             0,
                             0,
                             c.srcMemoryType,
                             c.srcHost,
                             c.srcDevice,
                             c.srcArray,
                             nullptr,
                             c.srcPitch,
                             c.Height,
                             c.dstXInBytes,
                             c.dstY,
                             0,
                             0,
                             c.dstMemoryType,
                             c.dstHost,
                             c.dstDevice,
                             c.dstArray,
                             nullptr,
                             c.dstPitch,
                             c.Height,
                             c.WidthInBytes,
                             c.Height,
                             1};
    return cuMemcpy3DAsync(&deep, stream);
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void* from, std::size_t size, CUstream stream) {
    ENTER_IN_CONTEXT();
    return copy(host(to), from, to, size, stream);
}

CUresult cuMemcpyDtoHAsync(void* to, CUdeviceptr from, std::size_t size, CUstream stream) {
    ENTER_IN_CONTEXT();
    return copy(to, host(from), from, size, stream);
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, std::size_t size, CUstream stream) {
    ENTER_IN_CONTEXT();
    return copy(host(to), host(from), to, size, stream);
}

CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, std::size_t size, CUstream stream) {
    ENTER_IN_CONTEXT();
    return enqueue(stream, [=] { std::memmove(host(to), host(from), size); });
}

CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, std::size_t count, CUstream stream) {
    ENTER_IN_CONTEXT();
    return on_memory(to, count, stream, [=] { std::memset(host(to), value, count); });
}

CUresult cuMemsetD32Async(CUdeviceptr to, unsigned value, std::size_t count, CUstream stream) {
    ENTER_IN_CONTEXT();
    return on_memory(to, count, stream,
                     [=] { std::fill_n(static_cast<unsigned*>(host(to)), count, value); });
}

CUresult cuMemcpy(CUdeviceptr to, CUdeviceptr from, std::size_t size) {
    return and_wait(cuMemcpyAsync(to, from, size, nullptr));
}
CUresult cuMemcpyHtoD(CUdeviceptr to, const void* from, std::size_t size) {
    return and_wait(cuMemcpyHtoDAsync(to, from, size, nullptr));
}
CUresult cuMemcpyDtoH(void* to, CUdeviceptr from, std::size_t size) {
    return and_wait(cuMemcpyDtoHAsync(to, from, size, nullptr));
}
CUresult cuMemcpyDtoD(CUdeviceptr to, CUdeviceptr from, std::size_t size) {
    return cuMemcpyDtoDAsync(to, from, size, nullptr);
}
CUresult cuMemcpy2D(const CUDA_MEMCPY2D* request) {
    return and_wait(cuMemcpy2DAsync(request, nullptr));
}
CUresult cuMemcpy3D(const CUDA_MEMCPY3D* request) {
    return and_wait(cuMemcpy3DAsync(request, nullptr));
}
CUresult cuMemsetD8(CUdeviceptr to, unsigned char value, std::size_t count) {
    return cuMemsetD8Async(to, value, count, nullptr);
}
CUresult cuMemsetD32(CUdeviceptr to, unsigned value, std::size_t count) {
    return cuMemsetD32Async(to, value, count, nullptr);
}

} // extern "C"
