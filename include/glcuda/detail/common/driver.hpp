// The driver's functions that several features call, and their ways to choose a device.
#pragma once

#include <glcuda/detail/core/placement.hpp>

GLCUDA_BEGIN_DETAIL

struct CommonDriver : Driver {
    GLCUDA_DRIVER_FUNCTION(device_count, cuDeviceGetCount, "");
    GLCUDA_DRIVER_FUNCTION(device_get, cuDeviceGet, "");
    GLCUDA_DRIVER_FUNCTION(device_uuid, cuDeviceGetUuid, "_v2");
    GLCUDA_DRIVER_FUNCTION(event_query, cuEventQuery, "");
    GLCUDA_DRIVER_FUNCTION(event_synchronize, cuEventSynchronize, "");
    GLCUDA_DRIVER_FUNCTION(pointer_attribute, cuPointerGetAttribute, "");
    GLCUDA_DRIVER_FUNCTION(host_alloc, cuMemHostAlloc, "");
    GLCUDA_DRIVER_FUNCTION(host_free, cuMemFreeHost, "");
    GLCUDA_DRIVER_FUNCTION(copy_to_device, cuMemcpyHtoDAsync, "_v2");
    GLCUDA_DRIVER_FUNCTION(copy_on_device, cuMemcpyDtoDAsync, "_v2");
    GLCUDA_DRIVER_FUNCTION(copy_3d, cuMemcpy3DAsync, "_v2");
    GLCUDA_DRIVER_FUNCTION(module_load, cuModuleLoadData, "");
    GLCUDA_DRIVER_FUNCTION(module_function, cuModuleGetFunction, "");
    GLCUDA_DRIVER_FUNCTION(launch, cuLaunchKernel, "");
    GLCUDA_DRIVER_FUNCTION(array_create, cuArray3DCreate, "_v2");
    GLCUDA_DRIVER_FUNCTION(array_destroy, cuArrayDestroy, "");
    GLCUDA_DRIVER_FUNCTION(mipmap_create, cuMipmappedArrayCreate, "");
    GLCUDA_DRIVER_FUNCTION(mipmap_destroy, cuMipmappedArrayDestroy, "");
};

inline const CommonDriver& common_driver() { return load<CommonDriver>(); }

inline CUdevice device_at(int ordinal, const Attempt& attempt) {
    int count = 0;
    common_driver().device_count.checked(attempt, &count);
    if (ordinal < 0 || ordinal >= count)
        fail(Reason::no_device, attempt,
             "there is no CUDA device %d among the %d visible. Check the number and "
             "CUDA_VISIBLE_DEVICES.",
             ordinal, count);
    CUdevice device = 0;
    common_driver().device_get.checked(attempt, &device, ordinal);
    return device;
}

/// The caller's context, or else the primary one of GL's GPU; failing that, that of device 0.
GLCUDA_OUTLINE inline ContextPtr ambient_context(const Attempt& attempt) {
    if (ContextPtr context = CudaContext::current(attempt)) return context;
    return CudaContext::primary(has_gl_context() ? GLDevice::query().device : 0, attempt);
}

inline bool has_passed(CUevent event, const Attempt& attempt) {
    const CUresult result = common_driver().event_query(event);
    if (result != CUDA_ERROR_NOT_READY) common_driver().event_query.check(result, attempt);
    return result == CUDA_SUCCESS;
}

/// The size of `count` elements, or an error if no GPU could hold them.
inline std::size_t checked_bytes(std::size_t count, std::size_t size, const Attempt& attempt) {
    if (count > (std::size_t{1} << 48U) / size)
        fail(Reason::out_of_memory, attempt,
             "%zu elements of %zu bytes are more than any GPU holds. Check the count.", count,
             size);
    return count * size;
}

GLCUDA_END_DETAIL
