// Defines the functions of api.hpp for images of any format, and for framebuffers.
#pragma once

#include <glcuda/detail/api.hpp>
#include <glcuda/detail/copy/gl_image_impl.hpp>

// NOLINTBEGIN(misc-definitions-in-headers): GLCUDA_API is `inline`, or this is included once.
GLCUDA_BEGIN_API

inline Framebuffer& require_framebuffer(const std::shared_ptr<Framebuffer>& framebuffer) {
    if (!framebuffer)
        fail(Reason::not_registered, {"use a framebuffer"},
             "it was moved from. Use the one it was moved to.");
    return *framebuffer;
}

GLCUDA_API ResourcePtr use_image(unsigned name, unsigned target, Fallback fallback) {
    keep_module_loaded();
    return make_any_image(image_object(name, target), fallback);
}

GLCUDA_API std::shared_ptr<Framebuffer> use_framebuffer(unsigned name, Fallback fallback) {
    keep_module_loaded();
    return std::make_shared<Framebuffer>(name, fallback);
}

GLCUDA_API ResourcePtr color_of(const std::shared_ptr<Framebuffer>& framebuffer, unsigned index) {
    return require_framebuffer(framebuffer)
        .image_at(gl::color_attachment0 + (index < 32 ? index : 31));
}

GLCUDA_API ResourcePtr depth_of(const std::shared_ptr<Framebuffer>& framebuffer) {
    return require_framebuffer(framebuffer).image_at(gl::depth_attachment);
}

GLCUDA_END_API
// NOLINTEND(misc-definitions-in-headers)
