// The parts of an error message. They become text only when something has failed.
#pragma once

#include <glcuda/detail/core/config.hpp>

#include <cstdarg>
#include <cstdio>

GLCUDA_BEGIN_DETAIL

/// What an error is about, such as "buffer" and 7. `kind` is null for nothing in particular.
struct Subject {
    const char* kind = nullptr;
    unsigned name = 0;
};

/// What was being done, and to what. An error begins with "cannot", the verb and the subject.
struct Attempt {
    const char* verb = "";
    Subject subject{};
};

/// A few words for a `%s`. Unlike a string, it needs no code to free it where an error is thrown.
struct Text {
    char chars[256] = "";

    [[nodiscard]] const char* c_str() const noexcept { return chars; }
};

GLCUDA_PRINTF(1) inline Text text(const char* format, ...) noexcept {
    Text made;
    std::va_list values;
    va_start(values, format);
    std::vsnprintf(made.chars, sizeof made.chars, format, values);
    va_end(values);
    return made;
}

GLCUDA_END_DETAIL
