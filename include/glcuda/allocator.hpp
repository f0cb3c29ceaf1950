#pragma once

#include <glcuda/error.hpp>

#include <cstddef>

#include <cstddef>
#include <type_traits>

GLCUDA_BEGIN_NAMESPACE

namespace detail {

template <class T> using RawPointer = T*;

/// On that device or, for null, on the current one.
GLCUDA_API void* allocate_elements(std::size_t count, std::size_t size, const int* device);

} // namespace detail

/// Device memory that `SharedBuffer::adopt` accepts, aligned to 512 bytes. Needs no GL context.
/// It is on the current CUDA device; with none, on GL's or device 0. Null for zero bytes.
/// On a device that exports no memory it is ordinary memory, which only a fallback adopts.
[[nodiscard]] inline void* allocate_shareable(std::size_t bytes) {
    return detail::allocate_elements(bytes, 1, nullptr);
}

/// The same in the primary context of a CUDA device, as a framework's allocator is asked to.
[[nodiscard]] inline void* allocate_shareable(std::size_t bytes, int device) {
    return detail::allocate_elements(bytes, 1, &device);
}

/// Waits for the device, as `cudaFree` does. Memory that a SharedBuffer has adopted lives on until
/// that is gone too. Null is ignored; any other stray pointer goes to the error handler.
GLCUDA_API void free_shareable(void* pointer) noexcept;

/// `allocate_shareable` as an allocator. For Thrust, name its pointer type:
/// `thrust::device_vector<float, glcuda::ShareableAllocator<float, thrust::device_ptr>>`.
template <class T, template <class> class Pointer = detail::RawPointer> struct ShareableAllocator {
    using value_type = T;
    using pointer = Pointer<T>;

    /// For containers, which allocate other types too.
    template <class U> struct rebind { using other = ShareableAllocator<U, Pointer>; };

    ShareableAllocator() = default;
    template <class U> ShareableAllocator(const ShareableAllocator<U, Pointer>&) noexcept {}

    /// Throws if the device has no room.
    [[nodiscard]] pointer allocate(std::size_t count) const {
        return pointer{static_cast<T*>(detail::allocate_elements(count, sizeof(T), nullptr))};
    }

    /// Waits for the device, as `free_shareable` does.
    void deallocate(pointer memory, std::size_t) const noexcept {
        if constexpr (std::is_pointer_v<pointer>) free_shareable(memory);
        else free_shareable(memory.get());
    }

    friend bool operator==(ShareableAllocator, ShareableAllocator) noexcept { return true; }
    friend bool operator!=(ShareableAllocator, ShareableAllocator) noexcept { return false; }
};

GLCUDA_END_NAMESPACE

#ifndef GLCUDA_SEPARATE_COMPILATION
#include <glcuda/detail/shared/allocator_impl.hpp>
#endif
