#pragma once

#include <glcuda/detail/core/image_arrays.hpp>
#include <glcuda/detail/plain/view.hpp>
#include <glcuda/sampler.hpp>

GLCUDA_BEGIN_DETAIL

/// Refuses the combinations that CUDA would ignore, or fail on only inside a kernel.
inline CUDA_TEXTURE_DESC describe_sampler(const Sampler& sampler, const Storage& storage,
                                          const Attempt& attempt) {
    const Texels texels = storage.format.stored();
    const bool floating = is_real(texels.type);
    const bool blends = sampler.filter == Filter::linear || sampler.mipmap_filter == Filter::linear;
    const bool repeats =
        sampler.address_mode == AddressMode::wrap || sampler.address_mode == AddressMode::mirror;
    const char* problem = nullptr;
    if (sampler.filter > Filter::linear || sampler.mipmap_filter > Filter::linear)
        problem = "area and peak are filters for copying. Sample with nearest or linear.";
    else if (blends && !floating && !sampler.read_as_float)
        problem = "linear filtering works on floats. Set read_as_float.";
    else if (sampler.read_as_float && !floating &&
             (size_of(texels.type) == 4 || storage.format.group == FormatInfo::packed))
        problem = "32-bit integers and packed words cannot be read as floats. Clear read_as_float.";
    else if ((repeats || sampler.mipmaps) && !sampler.normalized_coordinates)
        problem =
            "wrap, mirror and mipmaps work on coordinates from 0 to 1. Set normalized_coordinates.";
    else if (sampler.decode_srgb &&
             (texels.type != ElementType::uint8 || !texels.normalized || !sampler.read_as_float))
        problem =
            "decode_srgb works on 8-bit colour read as floats. Set read_as_float, or clear it.";
    if (problem != nullptr)
        fail(Reason::invalid_argument, attempt, "its format is ", storage.format, ", and ",
             problem);

    CUDA_TEXTURE_DESC desc{};
    for (auto& mode : desc.addressMode) mode = static_cast<CUaddress_mode>(sampler.address_mode);
    desc.filterMode = static_cast<CUfilter_mode>(sampler.filter);
    desc.mipmapFilterMode = static_cast<CUfilter_mode>(sampler.mipmap_filter);
    if (sampler.mipmaps) desc.maxMipmapLevelClamp = static_cast<float>(storage.levels - 1);
    if (!floating && !sampler.read_as_float) desc.flags |= CU_TRSF_READ_AS_INTEGER;
    if (sampler.normalized_coordinates) desc.flags |= CU_TRSF_NORMALIZED_COORDINATES;
    if (sampler.decode_srgb) desc.flags |= CU_TRSF_SRGB;
    return desc;
}

inline Attempt viewing(const ImageArrays& image) noexcept {
    return image.object.name != 0 ? Attempt{"view", image.object} : Attempt{"view a frame"};
}

/// The arrays that a view refers to. Throws if its mapping has ended.
inline ArraysPtr live_arrays(const ImageView& view) {
    auto arrays = view.arrays.lock();
    if (!arrays || (view.turn != 0 && arrays->turn() != view.turn))
        fail(Reason::not_mapped, arrays ? viewing(*arrays) : Attempt{"view an image"},
             "the view's mapping has ended. Take a new view from a new mapping.");
    return arrays;
}

/// One level of a mapped image, with its CUDA context current while this lives.
class ViewedLevel {
public:
    ViewedLevel(const ImageView& view, unsigned level)
        : image_{live_arrays(view)}, attempt_{viewing(*image_)}, scope_{*image_->cuda, attempt_},
          level_{image_->storage.checked_level(level, attempt_)} {}

    [[nodiscard]] CUarray layer(unsigned index) const {
        if (index >= image_->storage.layers)
            fail(Reason::out_of_range, attempt_, "layer ", index, " is outside its layers 0 to ",
                 image_->storage.layers - 1, ". A 3D texture is a single array.");
        return image_->layer(index, level_, attempt_);
    }

    [[nodiscard]] CUmipmappedArray all_levels() const { return whole().mipmap(attempt_); }

    [[nodiscard]] CUsurfObject surface(std::optional<unsigned> index) const {
        return image_->surface(index ? layer(*index) : whole().whole_level(level_, attempt_),
                               attempt_);
    }

    [[nodiscard]] CUtexObject layer_texture(unsigned index, const Sampler& sampler) const {
        if (sampler.mipmaps)
            fail(Reason::invalid_argument, attempt_,
                 "a single layer has a single level. Clear the sampler's mipmaps, and give the "
                 "level.");
        const CUDA_TEXTURE_DESC desc = describe_sampler(sampler, image_->storage, attempt_);
        return image_->objects.texture(image_->cuda, layer(index), desc, attempt_);
    }

    [[nodiscard]] CUtexObject texture(const Sampler& sampler) const {
        if (sampler.mipmaps && level_ != image_->storage.first_level)
            fail(Reason::invalid_argument, attempt_,
                 "a sampler with mipmaps covers every level. Leave out the level.");
        CUDA_TEXTURE_DESC desc = describe_sampler(sampler, image_->storage, attempt_);
        ImageArrays& image = whole();

        // A texture object on one level assumes that its layers follow one another directly. One on
        // all levels does not, and can be clamped to a single level.
        const bool layered =
            is_layered(image.object.target) && works_around(Fault::mipmapped_layers);
        if (layered && !sampler.mipmaps && sampler.normalized_coordinates)
            desc.minMipmapLevelClamp = desc.maxMipmapLevelClamp = static_cast<float>(level_);
        if (sampler.mipmaps || (layered && sampler.normalized_coordinates))
            return image.objects.texture(image.cuda, all_levels(), desc, attempt_);
        if (layered && image.has_levels_between_layers(attempt_))
            fail(Reason::invalid_argument, attempt_,
                 "CUDA samples layers with mipmaps only by coordinates from 0 to 1. Set "
                 "normalized_coordinates, or take one layer's texture.");
        return image.objects.texture(image.cuda, image.whole_level(level_, attempt_), desc,
                                     attempt_);
    }

private:
    [[nodiscard]] ImageArrays& whole() const {
        if (image_->object.target == gl::texture_cube_map && works_around(Fault::whole_cube))
            fail(Reason::unsupported_target, attempt_,
                 "CUDA sees a GL cube map only face by face. Use ",
                 spelled("layer_surface(face), layer_texture(face)",
                         "surface(layer=face), texture(layer=face)"),
                 " or array(face).");
        return *image_;
    }

    ArraysPtr image_;
    Attempt attempt_;
    ContextScope scope_;
    unsigned level_;
};

GLCUDA_END_DETAIL
