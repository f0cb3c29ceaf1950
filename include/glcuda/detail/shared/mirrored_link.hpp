#pragma once

#include <glcuda/detail/common/kernels.hpp>
#include <glcuda/detail/interop/gl_memory.hpp>

GLCUDA_BEGIN_DETAIL

/// CUDA's memory, which GL cannot import, and a registered GL object that is kept equal to it by
/// copies on the GPU.
class MirroredLink final : public Link {
public:
    MirroredLink(const LinkSpec& spec, Backing backing, std::unique_ptr<Link> mirror,
                 const Attempt& attempt)
        : Link{spec, std::move(backing)}, mirror_{std::move(mirror)} {
        if (is_buffer() && spec.access == Access::read_write)
            last_seen_ = make_handle(cuda(), attempt, driver().mem_alloc, driver().mem_free,
                                     spec.storage.bytes);
    }

    [[nodiscard]] Transport transport() const noexcept override { return Transport::mirrored; }
    [[nodiscard]] bool has_two_copies() const noexcept override { return true; }
    [[nodiscard]] CUgraphicsResource handle() const noexcept override { return mirror_->handle(); }

    void before_map(BufferSteering& steering, const Attempt& attempt) override {
        mirror_->before_map(steering, attempt);
    }
    bool recover(bool first, const Attempt& attempt) override {
        return mirror_->recover(first, attempt);
    }

    // CUDA may write to a buffer between mappings, so only the bytes that GL changed are taken.
    void after_map(CUstream stream, const Attempt& attempt) override {
        mirror_->after_map(stream, attempt);
        if (spec_.access == Access::write_discard) return;
        if (!last_seen_) return copy(*mirror_, *this, stream, attempt);
        const kernel::Merge merge{pointer(), mirror_->pointer(), last_seen_.get(),
                                  spec_.storage.bytes};
        if (written_)
            launch(Kernels::load(*cuda(), Kernels::merge, attempt),
                   kernel::blocks_for(merge.bytes / 4 + 1), merge, stream, attempt);
    }

    void before_unmap(CUstream stream, const Attempt& attempt) override {
        if (spec_.access == Access::read_only) return;
        copy(*this, *mirror_, stream, attempt);
        if (last_seen_)
            driver().copy_on_device.checked(attempt, last_seen_.get(), mirror_->pointer(),
                                            spec_.storage.bytes, stream);
        written_ = true;
    }

    void after_unmap(BufferSteering& steering) override { mirror_->after_unmap(steering); }

    [[nodiscard]] bool can_release_now() const noexcept override {
        return mirror_->can_release_now();
    }

    void release_cuda_side() noexcept override {
        mirror_->release_cuda_side();
        last_seen_.reset();
        Link::release_cuda_side();
    }

private:
    void copy(const Link& from, const Link& to, CUstream stream, const Attempt& attempt) const {
        if (is_buffer())
            return driver().copy_on_device.checked(attempt, to.pointer(), from.pointer(),
                                                   spec_.storage.bytes, stream);
        for (unsigned level = 0; level < spec_.storage.levels; ++level)
            copy_3d(CopySide::in(from.arrays()->whole_level(level, attempt)),
                    CopySide::in(to.arrays()->whole_level(level, attempt)),
                    arrays()->copy_size(level), stream, attempt);
    }

    CudaHandle<CUdeviceptr> last_seen_;
    std::unique_ptr<Link> mirror_;
    bool written_ = false;
};

/// For CUDA's memory and a GL object that does not lie on it. The caller owns the result.
inline Link* link_two_copies(const LinkSpec& spec, Backing backing, const Attempt& attempt) {
    std::unique_ptr<Link> mirror{register_unless_staged(spec, attempt)};
    if (!mirror) return stage(spec, std::move(backing), attempt);
    return new MirroredLink{spec, std::move(backing), std::move(mirror), attempt};
}

GLCUDA_END_DETAIL
