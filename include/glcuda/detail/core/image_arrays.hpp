#pragma once

#include <glcuda/detail/common/copy_3d.hpp>
#include <glcuda/detail/cuda/image_objects.hpp>
#include <glcuda/detail/core/tiling.hpp>

GLCUDA_BEGIN_DETAIL

struct Block;

/// CUDA's side of an image: its arrays, and the surface and texture objects on them.
/// Every member that takes an Attempt is called with the CUDA context current.
class ImageArrays : Immovable {
public:
    ImageArrays(ContextPtr context, const GLObject& image, const Storage& shape)
        : cuda{std::move(context)}, object{image}, storage{shape} {}
    virtual ~ImageArrays() = default;

    /// The pool's memory that the arrays lie on, if GL could put a texture on it too.
    [[nodiscard]] virtual std::shared_ptr<Block> shareable_block() const { return nullptr; }

    /// Every level and layer, and one layer or face of one level.
    virtual CUmipmappedArray mipmap(const Attempt&) = 0;
    virtual CUarray layer(unsigned index, unsigned level, const Attempt&) = 0;

    /// Every layer of a level.
    CUarray whole_level(unsigned level, const Attempt& attempt) {
        return is_layered(object.target) ? level_of(mipmap(attempt), level, attempt)
                                         : layer(0, level, attempt);
    }

    /// Whether the layers of a level have other levels between them, even ones that GL has dropped.
    bool has_levels_between_layers(const Attempt& attempt) {
        CUarray second = nullptr;
        return storage.levels > 1 ||
               driver().mipmap_level(&second, mipmap(attempt), 1) != CUDA_ERROR_INVALID_VALUE;
    }

    CUsurfObject surface(CUarray array, const Attempt& attempt) {
        return objects.surface(cuda, array, attempt);
    }

    /// CUDA's turn, in which views are valid. `finish_work` is the last work in its stream.
    virtual void begin_turn(CUstream, const Attempt&) { turn_ = ++turns_; }
    virtual void finish_work(CUstream, const Attempt&) {}
    void end_turn() noexcept { turn_ = 0; }

    /// Different for every turn, and 0 between them.
    [[nodiscard]] unsigned long long turn() const noexcept { return turn_; }

    /// Of one level, or of one layer of it, as CUDA wants it.
    [[nodiscard]] CUDA_ARRAY3D_DESCRIPTOR describe(unsigned level, bool one_layer) const noexcept {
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
                array_format(texels.type),
                texels.channels,
                kind | CUDA_ARRAY3D_SURFACE_LDST};
    }

    [[nodiscard]] CopySize copy_size(unsigned level) const noexcept {
        const Extent extent = storage.stacked_extent(level);
        return {extent.width * storage.format.stored().size(), extent.height, extent.depth};
    }

    const ContextPtr cuda;
    GLObject object; ///< Its name is 0 for as long as GL has no texture on it.
    const Storage storage;
    ImageObjects objects;

protected:
    /// `level` is GL's number; a mipmapped array counts from the base level.
    CUarray level_of(CUmipmappedArray levels, unsigned level, const Attempt& attempt) const {
        CUarray array = nullptr;
        driver().mipmap_level.checked(attempt, &array, levels, level - storage.first_level);
        return array;
    }

private:
    static CUarray_format array_format(ElementType type) noexcept {
        switch (type) {
        case ElementType::uint8: return CU_AD_FORMAT_UNSIGNED_INT8;
        case ElementType::uint16: return CU_AD_FORMAT_UNSIGNED_INT16;
        case ElementType::uint32: return CU_AD_FORMAT_UNSIGNED_INT32;
        case ElementType::int8: return CU_AD_FORMAT_SIGNED_INT8;
        case ElementType::int16: return CU_AD_FORMAT_SIGNED_INT16;
        case ElementType::int32: return CU_AD_FORMAT_SIGNED_INT32;
        case ElementType::float16: return CU_AD_FORMAT_HALF;
        default: return CU_AD_FORMAT_FLOAT;
        }
    }

    unsigned long long turns_ = 0;
    std::atomic<unsigned long long> turn_{0};
};

using ArraysPtr = std::shared_ptr<ImageArrays>;

GLCUDA_END_DETAIL
