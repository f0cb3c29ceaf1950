#pragma once

#include <glcuda/detail/shared/chunk.hpp>

#ifdef _WIN32
extern "C" __declspec(dllimport) int __stdcall CloseHandle(void*); // As <windows.h> declares it.
#endif

GLCUDA_BEGIN_DETAIL

#ifndef _WIN32
/// POSIX's `close`. <unistd.h> would take common words such as `link` and `pause` from the user.
int close_descriptor(int descriptor) __asm__("close");
#endif

/// An operating system's handle on an allocation. It is closed unless an importer has taken it.
class ExportedHandle : Immovable {
public:
    ExportedHandle(const Physical& memory, const Attempt& attempt) {
        shared_driver().vm_export.checked(attempt, &value, memory.get(), shareable_handle_type, 0);
    }

#ifdef _WIN32
    ~ExportedHandle() { CloseHandle(value); }
    void mark_imported() noexcept {} // An importer makes a handle of its own.

    void* value = nullptr;
#else
    ~ExportedHandle() {
        if (value >= 0) close_descriptor(value);
    }
    void mark_imported() noexcept { value = -1; }

    int value = -1;
#endif
};

/// The exportable allocation that holds a range of device memory.
struct Exportable {
    Physical physical;
    CUdeviceptr start = 0;
    std::size_t size = 0;
    Text obstacle; ///< Why GL cannot have that range. Empty if it can.

    [[nodiscard]] bool is_importable() const noexcept { return *obstacle.c_str() == '\0'; }

    Exportable(CUdeviceptr address, std::size_t bytes, const Attempt& attempt) {
        const SharedDriver& cu = shared_driver();
        CUmemGenericAllocationHandle handle = 0;
        if (cu.vm_retain(&handle, reinterpret_cast<void*>(address)) != CUDA_SUCCESS) {
            obstacle =
                text("the memory comes from cudaMalloc or cuMemAlloc, which GL cannot import.");
            return;
        }
        physical = {handle, {&cu.vm_release}};
        CUmemAllocationProp properties{};
        cu.vm_properties.checked(attempt, &properties, handle);
        cu.pointer_attribute.checked(attempt, &start, CU_POINTER_ATTRIBUTE_MAPPING_BASE_ADDR,
                                     address);
        cu.pointer_attribute.checked(attempt, &size, CU_POINTER_ATTRIBUTE_MAPPING_SIZE, address);
        if ((properties.requestedHandleTypes & shareable_handle_type) == 0)
            obstacle = text("the memory was not created exportable.");
        else if (bytes > size - (address - start))
            obstacle =
                text("its %zu bytes lie across chunks of %zu, and a GL buffer must lie in one.",
                     bytes, size);
        else if (address % 256 != 0)
            obstacle = text("its address, 0x%llX, is not a multiple of 256, as a GL buffer's must "
                            "be. Adopt from an earlier address and give GL an offset.",
                            address);
    }
};

GLCUDA_END_DETAIL
