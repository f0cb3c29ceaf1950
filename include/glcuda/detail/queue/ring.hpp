#pragma once

#include <glcuda/detail/queue/slot.hpp>
#include <glcuda/queue_options.hpp>

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <thread>
#include <vector>

GLCUDA_BEGIN_DETAIL

/// Who has which slot of a queue. A slot changes sides only once the GPU has finished with it, as
/// seen from the host. So neither side ever stalls the GPU, which runs each side's work in bursts.
class Ring : Immovable {
public:
    using Clock = std::chrono::steady_clock;

    explicit Ring(const QueueOptions& options) : options_{options} {
        const unsigned least = newest_only() ? 3 : 1;
        if (options.depth < least || options.depth > 4096)
            fail(Reason::invalid_argument, {"make a frame queue"},
                 "its depth is %u. With this policy, use %u to 4096.", options.depth, least);
        slots_.resize(options.depth);
        for (auto* list : {&free_, &ready_, &retiring_}) list->reserve(options.depth);
        for (Slot& slot : slots_) free_.push_back(&slot);
    }

    void attach(bool writes) {
        const std::lock_guard lock{mutex_};
        if (std::exchange(writes ? has_producer_ : has_consumer_, true))
            fail(Reason::invalid_argument, {"open a frame queue"},
                 "it already has its one %s. Move that one, or make another queue.",
                 writes ? "producer" : "consumer");
    }

    void detach(bool writes, bool failed) noexcept {
        close(failed);
        const std::lock_guard lock{mutex_};
        if (!writes) ready_.clear();
    }

    void close(bool failed) noexcept {
        const std::lock_guard lock{mutex_};
        closed_ = true;
        failed_ = failed_ || failed;
        changed_.notify_all();
    }

    /// Whether this side will get no more frames.
    [[nodiscard]] bool finished(bool writes) const {
        const std::lock_guard lock{mutex_};
        return over(writes);
    }

    /// Null at the deadline, or when this side is finished.
    Slot* take(bool writes, Clock::time_point deadline, const Attempt& attempt) {
        std::unique_lock lock{mutex_};
        Slot* slot = wait_for_slot(writes, deadline, lock, attempt);
        if (slot == nullptr) return nullptr;
        ++held(writes);
        note_activity(writes);
        return slot;
    }

    /// Undoes `take`.
    void put_back(bool writes, Slot& slot) noexcept {
        const std::lock_guard lock{mutex_};
        --held(writes);
        auto& origin = writes ? free_ : ready_;
        origin.insert(origin.begin(), &slot);
    }

    /// Publishes a slot or gives it back, once its completion is recorded.
    void give(bool writes, Slot& slot, bool publish) noexcept {
        const std::lock_guard lock{mutex_};
        --held(writes);
        note_activity(writes);
        if (publish) slot.number = published_++;
        (publish ? ready_ : writes ? free_ : retiring_).push_back(&slot);
        changed_.notify_all();
    }

