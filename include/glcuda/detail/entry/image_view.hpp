// Defines the functions of api.hpp for mapped images.
#pragma once

#include <glcuda/detail/api.hpp>
#include <glcuda/detail/core/image_view_impl.hpp>

// NOLINTBEGIN(misc-definitions-in-headers): GLCUDA_API is `inline`, or this is included once.
GLCUDA_BEGIN_API

GLCUDA_API ImageFacts facts_of(const ImageView& image) {
    const ArraysPtr arrays = live_arrays(image);
    return {public_format(arrays->storage.format), arrays->storage.layers, arrays->storage.levels};
}

GLCUDA_API Extent extent_of(const ImageView& image, unsigned level) {
    const ArraysPtr arrays = live_arrays(image);
    return arrays->storage.extent(arrays->storage.checked_level(level, viewing(*arrays)));
}

GLCUDA_API CUarray array_of(const ImageView& image, unsigned layer, unsigned level) {
    return ViewedLevel{image, level}.layer(layer);
}

GLCUDA_API CUmipmappedArray mipmapped_array_of(const ImageView& image) {
    return ViewedLevel{image, base_level}.all_levels();
}

GLCUDA_API CUsurfObject surface_of(const ImageView& image, std::optional<unsigned> layer,
                                   unsigned level) {
    return ViewedLevel{image, level}.surface(layer);
}

GLCUDA_API CUtexObject texture_of(const ImageView& image, std::optional<unsigned> layer,
                                  const Sampler& sampler, unsigned level) {
    const ViewedLevel viewed{image, level};
    return layer ? viewed.layer_texture(*layer, sampler) : viewed.texture(sampler);
}

GLCUDA_END_API
// NOLINTEND(misc-definitions-in-headers)
