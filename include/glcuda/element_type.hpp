#pragma once

#include <glcuda/detail/core/config.hpp>

#ifndef __CUDACC_RTC__
#include <type_traits>
#endif

GLCUDA_BEGIN_NAMESPACE

/// The type of one number: a channel of a DeviceArray, or of a texel.
enum class ElementType {
    uint8,
    uint16,
    uint32,
    int8,
    int16,
    int32,
    float16,
    float32,
    bfloat16,
    float64,
    boolean,
    int64,
    uint64
};

namespace detail {

struct ElementInfo {
    enum Kind : unsigned char {
        signed_integer,
        unsigned_integer,
        floating_point,
        brain_float = 4,
        boolean = 6
    }; ///< As DLPack numbers them.

    const char* name;
    Kind kind;
    unsigned size;
};

constexpr int element_type_count = 13;

GLCUDA_HOST_DEVICE constexpr ElementInfo info_of(ElementType type) noexcept {
    switch (type) {
    case ElementType::uint8: return {"uint8", ElementInfo::unsigned_integer, 1};
    case ElementType::uint16: return {"uint16", ElementInfo::unsigned_integer, 2};
    case ElementType::uint32: return {"uint32", ElementInfo::unsigned_integer, 4};
    case ElementType::uint64: return {"uint64", ElementInfo::unsigned_integer, 8};
    case ElementType::int8: return {"int8", ElementInfo::signed_integer, 1};
    case ElementType::int16: return {"int16", ElementInfo::signed_integer, 2};
    case ElementType::int32: return {"int32", ElementInfo::signed_integer, 4};
    case ElementType::int64: return {"int64", ElementInfo::signed_integer, 8};
    case ElementType::float16: return {"float16", ElementInfo::floating_point, 2};
    case ElementType::float32: return {"float32", ElementInfo::floating_point, 4};
    case ElementType::float64: return {"float64", ElementInfo::floating_point, 8};
    case ElementType::bfloat16: return {"bfloat16", ElementInfo::brain_float, 2};
    case ElementType::boolean: return {"bool", ElementInfo::boolean, 1};
    }
    return {"an unknown type", ElementInfo::unsigned_integer, 1};
}

/// False, leaving `type` alone, if there is no such type.
constexpr bool find_element_type(ElementType& type, int kind, unsigned long long size) noexcept {
    for (int i = 0; i < element_type_count; ++i) {
        const ElementInfo info = info_of(static_cast<ElementType>(i));
        if (info.kind != kind || info.size != size) continue;
        type = static_cast<ElementType>(i);
        return true;
    }
    return false;
}

#ifndef __CUDACC_RTC__
template <class T, class = void> struct Scalar { using type = T; };
template <class T> struct Scalar<T, std::void_t<decltype(T::x)>> { using type = decltype(T::x); };

/// `float` for `float` and for vector types such as `float4`; `T` itself for anything else.
template <class T> using ScalarOf = std::remove_cv_t<typename Scalar<std::remove_cv_t<T>>::type>;

/// A type with a copy constructor of its own passes, as `__half2` and Eigen's fixed types need.
template <class T> GLCUDA_HOST_DEVICE constexpr void require_plain_data() noexcept {
    static_assert(std::is_trivially_destructible_v<T> && !std::is_polymorphic_v<T>,
                  "glcuda: an element type must be plain data, which owns no memory and has no "
                  "virtual functions");
}

/// As the first `find_element_type`, for a type of C++'s own.
template <class T> constexpr bool find_element_type(ElementType& type) noexcept {
    return std::is_arithmetic_v<T> &&
           find_element_type(type,
                             std::is_floating_point_v<T> ? ElementInfo::floating_point
                             : std::is_signed_v<T>       ? ElementInfo::signed_integer
                                                         : ElementInfo::unsigned_integer,
                             sizeof(T));
}
#endif

GLCUDA_HOST_DEVICE constexpr bool is_real(ElementType type) noexcept {
    return info_of(type).kind == ElementInfo::floating_point || type == ElementType::bfloat16;
}

GLCUDA_HOST_DEVICE constexpr bool is_signed_integer(ElementType type) noexcept {
    return info_of(type).kind == ElementInfo::signed_integer;
}

} // namespace detail

/// In bytes.
GLCUDA_HOST_DEVICE constexpr decltype(sizeof 0) size_of(ElementType type) noexcept {
    return detail::info_of(type).size;
}

/// Such as "float32".
constexpr const char* to_string(ElementType type) noexcept { return detail::info_of(type).name; }

GLCUDA_END_NAMESPACE
