#pragma once

#include <glcuda/detail/queue/queue.hpp>

GLCUDA_BEGIN_DETAIL

/// What one API does when it takes a frame and when it gives it up.
class Side : Immovable {
public:
    Side(std::shared_ptr<Queue> of, bool producer) : queue{std::move(of)}, writes{producer} {}
    virtual ~Side() = default;

    virtual void open(Slot&, const Attempt&) = 0;

    /// Throws, changing nothing, if the thread or a stream is in no state to `close`.
    virtual void check(const Slot&, const Attempt&) const = 0;
    virtual void close(Slot&, const Attempt&) = 0;

    /// Publishes a slot or gives it back. If that fails, so does the queue.
    void give_up(Slot& slot, bool publish, bool has_checked, const Attempt& attempt) {
        for (const FramePart& part : slot.parts)
            if (part.image.arrays) part.image.arrays->end_turn();
        try {
            if (!has_checked) check(slot, attempt);
            close(slot, attempt);
        } catch (...) {
            queue->ring.lose(writes);
            throw;
        }
        slot.streams.reset();
        queue->ring.give(writes, slot, publish);
    }

    const std::shared_ptr<Queue> queue;
    const bool writes;

protected:
    /// Where a frame has a copy on each side, a mapping brings the consumer's up to date.
    template <class GetStream> static void refresh_copies(const Slot& slot, GetStream stream) {
        Mapping mapping;
        bool has_copies = false;
        for (const FramePart& part : slot.parts) {
            const Transport transport =
                part.resource ? part.resource->transport() : Transport::shared;
            if (transport == Transport::shared || (!part.shape.is_image() && part.shape.bytes == 0))
                continue;
            mapping.add(&part.resource);
            has_copies = true;
        }
        if (!has_copies) return;
        mapping.start(stream());
        mapping.unmap();
    }
};

class CudaSide final : public Side {
public:
    CudaSide(std::shared_ptr<Queue> of, bool producer, CUstream stream)
        : Side{std::move(of), producer}, stream_{stream} {}

    void open(Slot& slot, const Attempt& attempt) override {
        if (writes) slot.written_by_gl = false;
        else if (slot.written_by_gl) refresh_copies(slot, [this] { return stream_; });
        slot.streams.reset(queue->cuda, stream_);
        const ContextScope scope{*queue->cuda, attempt};
        slot.streams.join(stream_, scope, attempt);
        for (const FramePart& part : slot.parts)
            if (part.image.arrays) part.image.arrays->begin_turn(stream_, attempt);
    }

    void check(const Slot& slot, const Attempt& attempt) const override {
        const ContextScope scope{*queue->cuda, attempt};
        slot.streams.gather(stream_, attempt);
    }

    void close(Slot& slot, const Attempt& attempt) override {
        const ContextScope scope{*queue->cuda, attempt};
        slot.completion.record(stream_, queue->cuda, attempt);
    }

private:
    CUstream stream_;
};

class GLSide final : public Side {
public:
    using Side::Side;

    void open(Slot& slot, const Attempt& attempt) override {
        for (FramePart& part : slot.parts)
            part.show_to_gl(queue->cuda, queue->fallback,
                            writes ? Access::read_only : Access::write_discard, attempt);
        group(slot).release_deferred();
        if (writes) slot.written_by_gl = true;
        if (slot.written_by_gl) return;
        refresh_copies(slot, [&] {
            const ContextScope context{*queue->cuda, attempt};
            if (!stream_) stream_ = make_stream(queue->cuda, attempt);
            return stream_.get();
        });
        const GL& api = group(slot).gl();
        GLScope scope{api};
        scope.silence_debug_output();
        for (const FramePart& part : slot.parts) part.resource->link()->after_unmap();
    }

    void check(const Slot& slot, const Attempt& attempt) const override {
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
};

GLCUDA_END_DETAIL
