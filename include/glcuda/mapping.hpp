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

    ScopedMapping(Stream stream, const Resources&... resources)
        : MappingBase{stream, std::array<detail::ResourcePtr, sizeof...(Resources)>{
                                  detail::Internals::of(resources)...}} {}

    /// The view of the only resource.
    [[nodiscard]] auto view() const& {
        static_assert(sizeof...(Resources) == 1, "with several resources, use views()");
        return this->template view_at<Resources...>(0);
    }

    /// A tuple with a view of each resource, in the order given.
    [[nodiscard]] auto views() const& { return views(std::index_sequence_for<Resources...>{}); }

    /// A temporary mapping would end before its view could be used.
    void view() const&& = delete;
    void views() const&& = delete;

private:
    template <std::size_t... Index> [[nodiscard]] auto views(std::index_sequence<Index...>) const& {
        return std::make_tuple(this->template view_at<Resources>(Index)...);
    }
};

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
    ScopedMapping(Stream stream, const Range& resources) : MappingBase{stream, gather(resources)} {}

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

    void operator[](std::size_t) const&& = delete;
    void begin() const&& = delete;
    void end() const&& = delete;

private:
    template <class Range> static std::vector<detail::ResourcePtr> gather(const Range& range) {
        std::vector<detail::ResourcePtr> resources;
        for (const auto& item : range) {
            const Resource& resource = detail::resource_in(item);
            resources.push_back(detail::Internals::of(resource));
        }
        return resources;
    }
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

GLCUDA_END_NAMESPACE
