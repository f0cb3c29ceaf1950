#pragma once

#include <glcuda/detail/copy/request.hpp>
#include <glcuda/detail/core/handle.hpp>
#include <glcuda/mapped_image.hpp>
#include <glcuda/span.hpp>

GLCUDA_BEGIN_NAMESPACE

namespace detail {

template <class Texel> std::true_type is_image_view(const MappedImage<Texel>*);
std::false_type is_image_view(const void*);
template <class T> std::true_type is_span(const MappedSpan<T>*);
std::false_type is_span(const void*);

/// The view of a resource, or of a frame or a mapping of one resource; a view itself.
template <class T, std::enable_if_t<is_resource<T>, int> = 0>
typename T::view_type view_of(const T&, int);
template <class T> auto view_of(const T& thing, long) -> decltype(thing.view());
template <class T> T view_of(const T&, ...);
template <class T> struct ViewOf {
    using type = decltype(detail::view_of(std::declval<const T&>(), 0));
};

template <class T>
using IfImage =
    std::enable_if_t<decltype(is_image_view(std::declval<typename ViewOf<T>::type*>()))::value,
                     int>;
template <class T>
using IfBuffer =
    std::enable_if_t<decltype(is_span(std::declval<typename ViewOf<T>::type*>()))::value, int>;

template <class Texel> void describe_view(const MappedImage<Texel>& view, CopyTarget& target) {
    target.view.image = Internals::image_of(view);
    target.view.is_image = target.is_view = true;
    target.element.is_const = std::is_const_v<Texel>;
}

template <class T> void describe_view(const MappedSpan<T>& span, CopyTarget& target) {
    target.view = {span.device_ptr(), span.size_bytes()};
    target.is_view = true;
    target.element = element_of<T>();
}

template <class T> CopyTarget copy_target(const T& thing) {
    CopyTarget target;
    if constexpr (is_resource<T>)
        target.resource = Internals::of(static_cast<const Handle&>(thing));
    else if constexpr (std::is_same_v<typename ViewOf<T>::type, T>) describe_view(thing, target);
    else describe_view(thing.view(), target);
    return target;
}

} // namespace detail

/// Part of an image: a GLImage, a RegisteredImage or a SharedImage, the view of one, or CUDA's
/// frame of a queue. Any of those converts to the whole of its base level.
class ImageRegion {
public:
    /// A whole level, with all its layers.
    template <class Image, detail::IfImage<Image> = 0>
    ImageRegion(const Image& image, unsigned level = base_level)
        : state_{detail::copy_target(image)} {
        state_.level = level;
    }

    template <class Image, detail::IfImage<Image> = 0>
    ImageRegion(const Image& image, detail::OffsetArgument origin, detail::ExtentArgument extent,
                unsigned level = base_level)
        : ImageRegion{image, level} {
        state_.origin = origin.value;
        state_.extent = extent.value;
    }

    /// The same region as an atlas with tiles of this size, for a batch that is resized. Otherwise
    /// the tiles have the size of the array's images.
    [[nodiscard]] ImageRegion tiles(detail::ExtentArgument size) const {
        ImageRegion atlas = *this;
        atlas.state_.tile = size.value;
        return atlas;
    }

private:
    friend detail::Internals;

    detail::CopyTarget state_;
};

/// A buffer from an offset in bytes on: a RegisteredBuffer or a SharedBuffer, the span of one, or
/// CUDA's frame of a queue. Any of those converts to all of itself.
class BufferRegion {
public:
    template <class Buffer, detail::IfBuffer<Buffer> = 0>
    BufferRegion(const Buffer& buffer, std::size_t offset = 0)
        : state_{detail::copy_target(buffer)} {
        state_.offset = offset;
    }

private:
    friend detail::Internals;
    detail::CopyTarget state_;
};

GLCUDA_END_NAMESPACE
