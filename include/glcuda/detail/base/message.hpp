#pragma once

#include <glcuda/detail/base/config.hpp>

#include <cstdio>
#include <string>
#include <type_traits>

GLCUDA_BEGIN_DETAIL

/// What an error is about, such as "buffer" and 7. `kind` is null for nothing in particular.
struct Subject {
    const char* kind = nullptr;
    unsigned name = 0;
};

/// What was being done, and to what. It is turned into text only on failure.
struct Attempt {
    const char* verb = "";
    Subject subject{};
};

struct Hex {
    unsigned long long value;
};

inline std::string text_of(const char* part) { return part != nullptr ? part : "unknown"; }
inline std::string text_of(const std::string& part) { return part; }

template <class Number, std::enable_if_t<std::is_integral_v<Number>, int> = 0>
std::string text_of(Number part) {
    return std::to_string(part);
}

inline std::string text_of(Hex part) {
    char digits[24];
    std::snprintf(digits, sizeof digits, "0x%04llX", part.value);
    return digits;
}

inline std::string text_of(const Subject& subject) {
    return subject.kind + (" " + std::to_string(subject.name));
}

/// Joins strings, numbers and whatever else has a `text_of`.
/// By value, so that literals of every length share an instantiation, which compiles faster.
template <class... Parts> std::string text(Parts... parts) {
    std::string joined;
    ((joined += text_of(parts)), ...);
    return joined;
}

GLCUDA_END_DETAIL
