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

inline ResourcePtr make_any_image(const GLObject& image, Fallback fallback) {
    const Attempt attempt{"use", image};
    const DriverUse use;
    return std::make_shared<Resource>(LinkSpec{place(fallback, attempt), image, {}}, Element{},
                                      make_any_image_link, attempt);
}

/// A framebuffer of one GL context. It keeps a resource for each attachment point that is used.
class Framebuffer : Immovable {
public:
    Framebuffer(unsigned name, Fallback fallback)
        : placement_{place(fallback, {"use", {"framebuffer", name}})}, name_{name},
          context_{placement_.group->gl().system.current_context()} {}

    const ResourcePtr& image_at(unsigned point) {
        const DriverUse use;
        ResourcePtr& image = images_[point];
        if (!image)
            image = std::make_shared<Resource>(placement_, AttachmentPoint{context_, name_, point},
                                               make_any_image_link);
        return image;
    }

private:
    Placement placement_;
    unsigned name_;
    void* context_;
    std::map<unsigned, ResourcePtr> images_;
};

GLCUDA_END_DETAIL
