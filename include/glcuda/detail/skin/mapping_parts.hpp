// How the arguments of `map`, which are resources and ranges, become one list of resources.
//
// No template parameter here is called Resource: nvcc would confuse it with the class in
// ResourcePtr.
#pragma once

#include <glcuda/detail/core/handle.hpp>

#include <array>
#include <vector>

GLCUDA_BEGIN_DETAIL

/// An element of a range: a resource, or any kind of pointer to one.
template <class Item> const auto& resource_in(const Item& item) {
    if constexpr (is_resource<Item>) {
        return item;
    } else {
        if (!item)
            refuse(Reason::invalid_argument, {"use a range"},
                   {"it holds a null pointer. Leave it out."});
        return *item;
    }
}

template <class Range>
using ResourceIn = std::decay_t<decltype(resource_in(*std::begin(std::declval<const Range&>())))>;

/// The resources of a range, which stands for `Typed[]` among a mapping's parts.
template <class Typed> struct ResourceList {
    template <class Range> ResourceList(const Range& range) {
        for (const auto& item : range) {
            const Typed& resource = resource_in(item);
            resources.push_back(Internals::of(resource));
        }
    }

    std::vector<ResourcePtr> resources;
};

template <class Argument> bool holds_null_pointer(const Argument& argument) {
    if constexpr (!is_resource<Argument>) {
        if constexpr (!is_resource<std::decay_t<decltype(*std::begin(argument))>>)
            for (const auto& item : argument)
                if (!item) return true;
    }
    return false;
}

/// What a mapping's constructor takes for one of its parts.
template <class Part>
using ArgumentFor =
    std::conditional_t<std::is_array_v<Part>, ResourceList<std::remove_extent_t<Part>>, Part>;

/// The part of a mapping that an argument of `map` stands for.
template <class Argument, class = void> struct PartOf {};
template <class Typed> struct PartOf<Typed, std::enable_if_t<is_resource<Typed>>> {
    using type = Typed;
};
template <class Range> struct PartOf<Range, std::void_t<ResourceIn<Range>>> {
    using type = ResourceIn<Range>[];
};

inline std::size_t count_of(const Handle&) noexcept { return 1; }
template <class Typed> std::size_t count_of(const ResourceList<Typed>& list) noexcept {
    return list.resources.size();
}

inline void append(std::vector<ResourcePtr>& all, const Handle& one) {
    all.push_back(Internals::of(one));
}
template <class Typed> void append(std::vector<ResourcePtr>& all, const ResourceList<Typed>& list) {
    all.insert(all.end(), list.resources.begin(), list.resources.end());
}

/// All the resources in one list, which is allocated only if there is a range among them.
template <class... Arguments> auto flatten_resources(const Arguments&... arguments) {
    if constexpr ((is_resource<Arguments> && ...)) {
        return std::array<ResourcePtr, sizeof...(Arguments)>{Internals::of(arguments)...};
    } else {
        std::vector<ResourcePtr> all;
        (append(all, arguments), ...);
        return all;
    }
}

GLCUDA_END_DETAIL
