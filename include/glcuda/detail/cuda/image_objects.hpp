#pragma once

#include <glcuda/detail/cuda/streams.hpp>

#include <map>
#include <mutex>

GLCUDA_BEGIN_DETAIL

/// The surface and texture objects of one image, made on first use and kept for later mappings.
/// Any thread may ask for one.
class ImageObjects {
public:
    CUsurfObject surface(const ContextPtr& context, CUarray array, const Attempt& attempt) {
        CUDA_RESOURCE_DESC source{};
        source.res.array.hArray = array;
        const std::lock_guard lock{mutex_};
        auto& object = objects_[{array, 0}];
        if (!object)
            object = make_handle(context, attempt, driver().surface_create,
                                 driver().surface_destroy, &source);
        return object.get();
    }

    CUtexObject texture(const ContextPtr& context, CUarray array, const CUDA_TEXTURE_DESC& sampler,
                        const Attempt& attempt) {
        CUDA_RESOURCE_DESC source{};
        source.res.array.hArray = array;
        return texture_on(context, array, source, sampler, attempt);
    }

    CUtexObject texture(const ContextPtr& context, CUmipmappedArray levels,
                        const CUDA_TEXTURE_DESC& sampler, const Attempt& attempt) {
        CUDA_RESOURCE_DESC source{};
        source.resType = CU_RESOURCE_TYPE_MIPMAPPED_ARRAY;
        source.res.mipmap.hMipmappedArray = levels;
        return texture_on(context, levels, source, sampler, attempt);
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
    CUtexObject texture_on(const ContextPtr& context, void* array, const CUDA_RESOURCE_DESC& source,
                           const CUDA_TEXTURE_DESC& sampler, const Attempt& attempt) {
        unsigned long long options = 1; // Each field fits in six bits. 0 is the surface object.
        for (const unsigned field : {sampler.flags, static_cast<unsigned>(sampler.addressMode[0]),
                                     static_cast<unsigned>(sampler.filterMode),
                                     static_cast<unsigned>(sampler.mipmapFilterMode),
                                     static_cast<unsigned>(sampler.minMipmapLevelClamp),
                                     static_cast<unsigned>(sampler.maxMipmapLevelClamp)})
            options = options << 6U | field;
        const std::lock_guard lock{mutex_};
        auto& object = objects_[{array, options}];
        if (!object)
            object = make_handle(context, attempt, driver().texture_create,
                                 driver().texture_destroy, &source, &sampler, nullptr);
        return object.get();
    }

    std::mutex mutex_;
    std::map<std::pair<void*, unsigned long long>, CudaHandle<unsigned long long>> objects_;
};

GLCUDA_END_DETAIL
