// The elements of arrays, as doubles. It shares no code with the library.
#pragma once

#include <glcuda/element_type.hpp>

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <random>

namespace property {

using glcuda::ElementType;

class Dice {
public:
    explicit Dice(unsigned seed) : random_{seed} {}

    unsigned below(std::size_t count) { return static_cast<unsigned>(random_() % count); }
    bool one_in(unsigned count) { return below(count) == 0; }
    double between(double low, double high) {
        return low + (high - low) * (static_cast<double>(random_() >> 11U) * 0x1p-53);
    }
    template <class List> auto pick(const List& list) {
        return *std::next(std::begin(list), below(std::size(list)));
    }
    template <class T> T pick(std::initializer_list<T> list) {
        return list.begin()[below(list.size())];
    }

private:
    std::mt19937_64 random_;
};

struct Type {
    ElementType type;
    unsigned size;
    int fraction_bits; ///< 0 for an integer.
    double least, most;

    [[nodiscard]] bool is_real() const { return fraction_bits != 0; }

    /// From one value to the next, near this one.
    [[nodiscard]] double spacing(double value) const {
        if (!is_real()) return std::max(1.0, std::abs(value) * 0x1p-52);
        const double least_normal = type == ElementType::float16   ? 0x1p-14
                                    : type == ElementType::float64 ? DBL_MIN
                                                                   : 0x1p-126;
        return std::ldexp(std::max(std::abs(value), least_normal), -fraction_bits);
    }
};

inline constexpr Type types[] = {{ElementType::uint8, 1, 0, 0, 255},
                                 {ElementType::uint16, 2, 0, 0, 65535},
                                 {ElementType::uint32, 4, 0, 0, 4294967295.0},
                                 {ElementType::uint64, 8, 0, 0, 0x1p64},
                                 {ElementType::int8, 1, 0, -128, 127},
                                 {ElementType::int16, 2, 0, -32768, 32767},
                                 {ElementType::int32, 4, 0, -0x1p31, 2147483647.0},
                                 {ElementType::int64, 8, 0, -0x1p63, 0x1p63},
                                 {ElementType::boolean, 1, 0, 0, 1},
                                 {ElementType::float16, 2, 10, -65504, 65504},
                                 {ElementType::bfloat16, 2, 7, -0x1.fep127, 0x1.fep127},
                                 {ElementType::float32, 4, 23, -FLT_MAX, FLT_MAX},
                                 {ElementType::float64, 8, 52, -DBL_MAX, DBL_MAX}};

inline double load(const unsigned char* element, const Type& type) {
    std::uint64_t bits = 0;
    std::memcpy(&bits, element, type.size);
    const int width = static_cast<int>(8 * type.size);
    const bool top_bit = bits >> (width - 1) != 0;
    if (!type.is_real() && (type.least == 0 || !top_bit)) return static_cast<double>(bits);
    if (!type.is_real()) return -static_cast<double>((0 - bits) & (UINT64_MAX >> (64 - width)));

    const int exponent_bits = width - 1 - type.fraction_bits, bias = (1 << (exponent_bits - 1)) - 1;
    const int exponent = static_cast<int>(bits >> type.fraction_bits) & ((1 << exponent_bits) - 1);
    const double fraction = std::ldexp(
        static_cast<double>(bits & ((1ULL << type.fraction_bits) - 1)), -type.fraction_bits);
    const double size = exponent == 2 * bias + 1 ? (fraction == 0 ? HUGE_VAL : std::nan(""))
                        : exponent == 0          ? std::ldexp(fraction, 1 - bias)
                                                 : std::ldexp(1 + fraction, exponent - bias);
    return top_bit ? -size : size;
}

/// Stores some element that is near the value. `load` says which.
inline void store_near(unsigned char* element, double value, const Type& type) {
    std::uint64_t bits = 0;
    if (type.type == ElementType::float64) {
        std::memcpy(&bits, &value, 8);
    } else if (type.is_real()) {
        const auto single = static_cast<float>(
            std::isfinite(value) ? std::clamp(value, type.least, type.most) : value);
        std::memcpy(&bits, &single, 4);
        const auto exponent = static_cast<int>(bits >> 23U & 255U);
        const std::uint64_t half_exponent =
            exponent == 255 ? 31 : static_cast<std::uint64_t>(std::max(exponent - 112, 0));
        if (type.type == ElementType::bfloat16) bits >>= 16U;
        if (type.type == ElementType::float16)
            bits = (bits >> 16U & 0x8000U) | half_exponent << 10U | (bits >> 13U & 1023U);
    } else if (!std::isnan(value)) {
        value = std::clamp(value, type.least, type.most);
        if (type.size == 8 && value == type.most) bits = type.least == 0 ? UINT64_MAX : INT64_MAX;
        else
            bits = value < 0 ? static_cast<std::uint64_t>(std::llrint(value))
                             : static_cast<std::uint64_t>(std::round(value));
    }
    std::memcpy(element, &bits, type.size);
}

} // namespace property
