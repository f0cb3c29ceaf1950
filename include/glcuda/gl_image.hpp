#pragma once

#include <glcuda/mapping.hpp>
#include <glcuda/region.hpp>

GLCUDA_BEGIN_NAMESPACE

/// A texture or renderbuffer of any format, depth and multisampled ones included, for `copy` and
/// for reading in a mapping. A texture stays as free to resize or to give mipmaps as it was.
///
/// It never owns the GL object. It keeps the scratch storage that it needs, so keep it from frame
/// to frame. It may be moved or destroyed at any time and on any thread.
class GLImage : public detail::ImageHandle {
public:
    /// Of a copy that GL makes on the GPU, whose level 0 is the image's base level.
    using view_type = MappedImage<const void>;

    GLImage() = default;

    /// `target` is one that RegisteredImage takes, or `GL_TEXTURE_2D_MULTISAMPLE` or its array.
    GLCUDA_API GLImage(unsigned image, unsigned target, Fallback fallback = Fallback::never);

    /// `glcuda::map(stream, *this)`. To map several resources, map them in one call.
    [[nodiscard]] ScopedMapping<GLImage> map(Stream stream) const { return {stream, *this}; }
};

/// A framebuffer of the current GL context, or with 0 its window. It never owns the GL object.
///
/// Its images are whatever is attached when they are used, at the size that it has then. They work
/// only in the context that it was made in.
class GLFramebuffer {
public:
    GLCUDA_API explicit GLFramebuffer(unsigned framebuffer, Fallback fallback = Fallback::never);

    GLFramebuffer(GLFramebuffer&&) = default;
    GLFramebuffer& operator=(GLFramebuffer&&) = default;

    /// `GL_COLOR_ATTACHMENT0 + index`, or the buffer that a window is drawn in. Throws if nothing
    /// is attached.
    [[nodiscard]] GLCUDA_API GLImage color(unsigned index = 0) const;

    /// The depth attachment, or the depth of a window. Throws if there is none.
    [[nodiscard]] GLCUDA_API GLImage depth() const;

    /// The GL name.
    [[nodiscard]] unsigned gl_handle() const noexcept { return name_; }

private:
    struct State;

    [[nodiscard]] GLCUDA_API GLImage image_at(unsigned point) const;

    std::shared_ptr<State> state_;
    unsigned name_;
};

GLCUDA_END_NAMESPACE

#ifndef GLCUDA_SEPARATE_COMPILATION
#include <glcuda/detail/copy/gl_image_impl.hpp>
#endif
