#pragma once

#include <glcuda/detail/core/cuda_context.hpp>
#include <glcuda/detail/core/storage.hpp>

#include <map>

GLCUDA_BEGIN_DETAIL

/// CUDA's side of an image: its arrays, and the surface and texture objects on them, which are made
/// at first use and kept for later mappings. Every member that takes an Attempt is called with the
/// CUDA context current, on any thread.
class ImageArrays : Immovable {
public:
    GLCUDA_OUTLINE ImageArrays(const ContextPtr& context, const GLObject& image,
                               const Storage& shape)
        : cuda{context}, object{image}, storage{shape} {}

    GLCUDA_OUTLINE virtual ~ImageArrays() { destroy_objects(); }

    /// Every level and layer, and one layer or face of one level.
    virtual CUmipmappedArray mipmap(const Attempt&) = 0;
    virtual CUarray layer(unsigned index, unsigned level, const Attempt&) = 0;

    /// CUDA's turn, in which views are valid. `finish_turn` adds the last work to its stream.
    virtual void begin_turn(CUstream, const Attempt&) { turn_ = ++turns_; }
    virtual void finish_turn(CUstream, const Attempt&) {}
    void end_turn() noexcept { turn_ = 0; }

    /// Different for every turn, and 0 between them.
    [[nodiscard]] unsigned long long turn() const noexcept { return turn_; }

    /// Every layer of a level.
    GLCUDA_OUTLINE CUarray whole_level(unsigned level, const Attempt& attempt) {
        return is_layered(object.target) ? level_of(mipmap(attempt), level, attempt)
                                         : layer(0, level, attempt);
    }

    /// Whether the layers of a level have other levels between them, even ones that GL has dropped.
    GLCUDA_OUTLINE bool has_levels_between_layers(const Attempt& attempt) {
        CUarray second = nullptr;
        return storage.levels > 1 ||
               driver().mipmap_level(&second, mipmap(attempt), 1) != CUDA_ERROR_INVALID_VALUE;
    }

    CUsurfObject surface(CUarray array, const Attempt& attempt) {
        return object_on(array, nullptr, nullptr, attempt);
    }

    /// A texture object on `array` or, if that is null, on `levels`. With no sampler, a surface
    /// object.
    GLCUDA_OUTLINE unsigned long long object_on(CUarray array, CUmipmappedArray levels,
                                                const CUDA_TEXTURE_DESC* sampler,
                                                const Attempt& attempt) {
        CUDA_RESOURCE_DESC source{};
        source.resType =
            array != nullptr ? CU_RESOURCE_TYPE_ARRAY : CU_RESOURCE_TYPE_MIPMAPPED_ARRAY;
        if (array != nullptr) source.res.array.hArray = array;
        else source.res.mipmap.hMipmappedArray = levels;
        const Key key{array != nullptr ? static_cast<void*>(array) : levels,
                      sampler != nullptr ? options_of(*sampler) : 0};
        const std::lock_guard lock{mutex_};
        if (const auto known = objects_.find(key); known != objects_.end()) return known->second;
        unsigned long long made = 0;
        if (sampler != nullptr)
            driver().texture_create.checked(attempt, &made, &source, sampler, nullptr);
        else driver().surface_create.checked(attempt, &made, &source);
        objects_.emplace(key, made);
        return made;
    }

    /// Of one level, or of one layer of it, as CUDA wants it.
    [[nodiscard]] GLCUDA_OUTLINE CUDA_ARRAY3D_DESCRIPTOR describe(unsigned level,
                                                                  bool one_layer) const noexcept {
        // In ElementType's order.
        static constexpr CUarray_format formats[] = {
            CU_AD_FORMAT_UNSIGNED_INT8, CU_AD_FORMAT_UNSIGNED_INT16, CU_AD_FORMAT_UNSIGNED_INT32,
            CU_AD_FORMAT_SIGNED_INT8,   CU_AD_FORMAT_SIGNED_INT16,   CU_AD_FORMAT_SIGNED_INT32,
            CU_AD_FORMAT_HALF,          CU_AD_FORMAT_FLOAT};
        const Texels texels = storage.format.stored();
        const Extent extent = storage.stacked_extent(level);
        const bool flat =
            one_layer || (!is_layered(object.target) && object.target != gl::texture_3d);
        const unsigned kind = flat                        ? CUDA_ARRAY3D_TEXTURE_GATHER
                              : is_layered(object.target) ? CUDA_ARRAY3D_LAYERED
                                                          : 0;
        return {extent.width,
                extent.height,
                flat ? 0 : extent.depth,
                formats[static_cast<int>(texels.type)],
                texels.channels,
                kind | CUDA_ARRAY3D_SURFACE_LDST};
    }

    const ContextPtr cuda;
    GLObject object; ///< Its name is 0 for as long as GL has no texture on it.
    const Storage storage;

protected:
    /// `level` is GL's number; a mipmapped array counts from the base level.
    CUarray level_of(CUmipmappedArray levels, unsigned level, const Attempt& attempt) const {
        CUarray array = nullptr;
        driver().mipmap_level.checked(attempt, &array, levels, level - storage.first_level);
        return array;
    }

    [[nodiscard]] std::size_t object_count() const noexcept { return objects_.size(); }

    /// Only between turns, and once no kernel uses the objects.
    GLCUDA_OUTLINE void destroy_objects() noexcept {
        if (objects_.empty()) return;
        cuda->clean_up([this] {
            for (const auto& [key, made] : objects_)
                (key.second != 0 ? driver().texture_destroy : driver().surface_destroy)
                    .reported(made);
        });
        objects_.clear();
    }

private:
    using Key = std::pair<void*, unsigned long long>;

    /// Each field fits in six bits. It is never 0, which stands for the surface object.
    static unsigned long long options_of(const CUDA_TEXTURE_DESC& sampler) noexcept {
        unsigned long long options = 1;
        for (const unsigned field : {sampler.flags, static_cast<unsigned>(sampler.addressMode[0]),
                                     static_cast<unsigned>(sampler.filterMode),
                                     static_cast<unsigned>(sampler.mipmapFilterMode),
                                     static_cast<unsigned>(sampler.minMipmapLevelClamp),
                                     static_cast<unsigned>(sampler.maxMipmapLevelClamp)})
            options = options << 6U | field;
        return options;
    }

    std::mutex mutex_;
    std::map<Key, unsigned long long> objects_;
    unsigned long long turns_ = 0;
    std::atomic<unsigned long long> turn_{0};
};

using ArraysPtr = std::shared_ptr<ImageArrays>;

GLCUDA_END_DETAIL
