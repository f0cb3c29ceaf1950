#pragma once

#include <glcuda/buffer.hpp>
#include <glcuda/context.hpp>
#include <glcuda/detail/core/arguments.hpp>
#include <glcuda/detail/core/mapping.hpp>
#include <glcuda/fallback.hpp>
#include <glcuda/image.hpp>

#include <array>
#include <tuple>
#include <vector>

GLCUDA_BEGIN_NAMESPACE

namespace detail {

/// What both forms of ScopedMapping have. A part is a type of resource, or `Type[]` for a range.
template <class... Parts> class TypedMapping : protected Mapping {
public:
    using Mapping::unmap;
    using Mapping::operator bool;

    /// A tuple with a view of each resource, in the order given. A range gives a `std::vector` of
    /// views.
    [[nodiscard]] auto views() const& { return views(std::index_sequence_for<Parts...>{}); }

    /// A temporary mapping would end before its views could be used.
    void views() const&& = delete;

protected:
    template <class... Arguments> void add_all(Arguments&... arguments) {
        std::size_t part = 0;
        (add_part<Parts>(++part, arguments), ...);
    }

    template <class Typed>
    [[nodiscard]] typename Typed::view_type typed_view(std::size_t index) const {
        return typed<typename Typed::view_type>(view_at(index));
    }

private:
    friend Internals;

    template <class Typed, class Item> void add_item(const Item& item) {
        const Typed* resource = OneResource<Item>::find(item);
        add(resource != nullptr ? &Internals::of(*resource) : nullptr);
    }

    template <class Kind, class Argument> void add_part(std::size_t next, Argument& argument) {
        starts_[next] = starts_[next - 1];
        if constexpr (std::is_array_v<Kind>) {
            for (const auto& item : argument) {
                add_item<std::remove_extent_t<Kind>>(item);
                ++starts_[next];
            }
        } else {
            add_item<Kind>(argument);
            ++starts_[next];
        }
    }

    template <class Kind> [[nodiscard]] auto view_of_part(std::size_t part) const {
        if constexpr (std::is_array_v<Kind>) {
            using Typed = std::remove_extent_t<Kind>;
            static_cast<void>(size()); // Throws if the mapping has ended.
            std::vector<typename Typed::view_type> list;
            list.reserve(starts_[part + 1] - starts_[part]);
            for (std::size_t i = starts_[part]; i < starts_[part + 1]; ++i)
                list.push_back(typed_view<Typed>(i));
            return list;
        } else {
            return typed_view<Kind>(starts_[part]);
        }
    }

    template <std::size_t... Index> [[nodiscard]] auto views(std::index_sequence<Index...>) const& {
        return std::make_tuple(view_of_part<Parts>(Index)...);
    }

    template <class Scoped, class... Arguments>
    friend Expected<Scoped> try_to_map(Stream, Arguments&...);

    std::array<std::size_t, sizeof...(Parts) + 1> starts_{}; ///< Where each part begins.
};

template <class Scoped, class... Arguments>
Expected<Scoped> try_to_map(Stream stream, Arguments&... arguments) {
    Scoped mapping;
    mapping.add_all(arguments...);
    if (const std::optional<Error> error = mapping.try_to_start(stream.get()))
        return Expected<Scoped>{*error};
    return Expected<Scoped>{std::move(mapping)};
}

template <class... Arguments> constexpr bool can_map() noexcept {
    constexpr bool can = sizeof...(Arguments) > 0 && !(std::is_void_v<Part<Arguments>> || ...);
    static_assert(
        can,
        "glcuda: map takes a stream and then resources, such as a RegisteredBuffer. Each may be "
        "behind a pointer, an optional or a reference_wrapper, or be a range of those");
    return can;
}

} // namespace detail

