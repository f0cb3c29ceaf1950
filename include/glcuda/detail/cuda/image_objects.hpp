#pragma once

#include <glcuda/detail/cuda/streams.hpp>

#include <map>
#include <mutex>

GLCUDA_BEGIN_DETAIL

/// The surface and texture objects of one image, made on first use and kept for later mappings.
/// Any thread may ask for one.
class ImageObjects {
public:
    /// A surface object if `sampler` is null. `array` is a CUarray, or a CUmipmappedArray.
    unsigned long long get(const ContextPtr& context, void* array, bool mipmapped,
                           const CUDA_TEXTURE_DESC* sampler, const Attempt& attempt) {
        unsigned long long options = 0;
        if (sampler != nullptr)
            for (const unsigned field :
                 {1U, sampler->flags, static_cast<unsigned>(sampler->addressMode[0]),
                  static_cast<unsigned>(sampler->filterMode),
                  static_cast<unsigned>(sampler->mipmapFilterMode),
                  static_cast<unsigned>(sampler->minMipmapLevelClamp),
                  static_cast<unsigned>(sampler->maxMipmapLevelClamp)})
                options = options << 6U | field;
        const std::lock_guard lock{mutex_};
        auto& object = objects_[{array, options}];
        if (object) return object.get();

        CUDA_RESOURCE_DESC desc{};
        desc.resType = mipmapped ? CU_RESOURCE_TYPE_MIPMAPPED_ARRAY : CU_RESOURCE_TYPE_ARRAY;
        if (mipmapped) desc.res.mipmap.hMipmappedArray = static_cast<CUmipmappedArray>(array);
        else desc.res.array.hArray = static_cast<CUarray>(array);
        const Driver& cu = driver();
        object = sampler != nullptr
                     ? make_handle(context, attempt, cu.texture_create, cu.texture_destroy, &desc,
                                   sampler, nullptr)
                     : make_handle(context, attempt, cu.surface_create, cu.surface_destroy, &desc);
        return object.get();
    }

    /// A driver may hand out new arrays at every map. This bounds what that leaves behind.
    void trim(std::size_t most, const Attempt& attempt) {
        const std::lock_guard lock{mutex_};
        if (objects_.size() < most) return;
        wait_for_context(attempt);
        objects_.clear();
    }

    void clear() noexcept { objects_.clear(); }

private:
    std::mutex mutex_;
    std::map<std::pair<void*, unsigned long long>, CudaHandle<unsigned long long>> objects_;
};

GLCUDA_END_DETAIL
