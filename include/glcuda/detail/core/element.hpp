#pragma once

#include <glcuda/element_type.hpp>

#include <cstddef>

GLCUDA_BEGIN_DETAIL

/// What a C++ element type says about the storage that it expects.
struct Element {
    std::size_t size = 0;  ///< 0 accepts anything.
    bool has_type = false; ///< Whether it is made of numbers of `type`.
    ElementType type = ElementType::uint8;
    bool is_const = false;
};

template <class T> constexpr Element element_of() noexcept {
    Element element;
    element.is_const = std::is_const_v<T>;
    if constexpr (!std::is_void_v<T>) {
        require_plain_data<T>();
        element.size = sizeof(T);
        element.has_type = find_element_type<ScalarOf<T>>(element.type);
    }
    return element;
}

GLCUDA_END_DETAIL