/// CUDA's turn on some resources. It begins after GL's earlier commands and, when destroyed, ends
/// before GL's later ones, both in stream order. The host waits only in the cases that the guide
/// lists under "When a call waits". Move-only.
template <class... Resources>
class GLCUDA_NODISCARD_TYPE ScopedMapping : public detail::TypedMapping<Resources...> {
public:
    /// An empty one, to assign a mapping to when map and unmap are in separate callbacks.
    ScopedMapping() = default;

    /// The same as `map`.
    template <class First, class... Others>
    ScopedMapping(Stream stream, First&& first, Others&&... others) {
        this->add_all(first, others...);
        this->start(stream.get());
    }

    /// The view of the only resource.
    [[nodiscard]] auto view() const& {
        static_assert(sizeof...(Resources) == 1, "glcuda: with several resources, use views()");
        return this->template typed_view<Resources...>(0);
    }

    /// A temporary mapping would end before its view could be used.
    void view() const&& = delete;
};

/// Deduces the types of the resources from the arguments.
template <class First, class... Others>
ScopedMapping(Stream, First&&, Others&&...)
    -> ScopedMapping<detail::Part<First>, detail::Part<Others>...>;

/// CUDA's turn on one range of resources. It is itself a range of their views.
template <class Item>
class GLCUDA_NODISCARD_TYPE ScopedMapping<Item[]> : public detail::TypedMapping<Item[]> {
public:
    using view_type = typename Item::view_type;

    /// Gives the view of each resource in turn.
    class iterator {
    public:
        using iterator_category = std::input_iterator_tag;
        using value_type = view_type;
        using difference_type = std::ptrdiff_t;
        using pointer = void;
        using reference = view_type;

        view_type operator*() const { return (*mapping_)[index_]; }
        iterator& operator++() noexcept { return ++index_, *this; }
        iterator operator++(int) noexcept { return {mapping_, index_++}; }
        bool operator==(const iterator& other) const noexcept { return index_ == other.index_; }
        bool operator!=(const iterator& other) const noexcept { return index_ != other.index_; }

    private:
        friend ScopedMapping;
        iterator(const ScopedMapping* mapping, std::size_t index) noexcept
            : mapping_{mapping}, index_{index} {}

        const ScopedMapping* mapping_;
        std::size_t index_;
    };

    ScopedMapping() = default;

    /// The same as `map`.
    template <class Range> ScopedMapping(Stream stream, Range&& resources) {
        this->add_all(resources);
        this->start(stream.get());
    }

    using detail::Mapping::size;

    /// Whether the range had no resources.
    [[nodiscard]] bool empty() const { return size() == 0; }

    /// The view of one resource. Throws past the end.
    view_type operator[](std::size_t index) const& {
        return this->template typed_view<Item>(index);
    }

    /// The first view.
    [[nodiscard]] iterator begin() const& { return {this, 0}; }

    /// Past the last view.
    [[nodiscard]] iterator end() const& { return {this, size()}; }

    void operator[](std::size_t) const&& = delete;
    void begin() const&& = delete;
    void end() const&& = delete;
};

/// Maps all of the resources or, throwing, none, in one hand-over. That costs far less than one for
/// each, so map everything that a frame needs at once. Returns a ScopedMapping.
///
/// An argument is a resource, a pointer to one, an optional, a `reference_wrapper`, or a range of
/// any of those. The view of an absent buffer is empty. A resource that is listed twice is mapped
/// once.
template <class... Arguments> [[nodiscard]] auto map(Stream stream, Arguments&&... arguments) {
    if constexpr (detail::can_map<Arguments...>())
        return ScopedMapping<detail::Part<Arguments>...>{stream, arguments...};
}

/// As `map`, but returns an Expected, with the error in place of throwing it.
template <class... Arguments> auto try_map(Stream stream, Arguments&&... arguments) {
    if constexpr (detail::can_map<Arguments...>())
        return detail::try_to_map<ScopedMapping<detail::Part<Arguments>...>>(stream, arguments...);
}

GLCUDA_END_NAMESPACE
