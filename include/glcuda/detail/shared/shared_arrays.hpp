#pragma once

#include <glcuda/detail/common/shared_objects.hpp>
#include <glcuda/detail/core/image_arrays.hpp>
#include <glcuda/detail/core/tiling.hpp>
#include <glcuda/detail/shared/exportable.hpp>
#include <glcuda/detail/shared/pool.hpp>

GLCUDA_BEGIN_DETAIL

/// GL leaves room for every level of a texture that has more than one.
inline unsigned levels_in_memory(const Storage& storage) noexcept {
    return storage.levels > 1 ? storage.full_levels() : 1;
}

/// GL starts a texture only at a multiple of 1024.
inline std::size_t image_bytes(const Storage& storage, unsigned target) noexcept {
    const unsigned levels = levels_in_memory(storage);
    return round_up(is_layered(target) ? layer_stride(storage, levels) * storage.layers
                                       : tiled_bytes(storage, target, levels),
                    1024);
}

/// Arrays on shareable memory, which GL can put a texture on as well. They never change.
class SharedArrays final : public ImageArrays {
public:
    SharedArrays(const ContextPtr& context, unsigned target, const Storage& shape,
                 const Attempt& attempt)
        : ImageArrays{context, {0, target}, shape}, block_{allocate_block(
                                                        context, image_bytes(shape, target),
                                                        attempt)},
          memory_{SharedObjects::get<External>(
              {SharedObjects::cuda_import, context->id(), key_of(block_->slab.get())},
              [&] { return std::make_shared<External>(*block_, attempt); })},
          levels_{place(0, false, attempt)} {}

    ~SharedArrays() override {
        cuda->clean_up([] { wait_for_context({"clean up"}); });
        destroy_objects();
    }

    CUmipmappedArray mipmap(const Attempt&) override { return levels_.get(); }

    CUarray layer(unsigned index, unsigned level, const Attempt& attempt) override {
        if (!is_layered(object.target)) return level_of(levels_.get(), level, attempt);
        const std::lock_guard lock{mutex_};
        CudaHandle<CUmipmappedArray>& one = layers_[index];
        if (!one)
            one = place(index * layer_stride(storage, levels_in_memory(storage)), true, attempt);
        return level_of(one.get(), level, attempt);
    }

    [[nodiscard]] const std::shared_ptr<Block>& block() const noexcept { return block_; }

private:
    /// A slab as CUDA sees memory of other APIs, which is the only way to put an array on it.
    struct External {
        External(const Block& part, const Attempt& attempt) : slab{part.slab} {
            const Exportable memory{part.address, part.size, attempt};
            if (!memory.is_importable())
                fail(Reason::not_shareable, attempt, "%s", memory.obstacle.c_str());
            ExportedHandle exported{memory.physical, attempt};
            CUDA_EXTERNAL_MEMORY_HANDLE_DESC desc{};
            desc.size = memory.size;
#ifdef _WIN32
            desc.type = CU_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_WIN32;
            desc.handle.win32.handle = exported.value;
#else
            desc.type = CU_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD;
            desc.handle.fd = exported.value;
#endif
            handle = make_handle(part.context, attempt, shared_driver().external_import,
                                 shared_driver().external_destroy, &desc);
            exported.mark_imported();
        }

        std::shared_ptr<Slab> slab; ///< Keeps its address, which is this object's key, from reuse.
        CudaHandle<CUexternalMemory> handle;
    };

    [[nodiscard]] CudaHandle<CUmipmappedArray> place(std::size_t offset, bool one_layer,
                                                     const Attempt& attempt) const {
        CUDA_EXTERNAL_MEMORY_MIPMAPPED_ARRAY_DESC desc{};
        desc.offset = block_->address - block_->slab->chunk.address() + offset;
        desc.arrayDesc = describe(0, one_layer);
        desc.arrayDesc.Flags |= CUDA_ARRAY3D_COLOR_ATTACHMENT;
        desc.numLevels =
            works_around(Fault::full_mip_chain) ? levels_in_memory(storage) : storage.levels;
        return make_handle(cuda, attempt, shared_driver().external_mipmap,
                           common_driver().mipmap_destroy, memory_->handle.get(), &desc);
    }

    std::shared_ptr<Block> block_;
    std::shared_ptr<External> memory_;
    CudaHandle<CUmipmappedArray> levels_;
    std::mutex mutex_;
    std::map<unsigned, CudaHandle<CUmipmappedArray>> layers_;
};

GLCUDA_END_DETAIL
