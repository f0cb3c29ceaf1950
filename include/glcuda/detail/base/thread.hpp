#pragma once

#include <glcuda/detail/base/process.hpp>

#ifdef _WIN32
#include <thread>
#endif

GLCUDA_BEGIN_DETAIL

/// Runs `action`, which must not throw, on a new thread, and waits for it. False if there can be no
/// more threads. Where it can, it does without <thread>, which is slow to include.
template <class Action> bool on_new_thread(Action action) {
#ifdef _WIN32
    try {
        std::thread{action}.join();
        return true;
    } catch (const std::exception&) {
        return false;
    }
#else
    const auto run = [](void* own) -> void* { return (*static_cast<Action*>(own))(), nullptr; };
    pthread_t thread{};
    return pthread_create(&thread, nullptr, run, &action) == 0 &&
           pthread_join(thread, nullptr) == 0;
#endif
}

GLCUDA_END_DETAIL
