#pragma once

#include <glcuda/detail/base/library.hpp>
#include <glcuda/detail/base/workarounds.hpp>

#include <atomic>
#include <cerrno>
#include <cstdio>
#include <cstdlib>

#ifdef _WIN32
extern "C" __declspec(dllimport) void __stdcall Sleep(unsigned long);
#else
#include <pthread.h>
#include <unistd.h>
#endif

GLCUDA_BEGIN_NAMESPACE

class Error;

namespace detail {

/// Base of the classes whose address others hold.
struct Immovable {
    Immovable() = default;
    Immovable(const Immovable&) = delete;
    Immovable& operator=(const Immovable&) = delete;
};

/// The one owner of all that a process has only one of.
struct Process {
    /// What the layers above keep here. Each is made on first use.
    enum Part { share_groups, shared_objects, memory_pool, kernels, exit_hazards, part_count };

    std::atomic<void (*)(const Error&)> error_handler{nullptr};
    std::atomic<bool> quiet_at_exit{false}; ///< Leaves `never_released` unprinted.
    std::atomic<bool> forked{false};        ///< In a child of a process that had started a driver.
    std::atomic<const void*> exiting_thread{nullptr};
    std::atomic<bool> exit_is_slow{false};
    std::atomic<bool (*)()> must_end_early{nullptr}; ///< Whether a driver's exit hook would crash.
    std::atomic<int> threads_in_drivers{0};
    std::atomic<unsigned long long> serial{0};
    std::atomic<void*> parts[part_count]{};

    [[nodiscard]] bool exiting() const noexcept { return exiting_thread != nullptr; }
};

/// Never destroyed: resources in static storage use it after `main`.
GLCUDA_PROCESS_WIDE inline Process& process() noexcept {
    static Process state;
    return state;
}

template <class T> T& process_part() {
    std::atomic<void*>& slot = process().parts[T::part];
    void* found = slot;
    if (found == nullptr) {
        T* made = new T;
        if (slot.compare_exchange_strong(found, made)) return *made;
        delete made;
    }
    return *static_cast<T*>(found);
}

/// Tells threads apart, in every module alike and without <thread>.
inline const void* this_thread() noexcept { return &errno; }

/// Waits up to some milliseconds for `done()`.
template <class Done> void wait_briefly(int milliseconds, Done done) noexcept {
    for (; milliseconds > 0 && !done(); --milliseconds) {
#ifdef _WIN32
        Sleep(1);
#else
        usleep(1000);
#endif
    }
}

/// Marks a thread as inside CUDA or GL, so that the drivers do not shut down under it at exit.
/// Once exit has begun it holds other threads back. It lets them go if the process is still there
/// after some seconds, since a static's destructor may be waiting for one.
class DriverUse : Immovable {
public:
    DriverUse() noexcept {
        if (depth()++ > 0) return;
        Process& state = process();
        ++state.threads_in_drivers;
        if (!state.exiting() || state.exiting_thread == this_thread()) return;
        --state.threads_in_drivers;
        wait_briefly(3000, [&] { return state.exit_is_slow.load(); });
        state.exit_is_slow = true;
        ++state.threads_in_drivers;
    }

    ~DriverUse() {
        if (--depth() == 0) --process().threads_in_drivers;
    }

private:
    static int& depth() noexcept {
        thread_local int nested = 0;
        return nested;
    }
};

inline void begin_exit() noexcept {
    Process& state = process();
    if (state.exiting_thread.exchange(this_thread()) == nullptr && !state.forked)
        wait_briefly(2000, [&] { return state.threads_in_drivers == 0; });
}

#ifdef __GLIBC__
// The C++ ABI's own names. The first runs the static destructors and exit handlers of one module.
void run_module_destructors(void* module) __asm__("__cxa_finalize");
extern void* this_module __asm__("__dso_handle") __attribute__((visibility("hidden")));

/// Why NVIDIA's exit handlers must not run, or null.
inline const char* reason_to_end_early() {
    if (process().forked) return works_around(Fault::forked_exit) ? "forked_exit" : nullptr;
    const auto would_crash = process().must_end_early.load();
    return works_around(Fault::exit_with_threads) && would_crash != nullptr && would_crash()
               ? "exit_with_threads"
               : nullptr;
}

/// No exit handler can be skipped by itself, so this skips all that are left. The program's own
/// static objects are destroyed first, which closes their files and may join the thread at fault.
inline void end_early_if_needed(int status, void*) {
    if (reason_to_end_early() == nullptr) return;
    run_module_destructors(&this_module);
    const char* workaround = reason_to_end_early();
    if (workaround == nullptr) return;
    std::fprintf(
        stderr,
        "glcuda: ending the process before the exit handlers of its other libraries, "
        "because %s. GLCUDA_DISABLE_WORKAROUNDS=%s turns this off.\n",
        process().forked
            ? "NVIDIA's would destroy the parent's GL objects. End a forked child with _exit"
            : "NVIDIA's would crash while another thread has a GL context current. "
              "Release that context before main returns",
        workaround);
    std::fflush(nullptr);
    std::_Exit(status);
}
#endif

/// Call once a driver has started. Exit handlers run last to first, so ours precede the driver's.
inline void watch_for_fork_and_exit(void (*at_exit)()) noexcept {
#ifndef _WIN32
    pthread_atfork(nullptr, nullptr, [] { process().forked = true; });
#endif
#ifdef __GLIBC__
    on_exit(end_early_if_needed, nullptr);
#endif
    std::atexit(at_exit);
}

} // namespace detail

GLCUDA_END_NAMESPACE
