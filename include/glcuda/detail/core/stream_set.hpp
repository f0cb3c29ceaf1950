#pragma once

#include <glcuda/detail/cuda/streams.hpp>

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

    [[nodiscard]] const ContextPtr& context() const noexcept { return context_; }
    [[nodiscard]] CUstream main() const noexcept { return main_; }

    /// Whether joining `stream` would change nothing, whichever context is current.
    [[nodiscard]] bool has_only(CUstream stream) const noexcept {
        return stream == main_ && others_.empty() && stream != CU_STREAM_LEGACY &&
               stream != CU_STREAM_PER_THREAD;
    }

    /// Orders `stream` after the work so far in every other, and the end after it. A default stream
    /// is that of the context that the caller had current.
    void join(CUstream stream, const ContextScope& scope, const Attempt& attempt) {
        Member member{stream, foreign_context_of(stream, scope, attempt)};
        bool known = stream == main_ && !member.foreign;
        if (!known) order(member, {main_, nullptr}, attempt);
        for (const Member& other : others_) {
            if (other == member) known = true;
            else order(member, other, attempt);
        }
        if (!known) others_.push_back(std::move(member));
    }

    void join(CUstream stream) {
        if (context_ && !has_only(stream)) join(stream, ContextScope{*context_, joining}, joining);
    }

    /// For a framework that does not say which stream it uses. `gather` then waits on the host for
    /// the whole context. If the framework does not wait for the work so far by itself, pass
    /// `also_sync_now`, which makes this call wait for that work.
    void sync_context_at_end(bool also_sync_now) {
        if (!context_) return;
        const ContextScope scope{*context_, joining};
        if (!context_->is_primary()) join(CU_STREAM_LEGACY, scope, joining);
        syncs_context_ = false;
        if (also_sync_now) {
            gather(main_, joining);
            driver().stream_synchronize.checked(joining, main_);
        }
        syncs_context_ = true;
    }

    /// Runs `work`, which uses the main stream, after the work so far in the other streams and
    /// before their later work.
    void in_between(Action work) const {
        const Member main{main_, nullptr};
        for (const Member& other : others_) order(main, other, joining);
        work();
        for (const Member& other : others_) order(other, main, joining);
    }

    [[nodiscard]] bool is_being_captured(CUstream stream) const {
        if (!context_) return false;
        const ContextScope scope{*context_, joining};
        return is_capturing(stream);
    }

    /// Orders `stream`, of this set's context, after every one of the set.
    void gather(CUstream stream, const Attempt& attempt) const {
        require_not_capturing(stream, attempt);
        if (syncs_context_) return wait_for_everything(attempt);
        if (stream != main_) order({stream, nullptr}, {main_, nullptr}, attempt);
        for (const Member& other : others_) order({stream, nullptr}, other, attempt);
    }

    /// Waits on the host for every stream. That works even if the streams have been destroyed.
    void wait_for_everything(const Attempt& attempt) const {
        wait_for_context(attempt);
        for (const Member& other : others_)
            if (other.foreign) other.foreign->clean_up([&] { wait_for_context(attempt); });
    }

private:
    static constexpr Attempt joining{"order two streams"};

    struct Member {
        CUstream stream;
        ContextPtr foreign; ///< The stream's context, if it differs from the set's.

        bool operator==(const Member& other) const noexcept {
            return stream == other.stream &&
                   (foreign ? other.foreign && foreign->id() == other.foreign->id()
                            : !other.foreign);
        }
    };

    /// With no context current, the runtime API and the frameworks use the primary one.
    [[nodiscard]] ContextPtr foreign_context_of(CUstream stream, const ContextScope& scope,
                                                const Attempt& attempt) const {
        CUcontext handle = scope.callers();
        if (stream != CU_STREAM_LEGACY && stream != CU_STREAM_PER_THREAD) {
            if (stream == main_) return nullptr;
            driver().stream_context.checked(attempt, stream, &handle);
        }
        if (handle == nullptr && !context_->is_primary())
            return CudaContext::active_primary(context_->device(), attempt);
        return handle != context_->get() ? CudaContext::of(handle, attempt) : nullptr;
    }

    /// Makes the later work in `waiter` follow the work so far in `source`.
    void order(const Member& waiter, const Member& source, const Attempt& attempt) const {
        if (waiter == source) return;
        for (const Member* member : {&waiter, &source})
            if (member->foreign && member->foreign->gone()) return;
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
    bool syncs_context_ = false;
};

/// Tells when a stream has done the work that it had been given when this was made.
class StreamMark {
public:
    explicit StreamMark(const StreamSet& streams) {
        const Attempt attempt{"mark a stream"};
        const ContextScope scope{*streams.context(), attempt};
        if (is_capturing(streams.main())) return;
        event_ = make_event(streams.context(), attempt);
        driver().event_record.checked(attempt, event_.get(), streams.main());
    }

    [[nodiscard]] bool is_reached() const {
        if (!event_ || event_.deleter().context->gone()) return true;
        const RelaxedCapture relaxed;
        return driver().event_query(event_.get()) != CUDA_ERROR_NOT_READY;
    }

private:
    CudaHandle<CUevent> event_;
};

GLCUDA_END_DETAIL
