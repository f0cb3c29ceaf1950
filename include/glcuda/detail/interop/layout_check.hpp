#pragma once

#include <glcuda/detail/interop/import.hpp>
#include <glcuda/detail/interop/placement.hpp>
#include <glcuda/detail/interop/shared_arrays.hpp>

GLCUDA_BEGIN_DETAIL

inline GLName make_texture_on(ShareGroup& group, const SharedArrays& arrays,
                              std::shared_ptr<Import>& imported, const Attempt& attempt) {
    Exportable memory{arrays.block->address, arrays.block->size, attempt};
    const std::size_t offset = arrays.block->address - memory.start;
    imported = Import::of(group, memory, attempt);
    arrays.block->seen_by_gl = true;
    return make_texture(group.gl(), arrays.object.target, arrays.storage, attempt, imported->name(),
                        offset);
}

/// GL writes a small image of awkward size, with levels and layers, and CUDA reads it.
inline bool layouts_agree(const Placement& placement, unsigned target, const Attempt& attempt) {
    const GL& api = placement.group->gl();
    Storage storage;
    storage.format = describe_format(0x8058); // GL_RGBA8
    storage.base_extent = {37, 140, target == gl::texture_3d ? 5U : 1U};
    storage.layers = is_layered(target) ? 3 : 1;
    storage.levels = 2;
    SharedArrays arrays{placement.cuda, target, storage, attempt};
    const auto stream = make_stream(placement.cuda, attempt);
    const GLErrorTrap trap{api};
    std::shared_ptr<Import> imported;
    const GLName texture = make_texture_on(*placement.group, arrays, imported, attempt);
    for (unsigned level = 0; level < storage.levels; ++level) {
        const CopySize size = arrays.copy_size(level);
        std::vector<unsigned> written(size.row_bytes / 4 * size.rows * size.slices),
            read(written.size());
        for (std::size_t i = 0; i < written.size(); ++i) written[i] = static_cast<unsigned>(i + 1);
        transfer_level(api, {texture.get(), target}, storage, level, true,
                       reinterpret_cast<unsigned char*>(written.data()), attempt);
        api.finish();
        if (trap.take() != 0) return false;
        copy_3d(CopySide::in(arrays.whole_level(level, attempt)),
                CopySide::on_host(read.data(), size.row_bytes), size, stream.get(), attempt);
        driver().stream_synchronize.checked(attempt, stream.get());
        if (read != written) return false;
    }
    return true;
}

/// Whether a texture of this target can lie on CUDA's memory. Nothing promises that the two APIs
/// tile it alike, so that is tried once in each share group. The CUDA context must be current.
inline bool can_share_images(const Placement& placement, unsigned target, const Attempt& attempt) {
    if (placement.staged || !placement.group->gl().has_memory_import ||
        !can_export(placement.cuda->device(), attempt))
        return false;

    static std::mutex mutex;
    static auto* const known = new std::map<std::pair<const ShareGroup*, unsigned>, bool>;
    const std::lock_guard lock{mutex};
    const auto found = known->find({placement.group, target});
    if (found != known->end()) return found->second;
    bool agree = false;
    const auto error = error_from([&] { agree = layouts_agree(placement, target, attempt); });
    // A driver with larger tiles finds the memory too small.
    if (error && error->result() != CUDA_ERROR_INVALID_VALUE &&
        error->result() != CUDA_ERROR_NOT_SUPPORTED)
        raise(*error);
    return (*known)[{placement.group, target}] = agree;
}

GLCUDA_END_DETAIL