    /// For a slot whose completion could not be recorded. The queue fails.
    void lose(bool writes) noexcept {
        close(true);
        const std::lock_guard lock{mutex_};
        --held(writes);
    }

private:
    /// For how long a side polls the GPU without sleeping. Windows' timer ticks only every 15.6 ms.
#ifdef _WIN32
    static constexpr std::chrono::microseconds polling_time{32'000};
#else
    static constexpr std::chrono::microseconds polling_time{500};
#endif

    [[nodiscard]] bool newest_only() const noexcept {
        return options_.policy == QueuePolicy::newest_only;
    }
    [[nodiscard]] bool over(bool writes) const noexcept {
        return closed_ && (writes || ready_.empty());
    }
    std::size_t& held(bool writes) noexcept { return writes ? writing_ : reading_; }

    static Slot* remove(std::vector<Slot*>& list, std::size_t index) {
        Slot* slot = list[index];
        list.erase(list.begin() + static_cast<std::ptrdiff_t>(index));
        return slot;
    }

    Slot* wait_for_slot(bool writes, Clock::time_point deadline, std::unique_lock<std::mutex>& lock,
                        const Attempt& attempt) {
        using std::chrono::microseconds;
        // Under newest_only two slots are always the producer's, so that it need not wait.
        const std::size_t most = writes ? 1 : slots_.size() - (newest_only() ? 2 : 0);
        if (held(writes) >= most && !over(writes))
            fail(Reason::invalid_argument, attempt,
                 "this side already holds %zu, the most that it can. Publish or release one first.",
                 held(writes));

        for (auto busy_since = Clock::now();;) {
            if (over(writes) && failed_)
                fail(Reason::queue_failed, attempt,
                     "one end of the queue stopped on an exception. Deal with that exception, and "
                     "make a new queue.");
            if (over(writes)) return nullptr;
            const auto now = Clock::now();
            if (now < deadline && other_side_in_burst(writes, now)) {
                pause_briefly(lock);
                continue;
            }
            bool gpu_busy = false;
            const auto done = [&](Slot* slot) {
                const auto progress = slot->completion.progress(attempt);
                gpu_busy = gpu_busy || progress == Completion::Progress::running;
                return progress == Completion::Progress::done;
            };
            reclaim(done);
            if (Slot* slot =
                    writes ? slot_to_write(now >= deadline) : slot_to_read(done, most, attempt))
                return slot;
            if (now >= deadline) return nullptr;

            // No one signals when the GPU finishes. Poll, at first without sleeping, since a
            // sleep is longer than many a frame; then ever more rarely.
            if (!gpu_busy) {
                changed_.wait_until(lock, (std::min)(deadline, now + std::chrono::hours{1}));
                busy_since = Clock::now();
            } else if (now - busy_since < polling_time) {
                pause_briefly(lock);
            } else {
                const auto pause =
                    (std::min<Clock::duration>)((now - busy_since) / 8, microseconds{1000});
                changed_.wait_until(lock, (std::min)(deadline, now + pause));
            }
        }
    }

    static void pause_briefly(std::unique_lock<std::mutex>& lock) {
        lock.unlock();
        std::this_thread::yield();
        lock.lock();
    }

    void note_activity(bool writes) noexcept {
        last_ = {writes, std::this_thread::get_id(), Clock::now()};
    }

    /// Work that arrives in the middle of the other side's run of frames makes the GPU change sides
    /// twice more. So a side that is quick, and has slots left, gets to use them first.
    [[nodiscard]] bool other_side_in_burst(bool writes, Clock::time_point now) const noexcept {
        if (newest_only() || last_.writes == writes || last_.thread == std::this_thread::get_id())
            return false;
        const bool has_more = last_.writes ? writing_ + free_.size() + retiring_.size() > 0
                                           : reading_ + ready_.size() > 0;
        return has_more && now - last_.time < std::chrono::microseconds{50};
    }

    /// Frees the slots that the consumer has finished with, and those that a newer frame replaces.
    template <class Done> void reclaim(const Done& done) {
        const std::size_t before = free_.size();
        while (!retiring_.empty() && done(retiring_.front())) free_.push_back(remove(retiring_, 0));
        while (newest_only() && ready_.size() > 1 && done(ready_[1]))
            free_.push_back(remove(ready_, 0));
        if (free_.size() != before) changed_.notify_all();
    }

    Slot* slot_to_write(bool cannot_wait) {
        if (!free_.empty()) return remove(free_, free_.size() - 1);
        // Overwrite an unseen frame. Spare the newest and, if there are enough, the first to
        // finish.
        if (newest_only() && cannot_wait) return remove(ready_, ready_.size() - 2);
        return nullptr;
    }

    template <class Done>
    Slot* slot_to_read(const Done& done, std::size_t most, const Attempt& attempt) {
        if (ready_.empty() || (!closed_ && reading_ + retiring_.size() >= most)) return nullptr;
        ready_.front()->completion.require_testable(attempt);
        return done(ready_.front()) ? remove(ready_, 0) : nullptr;
    }

    const QueueOptions options_;

    mutable std::mutex mutex_;
    std::condition_variable changed_;

    std::vector<Slot> slots_;
    std::vector<Slot*> free_, ready_, retiring_; ///< The last two lists have the oldest slot first.
    struct {
        bool writes = false;
        std::thread::id thread;
        Clock::time_point time;
    } last_; ///< The latest acquire, publish or release.
    std::size_t writing_ = 0, reading_ = 0;
    unsigned long long published_ = 0;
    bool has_producer_ = false, has_consumer_ = false, closed_ = false, failed_ = false;
};

GLCUDA_END_DETAIL
