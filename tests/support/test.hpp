// What every test starts with: a current GL context, the primary CUDA context, and a stream.
#pragma once

#include "device.hpp"

#include <glcuda/egl.hpp>

#include <EGL/egl.h>
#include <doctest/doctest.h>
#include <vector_types.h>

#include <functional>

/// A failed comparison shows the first elements of each side.
template <class T> struct doctest::StringMaker<std::vector<T>> {
    static String convert(const std::vector<T>& values) {
        String shown = toString(values.size()) + ":";
        for (std::size_t i = 0; i < values.size() && i < 24; ++i)
            shown += String{" "} + toString(values[i]);
        return shown;
    }
};

namespace test {

glcuda::HeadlessContext& gl_context();

/// Makes that context current again.
void restore_gl() noexcept;

/// Non-blocking.
CUstream stream();

bool on_real_driver();

/// The settings that give zero-copy and staging. Beside a GL that is not NVIDIA's, only the latter.
std::vector<glcuda::Fallback> transports();

/// What the error handler has heard since the last call. A test must leave nothing unheard.
std::vector<glcuda::Reason> reports();

/// Checks that `action` throws for `reason`, with all of `words` in the message.
void check_error(glcuda::Reason reason, const std::vector<std::string>& words,
                 const std::function<void()>& action);

/// Runs `action` on a new thread, which has no context of either kind, and passes on what it
/// throws.
void on_another_thread(const std::function<void()>& action);

/// Another GL context, current while it lives: in the tests' share group, or else unrelated.
class OtherGL {
public:
    enum Sharing { shared };
    explicit OtherGL(glcuda::GLProfile profile = glcuda::GLProfile::core) : context{profile} {}
    explicit OtherGL(Sharing) : context{gl_context().create_shared()} { context.make_current(); }
    OtherGL(const OtherGL&) = delete;
    ~OtherGL() { restore_gl(); }

    glcuda::HeadlessContext context;
};

/// Leaves the thread with no GL context while it lives.
struct NoGL {
    NoGL() { gl_context().release(); }
    NoGL(const NoGL&) = delete;
    ~NoGL() { restore_gl(); }
};

std::size_t open_files();

/// The number in an environment variable, if that is set.
unsigned setting(const char* name, unsigned otherwise);

} // namespace test

/// Checks that the statement throws for the reason, with the words (in parentheses) in the message.
#define CHECK_ERROR(reason, words, ...)                                                            \
    do {                                                                                           \
        INFO("line ", __LINE__, ": ", #__VA_ARGS__);                                               \
        test::check_error(glcuda::Reason::reason, {TEST_UNWRAP words},                             \
                          [&] { static_cast<void>(__VA_ARGS__); });                                \
    } while (false)
#define TEST_UNWRAP(...) __VA_ARGS__

/// Counted as skipped on the test double.
#define GPU_TEST_CASE(name) TEST_CASE(name* doctest::skip(!test::on_real_driver()))
