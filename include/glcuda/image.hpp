#pragma once

#include <glcuda/detail/core/handle.hpp>
#include <glcuda/mapped_image.hpp>

GLCUDA_BEGIN_NAMESPACE

/// A GL texture or renderbuffer that CUDA can map. Owns the registration, never the GL object.
///
/// `Texel` is checked against the storage: its size and, for a number or a vector type such as
/// `uchar4`, its channels. `void` and `const void` accept any format that CUDA does.
/// It may be moved or destroyed at any time and on any thread.
template <class Texel = void> class RegisteredImage : public detail::ImageHandle {
public:
    using view_type = MappedImage<Texel>;

    RegisteredImage() = default;

    /// `target` is `GL_TEXTURE_2D`, `GL_TEXTURE_RECTANGLE`, `GL_TEXTURE_CUBE_MAP`, `GL_TEXTURE_3D`,
    /// `GL_TEXTURE_2D_ARRAY` or `GL_RENDERBUFFER`. Needs a GL context that has the image.
    RegisteredImage(unsigned image, unsigned target, Access access = detail::default_access<Texel>,
                    Fallback fallback = Fallback::never)
        : ImageHandle{
              detail::Registering{image, target, detail::element_of<Texel>(), access, fallback}} {}

    RegisteredImage(unsigned image, unsigned target, Fallback fallback)
        : RegisteredImage{image, target, detail::default_access<Texel>, fallback} {}

    /// As the first constructor, but returns the error in place of throwing it.
    static Expected<RegisteredImage> try_register(unsigned image, unsigned target,
                                                  Access access = detail::default_access<Texel>,
                                                  Fallback fallback = Fallback::never) {
        return try_to_make<RegisteredImage>(
            {image, target, detail::element_of<Texel>(), access, fallback});
    }

    /// `glcuda::map(stream, *this)`. To map several resources, map them in one call.
    [[nodiscard]] ScopedMapping<RegisteredImage> map(Stream stream) const {
        return {stream, *this};
    }
};

GLCUDA_END_NAMESPACE
