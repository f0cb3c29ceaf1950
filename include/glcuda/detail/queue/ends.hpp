#pragma once

#include <glcuda/detail/queue/sides.hpp>

#include <exception>

GLCUDA_BEGIN_DETAIL

/// A side's hold on a queue, which notices when it is dropped by an exception.
struct SideReference {
    std::shared_ptr<Side> side;
    int exceptions = std::uncaught_exceptions();

    [[nodiscard]] bool unwinding() const noexcept {
        return std::uncaught_exceptions() > exceptions;
    }
};

/// One side's turn on a frame, or nothing. Move-only.
class HeldFrame {
public:
    HeldFrame() = default;
    HeldFrame(Slot& held, std::shared_ptr<Side> side, StreamSet streams) noexcept
        : state_{&held, {{std::move(side)}, std::move(streams)}} {}

    explicit operator bool() const noexcept { return static_cast<bool>(state_); }

    [[nodiscard]] std::size_t parts() const { return slot().parts.size(); }
    [[nodiscard]] const Part& operator[](std::size_t index) const { return slot().parts.at(index); }
    [[nodiscard]] unsigned long long number() const { return slot().number; }

    [[nodiscard]] StreamSet& streams() {
        static_cast<void>(slot());
        return state_.deleter().streams;
    }

    void truncate(std::size_t index, std::size_t count, std::size_t size) {
        Part& part = slot().parts.at(index);
        if (count > part.shape.bytes / size)
            fail(Reason::out_of_range, {"truncate a frame"}, "it has room for ",
                 part.shape.bytes / size, " elements, not ", count, ". Resize the queue first.");
        part.filled = count * size;
    }

    /// Publishes it or gives it back. If the thread or a stream is in no state for that, it throws
    /// and the frame is still held. After any other failure, so has the queue failed.
    void finish(bool publish) {
        const Attempt attempt{publish ? "publish a frame" : "release a frame"};
        require_not_forked(attempt);
        Slot& held = slot();
        state_.deleter().side->check(held, state_.deleter().streams, attempt);
        state_.release();
        const GiveBack owner = std::move(state_.deleter());
        owner.close(held, publish, false, attempt);
    }

private:
    struct GiveBack : SideReference {
        StreamSet streams;

        void close(Slot& held, bool publish, bool check, const Attempt& attempt) const {
            for (const Part& part : held.parts)
                if (part.arrays() != nullptr) part.arrays()->end_turn();
            try {
                if (check) side->check(held, streams, attempt);
                side->close(held, attempt);
            } catch (...) {
                side->queue.ring().lose(side->writes);
                throw;
            }
            side->queue.ring().give(side->writes, held, publish);
        }

        void operator()(Slot* held) const noexcept {
            if (unwinding()) side->queue.close(true);
            report_failure_of([&] { close(*held, false, true, {"release a frame"}); });
        }
    };

    [[nodiscard]] Slot& slot() const {
        if (!state_)
            fail(Reason::not_mapped, {"use a frame"}, "it is empty, published or released. ",
                 "Test what acquire() returns before using it.");
        return *state_.get();
    }

    Owned<Slot*, GiveBack> state_;
};

/// The producer or the consumer of a queue. Destroying it closes the queue. Move-only.
class Endpoint {
public:
    using Clock = Ring::Clock;

    Endpoint() = default;

    /// For CUDA in a stream or, with none, for GL.
    Endpoint(const Queue& queue, bool writes, CUstream stream) {
        require_not_forked({"open a frame queue"});
        std::shared_ptr<Side> side;
        if (stream != nullptr) side = std::make_shared<CudaSide>(queue, writes, stream);
        else side = std::make_shared<GLSide>(queue, writes);
        queue.ring().attach(writes);
        state_ = {true, {{std::move(side)}}};
    }

    /// Empty at the deadline, or when this end is finished.
    [[nodiscard]] HeldFrame acquire(Clock::time_point deadline) const {
        const Attempt attempt{"acquire a frame"};
        require_not_forked(attempt);
        if (!state_) return {};
        const std::shared_ptr<Side>& side = state_.deleter().side;
        Slot* slot = side->queue.ring().take(side->writes, deadline, attempt);
        if (slot == nullptr) return {};
        try {
            if (side->writes) side->queue.allocate(*slot, attempt);
            return {*slot, side, side->open(*slot, attempt)};
        } catch (...) {
            side->queue.ring().put_back(side->writes, *slot);
            throw;
        }
    }

    [[nodiscard]] bool closed() const {
        return !state_ || process().forked ||
               state_.deleter().side->queue.ring().finished(state_.deleter().side->writes);
    }

private:
    struct Detach : SideReference {
        void operator()(bool) const noexcept {
            side->queue.ring().detach(side->writes, unwinding());
        }
    };

    Owned<bool, Detach> state_;
};

GLCUDA_END_DETAIL
