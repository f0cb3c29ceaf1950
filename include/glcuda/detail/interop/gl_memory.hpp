// Chooses the link for memory that GL allocated. The caller owns what these return.
#pragma once

#include <glcuda/detail/interop/registered_buffer_link.hpp>
#include <glcuda/detail/interop/registered_image_link.hpp>
#include <glcuda/detail/interop/staged_link.hpp>

GLCUDA_BEGIN_DETAIL

inline Link* register_gl_memory(const LinkSpec& spec, Backing backing, const Attempt& attempt) {
    if (spec.object.target == gl::buffer)
        return new RegisteredBufferLink{spec, std::move(backing), attempt};
    return new RegisteredImageLink{spec, std::move(backing), attempt};
}

/// Registered if that can be, or else staged.
inline Link* link_gl_memory(const LinkSpec& spec, Backing backing, const Attempt& attempt) {
    const Placement& placement = spec.placement;
    const bool staged = placement.staged || (placement.fallback != Fallback::never &&
                                             maps_to_host_memory(spec.storage.buffer_flags));
    if (!staged) return register_gl_memory(spec, std::move(backing), attempt);
    if (spec.object.target == gl::buffer)
        return new StagedBuffer{spec, std::move(backing), attempt};
    return new StagedImage{spec, std::move(backing), attempt};
}

GLCUDA_END_DETAIL
