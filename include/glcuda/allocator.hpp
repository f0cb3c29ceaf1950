#pragma once

#include <glcuda/detail/api.hpp>

#ifndef GLCUDA_SEPARATE_COMPILATION
#include <glcuda/detail/core/context_impl.hpp>
#include <glcuda/detail/shared/allocator_impl.hpp>
#endif

#include <cstddef>

GLCUDA_BEGIN_NAMESPACE

/// Device memory that `SharedBuffer::adopt` accepts, aligned to 512 bytes. Needs no GL context.
/// It is on the current CUDA device; with none, on GL's or device 0. Null for zero bytes.
/// On a device that exports no memory it is ordinary memory, which only a fallback adopts.
[[nodiscard]] inline void* allocate_shareable(std::size_t bytes) {
    return detail::allocate_memory(bytes, 1, std::nullopt);
}

/// The same in the primary context of a CUDA device, as a framework's allocator is asked to.
[[nodiscard]] inline void* allocate_shareable(std::size_t bytes, int device) {
    return detail::allocate_memory(bytes, 1, device);
}

/// Waits for the device, as `cudaFree` does. Memory that a SharedBuffer has adopted lives on until
/// that is gone too. Null is ignored; any other stray pointer goes to the error handler.
inline void free_shareable(void* pointer) noexcept { detail::free_memory(pointer); }

namespace detail {
template <class T> using RawPointer = T*;
}

/// `allocate_shareable` as an allocator. For Thrust, name its pointer type:
/// `thrust::device_vector<float, glcuda::ShareableAllocator<float, thrust::device_ptr>>`.
template <class T, template <class> class Pointer = detail::RawPointer> struct ShareableAllocator {
    using value_type = T;
    using pointer = Pointer<T>;

    template <class U> struct rebind { using other = ShareableAllocator<U, Pointer>; };

    ShareableAllocator() = default;
    template <class U> ShareableAllocator(const ShareableAllocator<U, Pointer>&) noexcept {}

    [[nodiscard]] pointer allocate(std::size_t count) const {
        return pointer{static_cast<T*>(detail::allocate_memory(count, sizeof(T), std::nullopt))};
    }

    void deallocate(pointer memory, std::size_t) const noexcept {
        if constexpr (std::is_pointer_v<pointer>) free_shareable(memory);
        else free_shareable(memory.get());
    }

    friend bool operator==(ShareableAllocator, ShareableAllocator) noexcept { return true; }
    friend bool operator!=(ShareableAllocator, ShareableAllocator) noexcept { return false; }
};

GLCUDA_END_NAMESPACE
