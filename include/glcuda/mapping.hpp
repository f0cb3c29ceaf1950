#pragma once

#include <glcuda/buffer.hpp>
#include <glcuda/context.hpp>
#include <glcuda/detail/resource/mapping.hpp>
#include <glcuda/image.hpp>

#include <array>
#include <tuple>
#include <vector>

GLCUDA_BEGIN_NAMESPACE
namespace detail {

/// An element of a range: a resource, or any kind of pointer to one.
template <class Item> const auto& resource_in(const Item& item) {
    if constexpr (is_resource<Item>) {
        return item;
    } else {
        if (!item)
            fail(Reason::invalid_argument, {"map a range"},
                 "it holds a null pointer. Leave it out.");
        return *item;
    }
}

template <class Range>
using ResourceIn = std::decay_t<decltype(resource_in(*std::begin(std::declval<const Range&>())))>;

/// The resources of a range, which stands for `Resource[]` among a mapping's parts.
template <class Resource> struct ResourceList {
    template <class Range> ResourceList(const Range& range) {
        for (const auto& item : range) {
            const Resource& resource = resource_in(item);
            resources.push_back(Internals::of(resource));
        }
    }

    std::vector<ResourcePtr> resources;
};

/// What a mapping's constructor takes for one of its parts.
template <class Part>
using ArgumentFor =
    std::conditional_t<std::is_array_v<Part>, ResourceList<std::remove_extent_t<Part>>, Part>;

/// The part of a mapping that an argument of `map` stands for.
template <class Argument, class = void> struct PartOf {};
template <class Resource> struct PartOf<Resource, std::enable_if_t<is_resource<Resource>>> {
    using type = Resource;
};
template <class Range> struct PartOf<Range, std::void_t<ResourceIn<Range>>> {
    using type = ResourceIn<Range>[];
};

inline std::size_t count_of(const Handle&) noexcept { return 1; }
template <class Resource> std::size_t count_of(const ResourceList<Resource>& list) noexcept {
    return list.resources.size();
}

inline void append(std::vector<ResourcePtr>& all, const Handle& one) {
    all.push_back(Internals::of(one));
}
template <class Resource>
void append(std::vector<ResourcePtr>& all, const ResourceList<Resource>& list) {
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

class MappingBase {
public:
    /// Ends CUDA's turn, in the mapping's stream. Throws on failure, and if it has ended already.
    void unmap() { state_.end(); }

    /// Ends it after the work in `stream` as well as the work in the mapping's own.
    void unmap(Stream stream) { state_.end(stream.get()); }

    /// False once it has ended or been moved from.
    explicit operator bool() const noexcept { return static_cast<bool>(state_); }

protected:
    MappingBase() = default;
    template <class List>
    MappingBase(Stream stream, List resources)
        : state_{stream.get(), resources.data(), resources.size()} {}

    template <class Resource> [[nodiscard]] auto view_at(std::size_t index) const {
        return state_.view(index).template as<typename Resource::view_type>();
    }

    /// The view of a resource, or the views of a range of `count` resources.
    template <class Part>
    [[nodiscard]] auto part_at(std::size_t first, [[maybe_unused]] std::size_t count) const {
        if constexpr (std::is_array_v<Part>) {
            using Item = std::remove_extent_t<Part>;
            static_cast<void>(state_.size()); // Throws if the mapping has ended.
            std::vector<typename Item::view_type> views;
            views.reserve(count);
            for (std::size_t i = 0; i < count; ++i) views.push_back(view_at<Item>(first + i));
            return views;
        } else {
            return view_at<Part>(first);
        }
    }

    Mapping state_;
};

} // namespace detail

/// CUDA's turn on some resources. It begins after GL's earlier commands and, when destroyed, ends
/// before GL's later ones, both in stream order and without blocking the host. Move-only.
template <class... Resources>
class GLCUDA_NODISCARD_TYPE ScopedMapping : public detail::MappingBase {
public:
    /// An empty one, to assign a mapping to when map and unmap are in separate callbacks.
    ScopedMapping() = default;

