#pragma once

#include <glcuda/detail/common/copy_3d.hpp>
#include <glcuda/detail/core/image_arrays.hpp>

GLCUDA_BEGIN_DETAIL

/// Arrays that only CUDA sees, for the links that copy.
class PrivateArrays final : public ImageArrays {
public:
    PrivateArrays(const ContextPtr& context, const GLObject& image, const Storage& shape,
                  bool writable, const Attempt& attempt)
        : ImageArrays{context, image, shape}, writable_{writable} {
        const CUDA_ARRAY3D_DESCRIPTOR desc = describe(storage.first_level, false);
        levels_ = make_handle(cuda, attempt, common_driver().mipmap_create,
                              common_driver().mipmap_destroy, &desc, storage.levels);
    }

    ~PrivateArrays() override {
        cuda->clean_up([] { wait_for_context({"clean up"}); });
        destroy_objects();
    }

    CUmipmappedArray mipmap(const Attempt& attempt) override {
        const std::lock_guard lock{mutex_};
        note_use(used_whole_, used_layer_, attempt);
        return levels_.get();
    }

    // CUDA has no view of one layer of an array that it allocated, so a layer is a further copy.
    CUarray layer(unsigned index, unsigned level, const Attempt& attempt) override {
        if (!is_layered(object.target)) return level_of(levels_.get(), level, attempt);
        if (turn() == 0)
            fail(Reason::not_mapped, attempt,
                 "with the fallback, a single layer is a copy. Take it from a mapping's view.");
        const std::lock_guard lock{mutex_};
        note_use(used_layer_, used_whole_, attempt);
        Layer& copy = layers_[{level, index}];
        if (!copy.array) {
            const CUDA_ARRAY3D_DESCRIPTOR desc = describe(level, true);
            copy.array = make_handle(cuda, attempt, common_driver().array_create,
                                     common_driver().array_destroy, &desc);
        }
        if (!copy.in_use) {
            copy_3d(slice(level, index, attempt), CopySide::in(copy.array.get()), layer_size(level),
                    stream_, attempt);
            // The caller may have ordered another stream after the map, but not after this copy.
            driver().stream_synchronize.checked(attempt, stream_);
        }
        copy.in_use = true;
        return copy.array.get();
    }

    void begin_turn(CUstream stream, const Attempt& attempt) override {
        stream_ = stream;
        used_whole_ = used_layer_ = false;
        ImageArrays::begin_turn(stream, attempt);
    }

    void finish_turn(CUstream stream, const Attempt& attempt) override {
        used_whole_ = used_layer_ = false;
        for (auto& [place, copy] : layers_) {
            const auto [level, index] = place;
            if (std::exchange(copy.in_use, false) && writable_)
                copy_3d(CopySide::in(copy.array.get()), slice(level, index, attempt),
                        layer_size(level), stream, attempt);
        }
    }

private:
    struct Layer {
        CudaHandle<CUarray> array;
        bool in_use = false;
    };

    [[nodiscard]] CopySize layer_size(unsigned level) const noexcept {
        return {level_size(storage, level).row_bytes, level_size(storage, level).rows, 1};
    }

    [[nodiscard]] CopySide slice(unsigned level, unsigned z, const Attempt& attempt) const {
        return CopySide::in(level_of(levels_.get(), level, attempt), 0, 0, z);
    }

    void note_use(bool& this_way, bool other_way, const Attempt& attempt) const {
        if (other_way && writable_)
            fail(Reason::invalid_argument, attempt,
                 "with the fallback, a single layer is a copy, which surface(), texture() and "
                 "mipmapped_array() would not see. Use single layers or the whole image in one "
                 "mapping.");
        this_way = true;
    }

    CudaHandle<CUmipmappedArray> levels_;
    std::mutex mutex_;
    std::map<std::pair<unsigned, unsigned>, Layer> layers_; ///< By level and index.
    CUstream stream_ = nullptr;
    bool writable_, used_whole_ = false, used_layer_ = false;
};

GLCUDA_END_DETAIL
