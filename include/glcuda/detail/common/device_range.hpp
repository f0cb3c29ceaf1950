#pragma once

#include <glcuda/detail/common/driver.hpp>
#include <glcuda/detail/common/suballocations.hpp>

GLCUDA_BEGIN_DETAIL

/// False if the driver does not know the address.
template <class T>
bool pointer_attribute(T& value, CUpointer_attribute attribute, CUdeviceptr address,
                       const Attempt& attempt) {
    const CUresult result = common_driver().pointer_attribute(&value, attribute, address);
    if (result != CUDA_SUCCESS && result != CUDA_ERROR_INVALID_VALUE)
        fail_call(common_driver().pointer_attribute.name, result, attempt);
    return result == CUDA_SUCCESS;
}

/// Checks that some bytes, at least one, lie in one allocation that kernels can reach. Returns its
/// device, or nothing for pinned host memory.
GLCUDA_OUTLINE inline std::optional<CUdevice>
require_reachable_range(CUdeviceptr address, std::size_t bytes, const Attempt& attempt) {
    unsigned type = 0;
    if (!pointer_attribute(type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, address, attempt))
        fail(Reason::invalid_argument, attempt,
             "0x%llX is a host pointer that is not pinned, or lies outside every allocation. Pass "
             "device memory.",
             address);
    const bool on_host = type == CU_MEMORYTYPE_HOST;
    if (CUdeviceptr on_device = 0;
        on_host &&
        (!pointer_attribute(on_device, CU_POINTER_ATTRIBUTE_DEVICE_POINTER, address, attempt) ||
         on_device != address))
        fail(Reason::invalid_argument, attempt,
             "0x%llX is pinned host memory that kernels reach by another address. Pass that of "
             "cuMemHostGetDevicePointer.",
             address);

    CUdeviceptr start = address;
    std::size_t size = SIZE_MAX;
    {
        Suballocations& known = Suballocations::all();
        const std::lock_guard lock{known.mutex};
        if (const auto* block = known.find(address)) {
            start = block->first;
            size = block->second.size;
        }
    }
    if (size == SIZE_MAX &&
        pointer_attribute(start, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, address, attempt)) {
        pointer_attribute(size, CU_POINTER_ATTRIBUTE_RANGE_SIZE, address, attempt);
    }
    // The range of virtual memory is what was reserved, which need not all be mapped.
    if (bytes > size - (address - start) ||
        !pointer_attribute(type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, address + bytes - 1, attempt))
        fail(Reason::out_of_range, attempt,
             "%zu bytes at 0x%llX run past the end of their allocation, which has %zu from 0x%llX. "
             "Check the sizes.",
             bytes, address, size, start);

    if (on_host) return std::nullopt;
    CUdevice device = 0;
    common_driver().pointer_attribute.checked(attempt, &device, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
                                              address);
    return device;
}

/// The context for memory that exists: `usual` if it is on that device, or else the primary one.
GLCUDA_OUTLINE inline ContextPtr context_of(const ContextPtr& usual, CUdeviceptr address,
                                            std::size_t bytes, const Attempt& attempt) {
    if (bytes == 0) return usual;
    const ContextScope scope{*usual, attempt};
    const CUdevice device =
        require_reachable_range(address, bytes, attempt).value_or(usual->device());
    return device == usual->device() ? usual : CudaContext::primary(device, attempt);
}

GLCUDA_END_DETAIL
