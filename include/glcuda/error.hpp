#pragma once

#include <glcuda/detail/core/message.hpp>

#include <atomic>
#include <cstdlib>
#include <stdexcept>
#include <string>

#define GLCUDA_REASONS(X)                                                                          \
    X(no_driver)          /* The NVIDIA driver, or EGL, is not installed. */                       \
    X(driver_too_old)     /* The driver predates CUDA 12.0. */                                     \
    X(no_device)          /* There is no such CUDA device, or no GL on it. */                      \
    X(gl_not_nvidia)      /* The GL context belongs to another vendor's driver. */                 \
    X(wrong_gpu)          /* GL and CUDA are on different GPUs. */                                 \
    X(unsupported_gl)     /* The GL context lacks a version or an extension. */                    \
    X(no_gl_context)      /* No GL context is current on this thread. */                           \
    X(wrong_gl_context)   /* The current GL context does not share the object. */                  \
    X(wrong_cuda_context) /* A stream or a resource belongs to another CUDA context. */            \
    X(cuda_context_gone)  /* The resource's CUDA context was destroyed or reset. */                \
    X(stream_capturing)   /* The stream is being captured into a graph. */                         \
    X(no_such_object)     /* The GL name is 0 or unknown. */                                       \
    X(object_deleted)     /* The GL object was deleted after it was registered. */                 \
    X(no_storage)         /* The GL object was never given storage. */                             \
    X(wrong_target)       /* The texture has another target than the one given. */                 \
    X(unsupported_target) /* CUDA cannot use this kind of texture. */                              \
    X(unsupported_format) /* CUDA cannot use this format. */                                       \
    X(wrong_type)         /* The element type does not fit the storage. */                         \
    X(wrong_access)       /* The access contradicts the element type or the use. */                \
    X(out_of_range)       /* A level, layer, offset or extent is past the end. */                  \
    X(already_mapped)     /* It is already CUDA's turn on the object. */                           \
    X(not_mapped)         /* The mapping or frame has ended. */                                    \
    X(not_registered)     /* The resource is empty: moved from or unregistered. */                 \
    X(not_shareable)      /* GL cannot adopt this memory. */                                       \
    X(invalid_argument)   /* An argument makes no sense; the message says which. */                \
    X(out_of_memory)      /* Device or pinned memory ran out. */                                   \
    X(queue_failed)       /* The other end of a FrameQueue stopped on an exception. */             \
    X(never_released)     /* The process ended before a resource could be released. */             \
    X(cuda_failure)       /* Another CUDA error: see Error::result(). */                           \
    X(gl_failure)         /* Another GL or EGL error. */                                           \
    X(forked)             /* The process is a fork of one that had started CUDA or GL. */

GLCUDA_BEGIN_NAMESPACE

/// Why an operation failed, for a program to switch on.
enum class Reason {
#define GLCUDA_X(name) name,
    GLCUDA_REASONS(GLCUDA_X)
#undef GLCUDA_X
};

/// The enumerator's name, such as "wrong_type".
inline const char* to_string(Reason reason) noexcept {
#define GLCUDA_X(name) #name,
    constexpr const char* names[] = {GLCUDA_REASONS(GLCUDA_X)};
#undef GLCUDA_X
    return names[static_cast<int>(reason)];
}

/// What glcuda throws. `what()` gives the attempt, the object, the cause and the remedy.
class GLCUDA_PROCESS_WIDE Error : public std::runtime_error {
public:
    Error(Reason reason, const std::string& message, CUresult result = CUDA_SUCCESS)
        : std::runtime_error{message}, reason_{reason}, result_{result} {}

    Error(Reason reason, const char* message, CUresult result = CUDA_SUCCESS)
        : std::runtime_error{message}, reason_{reason}, result_{result} {}

    /// Why it failed, for a program to switch on.
    [[nodiscard]] Reason reason() const noexcept { return reason_; }

    /// The driver's error code, or `CUDA_SUCCESS` when no driver call failed.
    [[nodiscard]] CUresult result() const noexcept { return result_; }

private:
    Reason reason_;
    CUresult result_;
};

/// Hears of the failures that cannot be thrown: those in destructors, and all of them in a program
/// that is built without exceptions. It is called on any thread, and during exit.
using ErrorHandler = void (*)(const Error&);

namespace detail {

GLCUDA_PROCESS_WIDE inline std::atomic<ErrorHandler>& error_handler() noexcept {
    static std::atomic<ErrorHandler> handler{nullptr};
    return handler;
}

/// The one place where an error's text is built.
GLCUDA_OUTLINE inline Error make_error(Reason reason, CUresult result, const Attempt& attempt,
                                       const char* format, std::va_list values) {
    char message[1024];
    const Subject& subject = attempt.subject;
    const int start = std::snprintf(
        message, sizeof message,
        subject.kind != nullptr ? "glcuda: cannot %s %s %u: " : "glcuda: cannot %s: ", attempt.verb,
        subject.kind, subject.name);
    std::vsnprintf(message + start, sizeof message - static_cast<std::size_t>(start), format,
                   values);
    return {reason, message, result};
}

// `refuse` is how the code in the user's own file fails; the back end has `fail`. Its two forms are
// in different namespaces, so that files with and without exceptions can be linked together.
#if defined(__cpp_exceptions) || defined(_CPPUNWIND)
#define GLCUDA_HAS_EXCEPTIONS 1
inline namespace with_exceptions {
#else
#define GLCUDA_HAS_EXCEPTIONS 0
inline namespace without_exceptions {
#endif

[[noreturn]] GLCUDA_PRINTF(3) inline void refuse(Reason reason, const Attempt& attempt,
                                                 const char* format, ...) {
    std::va_list values;
    va_start(values, format);
    const Error error = make_error(reason, CUDA_SUCCESS, attempt, format, values);
    va_end(values);
#if GLCUDA_HAS_EXCEPTIONS
    throw Error{error};
#else
    if (const ErrorHandler handler = error_handler()) handler(error);
    else std::fprintf(stderr, "%s\n", error.what());
    std::abort();
#endif
}

} // namespace with_exceptions

} // namespace detail

/// Replaces the handler and returns the previous one. Null, the default, prints to stderr.
inline ErrorHandler set_error_handler(ErrorHandler handler) noexcept {
    return detail::error_handler().exchange(handler);
}

GLCUDA_END_NAMESPACE
