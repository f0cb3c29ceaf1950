#pragma once

#include <glcuda/detail/queue/handles.hpp>
#include <glcuda/shared_buffer.hpp>
#include <glcuda/shared_image.hpp>

#include <tuple>

GLCUDA_BEGIN_NAMESPACE

/// Which API an end of a FrameQueue uses, and which way frames go.
enum class QueueRole { cuda_producer, gl_producer, cuda_consumer, gl_consumer };

/// The size and the internal format, such as `GL_RGBA8`, of an image in a frame of several parts.
struct ImagePart {
    ImagePart(detail::ExtentArgument size, unsigned format) noexcept
        : extent{size.value}, gl_format{format} {}

    Extent extent;
    unsigned gl_format;
};

namespace detail {

constexpr bool is_cuda(QueueRole role) {
    return role == QueueRole::cuda_producer || role == QueueRole::cuda_consumer;
}
constexpr bool is_producer(QueueRole role) {
    return role == QueueRole::cuda_producer || role == QueueRole::gl_producer;
}

/// The types of one part of a frame.
template <class Resource> struct PartTraits;

template <class T> struct PartTraits<SharedBuffer<T>> {
    using element_type = T;
    using size_type = std::size_t;
    using description = std::size_t;
    template <class Item> using view = MappedSpan<Item>;

    static PartShape shape(std::size_t count) { return buffer_part(count, sizeof(T)); }
    static std::size_t size(const PartShape& shape) noexcept { return shape.bytes / sizeof(T); }
};

template <class Texel> struct PartTraits<SharedImage<Texel>> {
    using element_type = Texel;
    using size_type = Extent;
    using description = ImagePart;
    template <class Item> using view = MappedImage<Item>;

    static PartShape shape(const ExtentArgument& size) noexcept { return {0, size.value}; }
    static Extent size(const PartShape& shape) noexcept { return shape.extent; }

    static PartShape shape(const description& part) {
        return image_part(part.extent, part.gl_format);
    }
};

/// The same for a whole frame, which is one resource or a tuple of them.
template <class Resource> struct FrameTraits {
    using parts = std::tuple<PartTraits<Resource>>;
    using size_type = typename PartTraits<Resource>::size_type;
    using description = typename PartTraits<Resource>::description;

    template <class Size> static std::vector<PartShape> shapes(const Size& size) {
        return {PartTraits<Resource>::shape(size)};
    }
    template <class Get> static size_type size(Get shape_of_part) {
        return PartTraits<Resource>::size(shape_of_part(0));
    }
    static std::vector<Element> elements() {
        return {element_of<typename PartTraits<Resource>::element_type>()};
    }
};

template <class... Resources> struct FrameTraits<std::tuple<Resources...>> {
    using parts = std::tuple<PartTraits<Resources>...>;
    using size_type = std::tuple<typename PartTraits<Resources>::size_type...>;
    using description = std::tuple<typename PartTraits<Resources>::description...>;

    template <class Sizes> static std::vector<PartShape> shapes(const Sizes& sizes) {
        return std::apply(
            [](const auto&... size) { return std::vector{PartTraits<Resources>::shape(size)...}; },
            sizes);
    }
    template <class Get> static size_type size(Get shape_of_part) {
        return sizes(shape_of_part, std::index_sequence_for<Resources...>{});
    }
    static std::vector<Element> elements() {
        return {element_of<typename PartTraits<Resources>::element_type>()...};
    }

private:
    template <class Get, std::size_t... Index>
    static size_type sizes(Get shape_of_part, std::index_sequence<Index...>) {
        return {PartTraits<Resources>::size(shape_of_part(Index))...};
    }
};

} // namespace detail

/// One side's turn on a frame of a FrameQueue, or nothing. Move-only.
///
/// Destroying it gives the frame back, after the work that this side has queued. A producer's frame
/// reaches the consumer only by `publish()`. If an exception destroys it, the queue fails.
/// `Index` picks a part of a frame that has several.
template <class Resource, QueueRole Role> class Frame {
    using Traits = detail::FrameTraits<Resource>;
    template <std::size_t Index> using Part = std::tuple_element_t<Index, typename Traits::parts>;
    using Indices = std::make_index_sequence<std::tuple_size_v<typename Traits::parts>>;

public:
    Frame() = default;
    Frame(Frame&&) noexcept = default;
    Frame& operator=(Frame&&) noexcept = default;

    /// False if there was no frame to be had, and once it is published or released.
    explicit operator bool() const noexcept { return state_.is_held(); }

    /// For CUDA: a MappedSpan or a MappedImage, which is `const` for the consumer.
    template <std::size_t Index = 0> [[nodiscard]] auto view() const& {
        static_assert(detail::is_cuda(Role), "the GL side uses gl_handle()");
        using Item = typename Part<Index>::element_type;
        using Seen = std::conditional_t<detail::is_producer(Role), Item, const Item>;
        return detail::typed<typename Part<Index>::template view<Seen>>(state_.view(Index));
    }
    template <std::size_t Index = 0> void view() const&& = delete;

    /// A tuple with the view of each part.
    [[nodiscard]] auto views() const& { return views(Indices{}); }
    void views() const&& = delete;

    /// For GL: the buffer or the `GL_TEXTURE_2D`. It differs from frame to frame, so bind it anew.
    template <std::size_t Index = 0> [[nodiscard]] unsigned gl_handle() const& {
        static_assert(!detail::is_cuda(Role), "the CUDA side uses view()");
        static_assert(Index < Indices::size(), "the frame has no such part");
        return state_.gl_name(Index);
    }
    template <std::size_t Index = 0> void gl_handle() const&& = delete;

    /// The number of elements, or the Extent, or a tuple of them.
    [[nodiscard]] auto size() const {
        return Traits::size([this](std::size_t i) { return state_.shape(i); });
    }

    /// For the producer: says that it fills only the first `count` elements of a buffer. That is
    /// then the size of the frame and of its views, on both sides.
    template <std::size_t Index = 0> void truncate(std::size_t count) {
        static_assert(detail::is_producer(Role) &&
                          std::is_same_v<typename Part<Index>::size_type, std::size_t>,
                      "only a producer's buffer can be truncated");
        state_.truncate(Index, count, sizeof(typename Part<Index>::element_type));
    }

    /// For the consumer: how many frames were published before this one.
    [[nodiscard]] unsigned long long number() const {
        static_assert(!detail::is_producer(Role), "a frame is numbered when it is published");
        return state_.number();
    }

    /// Sends the frame, to arrive once the work queued so far is done. Does not block. With no GL
    /// context, or in a stream that is being captured, it throws and the frame is still held.
    void publish() {
        static_assert(detail::is_producer(Role), "the consumer uses release()");
        state_.finish(true);
    }

    /// Gives the frame back early, unpublished. Unlike the destructor, it throws on failure.
    void release() { state_.finish(false); }

private:
    friend detail::Internals;
    explicit Frame(detail::UntypedFrame held) noexcept : state_{std::move(held)} {}

    template <std::size_t... Index> [[nodiscard]] auto views(std::index_sequence<Index...>) const& {
        return std::make_tuple(view<Index>()...);
    }

    detail::UntypedFrame state_;
};

GLCUDA_END_NAMESPACE
