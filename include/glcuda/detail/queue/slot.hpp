#pragma once

#include <glcuda/detail/core/stream_set.hpp>
#include <glcuda/detail/queue/fence.hpp>
#include <glcuda/detail/queue/shape.hpp>
#include <glcuda/detail/shared/sharing.hpp>

GLCUDA_BEGIN_DETAIL

inline Storage describe_part(const PartShape& image, const Element& texel, const Attempt& attempt) {
    return describe_shared_image(gl::texture_2d, image.extent, image.gl_format, 1, texel, attempt);
}

/// Finds GL's GPU by its UUID where it can. Unlike CUDA's GL calls, that does not tie the process's
/// interop to EGL or to GLX.
inline Placement place_frames(Fallback fallback, const ContextPtr& memory, const Attempt& attempt) {
    require_live_drivers(attempt);
    const RelaxedCapture relaxed;
    const SharedGL& api = ShareGroup::current(attempt).gl<SharedGL>();
    if (!api.has_memory_import) return {fallback, attempt, memory};
    const CommonDriver& cu = common_driver();
    CUuuid of_gl{}, of_cuda{};
    api.get_bytes_at(gl::device_uuid, 0, of_gl.bytes);
    GLDevice found{CUDA_ERROR_NO_DEVICE};
    int count = 0;
    cu.device_count.checked(attempt, &count);
    for (int ordinal = 0; ordinal < count && found.result != CUDA_SUCCESS; ++ordinal) {
        const CUdevice device = device_at(ordinal, attempt);
        cu.device_uuid.checked(attempt, &of_cuda, device);
        if (std::memcmp(&of_cuda, &of_gl, sizeof of_gl) == 0) found = {CUDA_SUCCESS, device};
    }
    // Before an error, the driver is asked after all, because its error code tells the cause.
    return {fallback, attempt, memory,
            found.result == CUDA_SUCCESS || fallback != Fallback::never ? &found : nullptr};
}

/// The memory of one part of a frame. CUDA's side is made first, as that needs no GL context.
struct FramePart {
    FramePart(const PartShape& wanted, const ImageMaker& image_maker, const ContextPtr& cuda,
              const Attempt& attempt)
        : shape{wanted}, maker{image_maker} {
        if (shape.is_image())
            image = maker.allocate(cuda, describe_part(shape, {}, attempt), attempt);
        else buffer = SharedMemory::allocate(cuda, shape.bytes, attempt);
    }

    /// Makes GL's side, unless it is there. `access` is CUDA's.
    void show_to_gl(const ContextPtr& cuda, Fallback fallback, Access access,
                    const Attempt& attempt) {
        if (resource) return resource->group().require_current(attempt);
        const LinkSpec spec{place_frames(fallback, cuda, attempt), {}, {}, access};
        resource = image.arrays ? maker.share(spec, image, attempt, Ordering::by_queue)
                                : share_buffer(spec, buffer, {1}, attempt, Ordering::by_queue);
    }

    [[nodiscard]] UntypedView view() const noexcept {
        if (image.arrays) return {0, 0, {image.arrays, image.arrays->turn()}, true};
        return {buffer.address, filled};
    }

    PartShape shape;
    std::size_t filled = 0; ///< The bytes of a buffer that the producer has used.
    ResourcePtr resource;
    ImageMaker maker;
    SharedMemory buffer;
    ImageMemory image;
};

/// The end of one side's work on a frame: a CUDA event or a GL fence.
class Completion {
public:
    enum class Progress { done, running, unknown };

    void record(CUstream stream, const ContextPtr& cuda, const Attempt& attempt) {
        fence_.reset();
        if (!event_) event_ = make_event(cuda, attempt);
        driver().event_record.checked(attempt, event_.get(), stream);
        event_pending_ = true;
    }

    void record(ShareGroup& group) {
        event_pending_ = false;
        fence_ = own(group, new Fence{group});
    }

    /// A thread without a GL context cannot test GL's work.
    Progress progress(const Attempt& attempt) {
        if (event_pending_) {
            const ContextScope scope{*event_.deleter().context, attempt};
            event_pending_ = !has_passed(event_.get(), attempt);
            return event_pending_ ? Progress::running : Progress::done;
        }
        if (!fence_) return Progress::done;
        if (!fence_->group.is_current()) return Progress::unknown;
        if (!fence_->has_passed()) return Progress::running;
        fence_.reset();
        return Progress::done;
    }

    /// Throws unless this thread could tell.
    void require_testable(const Attempt& attempt) const {
        if (fence_) fence_->group.require_current(attempt);
    }

private:
    CudaHandle<CUevent> event_;
    std::shared_ptr<Fence> fence_;
    bool event_pending_ = false;
};

/// One place in a queue's ring.
struct Slot {
    std::vector<FramePart> parts;
    StreamSet streams; ///< While CUDA holds it.
    Completion completion;
    unsigned long long number = 0;
    bool written_by_gl = false;
};

GLCUDA_END_DETAIL
