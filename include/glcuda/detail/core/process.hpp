#pragma once

#include <glcuda/detail/core/config.hpp>

#include <atomic>

GLCUDA_BEGIN_DETAIL

/// The base of the classes whose address others hold.
struct Immovable {
    Immovable() = default;
    Immovable(const Immovable&) = delete;
    Immovable& operator=(const Immovable&) = delete;
};

/// What all the modules of a process that use this version of glcuda agree on.
struct Process {
    std::atomic<bool> forked{false};  ///< This is the child of a process that had started a driver.
    std::atomic<bool> exiting{false}; ///< glcuda's exit handler has run.
    std::atomic<bool> aborts_on_failure{false}; ///< The program is built without exceptions.
    std::atomic<bool> quiet_at_exit{false};     ///< Leaves `never_released` unprinted.
    std::atomic<unsigned long long> labels_given{0};

    /// The window system of the first context that CUDA was asked about. It refuses the other's.
    enum InteropSystem { no_interop_yet, interop_by_egl, interop_by_other };
    std::atomic<InteropSystem> interop_system{no_interop_yet};
};

/// It has no destructor, so resources in static storage can use it after `main`.
GLCUDA_PROCESS_WIDE inline Process& process() noexcept {
    static Process state;
    return state;
}

GLCUDA_END_DETAIL
