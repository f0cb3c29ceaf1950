#pragma once

#include <glcuda/detail/common/copy_3d.hpp>
#include <glcuda/detail/common/kernels.hpp>
#include <glcuda/detail/core/resource.hpp>
#include <glcuda/detail/shared/merge_kernel.hpp>
#include <glcuda/detail/shared/ptx.hpp>

GLCUDA_BEGIN_DETAIL

/// CUDA's memory, which GL cannot import, and a registered GL object that is kept equal to it by
/// copies on the GPU.
class MirroredLink final : public Link {
public:
    MirroredLink(const LinkSpec& of, Backing&& memory, std::unique_ptr<Link> mirror,
                 const Attempt& attempt)
        : Link{of, Transport::mirrored}, mirror_{std::move(mirror)} {
        backing = std::move(memory);
        registration = mirror_->registration;
        if (!is_buffer() || spec.access != Access::read_write) return;
        last_seen_ =
            make_handle(cuda(), attempt, driver().mem_alloc, driver().mem_free, spec.storage.bytes);
        merge_ = load_kernel(*cuda(), merge_ptx, "glcuda_merge", attempt);
    }

    void prepare(bool offer, const Attempt& attempt) override { mirror_->prepare(offer, attempt); }

    // CUDA may write to a buffer between mappings, so only the bytes that GL changed are taken.
    void after_map(CUstream stream, const Attempt& attempt) override {
        mirror_->after_map(stream, attempt);
        if (spec.access == Access::write_discard) return;
        if (!last_seen_) return copy(mirror_->backing, backing, stream, attempt);
        const auto bytes_at = [](CUdeviceptr address) {
            return reinterpret_cast<unsigned char*>(address);
        };
        const kernel::Merge job{bytes_at(backing.address), bytes_at(mirror_->backing.address),
                                bytes_at(last_seen_.get()), spec.storage.bytes};
        if (written_) launch(merge_, blocks_for(job.bytes / 4 + 1), job, stream, attempt);
    }

    void before_unmap(CUstream stream, const Attempt& attempt) override {
        if (spec.access == Access::read_only) return;
        copy(backing, mirror_->backing, stream, attempt);
        if (last_seen_) copy(mirror_->backing, {last_seen_.get()}, stream, attempt);
        written_ = true;
    }

    [[nodiscard]] bool can_release_now() const noexcept override {
        return mirror_->can_release_now();
    }

    void release_cuda_side() noexcept override {
        mirror_->release_cuda_side();
        last_seen_.reset();
        Link::release_cuda_side();
    }

private:
    void copy(const Backing& from, const Backing& to, CUstream stream,
              const Attempt& attempt) const {
        if (is_buffer())
            return common_driver().copy_on_device.checked(attempt, to.address, from.address,
                                                          spec.storage.bytes, stream);
        for (unsigned level = 0; level < spec.storage.levels; ++level)
            copy_3d(CopySide::in(from.arrays->whole_level(level, attempt)),
                    CopySide::in(to.arrays->whole_level(level, attempt)),
                    level_size(spec.storage, level), stream, attempt);
    }

    CudaHandle<CUdeviceptr> last_seen_;
    std::unique_ptr<Link> mirror_;
    CUfunction merge_ = nullptr;
    bool written_ = false;
};

/// For CUDA's memory and a GL object that does not lie on it. The caller owns the result.
inline Link* link_two_copies(const LinkSpec& spec, Backing backing, const Attempt& attempt) {
    std::unique_ptr<Link> link{make_link(spec, backing, attempt)};
    if (!link->is_registration()) return link.release();
    return new MirroredLink{spec, std::move(backing), std::move(link), attempt};
}

GLCUDA_END_DETAIL
