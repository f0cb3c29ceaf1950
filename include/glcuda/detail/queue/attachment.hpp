// What the producer and the consumer hold. Both classes notice when an exception destroys them, and
// then make the queue fail, so that the other side does not wait for ever.
#pragma once

#include <glcuda/detail/queue/sides.hpp>

#include <exception>

GLCUDA_BEGIN_DETAIL

/// A slot of the ring, while one side has it.
class HeldFrame : Immovable {
public:
    HeldFrame(Slot& slot, std::shared_ptr<Side> side, StreamSet streams) noexcept
        : slot_{&slot}, side_{std::move(side)}, streams_{std::move(streams)} {}

    ~HeldFrame() {
        if (slot_ == nullptr || process().forked) return;
        if (std::uncaught_exceptions() > exceptions_) side_->queue->close(true);
        report_failure_of([this] {
            const Attempt attempt{"release a frame"};
            give_up(
                false, [&] { side_->check(*slot_, streams_, attempt); }, attempt);
        });
    }

    [[nodiscard]] Slot* slot() const noexcept { return slot_; }
    [[nodiscard]] StreamSet& streams() noexcept { return streams_; }

    /// Publishes it or gives it back. If the thread or a stream is in no state for that, it throws
    /// and the frame is still held. Any other failure makes the queue fail.
    void finish(bool publish) {
        const Attempt attempt{publish ? "publish a frame" : "release a frame"};
        require_not_forked(attempt);
        side_->check(*slot_, streams_, attempt);
        give_up(
            publish, [] {}, attempt);
        streams_ = {};
        side_.reset();
    }

private:
    void give_up(bool publish, Action check, const Attempt& attempt) {
        Slot& slot = *slot_;
        Ring& ring = side_->queue->ring();
        for (const Part& part : slot.parts)
            if (part.arrays() != nullptr) part.arrays()->end_turn();
        try {
            check();
            side_->close(slot, attempt);
        } catch (...) {
            slot_ = nullptr;
            ring.lose(side_->writes);
            throw;
        }
        slot_ = nullptr;
        ring.give(side_->writes, slot, publish);
    }

    Slot* slot_; ///< Null once it is published or released.
    std::shared_ptr<Side> side_;
    StreamSet streams_;
    int exceptions_ = std::uncaught_exceptions();
};

/// The producer's or the consumer's place in a queue. Destroying it closes the queue.
class QueueAttachment : Immovable {
public:
    explicit QueueAttachment(std::shared_ptr<Side> side) : side_{std::move(side)} {
        ring().attach(side_->writes);
    }

    ~QueueAttachment() {
        if (!process().forked)
            ring().detach(side_->writes, std::uncaught_exceptions() > exceptions_);
    }

    /// Null at the deadline, or when this side is finished.
    [[nodiscard]] std::shared_ptr<HeldFrame> acquire(Ring::Clock::time_point deadline,
                                                     const Attempt& attempt) const {
        Slot* slot = ring().take(side_->writes, deadline, attempt);
        if (slot == nullptr) return nullptr;
        try {
            if (side_->writes) side_->queue->allocate(*slot, attempt);
            return std::make_shared<HeldFrame>(*slot, side_, side_->open(*slot, attempt));
        } catch (...) {
            ring().put_back(side_->writes, *slot);
            throw;
        }
    }

    [[nodiscard]] bool is_finished() const {
        return process().forked || ring().finished(side_->writes);
    }

private:
    [[nodiscard]] Ring& ring() const noexcept { return side_->queue->ring(); }

    std::shared_ptr<Side> side_;
    int exceptions_ = std::uncaught_exceptions();
};

GLCUDA_END_DETAIL