    ScopedMapping(Stream stream, const detail::ArgumentFor<Resources>&... resources)
        : MappingBase{stream, detail::flatten_resources(resources...)}, starts_{0,
                                                                                detail::count_of(
                                                                                    resources)...} {
        for (std::size_t i = 1; i < starts_.size(); ++i) starts_[i] += starts_[i - 1];
    }

    /// The view of the only resource.
    [[nodiscard]] auto view() const& {
        static_assert(sizeof...(Resources) == 1, "with several resources, use views()");
        return this->template view_at<Resources...>(0);
    }

    /// A tuple with a view of each resource, in the order given. A range gives a `std::vector`
    /// of views.
    [[nodiscard]] auto views() const& { return views(std::index_sequence_for<Resources...>{}); }

    /// A temporary mapping would end before its view could be used.
    void view() const&& = delete;
    void views() const&& = delete;

private:
    template <std::size_t... Index> [[nodiscard]] auto views(std::index_sequence<Index...>) const& {
        return std::make_tuple(this->template part_at<Resources>(
            starts_[Index], starts_[Index + 1] - starts_[Index])...);
    }

    std::array<std::size_t, sizeof...(Resources) + 1> starts_{}; ///< Where each part begins.
};

template <class... Resources>
ScopedMapping(Stream, const Resources&...) -> ScopedMapping<Resources...>;

/// CUDA's turn on a run-time number of resources of one type.
template <class Resource>
class GLCUDA_NODISCARD_TYPE ScopedMapping<Resource[]> : public detail::MappingBase {
public:
    using view_type = typename Resource::view_type;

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

    template <class Range>
    ScopedMapping(Stream stream, const Range& resources)
        : MappingBase{stream, detail::ResourceList<Resource>{resources}.resources} {}

    [[nodiscard]] std::size_t size() const { return state_.size(); }
    [[nodiscard]] bool empty() const { return size() == 0; }

    /// The view of one resource. Throws past the end.
    view_type operator[](std::size_t index) const& {
        if (index >= size())
            detail::fail(Reason::out_of_range, {"take a view"}, "index ", index,
                         " is past the mapping's ", size(), " resources. Use one below size().");
        return view_at<Resource>(index);
    }

    [[nodiscard]] iterator begin() const& { return {this, 0}; }
    [[nodiscard]] iterator end() const& { return {this, size()}; }

    /// A tuple of one `std::vector` of views, as for a range among other resources.
    [[nodiscard]] auto views() const& { return std::make_tuple(part_at<Resource[]>(0, size())); }

    void operator[](std::size_t) const&& = delete;
    void begin() const&& = delete;
    void end() const&& = delete;
    void views() const&& = delete;
};

/// Maps all of the resources or, throwing, none, in one driver call. A hand-over costs the same
/// for one resource as for many, so map everything that a frame needs at once.
template <class... Resources,
          std::enable_if_t<(sizeof...(Resources) > 0) && (detail::is_resource<Resources> && ...),
                           int> = 0>
[[nodiscard]] ScopedMapping<Resources...> map(Stream stream, const Resources&... resources) {
    return {stream, resources...};
}

/// The same for a range of resources, or of pointers to them. It may be empty.
template <class Range, class Resource = detail::ResourceIn<Range>>
[[nodiscard]] ScopedMapping<Resource[]> map(Stream stream, const Range& resources) {
    return {stream, resources};
}

/// The same for ranges and single resources together, as in `map(stream, meshes, image)`.
template <class... Arguments,
          std::enable_if_t<(sizeof...(Arguments) > 1) && !(detail::is_resource<Arguments> && ...),
                           int> = 0>
[[nodiscard]] ScopedMapping<typename detail::PartOf<Arguments>::type...>
map(Stream stream, const Arguments&... arguments) {
    return {stream, arguments...};
}

GLCUDA_END_NAMESPACE
