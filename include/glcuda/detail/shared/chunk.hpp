#pragma once

#include <glcuda/detail/shared/driver.hpp>

#include <cstdint>

GLCUDA_BEGIN_DETAIL

#ifdef _WIN32
inline constexpr auto shareable_handle_type = CU_MEM_HANDLE_TYPE_WIN32;
inline constexpr auto shareable_attribute = CU_DEVICE_ATTRIBUTE_HANDLE_TYPE_WIN32_HANDLE_SUPPORTED;
#else
inline constexpr auto shareable_handle_type = CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR;
inline constexpr auto shareable_attribute =
    CU_DEVICE_ATTRIBUTE_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR_SUPPORTED;
#endif

/// WSL2 and virtual GPUs may lack this.
inline bool can_export(CUdevice device, const Attempt& attempt) {
    int manages = 0, exports = 0;
    shared_driver().device_attribute.checked(
        attempt, &manages, CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED, device);
    shared_driver().device_attribute.checked(attempt, &exports, shareable_attribute, device);
    return manages != 0 && exports != 0;
}

/// Makes a clean-up call that needs no current context.
template <class... Args>
void undo(const DriverFunction<CUresult(Args...)>& call, Args... args) noexcept {
    report_failure_of([&] {
        const RelaxedCapture relaxed;
        call.reported(args...);
    });
}

struct ReleasePhysical {
    const DriverFunction<CUresult(CUmemGenericAllocationHandle)>* release = nullptr;
    void operator()(CUmemGenericAllocationHandle handle) const noexcept { undo(*release, handle); }
};

/// A reference that keeps an allocation's physical memory alive.
using Physical = Owned<CUmemGenericAllocationHandle, ReleasePhysical>;

/// One allocation, which is the unit that GL imports. Ordinary memory, if the device exports none.
class Chunk : Immovable {
public:
    /// `bytes` is rounded up to the driver's granularity.
    Chunk(const ContextPtr& context, std::size_t bytes, const Attempt& attempt) {
        if (can_export(context->device(), attempt) && allocate_exportable(context, bytes, attempt))
            return;
        size_ = bytes;
        ordinary_ = make_handle(context, attempt, driver().mem_alloc, driver().mem_free, bytes);
    }

    [[nodiscard]] CUdeviceptr address() const noexcept {
        return ordinary_ ? ordinary_.get() : mapped_.get();
    }
    [[nodiscard]] std::size_t size() const noexcept { return size_; }

private:
    /// False if the driver will not make such memory.
    bool allocate_exportable(const ContextPtr& context, std::size_t bytes, const Attempt& attempt) {
        const SharedDriver& cu = shared_driver();
        CUmemAllocationProp properties{};
        properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
        properties.requestedHandleTypes = shareable_handle_type;
        properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
        properties.location.id = context->device();
#ifdef _WIN32
        // An empty OBJECT_ATTRIBUTES asks Windows for the default security.
        std::uint64_t object_attributes[6] = {sizeof object_attributes};
        properties.win32HandleMetaData = object_attributes;
#endif
        std::size_t unit = 0;
        cu.vm_granularity.checked(attempt, &unit, &properties, CU_MEM_ALLOC_GRANULARITY_MINIMUM);
        size_ = (bytes + unit - 1) / unit * unit;

        CUmemGenericAllocationHandle handle = 0;
        const CUresult result = cu.vm_create(&handle, size_, &properties, 0);
        if (result == CUDA_ERROR_NOT_SUPPORTED || result == CUDA_ERROR_NOT_PERMITTED) return false;
        cu.vm_create.check(result, attempt);
        physical_ = {handle, {&cu.vm_release}};
        CUdeviceptr start = 0;
        cu.vm_reserve.checked(attempt, &start, size_, 0, 0, 0);
        reserved_ = {start, {&cu.vm_unreserve, size_}};
        cu.vm_map.checked(attempt, start, size_, 0, handle, 0);
        mapped_ = {start, {&cu.vm_unmap, size_}};
        const CUmemAccessDesc access{properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
        cu.vm_set_access.checked(attempt, start, size_, &access, 1);
        return true;
    }

    struct UndoRange {
        const DriverFunction<CUresult(CUdeviceptr, std::size_t)>* call;
        std::size_t size;
        void operator()(CUdeviceptr start) const noexcept { undo(*call, start, size); }
    };

    std::size_t size_ = 0;
    CudaHandle<CUdeviceptr> ordinary_;
    Physical physical_;
    Owned<CUdeviceptr, UndoRange> reserved_, mapped_;
};

GLCUDA_END_DETAIL
