// No document promises that GL and CUDA tile an image alike, so glcuda tries it before relying on
// it.
#pragma once

#include <glcuda/detail/common/copy_3d.hpp>
#include <glcuda/detail/common/pixels.hpp>
#include <glcuda/detail/common/refusals.hpp>
#include <glcuda/detail/shared/import.hpp>
#include <glcuda/detail/shared/shared_arrays.hpp>

GLCUDA_BEGIN_DETAIL

/// A GL texture on arrays that lie in a block. The caller checks for GL errors.
inline GLName make_texture_on(ShareGroup& group, const ImageArrays& arrays, const Block& block,
                              std::shared_ptr<Import>& imported, const Attempt& attempt) {
    const SharedGL& api = group.gl<SharedGL>();
    Exportable memory{block.address, block.size, attempt};
    imported = Import::of(group, memory, attempt);
    const unsigned target = arrays.object.target;
    const auto put_on_memory = [&] {
        const Extent size = arrays.storage.stacked_extent(0);
        const int levels = as_int(arrays.storage.levels), width = as_int(size.width),
                  height = as_int(size.height);
        const unsigned format = arrays.storage.format.sized_name();
        const std::size_t offset = block.address - memory.start;
        if (has_depth(target))
            api.tex_storage_mem_3d(target, levels, format, width, height, as_int(size.depth),
                                   imported->name(), offset);
        else
            api.tex_storage_mem_2d(target, levels, format, width, height, imported->name(), offset);
    };
    const Action allocate{put_on_memory};
    return make_texture(api, target, arrays.storage, attempt, &allocate);
}

/// A small image of awkward size, with levels and layers. Its format is of unsigned integers.
inline Storage trial_image(unsigned target, std::size_t texel_size) noexcept {
    const unsigned r8ui = 0x8232, r16ui = 0x8234, r32ui = 0x8236, rg32ui = 0x823C,
                   rgba32ui = 0x8D70;
    Storage storage;
    storage.format = describe_format(texel_size == 1   ? r8ui
                                     : texel_size == 2 ? r16ui
                                     : texel_size == 4 ? r32ui
                                     : texel_size == 8 ? rg32ui
                                                       : rgba32ui);
    // The width reaches into a third tile.
    storage.base_extent.width = static_cast<unsigned>(144 / texel_size + 1);
    storage.base_extent.height = target == gl::texture_2d ? 140 : 84;
    storage.base_extent.depth = target == gl::texture_3d ? 5 : 1;
    storage.layers = is_layered(target) ? 3 : 1;
    storage.levels = 3;
    return storage;
}

/// GL writes every level of a trial image. CUDA reads each whole, and its last layer by itself.
inline bool layouts_agree(const Placement& placement, unsigned target, std::size_t texel_size,
                          const Attempt& attempt) {
    const SharedGL& api = placement.group->gl<SharedGL>();
    const Storage storage = trial_image(target, texel_size);
    SharedArrays arrays{placement.cuda, target, storage, attempt};
    const auto stream = make_stream(placement.cuda, attempt);
    const GLErrorTrap trap{api};
    std::shared_ptr<Import> imported;
    const GLName texture =
        make_texture_on(*placement.group, arrays, *arrays.block(), imported, attempt);

    std::vector<std::vector<unsigned char>> written(storage.levels);
    unsigned noise = 1;
    for (unsigned level = 0; level < storage.levels; ++level) {
        const CopySize size = level_size(storage, level);
        written[level].resize(size.row_bytes * size.rows * size.slices);
        for (unsigned char& byte : written[level]) {
            noise = noise * 69069 + 1;
            byte = static_cast<unsigned char>(noise >> 24U);
        }
        transfer_level(api, {texture.get(), target}, storage, level, true, written[level].data(),
                       attempt);
    }
    api.finish();
    const unsigned error = trap.take();
    if (error == gl::out_of_memory)
        fail(Reason::out_of_memory, attempt, "GL is out of memory. Free some, or ask for less.");

    // Whether an array holds the last bytes of those that were written.
    const auto holds = [&](CUarray array, const CopySize& size,
                           const std::vector<unsigned char>& bytes) {
        std::vector<unsigned char> read(size.row_bytes * size.rows * size.slices);
        copy_3d(CopySide::in(array), CopySide::on_host(read.data(), size.row_bytes), size,
                stream.get(), attempt);
        driver().stream_synchronize.checked(attempt, stream.get());
        return std::equal(read.rbegin(), read.rend(), bytes.rbegin());
    };
    bool agree = error == 0;
    for (unsigned level = 0; level < storage.levels && agree; ++level) {
        const CopySize size = level_size(storage, level);
        agree = holds(arrays.whole_level(level, attempt), size, written[level]) &&
                (!is_layered(target) || holds(arrays.layer(storage.layers - 1, level, attempt),
                                              {size.row_bytes, size.rows, 1}, written[level]));
    }
    return agree;
}

/// Whether a texture of this target and texel size can lie on CUDA's memory. That is tried once in
/// each share group. The CUDA context must be current.
inline bool can_share_images(const Placement& placement, unsigned target, std::size_t texel_size,
                             const Attempt& attempt) {
    if (placement.staged || !placement.group->gl<SharedGL>().has_memory_import ||
        !can_export(placement.cuda->device(), attempt))
        return false;

    using Key = std::array<std::uint64_t, 3>;
    static std::mutex mutex;
    static auto* const known = new std::map<Key, bool>;
    const Key key{key_of(placement.group), target, texel_size};
    const std::lock_guard lock{mutex};
    if (const auto found = known->find(key); found != known->end()) return found->second;
    bool agree = false;
    const auto error =
        error_from([&] { agree = layouts_agree(placement, target, texel_size, attempt); });
    if (!error) return (*known)[key] = agree;

    // A driver with larger tiles finds the memory too small. A refusal may pass, so it is not kept.
    const bool can_mirror = error->result() == CUDA_ERROR_INVALID_VALUE ||
                            error->result() == CUDA_ERROR_NOT_SUPPORTED ||
                            error->reason() == Reason::not_shareable;
    if (!can_mirror && (!placement.may_fall_back() || !is_refusal(*error))) raise(*error);
    return false;
}

GLCUDA_END_DETAIL
