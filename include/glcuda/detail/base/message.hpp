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

inline std::string text_of(Hex part) {
    char digits[24];
    std::snprintf(digits, sizeof digits, "0x%04llX", part.value);
    return digits;
}

inline std::string text_of(const Subject& subject) {
    return subject.kind + (" " + std::to_string(subject.name));
}

/// Refers to a string, a number or whatever else has a `text_of`. Only `join` makes text of it, so
/// that the many places which can fail take little code and little time to compile.
class Fragment {
public:
    Fragment(const char* string) noexcept
        : value_{string}, print_{[](const void* value) {
              return text_of(static_cast<const char*>(value));
          }} {}

    template <class T> Fragment(const T& value) noexcept : value_{&value}, print_{print<T>} {}

    friend std::string join(std::initializer_list<Fragment> parts);

private:
    template <class T> static std::string print(const void* address) {
        const T& value = *static_cast<const T*>(address);
        if constexpr (std::is_integral_v<T>) return std::to_string(value);
        else if constexpr (std::is_same_v<T, std::string>) return value;
        else return text_of(value);
    }

    const void* value_;
    std::string (*print_)(const void*);
};

inline std::string join(std::initializer_list<Fragment> parts) {
    std::string joined;
    for (const Fragment& part : parts) joined += part.print_(part.value_);
    return joined;
}

/// By value, so that literals of every length share an instantiation.
template <class... Parts> std::string text(Parts... parts) { return join({parts...}); }

GLCUDA_END_DETAIL
