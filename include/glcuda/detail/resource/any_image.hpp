// Resources for any image that GL can read. They leave a texture unregistered, and so unrestricted.
#pragma once

#include <glcuda/detail/interop/pass_link.hpp>
#include <glcuda/detail/resource/registration.hpp>

GLCUDA_BEGIN_DETAIL

/// Registering restricts a texture, but not a renderbuffer.
inline Link* make_any_image_link(const LinkSpec& spec, const Element&, const Attempt& attempt) {
    if (spec.object.target == gl::renderbuffer && spec.storage.samples == 0 &&
        spec.storage.format.registrable())
        return link_gl_memory(spec, {}, attempt);
    return new PassLink{spec};
}

inline ResourcePtr use_image(const GLObject& image, Fallback fallback) {
    const Attempt attempt{"use", image};
    const DriverUse use;
    return std::make_shared<Resource>(LinkSpec{place(fallback, attempt), image, {}}, Element{},
                                      make_any_image_link, attempt);
}

GLCUDA_END_DETAIL
