#pragma once

#include <glcuda/copy_options.hpp>
#include <glcuda/device_array.hpp>
#include <glcuda/gl_image.hpp>
#include <glcuda/mapping.hpp>
#include <glcuda/region.hpp>

#include <vector>

GLCUDA_BEGIN_NAMESPACE

namespace detail {

template <class Kind> inline constexpr bool is_range_of_images = false;
template <class Typed>
inline constexpr bool is_range_of_images<Typed[]> =
    std::is_convertible_v<const Typed&, ImageRegion>;

/// A range of images or regions, or of pointers to images.
template <class Range>
using IfImageList =
    std::enable_if_t<std::is_convertible_v<const ItemOf<const Range>&, ImageRegion> ||
                         is_range_of_images<Part<const Range>>,
                     int>;

} // namespace detail

/// One copy of a batch, from the first argument to the second.
class Copy {
public:
    Copy(const DeviceArray& from, ImageRegion to, const CopyOptions& options = {})
        : Copy{Kind::image, from, options} {
        state_.target = take(to);
        state_.to_gl = true;
    }
    Copy(ImageRegion from, const DeviceArray& to, const CopyOptions& options = {})
        : Copy{Kind::image, to, options} {
        state_.target = take(from);
    }

    /// A buffer holds the array's elements as they are, side by side, in the order NDHWC.
    Copy(const DeviceArray& from, BufferRegion to) : Copy{Kind::buffer, from, {}} {
        state_.target = take(to);
        state_.to_gl = true;
    }
    Copy(BufferRegion from, const DeviceArray& to) : Copy{Kind::buffer, to, {}} {
        state_.target = take(from);
    }

    /// The elements of a span, as they are, into a buffer or another span.
    template <class T>
    Copy(MappedSpan<T> from, BufferRegion to)
        : Copy{DeviceArray::linear(from.data(), from.size()), std::move(to)} {}

    /// A range with an image or a region for each image of a batched array.
    template <class Images, detail::IfImageList<Images> = 0>
    Copy(const DeviceArray& from, const Images& to, const CopyOptions& options = {})
        : Copy{Kind::image_list, from, options} {
        gather(to);
        state_.to_gl = true;
    }
    template <class Images, detail::IfImageList<Images> = 0>
    Copy(const Images& from, const DeviceArray& to, const CopyOptions& options = {})
        : Copy{Kind::image_list, to, options} {
        gather(from);
    }

private:
    friend detail::Internals;
    using Kind = detail::CopyRequest::Kind;

    Copy(Kind kind, const DeviceArray& array, const CopyOptions& options) {
        state_.kind = kind;
        state_.array = array;
        state_.options = options;
    }

    template <class Region> static detail::CopyTarget take(Region& region) noexcept {
        return std::move(detail::Internals::of(region));
    }

    template <class Item> static ImageRegion region_of(const Item& item) {
        if constexpr (std::is_convertible_v<const Item&, ImageRegion>) {
            return item;
        } else {
            const auto* image = detail::OneResource<Item>::find(item);
            if (image == nullptr)
                detail::refuse(Reason::invalid_argument, {"use a range"},
                               "it holds a null pointer. Leave it out.");
            return *image;
        }
    }

    template <class Images> void gather(const Images& images) {
        for (const auto& item : images) {
            ImageRegion region = region_of(item);
            state_.list.push_back(take(region));
        }
    }

    detail::CopyRequest state_;
};

/// Loads the kernels of `copy` into the current CUDA context, or else the primary one of GL's GPU.
///
/// Otherwise the first copy that needs a kernel loads it. Loading waits for every running kernel,
/// in any stream, and takes about a second the first time on a machine. So call this at start-up.
GLCUDA_API void load_kernels();

/// Makes all of the copies in one hand-over: first those from GL's side, then those to it. With
/// only views and frames it makes none, needs no GL context, and can be captured in a graph.
///
/// They follow GL's earlier commands and the work in `stream`, and precede what comes later in
/// either. The host waits only in the cases that the guide lists under "When a call waits".
/// Everything is checked before anything is written.
inline void copy(Stream stream, const std::vector<Copy>& copies) {
    std::vector<const detail::CopyRequest*> requests;
    requests.reserve(copies.size());
    for (const Copy& one : copies) requests.push_back(&detail::Internals::of(one));
    detail::run_copies(stream.get(), requests.data(), requests.size());
}

namespace detail {

inline void copy_one(Stream stream, const Copy& one) {
    const CopyRequest* request = &Internals::of(one);
    run_copies(stream.get(), &request, 1);
}

} // namespace detail

/// One copy, with the arguments of a `Copy`.
inline void copy(Stream stream, const DeviceArray& from, const ImageRegion& to,
                 const CopyOptions& options = {}) {
    detail::copy_one(stream, {from, to, options});
}
inline void copy(Stream stream, const ImageRegion& from, const DeviceArray& to,
                 const CopyOptions& options = {}) {
    detail::copy_one(stream, {from, to, options});
}
inline void copy(Stream stream, const DeviceArray& from, const BufferRegion& to) {
    detail::copy_one(stream, {from, to});
}
inline void copy(Stream stream, const BufferRegion& from, const DeviceArray& to) {
    detail::copy_one(stream, {from, to});
}
template <class T> void copy(Stream stream, MappedSpan<T> from, const BufferRegion& to) {
    detail::copy_one(stream, {from, to});
}

template <class Images, detail::IfImageList<Images> = 0>
void copy(Stream stream, const DeviceArray& from, const Images& to,
          const CopyOptions& options = {}) {
    detail::copy_one(stream, {from, to, options});
}

template <class Images, detail::IfImageList<Images> = 0>
void copy(Stream stream, const Images& from, const DeviceArray& to,
          const CopyOptions& options = {}) {
    detail::copy_one(stream, {from, to, options});
}

// Any other arguments get one sentence, in place of the list of overloads.
template <class From, class To, class... Options,
          std::enable_if_t<
              !std::is_constructible_v<Copy, const From&, const To&, const Options&...>, int> = 0>
void copy(Stream, const From&, const To&, const Options&...) {
    static_assert(
        std::is_void_v<From>,
        "glcuda: copy takes a stream, a source and a target. One side is a DeviceArray, such as "
        "DeviceArray::interleaved(pointer, size, channels). The other is a resource, a view, a "
        "region or a range of images. Only a copy with images takes CopyOptions");
}

GLCUDA_END_NAMESPACE

#ifndef GLCUDA_SEPARATE_COMPILATION
#include <glcuda/detail/copy/copy_impl.hpp>
#endif
