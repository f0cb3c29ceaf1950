// How the back end fails, and how it catches its own failures.
#pragma once

#include <glcuda/detail/core/process.hpp>
#include <glcuda/error.hpp>

#include <optional>

#if !GLCUDA_HAS_EXCEPTIONS
#error                                                                                             \
    "glcuda's back end needs exceptions. Link glcuda::compiled, or define GLCUDA_SEPARATE_COMPILATION and build the file that includes <glcuda/implementation.hpp> with exceptions."
#endif

GLCUDA_BEGIN_DETAIL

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

/// Set by the Python module, in its own copy of the back end.
inline bool messages_are_for_python = false;

/// How a message spells a remedy whose name differs between the two languages.
inline const char* spelled(const char* in_cpp, const char* in_python) noexcept {
    return messages_are_for_python ? in_python : in_cpp;
}
inline const char* copy_name() noexcept { return spelled("glcuda::copy", "glcuda.copy"); }
inline const char* fallback_name() noexcept {
    return spelled("Fallback::if_needed", "fallback=glcuda.Fallback.if_needed");
}

/// Gives an error to the handler, or prints it.
GLCUDA_COLD inline void report(const Error& error) noexcept {
    try {
        if (const ErrorHandler handler = error_handler()) return handler(error);
    } catch (...) { // A handler that throws has not dealt with it.
    }
    if (error.reason() != Reason::never_released || !process().quiet_at_exit)
        std::fprintf(stderr, "%s\n", error.what());
}

/// How many calls of `error_from` this thread is inside.
inline thread_local int catching_depth = 0;

/// Throws the error. In a program without exceptions it aborts, unless glcuda itself will catch it.
[[noreturn]] GLCUDA_COLD inline void raise(const Error& error) {
    if (!process().aborts_on_failure || catching_depth > 0) throw error;
    report(error);
    std::abort();
}

/// `result` is the driver's error code, if a driver call failed.
[[noreturn]] GLCUDA_COLD inline void fail(Reason reason, const Attempt& attempt,
                                          std::initializer_list<Fragment> cause,
                                          CUresult result = CUDA_SUCCESS) {
    raise(make_error(reason, attempt, cause, result));
}

template <class... Parts>
[[noreturn]] GLCUDA_COLD void fail(Reason reason, const Attempt& attempt, Parts... cause) {
    fail(reason, attempt, {cause...});
}

/// Runs the action, and returns the Error that it throws, if it throws one.
inline std::optional<Error> error_from(Action action) {
    struct Catching {
        Catching() noexcept { ++catching_depth; }
        ~Catching() { --catching_depth; }
    } const catching;
    try {
        action();
        return std::nullopt;
    } catch (const Error& error) {
        return error;
    }
}

/// Runs the action. Its Error goes to `slot` if there is one, and otherwise to the caller.
inline void run_or_store(std::optional<Error>* slot, Action action) {
    if (slot != nullptr) *slot = error_from(action);
    else action();
}

/// Runs clean-up code, and sends whatever it throws to the handler.
inline void report_failure_of(Action action) noexcept {
    try {
        if (const auto error = error_from(action)) report(*error);
    } catch (const std::exception& error) {
        std::fprintf(stderr, "glcuda: %s\n", error.what());
    }
}

inline void require_not_forked(const Attempt& attempt) {
    if (process().forked)
        fail(Reason::forked, attempt,
             "this process is a fork of one that had started CUDA or GL, and neither survives a "
             "fork. Start the child by spawn or exec.");
}

GLCUDA_END_DETAIL
