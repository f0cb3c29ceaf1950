#pragma once

#include <glcuda/detail/resource/turn.hpp>
#include <glcuda/detail/resource/views.hpp>

GLCUDA_BEGIN_DETAIL

/// Owns CUDA's turn on some resources, of any types. Move-only.
class Mapping {
public:
    Mapping() = default;

    /// Maps all of the resources, which it moves from, or throws and maps none.
    Mapping(CUstream stream, ResourcePtr* resources, std::size_t count) {
        if (count == 0) {
            open_.reset(true);
            return;
        }
        const Resource& first = require_resource(resources[0], "map");
        const Attempt attempt{"map", first.object()};
        for (std::size_t i = 1; i < count; ++i) {
            const Resource& other = require_resource(resources[i], "map");
            require_same_cuda_context(*other.cuda(), *first.cuda(), {"map", other.object()});
        }
        const ContextScope scope{*first.cuda(), attempt};
        require_not_capturing(stream, attempt);
        release_deferred(first.group());
        End& end = open_.deleter();
        end.group = &first.group();
        end.turn.streams = {first.cuda(), stream};
        for (std::size_t i = 0; i < count; ++i)
            end.turn.resources.add(std::move(resources[i]), "map");
        end.turn.begin(scope, attempt);
        open_.reset(true);
    }

    /// For resources that are claimed already, in a stream that is not being captured.
    Mapping(Turn turn, ShareGroup& group, const ContextScope& scope, const Attempt& attempt) {
        turn.begin(scope, attempt);
        open_ = {true, {std::move(turn), &group}};
    }

    explicit operator bool() const noexcept { return static_cast<bool>(open_); }

    [[nodiscard]] std::size_t size() const { return turn().resources.size(); }
    [[nodiscard]] const Resource& operator[](std::size_t index) const {
        return *turn().resources[index];
    }
    [[nodiscard]] View view(std::size_t index) const { return View::of(turn().resources[index]); }

    [[nodiscard]] StreamSet& streams() {
        static_cast<void>(turn());
        return open_.deleter().turn.streams;
    }

    void end() { end(turn().streams.main()); }

    /// Ends it in `stream`, after the work in all of its streams. If the thread or a stream is in
    /// no state for that, it throws and the mapping goes on. Otherwise it is over even if it
    /// throws.
    void end(CUstream stream) {
        static_cast<void>(turn());
        bool over = false;
        const auto forget = [&] {
            if (!over) return;
            open_.release();
            open_.deleter().turn.clear();
        };
        try {
            open_.deleter().finish(stream, over);
        } catch (...) {
            forget();
            throw;
        }
        forget();
    }

private:
    /// A turn whose owner was destroyed where it could not end it.
    class Unfinished final : public GLBound {
    public:
        explicit Unfinished(Turn turn) : turn_{std::move(turn)} {
            turn_.end_views();
            if (turn_.resources.size() > 0) subject = turn_.resources[0]->object();
        }

        // The turn's streams may have been destroyed by now.
        ~Unfinished() override {
            const ContextPtr context = turn_.streams.context();
            context->clean_up([&] {
                const Attempt attempt{"unmap", subject};
                turn_.streams.wait_for_everything(attempt);
                turn_.end(make_stream(context, attempt).get(), attempt);
            });
        }

    private:
        Turn turn_;
    };

    struct End {
        Turn turn;
        ShareGroup* group = nullptr; ///< Null for a mapping of nothing.

        void finish(CUstream stream, bool& over) {
            over = group == nullptr;
            if (over) return;
            const Resource* first = turn.resources.size() > 0 ? turn.resources[0].get() : nullptr;
            const Attempt attempt{"unmap", first != nullptr ? first->object() : Subject{}};
            const ContextScope scope = [&] {
                try {
                    return ContextScope{*turn.streams.context(), attempt};
                } catch (...) {
                    over =
                        !process().forked && (process().exiting || turn.streams.context()->gone());
                    if (over) turn.end_views();
                    throw;
                }
            }();
            if (first != nullptr) first->require_gl_context(attempt);
            turn.streams.gather(stream, attempt);
            over = true;
            turn.end(stream, attempt);
        }

        void operator()(bool) noexcept {
            bool over = false;
            report_failure_of([&] {
                try {
                    finish(turn.streams.main(), over);
                } catch (const Error& error) { // A static mapping may outlive the drivers.
                    if (!process().exiting || error.reason() != Reason::cuda_context_gone) throw;
                }
            });
            // NOLINTNEXTLINE(bugprone-unhandled-exception-at-new): report_failure_of handles it.
            if (!over)
                report_failure_of([&] { defer_release(*group, new Unfinished{std::move(turn)}); });
            turn.clear();
        }
    };

    [[nodiscard]] const Turn& turn() const {
        if (!open_)
            fail(Reason::not_mapped, {"use a mapping"},
                 "it has ended or was moved from. Map the resources again.");
        return open_.deleter().turn;
    }

    Owned<bool, End> open_;
};

GLCUDA_END_DETAIL
