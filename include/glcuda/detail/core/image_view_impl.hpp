#pragma once

#include <glcuda/detail/core/image_arrays.hpp>
#include <glcuda/detail/core/image_view.hpp>

// NOLINTBEGIN(misc-definitions-in-headers)
GLCUDA_BEGIN_DETAIL

inline Attempt viewing(const ImageArrays& image) noexcept {
    return image.object.name != 0 ? Attempt{"view", image.object} : Attempt{"view a frame"};
}

/// One level of a mapped image, with its CUDA context current while this lives.
struct ViewedLevel {
    GLCUDA_OUTLINE ViewedLevel(const ImageView& view, unsigned number)
        : image{view.live_arrays()}, attempt{viewing(*image)}, scope{*image->cuda, attempt},
          level{image->storage.checked_level(number, attempt)} {}

    [[nodiscard]] CUarray layer(unsigned index) const {
        if (index >= image->storage.layers)
            fail(Reason::out_of_range, attempt,
                 "layer %u is outside its layers 0 to %u. A 3D texture is a single array.", index,
                 image->storage.layers - 1);
        return image->layer(index, level, attempt);
    }

    /// For what covers all the layers.
    [[nodiscard]] ImageArrays& whole() const {
        if (image->object.target == gl::texture_cube_map && works_around(Fault::whole_cube))
            fail(Reason::unsupported_target, attempt,
                 "CUDA sees a GL cube map only face by face. Use layer_surface(face), "
                 "layer_texture(face) or array(face).");
        return *image;
    }

    /// Refuses the combinations that CUDA would ignore, or fail on only inside a kernel.
    [[nodiscard]] GLCUDA_OUTLINE CUDA_TEXTURE_DESC describe(const Sampler& sampler) const {
        const Storage& storage = image->storage;
        const Texels texels = storage.format.stored();
        const bool floating = is_real(texels.type);
        const bool blends =
            sampler.filter == Filter::linear || sampler.mipmap_filter == Filter::linear;
        const bool repeats = sampler.address_mode == AddressMode::wrap ||
                             sampler.address_mode == AddressMode::mirror;
        const char* problem = nullptr;
        if (sampler.filter > Filter::linear || sampler.mipmap_filter > Filter::linear)
            problem = "area and peak are filters for copying. Sample with nearest or linear.";
        else if (blends && !floating && !sampler.read_as_float)
            problem = "linear filtering works on floats. Set read_as_float.";
        else if (sampler.read_as_float && !floating &&
                 (size_of(texels.type) == 4 || storage.format.group == FormatInfo::packed))
            problem =
                "32-bit integers and packed words cannot be read as floats. Clear read_as_float.";
        else if ((repeats || sampler.mipmaps) && !sampler.normalized_coordinates)
            problem = "wrap, mirror and mipmaps work on coordinates from 0 to 1. Set "
                      "normalized_coordinates.";
        else if (sampler.decode_srgb && (texels.type != ElementType::uint8 || !texels.normalized ||
                                         !sampler.read_as_float))
            problem =
                "decode_srgb works on 8-bit colour read as floats. Set read_as_float, or clear it.";
        if (problem != nullptr)
            fail(Reason::invalid_argument, attempt, "its format is %s, and %s",
                 format_text(storage.format).c_str(), problem);

        CUDA_TEXTURE_DESC desc{};
        for (auto& mode : desc.addressMode)
            mode = static_cast<CUaddress_mode>(sampler.address_mode);
        desc.filterMode = static_cast<CUfilter_mode>(sampler.filter);
        desc.mipmapFilterMode = static_cast<CUfilter_mode>(sampler.mipmap_filter);
        if (sampler.mipmaps) desc.maxMipmapLevelClamp = static_cast<float>(storage.levels - 1);
        if (!floating && !sampler.read_as_float) desc.flags |= CU_TRSF_READ_AS_INTEGER;
        if (sampler.normalized_coordinates) desc.flags |= CU_TRSF_NORMALIZED_COORDINATES;
        if (sampler.decode_srgb) desc.flags |= CU_TRSF_SRGB;
        return desc;
    }

