#pragma once

#include <glcuda/detail/plain/view.hpp>

#include <type_traits>
#include <utility>

GLCUDA_BEGIN_DETAIL

/// The way from a public object to its private state, for the other public headers.
struct Internals {
    template <class T> static auto& of(T& object) noexcept { return object.state_; }
    template <class T, class... Args> static T make(Args&&... args) {
        return T{std::forward<Args>(args)...};
    }
};

/// Makes a MappedSpan or a MappedImage of a view.
template <class Typed> Typed typed(const UntypedView& view) noexcept {
    if constexpr (std::is_trivially_copyable_v<Typed>) {
        using T = typename Typed::element_type;
        return {reinterpret_cast<T*>(view.address), view.bytes / sizeof(T)};
    } else {
        return Internals::make<Typed>(view.image);
    }
}

GLCUDA_END_DETAIL
