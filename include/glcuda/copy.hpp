#pragma once

#include <glcuda/copy_options.hpp>
#include <glcuda/detail/copy/batch.hpp>
#include <glcuda/device_array.hpp>
#include <glcuda/gl_image.hpp>
#include <glcuda/mapping.hpp>
#include <glcuda/region.hpp>

#include <vector>

GLCUDA_BEGIN_NAMESPACE

namespace detail {

/// A range of images or regions, or of pointers to images.
template <class Range>
using IfImageList = decltype(std::begin(std::declval<const Range&>()),
                             std::enable_if_t<!std::is_convertible_v<const Range&, BufferRegion> &&
                                                  !std::is_convertible_v<const Range&, ImageRegion>,
                                              int>{});

} // namespace detail

/// One copy of a batch, from the first argument to the second.
class Copy {
public:
    Copy(const DeviceArray& from, ImageRegion to, const CopyOptions& options = {})
        : state_{from, take(to), {}, false, false, true, options} {}
    Copy(ImageRegion from, const DeviceArray& to, const CopyOptions& options = {})
        : state_{to, take(from), {}, false, false, false, options} {}

    /// A buffer holds the array's elements as they are, side by side, in the order NDHWC.
    Copy(const DeviceArray& from, BufferRegion to)
        : state_{from, take(to), {}, false, true, true, {}} {}
    Copy(BufferRegion from, const DeviceArray& to)
        : state_{to, take(from), {}, false, true, false, {}} {}

    /// A range with an image or a region for each image of a batched array.
    template <class Images, detail::IfImageList<Images> = 0>
    Copy(const DeviceArray& from, const Images& to, const CopyOptions& options = {})
        : state_{from, {}, gather(to), true, false, true, options} {}
    template <class Images, detail::IfImageList<Images> = 0>
    Copy(const Images& from, const DeviceArray& to, const CopyOptions& options = {})
        : state_{to, {}, gather(from), true, false, false, options} {}

private:
    friend detail::Internals;

    template <class Region> static detail::CopyTarget take(Region& region) noexcept {
        return std::move(detail::Internals::of(region));
    }

    template <class Images> static std::vector<detail::CopyTarget> gather(const Images& images) {
        std::vector<detail::CopyTarget> targets;
        for (const auto& item : images) {
            ImageRegion region = [&]() -> ImageRegion {
                if constexpr (std::is_convertible_v<decltype(item), ImageRegion>) return item;
                else return detail::resource_in(item);
            }();
            targets.push_back(take(region));
        }
        return targets;
    }

    detail::CopyRequest state_;
};

/// Loads the kernels of `copy` into the current CUDA context, or else the primary one of GL's GPU.
///
/// Otherwise the first copy that needs a kernel loads it. Loading waits for every running kernel,
/// in any stream, and takes about a second the first time on a machine. So call this at start-up.
inline void load_kernels() {
    const detail::Attempt attempt{"load the kernels"};
    const detail::ContextPtr context = detail::ambient_context(attempt);
    const detail::ContextScope scope{*context, attempt};
    using detail::Kernels;
    for (const Kernels::Name* name :
         {&Kernels::gather, &Kernels::merge, &Kernels::copy, &Kernels::blending_copy})
        Kernels::load(*context, *name, attempt);
}

/// Makes all of the copies in one hand-over: first those from GL's side, then those to it. With
/// only views and frames it makes none, needs no GL context, and can be captured in a graph.
///
/// They follow GL's earlier commands and the work in `stream`, and precede what comes later in
/// either, without blocking the host. Everything is checked before anything is written.
inline void copy(Stream stream, const std::vector<Copy>& copies) {
    if (copies.empty()) return;
    detail::CopyBatch batch{detail::Internals::of(copies.front()), stream.get(), copies.size()};
    for (const Copy& one : copies) batch.add(detail::Internals::of(one));
    batch.run();
}

/// One copy, with the arguments of a `Copy`.
inline void copy(Stream stream, const DeviceArray& from, const ImageRegion& to,
                 const CopyOptions& options = {}) {
    copy(stream, {Copy{from, to, options}});
}
inline void copy(Stream stream, const ImageRegion& from, const DeviceArray& to,
                 const CopyOptions& options = {}) {
    copy(stream, {Copy{from, to, options}});
}
inline void copy(Stream stream, const DeviceArray& from, const BufferRegion& to) {
    copy(stream, {Copy{from, to}});
}
inline void copy(Stream stream, const BufferRegion& from, const DeviceArray& to) {
    copy(stream, {Copy{from, to}});
}

template <class Images, detail::IfImageList<Images> = 0>
void copy(Stream stream, const DeviceArray& from, const Images& to,
          const CopyOptions& options = {}) {
    copy(stream, {Copy{from, to, options}});
}

template <class Images, detail::IfImageList<Images> = 0>
void copy(Stream stream, const Images& from, const DeviceArray& to,
          const CopyOptions& options = {}) {
    copy(stream, {Copy{from, to, options}});
}

GLCUDA_END_NAMESPACE
