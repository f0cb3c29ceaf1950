#pragma once

#include <glcuda/detail/queue/fence.hpp>
#include <glcuda/detail/plain/descriptions.hpp>
#include <glcuda/detail/shared/sharing.hpp>
#include <glcuda/detail/resource/views.hpp>

GLCUDA_BEGIN_DETAIL

inline Storage describe_part(const PartShape& image, const Element& texel, const Attempt& attempt) {
    return describe_shared_image(gl::texture_2d, image.extent, image.gl_format, 1, texel, attempt);
}

/// The memory of one part of a frame. CUDA's side is made first, as that needs no GL context.
class Part {
public:
    Part(const PartShape& wanted, const ImageMaker& maker, const ContextPtr& cuda,
         const Attempt& attempt)
        : shape{wanted}, maker_{maker} {
        if (!shape.is_image()) memory_ = SharedMemory::allocate(cuda, shape.bytes, attempt);
        else arrays_ = maker.allocate(cuda, describe_part(shape, {}, attempt), attempt);
    }

    /// Makes GL's side, unless it is there. `access` is CUDA's.
    void show_to_gl(const ContextPtr& cuda, Fallback fallback, Access access,
                    const Attempt& attempt) {
        if (resource) return resource->group().require_current(attempt);
        const Placement placement = place(fallback, attempt, cuda, Ordering::by_queue);
        resource = arrays_ ? maker_.share(placement, arrays_, access, attempt)
                           : share_buffer(placement, memory_, {1}, access, attempt);
    }

    [[nodiscard]] ImageArrays* arrays() const noexcept { return arrays_.get(); }
    [[nodiscard]] const std::shared_ptr<Block>& block() const noexcept { return memory_.block; }
    [[nodiscard]] UntypedView view() const noexcept {
        return arrays_ ? view_of_arrays(arrays_) : UntypedView{memory_.address, filled};
    }

    PartShape shape;
    std::size_t filled = 0; ///< The bytes of a buffer that the producer has used.
    ResourcePtr resource;

private:
    ImageMaker maker_;
    SharedMemory memory_;
    ArraysPtr arrays_;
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
    std::vector<Part> parts;
    Completion completion;
    unsigned long long number = 0;
    bool written_by_gl = false;
};

GLCUDA_END_DETAIL
