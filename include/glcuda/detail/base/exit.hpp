// What glcuda does when the process forks or exits. The drivers shut down in exit handlers of their
// own, and those run last to first. So a handler that is registered once a driver has started runs
// before that driver's.
#pragma once

#include <glcuda/detail/base/process.hpp>
#include <glcuda/detail/base/workarounds.hpp>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <thread>

#ifndef _WIN32
#include <pthread.h>
#endif

GLCUDA_BEGIN_DETAIL

/// Marks a thread as inside CUDA or GL, so that the drivers do not shut down under it at exit.
///
/// Once exit has begun, it holds every thread back but the one that is exiting. It lets them go if
/// the process is still there after three seconds, since a destructor may be waiting for one.
class DriverUse : Immovable {
public:
    DriverUse() noexcept {
        if (depth()++ > 0) return;
        ++threads().inside;
        if (process().exiting) wait_for_exit();
    }

    ~DriverUse() {
        if (--depth() == 0) --threads().inside;
    }

    /// Called by the exiting thread. Waits for the other threads to leave the drivers.
    static void begin_exit() noexcept {
        if (process().exiting) return;
        threads().exiting = std::this_thread::get_id();
        process().exiting = true;
        for (int waited = 0; waited < 2000 && threads().inside > 0 && !process().forked; ++waited)
            sleep_a_millisecond();
    }

private:
    struct Threads {
        std::atomic<int> inside{0};
        std::atomic<bool> let_go{false};
        std::thread::id exiting;
    };

    GLCUDA_PROCESS_WIDE static Threads& threads() noexcept {
        static Threads all;
        return all;
    }

    static int& depth() noexcept {
        thread_local int nested = 0;
        return nested;
    }

    static void sleep_a_millisecond() noexcept {
        std::this_thread::sleep_for(std::chrono::milliseconds{1});
    }

    GLCUDA_COLD static void wait_for_exit() noexcept {
        if (threads().exiting == std::this_thread::get_id()) return;
        --threads().inside;
        for (int waited = 0; waited < 3000 && !threads().let_go; ++waited) sleep_a_millisecond();
        threads().let_go = true;
        ++threads().inside;
    }
};

#ifdef __GLIBC__
// The C++ ABI's own names. The first runs the static destructors and exit handlers of one module.
void run_module_destructors(void* module) __asm__("__cxa_finalize");
extern void* this_module __asm__("__dso_handle") __attribute__((visibility("hidden")));

/// Ends the process before NVIDIA's exit handlers can do harm. No handler can be skipped by itself,
/// so this skips all that are left. The caller has destroyed the program's own static objects.
[[noreturn]] inline void end_early(int status, const char* because, const char* workaround) {
    std::fprintf(stderr,
                 "glcuda: ending the process before the exit handlers of its other libraries, "
                 "because %s. GLCUDA_DISABLE_WORKAROUNDS=%s turns this off.\n",
                 because, workaround);
    std::fflush(nullptr);
    std::_Exit(status);
}

inline void end_forked_child_early(int status, void*) {
    if (!process().forked || !works_around(Fault::forked_exit)) return;
    run_module_destructors(&this_module);
    end_early(status,
              "NVIDIA's would destroy the parent's GL objects. End a forked child with _exit",
              "forked_exit");
}
#endif

/// Call this after each driver has started.
inline void watch_for_fork_and_exit() noexcept {
#ifndef _WIN32
    pthread_atfork(nullptr, nullptr, [] { process().forked = true; });
#endif
#ifdef __GLIBC__
    on_exit(end_forked_child_early, nullptr);
#endif
    std::atexit(DriverUse::begin_exit);
}

GLCUDA_END_DETAIL
