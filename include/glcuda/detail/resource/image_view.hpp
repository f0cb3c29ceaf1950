#pragma once

#include <glcuda/detail/interop/image_arrays.hpp>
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
    if (blends && !floating && !sampler.read_as_float)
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

/// An image during one turn or, for arrays that never change, for as long as they live.
class ImageView {
public:
    ImageView() = default;
    ImageView(const ArraysPtr& arrays, bool for_good) noexcept
        : arrays_{arrays}, turn_{for_good ? 0 : arrays->turn()} {}

    [[nodiscard]] ArraysPtr live() const {
        auto arrays = arrays_.lock();
        if (!arrays || (turn_ != 0 && arrays->turn() != turn_))
            fail(Reason::not_mapped, arrays ? attempt(*arrays) : Attempt{"view an image"},
                 "the view's mapping has ended. Take a new view from a new mapping.");
        return arrays;
    }

    [[nodiscard]] Extent extent(unsigned level) const {
        const auto image = live();
        return image->storage.extent(image->storage.checked_level(level, attempt(*image)));
    }

    [[nodiscard]] CUarray array(unsigned index, unsigned level) const {
        return use(level, [&](ImageArrays& image, unsigned checked) {
            return layer(image, index, checked);
        });
    }

    [[nodiscard]] CUmipmappedArray mipmapped_array() const {
        return use(base_level, [](ImageArrays& image, unsigned) {
            return whole(image).mipmap(attempt(image));
        });
    }

    [[nodiscard]] CUsurfObject surface(unsigned level) const {
        return use(level, [](ImageArrays& image, unsigned checked) {
            return image.surface(whole(image).whole_level(checked, attempt(image)), attempt(image));
        });
    }

    [[nodiscard]] CUsurfObject layer_surface(unsigned index, unsigned level) const {
        return use(level, [&](ImageArrays& image, unsigned checked) {
            return image.surface(layer(image, index, checked), attempt(image));
        });
    }

    [[nodiscard]] CUtexObject texture(const Sampler& sampler, unsigned level) const {
        return use(level, [&](ImageArrays& image, unsigned checked) {
            const Attempt own = attempt(image);
            if (sampler.mipmaps && checked != image.storage.first_level)
                fail(Reason::invalid_argument, own,
                     "a sampler with mipmaps covers every level. Leave out the level.");
            auto desc = describe_sampler(sampler, image.storage, own);
            if (sampler.mipmaps)
                return image.objects.get(image.cuda, whole(image).mipmap(own), true, &desc, own);

            // A texture object on one level assumes that its layers follow one another directly.
            const bool layered =
                works_around(Fault::mipmapped_layers) && is_layered(whole(image).object.target);
            if (layered && sampler.normalized_coordinates) {
                desc.minMipmapLevelClamp = desc.maxMipmapLevelClamp = static_cast<float>(checked);
                return image.objects.get(image.cuda, image.mipmap(own), true, &desc, own);
            }
            if (layered && image.has_levels_between_layers(own))
                fail(Reason::invalid_argument, own, "CUDA samples layers with mipmaps only by ",
                     "coordinates from 0 to 1. Set normalized_coordinates, or take one layer's "
                     "texture.");
            return image.objects.get(image.cuda, image.whole_level(checked, own), false, &desc,
                                     own);
        });
    }

    [[nodiscard]] CUtexObject layer_texture(unsigned index, const Sampler& sampler,
                                            unsigned level) const {
        return use(level, [&](ImageArrays& image, unsigned checked) {
            if (sampler.mipmaps)
                fail(Reason::invalid_argument, attempt(image),
                     "a single layer has a single level. ",
                     "Clear the sampler's mipmaps, and give the level.");
            const auto desc = describe_sampler(sampler, image.storage, attempt(image));
            return image.objects.get(image.cuda, layer(image, index, checked), false, &desc,
                                     attempt(image));
        });
    }

    static Attempt attempt(const ImageArrays& image) noexcept {
        return image.object.name != 0 ? Attempt{"view", image.object} : Attempt{"view a frame"};
    }

private:
    template <class Use>
    [[nodiscard]] auto use(unsigned level, Use action) const
        -> decltype(action(std::declval<ImageArrays&>(), level)) {
        const auto image = live();
        const ContextScope scope{*image->cuda, attempt(*image)};
        return action(*image, image->storage.checked_level(level, attempt(*image)));
    }

    static CUarray layer(ImageArrays& image, unsigned index, unsigned level) {
        if (index >= image.storage.layers)
            fail(Reason::out_of_range, attempt(image), "layer ", index,
                 " is outside its layers 0 to ", image.storage.layers - 1,
                 ". A 3D texture is a single array.");
        return image.layer(index, level, attempt(image));
    }

    // The driver's array for a whole cube map has no faces, and reads as zeros.
    static ImageArrays& whole(ImageArrays& image) {
        if (works_around(Fault::whole_cube) && image.object.target == gl::texture_cube_map)
            fail(Reason::unsupported_target, attempt(image), "CUDA sees a GL cube map only ",
                 "face by face. Use layer_surface(face), layer_texture(face) or array(face).");
        return image;
    }

    std::weak_ptr<ImageArrays> arrays_;
    unsigned long long turn_ = 0;
};

GLCUDA_END_DETAIL
