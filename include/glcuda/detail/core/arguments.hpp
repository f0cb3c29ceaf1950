// What `map` and `copy` take in place of a resource: anything that points to one, and ranges of
// those.
//
// No template parameter here is called Resource: nvcc would confuse it with the class of that name.
#pragma once

#include <glcuda/detail/core/handle.hpp>

#include <iterator>

GLCUDA_BEGIN_DETAIL

template <class T> using Plain = std::remove_cv_t<std::remove_reference_t<T>>;

/// Has a `type` and a `find` if an argument stands for one resource, which may be absent.
template <class Argument, class = void> struct OneResource {};

template <class Typed> struct OneResource<Typed, std::enable_if_t<is_resource<Typed>>> {
    using type = Typed;
    static const type* find(const Typed& resource) noexcept { return &resource; }
};

/// A pointer, a smart pointer or an optional.
template <class Pointer>
struct OneResource<
    Pointer, std::enable_if_t<!std::is_array_v<Pointer> &&
                              is_resource<Plain<decltype(*std::declval<const Pointer&>())>>>> {
    using type = Plain<decltype(*std::declval<const Pointer&>())>;
    static const type* find(const Pointer& pointer) noexcept {
        return pointer ? &*pointer : nullptr;
    }
};

/// A std::reference_wrapper.
template <class Wrapper>
struct OneResource<Wrapper, std::enable_if_t<is_resource<Plain<typename Wrapper::type>>>> {
    using type = Plain<typename Wrapper::type>;
    static const type* find(const Wrapper& wrapper) noexcept { return &wrapper.get(); }
};

template <class Range> using ItemOf = Plain<decltype(*std::begin(std::declval<Range&>()))>;

/// The part of a ScopedMapping that an argument stands for: `Typed`, or `Typed[]` for a range.
/// It is void for anything else.
template <class Argument, class = void> struct RangePart { using type = void; };
template <class Range>
struct RangePart<Range, std::void_t<typename OneResource<ItemOf<Range>>::type>> {
    using type = typename OneResource<ItemOf<Range>>::type[];
};

template <class Argument, class = void> struct PartOf : RangePart<Argument> {};
template <class One> struct PartOf<One, std::void_t<typename OneResource<Plain<One>>::type>> {
    using type = typename OneResource<Plain<One>>::type;
};

template <class Argument> using Part = typename PartOf<std::remove_reference_t<Argument>>::type;

GLCUDA_END_DETAIL
