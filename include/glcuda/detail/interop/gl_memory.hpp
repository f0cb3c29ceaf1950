// Chooses the link for memory that GL allocated. The caller owns what these return.
#pragma once

#include <glcuda/detail/core/buffer_link.hpp>
#include <glcuda/detail/core/image_link.hpp>
#include <glcuda/detail/fallback/staged_link.hpp>

GLCUDA_BEGIN_DETAIL

/// Null if the fallback is wanted, or if it is allowed and the object cannot be registered.
inline Link* register_unless_staged(const LinkSpec& spec, const Attempt& attempt) {
    const bool may_stage = spec.placement.fallback != Fallback::never;
    if (spec.placement.staged || (may_stage && maps_to_host_memory(spec.storage.buffer_flags)))
        return nullptr;
    Link* made = nullptr;
    unless_refused(may_stage, [&] {
        if (spec.object.target == gl::buffer) made = new RegisteredBufferLink{spec, attempt};
        else made = new RegisteredImageLink{spec, attempt};
    });
    return made;
}

inline Link* stage(const LinkSpec& spec, Backing backing, const Attempt& attempt) {
    if (spec.object.target == gl::buffer)
        return new StagedBuffer{spec, std::move(backing), attempt};
    return new StagedImage{spec, std::move(backing), attempt};
}

inline Link* link_gl_memory(const LinkSpec& spec, const Attempt& attempt) {
    Link* registered = register_unless_staged(spec, attempt);
    return registered != nullptr ? registered : stage(spec, {}, attempt);
}

GLCUDA_END_DETAIL
