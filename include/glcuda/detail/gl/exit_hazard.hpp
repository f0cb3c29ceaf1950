#pragma once

#include <glcuda/detail/base/exit.hpp>
#include <glcuda/detail/base/library.hpp>

#include <mutex>
#include <vector>

GLCUDA_BEGIN_DETAIL

/// Notes, while it lives, that GL holds imported memory.
///
/// NVIDIA's EGL then crashes in its exit handler if a context is current on another thread. Nothing
/// can take the context from that thread, so the process has to end before that handler.
class ExitHazard : Immovable {
public:
    ExitHazard() { ++watch().hazards; }
    ~ExitHazard() { --watch().hazards; }

    /// EGL cannot list its contexts, so glcuda remembers those that it meets.
    static void note_current_context() {
        Watch& egl = watch();
        void* context = egl.current_context != nullptr ? egl.current_context() : nullptr;
        if (context == nullptr) return;
        const std::lock_guard lock{egl.mutex};
        for (Seen& seen : egl.seen) {
            if (seen.context != context) continue;
            seen.display = egl.current_display();
            return;
        }
        egl.seen.push_back({context, egl.current_display()});
    }

    /// Call this once GL has started, and before `watch_for_fork_and_exit`.
    static void watch_for_exit() noexcept {
#ifdef __GLIBC__
        on_exit(
            [](int status, void*) {
                if (process().forked || !works_around(Fault::exit_with_threads) || !would_crash())
                    return;
                // The program's static destructors come first, since one may join the thread that
                // has a context.
                run_module_destructors(&this_module);
                if (would_crash())
                    end_early(status,
                              "NVIDIA's would crash while another thread has a GL context current. "
                              "Release that context before main returns",
                              "exit_with_threads");
            },
            nullptr);
#endif
    }

private:
    struct Seen {
        void *context, *display;
    };

    struct Watch {
        Watch() noexcept {
            const Library egl = Library::if_loaded("libEGL.so.1");
            egl.find(current_context, "eglGetCurrentContext");
            egl.find(current_display, "eglGetCurrentDisplay");
            egl.find(current_surface, "eglGetCurrentSurface");
            egl.find(make_current, "eglMakeCurrent");
            egl.find(get_error, "eglGetError");
        }

        void* (*current_context)() = nullptr;
        void* (*current_display)() = nullptr;
        void* (*current_surface)(int) = nullptr;
        unsigned (*make_current)(void*, void*, void*, void*) = nullptr;
        int (*get_error)() = nullptr;
        std::mutex mutex;
        std::vector<Seen> seen;
        std::atomic<int> hazards{0};
    };

    GLCUDA_PROCESS_WIDE static Watch& watch() {
        static auto* const one = new Watch;
        return *one;
    }

    /// EGL tells that a context is current on another thread only by refusing to make it current.
    static bool would_crash() noexcept {
        static constexpr int bad_access = 0x3002, draw = 0x3059, read = 0x305A;
        Watch& egl = watch();
        const std::lock_guard lock{egl.mutex};
        if (egl.hazards == 0) return false;
        for (const Seen& seen : egl.seen) {
            const Seen own{egl.current_context(), egl.current_display()};
            void *own_draw = egl.current_surface(draw), *own_read = egl.current_surface(read);
            if (seen.context == own.context) continue;
            if (egl.make_current(seen.display, nullptr, nullptr, seen.context) != 0)
                egl.make_current(own.display != nullptr ? own.display : seen.display, own_draw,
                                 own_read, own.context);
            else if (egl.get_error() == bad_access) return true;
        }
        return false;
    }
};

GLCUDA_END_DETAIL
