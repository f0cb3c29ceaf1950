#pragma once

#include <glcuda/allocator.hpp>
#include <glcuda/mapping.hpp>

#ifndef GLCUDA_SEPARATE_COMPILATION
#include <glcuda/detail/shared/resources_impl.hpp>
#endif

GLCUDA_BEGIN_NAMESPACE

/// CUDA memory that is also a GL buffer. Owns that buffer, and keeps the memory alive.
///
/// Its address never changes, so it can sit in a CUDA graph. Map it to order CUDA's use of it
/// against GL's: any number of them cost one hand-over. It may be moved or destroyed at any time
/// and on any thread; destroying it waits for GL and the device.
template <class T = std::byte> class SharedBuffer : public detail::Handle {
public:
    using view_type = MappedSpan<T>;

    SharedBuffer() = default;

    /// Allocates `count` uninitialised elements. Needs a GL context.
    explicit SharedBuffer(std::size_t count, Fallback fallback = Fallback::never)
        : Handle{detail::make_shared_buffer(count, detail::element_of<T>(), fallback)} {}

    /// Makes a GL buffer of memory that exists, or throws saying why not: see `can_adopt`.
    /// With `Fallback::if_needed`, memory that GL cannot import is mirrored on the GPU instead.
    /// Memory from `allocate_shareable` stays alive by itself. For other memory, pass an `owner`
    /// to be held for as long as it is needed.
    // NOLINTBEGIN(performance-unnecessary-value-param): `owner` is moved from.
    [[nodiscard]] static SharedBuffer adopt(T* data, std::size_t count,
                                            Fallback fallback = Fallback::never,
                                            std::shared_ptr<void> owner = nullptr) {
        SharedBuffer adopted;
        adopted.state_ =
            detail::adopt_memory(data, count, detail::element_of<T>(), fallback, std::move(owner));
        return adopted;
    }
    // NOLINTEND(performance-unnecessary-value-param)

    /// The device pointer. Using it outside a mapping is not ordered against GL.
    [[nodiscard]] T* data() const noexcept { return span().data(); }
    [[nodiscard]] CUdeviceptr device_ptr() const noexcept { return span().device_ptr(); }
    [[nodiscard]] std::size_t size() const noexcept { return span().size(); }
    [[nodiscard]] std::size_t size_bytes() const noexcept { return span().size_bytes(); }

    /// `glcuda::map(stream, *this)`. To map several resources, map them in one call.
    [[nodiscard]] ScopedMapping<SharedBuffer> map(Stream stream) const { return {stream, *this}; }

private:
    [[nodiscard]] view_type span() const noexcept {
        return detail::typed<view_type>(detail::lasting_view_of(state_));
    }
};

/// Whether `SharedBuffer::adopt` would take this memory with no copy: it must be exportable, lie in
/// one allocation, start at a multiple of 256 and, if a GL context is current, be on GL's GPU.
[[nodiscard]] inline bool can_adopt(const void* data, std::size_t bytes) {
    return detail::can_adopt_memory(data, bytes);
}

GLCUDA_END_NAMESPACE
