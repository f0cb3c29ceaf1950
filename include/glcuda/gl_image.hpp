#pragma once

#include <glcuda/image.hpp>
#include <glcuda/mapping.hpp>
#include <glcuda/region.hpp>

#ifndef GLCUDA_SEPARATE_COMPILATION
#include <glcuda/detail/entry/gl_image.hpp>
#endif

GLCUDA_BEGIN_NAMESPACE

/// A texture or renderbuffer of any format, depth and multisampled ones included, for `copy` and
/// for reading in a mapping. A texture stays as free to resize or to give mipmaps as it was.
///
/// It never owns the GL object. It keeps the scratch storage that it needs, so keep it from frame
/// to frame. It may be moved or destroyed at any time and on any thread.
class GLImage : public detail::ImageRegistration {
public:
    /// Of a copy that GL makes on the GPU, whose level 0 is the image's base level.
    using view_type = MappedImage<const void>;

    GLImage() = default;

    /// `target` is one that RegisteredImage takes, or `GL_TEXTURE_2D_MULTISAMPLE` or its array.
    GLImage(unsigned image, unsigned target, Fallback fallback = Fallback::never)
        : ImageRegistration{detail::use_image(image, target, fallback)} {}

    /// `glcuda::map(stream, *this)`. To map several resources, map them in one call.
    [[nodiscard]] ScopedMapping<GLImage> map(Stream stream) const { return {stream, *this}; }

private:
    friend detail::Internals;
    explicit GLImage(detail::ResourcePtr image) noexcept : ImageRegistration{std::move(image)} {}
};

/// A framebuffer of the current GL context, or with 0 its window. It never owns the GL object.
///
/// Its images are whatever is attached when they are used, at the size that it has then. They work
/// only in the context that it was made in.
class GLFramebuffer {
public:
    explicit GLFramebuffer(unsigned framebuffer, Fallback fallback = Fallback::never)
        : state_{detail::use_framebuffer(framebuffer, fallback)}, name_{framebuffer} {}

    GLFramebuffer(GLFramebuffer&&) = default;
    GLFramebuffer& operator=(GLFramebuffer&&) = default;

    /// `GL_COLOR_ATTACHMENT0 + index`, or the buffer that a window is drawn in. Throws if nothing
    /// is attached.
    [[nodiscard]] GLImage color(unsigned index = 0) const {
        return detail::Internals::make<GLImage>(detail::color_of(state_, index));
    }
    [[nodiscard]] GLImage depth() const {
        return detail::Internals::make<GLImage>(detail::depth_of(state_));
    }

    [[nodiscard]] unsigned gl_handle() const noexcept { return name_; }

private:
    std::shared_ptr<detail::Framebuffer> state_;
    unsigned name_;
};

GLCUDA_END_NAMESPACE
