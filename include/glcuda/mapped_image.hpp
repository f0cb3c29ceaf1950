#pragma once

#include <glcuda/detail/core/handle.hpp>

struct cudaArray;
struct cudaMipmappedArray;

GLCUDA_BEGIN_NAMESPACE

/// An image during CUDA's turn. It stays on the host and hands out what kernels take.
///
/// The library owns and reuses the objects that it returns, which are valid until the mapping ends.
/// After that every member throws. Levels have GL's numbers.
template <class Texel = void> class MappedImage : private detail::ImageView {
    template <class T>
    using IfWritable = std::enable_if_t<!std::is_const_v<T> && std::is_same_v<T, Texel>, int>;

public:
    using ImageView::extent;
    using ImageView::format;
    using ImageView::layer_texture;
    using ImageView::layers;
    using ImageView::levels;
    using ImageView::texture;

    /// One layer or face of one level, or a whole level of a 3D texture. For the runtime API, write
    /// `array<cudaArray_t>()`. Throws for a layer of a registered texture that starts past 4 GiB.
    template <class Array = CUarray>
    [[nodiscard]] Array array(unsigned index = 0, unsigned level = base_level) const {
        static_assert(std::is_same_v<Array, CUarray> || std::is_same_v<Array, ::cudaArray*>,
                      "glcuda: an array is a CUarray or a cudaArray_t");
        return reinterpret_cast<Array>(ImageView::array(index, level));
    }

    /// Every level and layer. Its level 0 is GL's base level. For the runtime API, write
    /// `mipmapped_array<cudaMipmappedArray_t>()`. Throws for a cube map.
    template <class Array = CUmipmappedArray> [[nodiscard]] Array mipmapped_array() const {
        static_assert(std::is_same_v<Array, CUmipmappedArray> ||
                          std::is_same_v<Array, ::cudaMipmappedArray*>,
                      "glcuda: a mipmapped array is a CUmipmappedArray or a cudaMipmappedArray_t");
        return reinterpret_cast<Array>(ImageView::mipmapped_array());
    }

    /// A `cudaSurfaceObject_t` for one level with all its layers. Absent for `const`, and throws
    /// for a cube map.
    template <class T = Texel, IfWritable<T> = 0>
    [[nodiscard]] CUsurfObject surface(unsigned level = base_level) const {
        return surface_of(std::nullopt, level);
    }

    /// A 2D surface object for one layer or face of one level. Absent for `const`.
    template <class T = Texel, IfWritable<T> = 0>
    [[nodiscard]] CUsurfObject layer_surface(unsigned index, unsigned level = base_level) const {
        return surface_of(index, level);
    }

private:
    friend detail::Internals;

    explicit MappedImage(const ImageView& view) noexcept : ImageView{view} {}
};

GLCUDA_END_NAMESPACE
