#pragma once

#include <glcuda/detail/shared/handle.hpp>
#include <glcuda/mapping.hpp>

GLCUDA_BEGIN_NAMESPACE

/// A GL texture and a CUDA array on one allocation. Owns both.
///
/// GL samples it and renders to it as any immutable texture. Its arrays, surface and texture
/// objects never change, so a CUDA graph can hold them. Map it to order CUDA's use of it against
/// GL's: any number of them cost one hand-over. It may be moved or destroyed at any time and on any
/// thread; destroying it waits for GL and the device.
template <class Texel = void> class SharedImage : public detail::SharedHandle {
public:
    using view_type = MappedImage<Texel>;

    SharedImage() = default;

    /// Allocates uninitialised texels of a colour format, such as `GL_RGBA8`. Needs a GL context.
    /// Where the driver cannot share images, `transport()` is `mirrored`.
    SharedImage(detail::ExtentArgument extent, unsigned gl_format, const ImageOptions& options,
                Fallback fallback = Fallback::never)
        : SharedHandle{extent.value, gl_format, options, detail::element_of<Texel>(), fallback} {}

    /// A 2D texture of one level.
    SharedImage(detail::ExtentArgument extent, unsigned gl_format,
                Fallback fallback = Fallback::never)
        : SharedImage{extent, gl_format, ImageOptions{}, fallback} {}

    /// A view that lasts as long as the image, for a graph to capture. Using it outside a mapping
    /// is not ordered against GL, and with a fallback what it writes there is lost.
    [[nodiscard]] view_type view() const& {
        static_cast<void>(transport()); // Throws if it is empty.
        return detail::typed<view_type>(lasting_view());
    }
    void view() const&& = delete;

    /// `glcuda::map(stream, *this)`. To map several resources, map them in one call.
    [[nodiscard]] ScopedMapping<SharedImage> map(Stream stream) const { return {stream, *this}; }
};

GLCUDA_END_NAMESPACE
