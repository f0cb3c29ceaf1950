// The parts of an error message. They become text only when something has failed.
#pragma once

#include <glcuda/detail/core/config.hpp>

#include <cstdio>
#include <initializer_list>
#include <string>
#include <type_traits>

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

struct Hex {
    unsigned long long value;
};

inline std::string text_of(const char* part) { return part != nullptr ? part : "unknown"; }

/// `format` is printf's, for one `long long`. std::to_string would keep a plug-in from unloading,
/// because GCC gives its table of digits a symbol that is unique in the process.
GLCUDA_COLD inline std::string number_text(const char* format, unsigned long long value) {
    char digits[24];
    std::snprintf(digits, sizeof digits, format, value);
    return digits;
}

inline std::string text_of(Hex part) { return number_text("0x%04llX", part.value); }

inline std::string text_of(const Subject& subject) {
    return subject.kind + number_text(" %llu", subject.name);
}

/// Refers to a string, an integer or anything else that has a `text_of`. Only `join` makes text of
/// it, so that the many places which can fail take little code and little time to compile.
class Fragment {
public:
    Fragment(const char* string) noexcept : value_{string}, print_{print_string} {}
    template <class T> Fragment(const T& value) noexcept : value_{&value}, print_{print<T>} {}

    [[nodiscard]] std::string text() const { return print_(value_); }

private:
    static std::string print_string(const void* string) {
        return text_of(static_cast<const char*>(string));
    }

    template <class T> GLCUDA_COLD static std::string print(const void* address) {
        const T& value = *static_cast<const T*>(address);
        if constexpr (std::is_integral_v<T>)
            return number_text(std::is_signed_v<T> ? "%lld" : "%llu",
                               static_cast<unsigned long long>(value));
        else if constexpr (std::is_same_v<T, std::string>) return value;
        else return text_of(value);
    }

    const void* value_;
    std::string (*print_)(const void*);
};

GLCUDA_COLD inline std::string join(std::initializer_list<Fragment> parts) {
    std::string joined;
    for (const Fragment& part : parts) joined += part.text();
    return joined;
}

/// Takes its parts by value, so that literals of every length share an instantiation.
template <class... Parts> std::string text(Parts... parts) { return join({parts...}); }

GLCUDA_END_DETAIL
