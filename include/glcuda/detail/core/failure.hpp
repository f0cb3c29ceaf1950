// The state of the process, how the back end fails, and how it catches its own failures.
#pragma once

#include <glcuda/error.hpp>

#include <cstdint>
#include <mutex>
#include <optional>

#ifndef _WIN32
#include <pthread.h>
#endif

#if !GLCUDA_HAS_EXCEPTIONS
#error                                                                                             \
    "glcuda's back end needs exceptions. Link glcuda::compiled, or define GLCUDA_SEPARATE_COMPILATION and build the file that includes <glcuda/implementation.hpp> with exceptions."
#endif

GLCUDA_BEGIN_DETAIL

/// The base of the classes whose address others hold.
struct Immovable {
    Immovable() = default;
    Immovable(const Immovable&) = delete;
    Immovable& operator=(const Immovable&) = delete;
};

class ShareGroup;

/// What all the modules of a process that use this version of glcuda agree on.
struct Process {
    std::atomic<bool> forked{false};  ///< This is the child of a process that had started a driver.
    std::atomic<bool> exiting{false}; ///< glcuda's exit handler has run.
    std::atomic<bool> aborts_on_failure{false}; ///< The program is built without exceptions.
    std::atomic<bool> has_deferred{false};      ///< Some share group has a new object to release.
    std::atomic<unsigned> collections{0};       ///< How often `collect` has been called.
    std::atomic<unsigned long long> marks_given{0};
    std::atomic<std::uint64_t> disabled_workarounds{0};

    /// The window system of the first context that CUDA was asked about. It refuses the other's.
    std::atomic<char> interop_system{0};

    std::mutex mutex; ///< For adding a share group, and for each share group's locks.
    std::atomic<ShareGroup*> newest_group{nullptr};
};

GLCUDA_PROCESS_WIDE inline Process& process() noexcept {
    static Process state;
    return state;
}

/// Call this after each driver has started. The drivers shut down in exit handlers of their own,
/// and those run last to first, so this one runs before the driver's.
GLCUDA_OUTLINE inline void watch_for_fork_and_exit() noexcept {
#ifndef _WIN32
    pthread_atfork(nullptr, nullptr, [] { process().forked = true; });
#endif
    std::atexit([] { process().exiting = true; });
}

/// Refers to a lambda with no arguments. Unlike a template parameter, it lets one compiled function
/// serve every caller.
class Action {
public:
    template <class Lambda>
    Action(const Lambda& lambda) noexcept
        : lambda_{&lambda}, call_{[](const void* own) { (*static_cast<const Lambda*>(own))(); }} {}

    void operator()() const { call_(lambda_); }

private:
    const void* lambda_;
    void (*call_)(const void*);
};

/// Gives an error to the handler, or prints it.
GLCUDA_OUTLINE inline void report(const Error& error) noexcept {
    try {
        if (const ErrorHandler handler = error_handler()) return handler(error);
    } catch (...) { // A handler that throws has not dealt with it.
    }
    std::fprintf(stderr, "%s\n", error.what());
}

/// Marks a scope in which glcuda itself will catch what it throws.
struct Catching : Immovable {
    Catching() noexcept { ++depth(); }
    ~Catching() { --depth(); }

    static int& depth() noexcept {
        thread_local int nested = 0;
        return nested;
    }
};

/// Throws the error. In a program without exceptions it aborts, unless glcuda itself will catch it.
[[noreturn]] GLCUDA_OUTLINE inline void raise(const Error& error) {
    if (!process().aborts_on_failure || Catching::depth() > 0) throw error;
    report(error);
    std::abort();
}

/// The format gives the cause, and then the remedy.
[[noreturn]] GLCUDA_PRINTF(3) inline void fail(Reason reason, const Attempt& attempt,
                                               const char* format, ...) {
    std::va_list values;
    va_start(values, format);
    const Error error = make_error(reason, CUDA_SUCCESS, attempt, format, values);
    va_end(values);
    raise(error);
}

/// The same, with the error code of a driver call.
[[noreturn]] GLCUDA_PRINTF(4) inline void fail(CUresult result, Reason reason,
                                               const Attempt& attempt, const char* format, ...) {
    std::va_list values;
    va_start(values, format);
    const Error error = make_error(reason, result, attempt, format, values);
    va_end(values);
    raise(error);
}

/// Runs the action, and returns the Error that it throws, if it throws one.
GLCUDA_OUTLINE inline std::optional<Error> error_from(Action action) {
    const Catching catching;
    try {
        action();
        return std::nullopt;
    } catch (const Error& error) {
        return error;
    }
}

/// Runs clean-up code, and sends whatever it throws to the handler.
GLCUDA_OUTLINE inline void report_failure_of(Action action) noexcept {
    const Catching catching;
    try {
        action();
    } catch (const Error& error) {
        report(error);
    } catch (const std::exception& error) {
        std::fprintf(stderr, "glcuda: %s\n", error.what());
    }
}

GLCUDA_OUTLINE inline void require_not_forked(const Attempt& attempt) {
    if (process().forked)
        fail(Reason::forked, attempt,
             "this process is a fork of one that had started CUDA or GL, and neither survives a "
             "fork. Start the child by spawn or exec.");
}

GLCUDA_END_DETAIL
