#pragma once

#include <glcuda/detail/core/message.hpp>
#include <glcuda/format.hpp>
#include <glcuda/sampler.hpp>

#include <memory>
#include <optional>

GLCUDA_BEGIN_DETAIL

class ImageArrays;

/// A MappedImage without its texel type. It refers to an image for the length of one mapping or
/// frame, and after that every member throws.
class ImageView {
public:
    /// `depth` is that of a 3D texture, and 1 for the others.
    [[nodiscard]] GLCUDA_API Extent extent(unsigned level = base_level) const;

    /// The texels, as CUDA sees them.
    [[nodiscard]] GLCUDA_API Format format() const;

    /// The layers of an array texture, 6 for a cube map, and otherwise 1.
    [[nodiscard]] GLCUDA_API unsigned layers() const;

    /// How many mip levels there are, counting from the base level.
    [[nodiscard]] GLCUDA_API unsigned levels() const;

    // MappedImage documents these two.
    [[nodiscard]] GLCUDA_API CUarray array(unsigned index = 0, unsigned level = base_level) const;
    [[nodiscard]] GLCUDA_API CUmipmappedArray mipmapped_array() const;

    /// A `cudaTextureObject_t` for one level with all its layers, or with `sampler.mipmaps` for all
    /// levels. `tex2Dgather` works on 2D images. Throws for a cube map, and if the sampler does not
    /// suit the image: an array texture with mipmaps needs `normalized_coordinates`.
    [[nodiscard]] GLCUDA_API CUtexObject texture(const Sampler& sampler = {},
                                                 unsigned level = base_level) const;

    /// A 2D texture object for one layer or face of one level.
    [[nodiscard]] GLCUDA_API CUtexObject layer_texture(unsigned index, const Sampler& sampler = {},
                                                       unsigned level = base_level) const;

    /// A surface object for one layer of a level or, with no `layer`, for all of its layers.
    [[nodiscard]] GLCUDA_API CUsurfObject surface_of(std::optional<unsigned> layer,
                                                     unsigned level) const;

    /// Throws if the mapping has ended.
    [[nodiscard]] GLCUDA_API std::shared_ptr<ImageArrays> live_arrays() const;

    std::weak_ptr<ImageArrays> arrays;
    unsigned long long turn = 0; ///< Which mapping. 0 is valid for as long as the arrays live.
};

/// A MappedSpan or a MappedImage, without its type.
struct UntypedView {
    CUdeviceptr address = 0;
    std::size_t bytes = 0;
    ImageView image{};
    bool is_image = false;
};

GLCUDA_END_DETAIL

#ifndef GLCUDA_SEPARATE_COMPILATION
#include <glcuda/detail/core/image_view_impl.hpp>
#endif
