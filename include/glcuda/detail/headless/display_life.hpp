#pragma once

#include <glcuda/detail/headless/egl.hpp>

#include <map>

GLCUDA_BEGIN_DETAIL

/// An EGL display, from one eglInitialize to the next eglTerminate. Any library in the process may
/// call that. It destroys every context of the display, and EGL then gives their handles out again.
/// It also destroys the sync object that this holds, which is how glcuda can tell.
class DisplayLife : Immovable {
public:
    /// The display must be initialised. The records last as long as the process.
    static const DisplayLife& of(void* display) {
        const std::lock_guard lock{all().mutex};
        DisplayLife*& newest = all().by_display[display];
        if (newest == nullptr || newest->has_ended()) newest = new DisplayLife{display, newest};
        return *newest;
    }

    [[nodiscard]] bool has_ended() const {
        static constexpr int sync_type = 0x30F7;
        int type = 0;
        if (!ended_ && sync_ != nullptr &&
            (egl().sync_attribute(display_, sync_, sync_type, &type) == 0 ||
             type != reusable_sync)) {
            egl().get_error();
            ended_ = true; // The answer is kept, since a new sync object may get the same handle.
        }
        return ended_;
    }

private:
    static constexpr int reusable_sync = 0x30FA;

    struct Records {
        std::mutex mutex;
        std::map<void*, DisplayLife*> by_display;
    };

    GLCUDA_PROCESS_WIDE static Records& all() {
        static auto* const records = new Records;
        return *records;
    }

    DisplayLife(void* display, const DisplayLife* earlier)
        : display_{display}, sync_{egl().create_sync(display, reusable_sync, nullptr)},
          earlier_{earlier} {}

    void* display_;
    void* sync_; ///< Null without EGL_KHR_reusable_sync, and then the end goes unnoticed.
    [[maybe_unused]] const DisplayLife* earlier_; ///< Keeps it in reach of leak checkers.
    mutable std::atomic<bool> ended_{false};
};

GLCUDA_END_DETAIL
