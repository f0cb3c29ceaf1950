#pragma once

#include <glcuda/detail/core/cuda_context.hpp>

#include <vector>

GLCUDA_BEGIN_DETAIL

/// The streams that work on some memory during one mapping or frame. A stream that joins starts
/// after the work so far, and the mapping ends after the work in all of them.
///
/// The members that take an Attempt are called within a ContextScope of its context.
class StreamSet {
public:
    StreamSet() = default;
    StreamSet(ContextPtr context, CUstream stream) noexcept
        : context_{std::move(context)}, main_{stream} {}
    StreamSet(const StreamSet&) = default;
    StreamSet(StreamSet&&) = default;
    StreamSet& operator=(const StreamSet&) = default;
    StreamSet& operator=(StreamSet&&) = default;
    GLCUDA_OUTLINE ~StreamSet() = default;

    /// Starts again, and keeps the list's memory.
    GLCUDA_OUTLINE void reset(const ContextPtr& context = nullptr,
                              CUstream stream = nullptr) noexcept {
        context_ = context;
        main_ = stream;
        others_.clear();
        waits_for_context_ = false;
    }

    [[nodiscard]] const ContextPtr& context() const noexcept { return context_; }
    [[nodiscard]] CUstream main() const noexcept { return main_; }

    /// Whether joining `stream` would change nothing, whichever context is current.
    [[nodiscard]] bool has_only(CUstream stream) const noexcept {
        return stream == main_ && others_.empty() && !is_default(stream);
    }

    /// Orders `stream` after the work so far in every other, and the end after it. A default stream
    /// is that of the context that the caller had current.
    GLCUDA_OUTLINE void join(CUstream stream, const ContextScope& scope, const Attempt& attempt) {
        Member member{stream, foreign_context_of(stream, scope, attempt)};
        bool known = stream == main_ && !member.foreign;
        order(member, {main_, nullptr}, attempt);
        for (const Member& other : others_) {
            known = known || other == member;
            order(member, other, attempt);
        }
        if (!known) others_.push_back(std::move(member));
    }

    /// For work in a stream that is not known. `gather` then waits on the host for the whole
    /// context.
    void wait_for_context_at_end(bool waits) noexcept { waits_for_context_ = waits; }

    /// Runs `work`, which uses the main stream, after the work so far in the other streams and
    /// before their later work.
    void in_between(Action work, const Attempt& attempt) const {
        const Member main{main_, nullptr};
        for (const Member& other : others_) order(main, other, attempt);
        work();
        for (const Member& other : others_) order(other, main, attempt);
    }

    /// Orders `stream`, of this set's context, after every one of the set.
    GLCUDA_OUTLINE void gather(CUstream stream, const Attempt& attempt) const {
        require_not_capturing(stream, attempt);
        if (waits_for_context_) return wait_for_everything(attempt);
        const Member last{stream, nullptr};
        if (stream != main_) order(last, {main_, nullptr}, attempt);
        for (const Member& other : others_) order(last, other, attempt);
    }

    /// Waits on the host for every stream. That works even if the streams have been destroyed.
    GLCUDA_OUTLINE void wait_for_everything(const Attempt& attempt) const {
        wait_for_context(attempt);
        for (const Member& other : others_)
            if (other.foreign) other.foreign->clean_up([&] { wait_for_context(attempt); });
    }

private:
    struct Member {
        CUstream stream;
        ContextPtr foreign; ///< The stream's context, if it differs from the set's.

        bool operator==(const Member& other) const noexcept {
            return stream == other.stream &&
                   (foreign ? other.foreign && foreign->id() == other.foreign->id()
                            : !other.foreign);
        }
    };

    static bool is_default(CUstream stream) noexcept {
        return stream == CU_STREAM_LEGACY || stream == CU_STREAM_PER_THREAD;
    }

    /// With no context current, the runtime API and the frameworks use the primary one.
    [[nodiscard]] ContextPtr foreign_context_of(CUstream stream, const ContextScope& scope,
                                                const Attempt& attempt) const {
        CUcontext handle = scope.callers();
        if (!is_default(stream)) {
            if (stream == main_) return nullptr;
            driver().stream_context.checked(attempt, stream, &handle);
        }
        if (handle == nullptr && !context_->is_primary())
            return CudaContext::active_primary(context_->device(), attempt);
        return handle != context_->get() ? CudaContext::of(handle, attempt) : nullptr;
    }

    /// Makes the later work in `waiter` follow the work so far in `source`.
    GLCUDA_OUTLINE void order(const Member& waiter, const Member& source,
                              const Attempt& attempt) const {
        if (waiter == source || (waiter.foreign && waiter.foreign->gone()) ||
            (source.foreign && source.foreign->gone()))
            return;
        const ContextPtr& recording = source.foreign ? source.foreign : context_;
        const ContextScope in_source{*recording, attempt};
        require_not_capturing(source.stream, attempt);
        const auto event = make_event(recording, attempt);
        driver().event_record.checked(attempt, event.get(), source.stream);
        const ContextScope in_waiter{waiter.foreign ? *waiter.foreign : *context_, attempt};
        require_not_capturing(waiter.stream, attempt);
        driver().stream_wait_event.checked(attempt, waiter.stream, event.get(), 0);
    }

    ContextPtr context_;
    CUstream main_ = nullptr;
    std::vector<Member> others_;
    bool waits_for_context_ = false;
};

GLCUDA_END_DETAIL
