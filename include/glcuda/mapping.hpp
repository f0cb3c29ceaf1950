#pragma once

#include <glcuda/buffer.hpp>
#include <glcuda/context.hpp>
#include <glcuda/detail/skin/mapping_parts.hpp>
#include <glcuda/image.hpp>

#ifndef GLCUDA_SEPARATE_COMPILATION
#include <glcuda/detail/entry/mapping.hpp>
#endif

#include <array>
#include <tuple>
#include <vector>

GLCUDA_BEGIN_NAMESPACE
namespace detail {

class MappingBase {
public:
    /// Ends CUDA's turn, in the mapping's stream. Throws on failure, and if it has ended already.
    void unmap() { unmap_resources(state_, nullptr); }

    /// Ends it after the work in `stream` as well as the work in the mapping's own.
    void unmap(Stream stream) { unmap_resources(state_, stream.get()); }

    /// False once it has ended or been moved from.
    explicit operator bool() const noexcept { return is_open(state_); }

protected:
    MappingBase() = default;
    template <class List>
    MappingBase(Stream stream, List resources, ErrorSlot error)
        : state_{map_resources(stream.get(), resources.data(), resources.size(), error)} {}

    template <class Item> [[nodiscard]] auto view_at(std::size_t index) const {
        return typed<typename Item::view_type>(detail::view_at(state_, index));
    }

    /// The view of a resource, or the views of a range of `count` resources.
    template <class Part>
    [[nodiscard]] auto part_at(std::size_t first, [[maybe_unused]] std::size_t count) const {
        if constexpr (std::is_array_v<Part>) {
            using Item = std::remove_extent_t<Part>;
            resources_in(state_); // Throws if the mapping has ended.
            std::vector<typename Item::view_type> views;
            views.reserve(count);
            for (std::size_t i = 0; i < count; ++i) views.push_back(view_at<Item>(first + i));
            return views;
        } else {
            return view_at<Part>(first);
        }
    }

    MappingPtr state_;
};

} // namespace detail

/// CUDA's turn on some resources. It begins after GL's earlier commands and, when destroyed, ends
/// before GL's later ones, both in stream order. The host waits only in the cases that the
/// guide lists under "When a call waits". Move-only.
template <class... Resources>
class GLCUDA_NODISCARD_TYPE ScopedMapping : public detail::MappingBase {
public:
    /// An empty one, to assign a mapping to when map and unmap are in separate callbacks.
    ScopedMapping() = default;

    ScopedMapping(Stream stream, const detail::ArgumentFor<Resources>&... resources)
        : ScopedMapping{detail::ErrorSlot{}, stream, resources...} {}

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
    friend detail::Internals;

    ScopedMapping(detail::ErrorSlot error, Stream stream,
                  const detail::ArgumentFor<Resources>&... resources)
        : MappingBase{stream, detail::flatten_resources(resources...), error},
          starts_{0, detail::count_of(resources)...} {
        for (std::size_t i = 1; i < starts_.size(); ++i) starts_[i] += starts_[i - 1];
    }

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
        : ScopedMapping{detail::ErrorSlot{}, stream, resources} {}

    [[nodiscard]] std::size_t size() const { return detail::resources_in(state_); }
    [[nodiscard]] bool empty() const { return size() == 0; }

    /// The view of one resource. Throws past the end.
    view_type operator[](std::size_t index) const& { return view_at<Resource>(index); }

    [[nodiscard]] iterator begin() const& { return {this, 0}; }
    [[nodiscard]] iterator end() const& { return {this, size()}; }

    /// A tuple of one `std::vector` of views, as for a range among other resources.
    [[nodiscard]] auto views() const& { return std::make_tuple(part_at<Resource[]>(0, size())); }

    void operator[](std::size_t) const&& = delete;
    void begin() const&& = delete;
    void end() const&& = delete;
    void views() const&& = delete;

private:
    friend detail::Internals;

    ScopedMapping(detail::ErrorSlot error, Stream stream,
                  const detail::ResourceList<Resource>& list)
        : MappingBase{stream, list.resources, error} {}
};

/// Maps all of the resources or, throwing, none, in one hand-over. That costs the same for one
/// resource as for many, so map everything that a frame needs at once.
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

/// As `map`, but returns the error in place of throwing it.
template <class... Arguments,
          class Scoped = ScopedMapping<typename detail::PartOf<Arguments>::type...>>
Expected<Scoped> try_map(Stream stream, const Arguments&... arguments) {
    if ((detail::holds_null_pointer(arguments) || ...))
        return Expected<Scoped>{detail::make_error(Reason::invalid_argument, {"use a range"},
                                                   {"it holds a null pointer. Leave it out."})};
    std::optional<Error> error;
    auto mapping = detail::Internals::make<Scoped>(&error, stream, arguments...);
    if (error) return Expected<Scoped>{*error};
    return Expected<Scoped>{std::move(mapping)};
}

GLCUDA_END_NAMESPACE
