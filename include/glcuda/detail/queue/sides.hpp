#pragma once

#include <glcuda/detail/queue/queue.hpp>

GLCUDA_BEGIN_DETAIL

/// What one API does when it takes a frame and when it gives it up.
class Side : Immovable {
public:
    Side(std::shared_ptr<Queue> of, bool producer) : queue{std::move(of)}, writes{producer} {}
    virtual ~Side() = default;

    /// Gives the streams of the turn, if it has any.
    virtual StreamSet open(Slot&, const Attempt&) = 0;

    /// Throws, changing nothing, if the thread or a stream is in no state to `close`.
    virtual void check(const Slot&, const StreamSet&, const Attempt&) const = 0;
    virtual void close(Slot&, const Attempt&) = 0;

    const std::shared_ptr<Queue> queue;
    const bool writes;

protected:
    /// Where a frame has a copy on each side, a mapping brings the consumer's up to date.
    template <class GetStream> static void refresh_copies(const Slot& slot, GetStream stream) {
        std::vector<ResourcePtr> copies;
        for (const Part& part : slot.parts)
            if (part.resource && part.resource->link()->has_two_copies())
                copies.push_back(part.resource);
        if (!copies.empty()) map_and_unmap(stream(), copies.data(), copies.size());
    }
};

class CudaSide final : public Side {
public:
    CudaSide(std::shared_ptr<Queue> of, bool producer, CUstream stream)
        : Side{std::move(of), producer}, stream_{stream} {}

    StreamSet open(Slot& slot, const Attempt& attempt) override {
        if (writes) slot.written_by_gl = false;
        else if (slot.written_by_gl) refresh_copies(slot, [this] { return stream_; });
        StreamSet streams{queue->cuda(), stream_};
        const ContextScope scope{*queue->cuda(), attempt};
        streams.join(stream_, scope, attempt);
        for (const Part& part : slot.parts)
            if (part.arrays() != nullptr) part.arrays()->begin_turn(stream_, attempt);
        return streams;
    }

    void check(const Slot&, const StreamSet& streams, const Attempt& attempt) const override {
        const ContextScope scope{*queue->cuda(), attempt};
        streams.gather(stream_, attempt);
    }

    void close(Slot& slot, const Attempt& attempt) override {
        const ContextScope scope{*queue->cuda(), attempt};
        slot.completion.record(stream_, queue->cuda(), attempt);
    }

private:
    CUstream stream_;
};

class GLSide final : public Side {
public:
    using Side::Side;

    StreamSet open(Slot& slot, const Attempt& attempt) override {
        for (Part& part : slot.parts)
            part.show_to_gl(queue->cuda(), queue->fallback(),
                            writes ? Access::read_only : Access::write_discard, attempt);
        release_deferred(group(slot));
        if (!std::exchange(opened_, true)) ExitHazard::note_current_context();
        if (writes) slot.written_by_gl = true;
        if (slot.written_by_gl) return {};
        refresh_copies(slot, [&] {
            const ContextScope context{*queue->cuda(), attempt};
            if (!stream_) stream_ = make_stream(queue->cuda(), attempt);
            return stream_.get();
        });
        GLScope scope{group(slot).gl()};
        scope.silence_debug_output();
        BufferSteering steering{group(slot).gl()};
        for (const Part& part : slot.parts) part.resource->link()->after_unmap(steering);
        return {};
    }

    void check(const Slot& slot, const StreamSet&, const Attempt& attempt) const override {
        group(slot).require_current(attempt);
    }

    void close(Slot& slot, const Attempt&) override {
        if (writes) group(slot).gl().barrier();
        slot.completion.record(group(slot));
    }

private:
    static ShareGroup& group(const Slot& slot) noexcept {
        return slot.parts.front().resource->group();
    }

    CudaHandle<CUstream> stream_;
    bool opened_ = false;
};

GLCUDA_END_DETAIL
