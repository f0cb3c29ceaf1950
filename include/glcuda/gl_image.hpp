#pragma once

#include <glcuda/detail/resource/any_image.hpp>
#include <glcuda/image.hpp>
#include <glcuda/mapping.hpp>
#include <glcuda/region.hpp>

#include <map>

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
        : ImageRegistration{detail::use_image(detail::image_object(image, target), fallback)} {}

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
        : placement_{detail::place(fallback, {"use", {"framebuffer", framebuffer}})},
          name_{framebuffer}, context_{placement_.group->gl().system.current_context()} {}

    GLFramebuffer(GLFramebuffer&&) = default;
    GLFramebuffer& operator=(GLFramebuffer&&) = default;

    /// `GL_COLOR_ATTACHMENT0 + index`, or the buffer that a window is drawn in. Throws if nothing
    /// is attached.
    [[nodiscard]] GLImage color(unsigned index = 0) const {
        return image_at(detail::gl::color_attachment0 + (index < 32 ? index : 31));
    }
    [[nodiscard]] GLImage depth() const { return image_at(detail::gl::depth_attachment); }

    [[nodiscard]] unsigned gl_handle() const noexcept { return name_; }

private:
    [[nodiscard]] GLImage image_at(unsigned point) const {
        const detail::DriverUse use;
        detail::ResourcePtr& image = images_[point];
        if (!image)
            image = std::make_shared<detail::Resource>(
                placement_, detail::AttachmentPoint{context_, name_, point},
                detail::make_any_image_link);
        return detail::Internals::make<GLImage>(image);
    }

    detail::Placement placement_;
    unsigned name_;
    void* context_;
    mutable std::map<unsigned, detail::ResourcePtr> images_;
};

GLCUDA_END_NAMESPACE
