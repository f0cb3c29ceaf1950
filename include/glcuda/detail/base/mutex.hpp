// As std::mutex and std::lock_guard. <mutex> brings <chrono>, which is slow to include.
#pragma once

#include <glcuda/detail/base/process.hpp>

#ifdef _WIN32
#include <mutex>
#endif

GLCUDA_BEGIN_DETAIL

#ifdef _WIN32
using Mutex = std::mutex;
#else
class Mutex : Immovable {
public:
    void lock() noexcept { pthread_mutex_lock(&native_); }
    void unlock() noexcept { pthread_mutex_unlock(&native_); }

private:
    pthread_mutex_t native_ = PTHREAD_MUTEX_INITIALIZER;
};
#endif

class Lock : Immovable {
public:
    explicit Lock(Mutex& mutex) : mutex_{mutex} { mutex_.lock(); }
    ~Lock() { mutex_.unlock(); }

private:
    Mutex& mutex_;
};

GLCUDA_END_DETAIL
