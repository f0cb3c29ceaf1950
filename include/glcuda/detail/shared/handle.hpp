#pragma once

#include <glcuda/detail/core/handle.hpp>
#include <glcuda/fallback.hpp>

GLCUDA_BEGIN_NAMESPACE

/// The kind of texture that a SharedImage is.
struct ImageOptions {
    /// `GL_TEXTURE_2D`, which is the default, `GL_TEXTURE_2D_ARRAY` or `GL_TEXTURE_3D`. For the
    /// last two, the extent's depth counts layers or slices.
    unsigned target = 0x0DE1;
    unsigned levels = 1; ///< 0 gives all of them.
    Workarounds workarounds = Workarounds::all;
};

namespace detail {

/// A resource whose memory belongs to CUDA: a SharedBuffer or a SharedImage without its type.
class SharedHandle : public Handle {
public:
    SharedHandle() = default;

    /// A buffer on new memory.
    GLCUDA_API SharedHandle(std::size_t count, const Element& element, Fallback fallback);

    /// A buffer on memory that exists.
    GLCUDA_API SharedHandle(const void* data, std::size_t count, const Element& element,
                            Fallback fallback, const std::shared_ptr<void>& owner);

    /// An image.
    GLCUDA_API SharedHandle(const Extent& extent, unsigned gl_format, const ImageOptions& options,
                            const Element& texel, Fallback fallback);

protected:
    /// It is valid for as long as the resource, and empty for an empty one.
    [[nodiscard]] GLCUDA_API UntypedView lasting_view() const noexcept;
};

/// The present device memory of a shared buffer, or of a registered one that is mapped.
struct KeptMemory {
    GLCUDA_API explicit KeptMemory(const Handle& buffer);

    UntypedView view;
    CUdevice device = 0;
    std::shared_ptr<void> owner; ///< Keeps it allocated, whatever becomes of the resource.
};

} // namespace detail

/// Whether `SharedBuffer::adopt` would take this memory with no copy: it must be exportable, lie in
/// one allocation, start at a multiple of 256 and, if a GL context is current, be on GL's GPU.
[[nodiscard]] GLCUDA_API bool can_adopt(const void* data, std::size_t bytes);

GLCUDA_END_NAMESPACE

#ifndef GLCUDA_SEPARATE_COMPILATION
#include <glcuda/detail/shared/handle_impl.hpp>
#endif
