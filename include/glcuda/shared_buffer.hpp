#pragma once

#include <glcuda/allocator.hpp>
#include <glcuda/detail/shared/handle.hpp>
#include <glcuda/mapping.hpp>

GLCUDA_BEGIN_NAMESPACE

/// CUDA memory that is also a GL buffer. Owns that buffer, and keeps the memory alive.
///
/// Its address never changes, so it can sit in a CUDA graph. Map it to order CUDA's use of it
/// against GL's: any number of them cost one hand-over. It may be moved or destroyed at any time
/// and on any thread; destroying it waits for GL and the device.
template <class T = std::byte> class SharedBuffer : public detail::SharedHandle {
public:
    using view_type = MappedSpan<T>;

    SharedBuffer() = default;

    /// Allocates `count` uninitialised elements. Needs a GL context.
    explicit SharedBuffer(std::size_t count, Fallback fallback = Fallback::never)
        : SharedHandle{count, detail::element_of<T>(), fallback} {}

    /// Makes a GL buffer of memory that exists, or throws saying why not: see `can_adopt`.
    /// With `Fallback::if_needed`, memory that GL cannot import is mirrored on the GPU instead.
    /// Memory from `allocate_shareable` stays alive by itself. For other memory, pass an `owner`
    /// to be held for as long as it is needed.
    [[nodiscard]] static SharedBuffer adopt(T* data, std::size_t count,
                                            Fallback fallback = Fallback::never,
                                            const std::shared_ptr<void>& owner = nullptr) {
        SharedBuffer adopted;
        static_cast<SharedHandle&>(adopted) = {data, count, detail::element_of<T>(), fallback,
                                               owner};
        return adopted;
    }

    /// The device pointer. Using it outside a mapping is not ordered against GL.
    [[nodiscard]] T* data() const noexcept { return span().data(); }

    /// `data()`, as the driver API takes it.
    [[nodiscard]] CUdeviceptr device_ptr() const noexcept { return span().device_ptr(); }

    /// The number of elements.
    [[nodiscard]] std::size_t size() const noexcept { return span().size(); }

    /// The size of those elements.
    [[nodiscard]] std::size_t size_bytes() const noexcept { return span().size_bytes(); }

    /// `glcuda::map(stream, *this)`. To map several resources, map them in one call.
    [[nodiscard]] ScopedMapping<SharedBuffer> map(Stream stream) const { return {stream, *this}; }

private:
    [[nodiscard]] view_type span() const noexcept {
        return detail::typed<view_type>(lasting_view());
    }
};

GLCUDA_END_NAMESPACE
