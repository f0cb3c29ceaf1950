#pragma once

#include <glcuda/detail/gl/storage.hpp>
#include <glcuda/options.hpp>

#include <type_traits>

GLCUDA_BEGIN_DETAIL

/// What a C++ element type says about the storage it expects.
struct Element {
    std::size_t size = 0;  ///< 0 accepts anything.
    bool has_type = false; ///< Whether it is made of numbers of `type`.
    ElementType type = ElementType::uint8;
};

template <class T> constexpr Element element_of() noexcept {
    if constexpr (std::is_void_v<T>) {
        return {};
    } else {
        static_assert(std::is_trivially_copyable_v<T>, "the element type must be plain data");
        Element element{sizeof(T)};
        element.has_type = find_element_type<ScalarOf<T>>(element.type);
        return element;
    }
}

template <class T>
inline constexpr Access default_access =
    std::is_const_v<T> ? Access::read_only : Access::read_write;

/// The driver lets a kernel write to a read-only registration and drops the write. So the access
/// must agree with the type, which is what stops the kernel.
template <class T> Access checked_access(Access access, const GLObject& object) {
    if (std::is_const_v<T> != (access == Access::read_only))
        fail(Reason::wrong_access, {"register", object}, "Access::read_only and a const element ",
             "type go together, so that no kernel makes writes that GL never sees. Use both, as ",
             "in RegisteredBuffer<const float>, or neither.");
    return access;
}

inline void require_texel_fits(const Element& texel, const FormatInfo& format,
                               const Attempt& attempt) {
    const Texels stored = format.stored();
    const ElementType expected =
        stored.type == ElementType::float16 ? ElementType::uint16 : stored.type;
    if (texel.size == 0 ||
        (texel.size == stored.size() && (!texel.has_type || texel.type == expected)))
        return;
    const std::size_t size = size_of(expected);
    fail(Reason::wrong_type, attempt, "its format is ", format, ", which CUDA stores as ",
         stored.channels, " channels of ", size * 8, " bits, and the ", texel.size,
         "-byte texel type does not match that. Use ",
         is_real(expected) || is_signed_integer(expected) ? "" : "u",
         is_real(expected) ? "float"
         : size == 1       ? "char"
         : size == 2       ? "short"
                           : "int",
         stored.channels, ", or glcuda::copy, which pads and converts.");
}

GLCUDA_END_DETAIL
