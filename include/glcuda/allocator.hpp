#pragma once

#include <glcuda/detail/cuda/pool.hpp>
#include <glcuda/detail/interop/placement.hpp>

#include <cstddef>

GLCUDA_BEGIN_NAMESPACE

/// Device memory that `SharedBuffer::adopt` accepts, aligned to 512 bytes. Needs no GL context.
/// It is on the current CUDA device; with none, on GL's or device 0. Null for zero bytes.
/// On a device that exports no memory it is ordinary memory, which only a fallback adopts.
[[nodiscard]] inline void* allocate_shareable(std::size_t bytes) {
    return detail::allocate_held(detail::ambient_context({"allocate shareable memory"}), bytes);
}

/// The same in the primary context of a CUDA device, as a framework's allocator is asked to.
[[nodiscard]] inline void* allocate_shareable(std::size_t bytes, int device) {
    const detail::Attempt attempt{"allocate shareable memory"};
    return detail::allocate_held(
        detail::CudaContext::primary(detail::device_at(device, attempt), attempt), bytes);
}

/// Waits for the device, as `cudaFree` does. Memory that a SharedBuffer has adopted lives on until
/// that is gone too. Null is ignored; any other stray pointer goes to the error handler.
inline void free_shareable(void* pointer) noexcept {
    if (pointer == nullptr || detail::process().forked) return;
    detail::report_failure_of([address = reinterpret_cast<CUdeviceptr>(pointer)] {
        std::shared_ptr<detail::Block> block; // Dropped after the lock.
        auto& pool = detail::memory_pool();
        const std::lock_guard lock{pool.mutex};
        const auto found = pool.blocks.find(address);
        if (found != pool.blocks.end()) block = std::move(found->second.held);
        if (!block)
            detail::fail(Reason::invalid_argument, {"free shareable memory"}, detail::Hex{address},
                         " is not from allocate_shareable, or was freed already. Free each once.");
    });
}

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
        const auto bytes = detail::checked_bytes(count, sizeof(T), {"allocate shareable memory"});
        return pointer{static_cast<T*>(allocate_shareable(bytes))};
    }

    void deallocate(pointer memory, std::size_t) const noexcept {
        if constexpr (std::is_pointer_v<pointer>) free_shareable(memory);
        else free_shareable(memory.get());
    }

    friend bool operator==(ShareableAllocator, ShareableAllocator) noexcept { return true; }
    friend bool operator!=(ShareableAllocator, ShareableAllocator) noexcept { return false; }
};

GLCUDA_END_NAMESPACE
