#pragma once

#include <glcuda/detail/resource/sharing.hpp>
#include <glcuda/mapping.hpp>

GLCUDA_BEGIN_NAMESPACE

/// The kind of texture that a SharedImage is.
struct ImageOptions {
    /// `GL_TEXTURE_2D`, `GL_TEXTURE_2D_ARRAY` or `GL_TEXTURE_3D`. For the last two, the extent's
    /// depth counts layers or slices.
    unsigned target = detail::gl::texture_2d;

    unsigned levels = 1; ///< 0 gives all of them.

    Workarounds workarounds = Workarounds::all;
};

/// A GL texture and a CUDA array on one allocation. Owns both.
///
/// GL samples it and renders to it as any immutable texture. Its arrays, surface and texture
/// objects never change, so a CUDA graph can hold them. Map it to order CUDA's use of it against
/// GL's: any number of them cost one hand-over. It may be moved or destroyed at any time and on any
/// thread; destroying it waits for GL and the device.
template <class Texel = void> class SharedImage : public detail::Handle {
public:
    using view_type = MappedImage<Texel>;

    SharedImage() = default;

    /// Allocates uninitialised texels of a colour format, such as `GL_RGBA8`. Needs a GL context.
    /// Where the driver cannot share images, `transport()` is `mirrored`.
    SharedImage(detail::ExtentArgument extent, unsigned gl_format, const ImageOptions& options,
                Fallback fallback = Fallback::never) {
        const detail::Attempt attempt{"make a shared image"};
        const detail::Storage storage =
            describe_shared_image(options.target, extent.value, gl_format, options.levels,
                                  detail::element_of<Texel>(), attempt);
        const detail::Placement placement = detail::place(fallback, attempt);
        const detail::ImageMaker maker{placement, options.target, storage.format, attempt};
        const auto arrays = maker.allocate(placement.cuda, storage, attempt);
        state_ = maker.share(placement, arrays, Access::read_write, attempt, options.workarounds);
        arrays->object = state_->object();
    }

    /// A 2D texture of one level.
    SharedImage(detail::ExtentArgument extent, unsigned gl_format,
                Fallback fallback = Fallback::never)
        : SharedImage{extent, gl_format, ImageOptions{}, fallback} {}

    /// A view that lasts as long as the image, for a graph to capture. Using it outside a mapping
    /// is not ordered against GL, and with a fallback what it writes there is lost.
    [[nodiscard]] view_type view() const& {
        static_cast<void>(state());
        return detail::View::of(state_, true).template as<view_type>();
    }
    void view() const&& = delete;

    /// `glcuda::map(stream, *this)`. To map several resources, map them in one call.
    [[nodiscard]] ScopedMapping<SharedImage> map(Stream stream) const { return {stream, *this}; }
};

GLCUDA_END_NAMESPACE
