// How glcuda learns of a fork or an exit. The drivers shut down in exit handlers of their own, and
// those run last to first. So a handler that is registered once a driver has started runs before
// that driver's.
#pragma once

#include <glcuda/detail/core/process.hpp>
#include <glcuda/detail/core/workarounds.hpp>

#include <cstdlib>

#ifndef _WIN32
#include <pthread.h>
#endif

GLCUDA_BEGIN_DETAIL

/// Call this after each driver has started.
inline void watch_for_fork_and_exit() noexcept {
#ifndef _WIN32
    pthread_atfork(nullptr, nullptr, [] { process().forked = true; });
#endif
    std::atexit([] { process().exiting = true; });
}

GLCUDA_END_DETAIL