    const ArraysPtr image;
    const Attempt attempt;
    const ContextScope scope;
    const unsigned level;
};

GLCUDA_DEFINE ArraysPtr ImageView::live_arrays() const {
    ArraysPtr live = arrays.lock();
    if (!live || (turn != 0 && live->turn() != turn))
        fail(Reason::not_mapped, live ? viewing(*live) : Attempt{"view an image"},
             "the view's mapping has ended, or its resource was absent. Take a new view from a new "
             "mapping.");
    return live;
}

GLCUDA_DEFINE Extent ImageView::extent(unsigned level) const {
    const ArraysPtr live = live_arrays();
    return live->storage.extent(live->storage.checked_level(level, viewing(*live)));
}

GLCUDA_DEFINE Format ImageView::format() const {
    return public_format(live_arrays()->storage.format);
}
GLCUDA_DEFINE unsigned ImageView::layers() const { return live_arrays()->storage.layers; }
GLCUDA_DEFINE unsigned ImageView::levels() const { return live_arrays()->storage.levels; }

GLCUDA_DEFINE CUarray ImageView::array(unsigned index, unsigned level) const {
    return ViewedLevel{*this, level}.layer(index);
}

GLCUDA_DEFINE CUmipmappedArray ImageView::mipmapped_array() const {
    const ViewedLevel viewed{*this, base_level};
    return viewed.whole().mipmap(viewed.attempt);
}

GLCUDA_DEFINE CUsurfObject ImageView::surface_of(std::optional<unsigned> layer,
                                                 unsigned level) const {
    const ViewedLevel viewed{*this, level};
    CUarray target =
        layer ? viewed.layer(*layer) : viewed.whole().whole_level(viewed.level, viewed.attempt);
    return viewed.image->surface(target, viewed.attempt);
}

GLCUDA_DEFINE CUtexObject ImageView::layer_texture(unsigned index, const Sampler& sampler,
                                                   unsigned level) const {
    const ViewedLevel viewed{*this, level};
    if (sampler.mipmaps)
        fail(Reason::invalid_argument, viewed.attempt,
             "a single layer has a single level. Clear the sampler's mipmaps, and give the level.");
    const CUDA_TEXTURE_DESC desc = viewed.describe(sampler);
    return viewed.image->object_on(viewed.layer(index), nullptr, &desc, viewed.attempt);
}

GLCUDA_DEFINE CUtexObject ImageView::texture(const Sampler& sampler, unsigned level) const {
    const ViewedLevel viewed{*this, level};
    const Attempt& attempt = viewed.attempt;
    if (sampler.mipmaps && viewed.level != viewed.image->storage.first_level)
        fail(Reason::invalid_argument, attempt,
             "a sampler with mipmaps covers every level. Leave out the level.");
    CUDA_TEXTURE_DESC desc = viewed.describe(sampler);
    ImageArrays& image = viewed.whole();
    // A texture object on one level assumes that its layers follow one another directly. One on all
    // levels does not, and can be clamped to a single level.
    const bool layered = is_layered(image.object.target) && works_around(Fault::mipmapped_layers);
    if (layered && !sampler.mipmaps && sampler.normalized_coordinates)
        desc.minMipmapLevelClamp = desc.maxMipmapLevelClamp = static_cast<float>(viewed.level);
    if (sampler.mipmaps || (layered && sampler.normalized_coordinates))
        return image.object_on(nullptr, image.mipmap(attempt), &desc, attempt);
    if (layered && image.has_levels_between_layers(attempt))
        fail(Reason::invalid_argument, attempt,
             "CUDA samples layers with mipmaps only by coordinates from 0 to 1. Set "
             "normalized_coordinates, or take one layer's texture.");
    return image.object_on(image.whole_level(viewed.level, attempt), nullptr, &desc, attempt);
}

GLCUDA_END_DETAIL
// NOLINTEND(misc-definitions-in-headers)
