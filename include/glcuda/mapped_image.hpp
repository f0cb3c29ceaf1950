#pragma once

#include <glcuda/detail/api.hpp>
#include <glcuda/detail/skin/internals.hpp>
#include <glcuda/span.hpp>
#include <glcuda/stream.hpp>

#ifndef GLCUDA_SEPARATE_COMPILATION
#include <glcuda/detail/entry/image_view.hpp>
#endif

#include <type_traits>

GLCUDA_BEGIN_NAMESPACE

/// An image during CUDA's turn. It stays on the host and hands out what kernels take.
///
/// The library owns and reuses the objects that it returns, which are valid until the mapping ends.
/// After that every member throws. Levels have GL's numbers.
template <class Texel = void> class MappedImage {
    template <class T>
    using IfWritable = std::enable_if_t<!std::is_const_v<T> && std::is_same_v<T, Texel>, int>;

public:
    /// `depth` is that of a 3D texture, and 1 for the others.
    [[nodiscard]] Extent extent(unsigned level = base_level) const {
        return detail::extent_of(state_, level);
    }

    [[nodiscard]] Format format() const { return detail::facts_of(state_).format; }

    /// The layers of an array texture, 6 for a cube map, and otherwise 1.
    [[nodiscard]] unsigned layers() const { return detail::facts_of(state_).layers; }

    /// How many mip levels there are, counting from the base level.
    [[nodiscard]] unsigned levels() const { return detail::facts_of(state_).levels; }

    /// One layer or face of one level, or a whole level of a 3D texture. Throws for a layer of a
    /// registered texture that starts past 4 GiB.
    [[nodiscard]] CUarray array(unsigned index = 0, unsigned level = base_level) const {
        return detail::array_of(state_, index, level);
    }

    /// Every level and layer. Its level 0 is GL's base level. Throws for a cube map.
    [[nodiscard]] CUmipmappedArray mipmapped_array() const {
        return detail::mipmapped_array_of(state_);
    }

    /// A `cudaSurfaceObject_t` for one level with all its layers. Absent for `const`, and throws
    /// for a cube map.
    template <class T = Texel, IfWritable<T> = 0>
    [[nodiscard]] CUsurfObject surface(unsigned level = base_level) const {
        return detail::surface_of(state_, std::nullopt, level);
    }

    /// A `cudaTextureObject_t` for one level with all its layers, or with `sampler.mipmaps` for all
    /// levels. `tex2Dgather` works on 2D images. Throws for a cube map, and if the sampler does not
    /// suit the image: an array texture with mipmaps needs `normalized_coordinates`.
    [[nodiscard]] CUtexObject texture(const Sampler& sampler = {},
                                      unsigned level = base_level) const {
        return detail::texture_of(state_, std::nullopt, sampler, level);
    }

    /// A 2D surface object for one layer or face of one level. Absent for `const`.
    template <class T = Texel, IfWritable<T> = 0>
    [[nodiscard]] CUsurfObject layer_surface(unsigned index, unsigned level = base_level) const {
        return detail::surface_of(state_, index, level);
    }

    /// A 2D texture object for one layer or face of one level.
    [[nodiscard]] CUtexObject layer_texture(unsigned index, const Sampler& sampler = {},
                                            unsigned level = base_level) const {
        return detail::texture_of(state_, index, sampler, level);
    }

private:
    friend detail::Internals;
    explicit MappedImage(detail::ImageView view) noexcept : state_{std::move(view)} {}

    detail::ImageView state_;
};

GLCUDA_END_NAMESPACE
