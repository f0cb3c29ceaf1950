// Linear memory: allocations and pointer attributes.
#include "state.hpp"

#include <cstring>

using namespace test_double;

namespace {

struct Allocation : Object {
    Bytes bytes;

    [[nodiscard]] CUdeviceptr address() const {
        return reinterpret_cast<CUdeviceptr>(bytes.data());
    }
    ~Allocation() override { state().ranges.erase(address()); }
};

Allocation* allocate(std::size_t size) {
    if (size > capacity) return nullptr;
    void* handle = nullptr;
    Allocation& allocation = create<Allocation>(&handle);
    allocation.bytes.assign(size, poison);
    return &allocation;
}

CUresult free_at(CUdeviceptr address, const Call& call) {
    for (const auto& entry : state().objects) {
        auto* allocation = dynamic_cast<Allocation*>(entry.second.get());
        if (allocation == nullptr || allocation->address() != address) continue;
        allocation->context->synchronize();
        destroy<Allocation>(allocation);
        return call.unsafe_result();
    }
    crash("memory was freed twice");
}

} // namespace

const std::pair<const CUdeviceptr, Range>* test_double::range_at(CUdeviceptr address) {
    auto found = state().ranges.upper_bound(address);
    if (found == state().ranges.begin()) return nullptr;
    --found;
    return address < found->first + found->second.size ? &*found : nullptr;
}

extern "C" {

CUresult cuMemAlloc(CUdeviceptr* address, std::size_t size) {
    ENTER_UNSAFE();
    if (size == 0) return CUDA_ERROR_INVALID_VALUE;
    const Allocation* allocation = allocate(size);
    if (allocation == nullptr) return CUDA_ERROR_OUT_OF_MEMORY;
    *address = allocation->address();
    state().ranges[*address] = {size, current_context()->device, 0, *address, size};
    return CUDA_SUCCESS;
}

CUresult cuMemHostAlloc(void** address, std::size_t size, unsigned) {
    ENTER_UNSAFE();
    Allocation* allocation = allocate(size);
    if (allocation == nullptr) return CUDA_ERROR_OUT_OF_MEMORY;
    *address = allocation->bytes.data();
    state().ranges[allocation->address()] = {size, 0, 0, allocation->address(), size, true};
    return CUDA_SUCCESS;
}

CUresult cuMemAllocHost(void** address, std::size_t size) {
    return cuMemHostAlloc(address, size, 0);
}

CUresult cuMemAllocPitch(CUdeviceptr* address, std::size_t* pitch, std::size_t width,
                         std::size_t height, unsigned) {
    *pitch = (width + 511) / 512 * 512;
    return cuMemAlloc(address, *pitch * height);
}

CUresult cuMemGetInfo(std::size_t* available, std::size_t* total) {
    ENTER_IN_CONTEXT();
    *available = *total = capacity;
    for (const auto& entry : state().ranges)
        *available -= entry.second.on_host ? 0 : entry.second.size;
    return CUDA_SUCCESS;
}

CUresult cuMemFree(CUdeviceptr address) { return free_at(address, Call{__func__}); }

CUresult cuMemFreeHost(void* address) {
    return free_at(reinterpret_cast<CUdeviceptr>(address), Call{__func__});
}

CUresult cuPointerGetAttribute(void* value, CUpointer_attribute attribute, CUdeviceptr address) {
    ENTER();
    const auto* found = range_at(address);
    if (found == nullptr) return CUDA_ERROR_INVALID_VALUE;
    const auto give = [value](auto answer) {
        std::memcpy(value, &answer, sizeof answer);
        return CUDA_SUCCESS;
    };
    switch (attribute) {
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
        return give(found->second.on_host ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE);
    case CU_POINTER_ATTRIBUTE_DEVICE_POINTER: return give(address);
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL: return give(found->second.device);
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR: return give(found->second.reservation);
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE: return give(found->second.reserved);
    case CU_POINTER_ATTRIBUTE_BUFFER_ID:
    case CU_POINTER_ATTRIBUTE_MAPPING_BASE_ADDR: return give(found->first);
    case CU_POINTER_ATTRIBUTE_MAPPING_SIZE: return give(found->second.size);
    default: return CUDA_ERROR_NOT_SUPPORTED;
    }
}

} // extern "C"
