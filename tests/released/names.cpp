// Every public C++ name and signature of release 0.1.0. Add to it; never change what is here.
#include <glcuda/allocator.hpp>
#include <glcuda/buffer.hpp>
#include <glcuda/context.hpp>
#include <glcuda/copy.hpp>
#include <glcuda/device_array.hpp>
#include <glcuda/diagnose.hpp>
#include <glcuda/dlpack.hpp>
#include <glcuda/egl.hpp>
#include <glcuda/error.hpp>
#include <glcuda/format.hpp>
#include <glcuda/frame.hpp>
#include <glcuda/frame_queue.hpp>
#include <glcuda/gl_image.hpp>
#include <glcuda/image.hpp>
#include <glcuda/mapped_image.hpp>
#include <glcuda/mapping.hpp>
#include <glcuda/options.hpp>
#include <glcuda/queue_options.hpp>
#include <glcuda/sampler.hpp>
#include <glcuda/shared_buffer.hpp>
#include <glcuda/span.hpp>
#include <glcuda/stream.hpp>
#include <glcuda/tensor_layout.hpp>

#include <dlpack/dlpack.h>
#include <vector_types.h>

using namespace glcuda;
using std::size_t;

namespace {

#define GIVES(expression, ...) static_assert(std::is_same_v<decltype(expression), __VA_ARGS__>)
#define SAFELY_GIVES(expression, ...)                                                              \
    GIVES(expression, __VA_ARGS__);                                                                \
    static_assert(noexcept(expression))
template <class T> T& any() noexcept;

template <class Enum, class... More> constexpr bool counts_up(Enum first, More... more) {
    int next = 0;
    return static_cast<int>(first) == 0 && ((static_cast<int>(more) == ++next) && ...);
}

template <class T, class... Args> constexpr bool made_of = std::is_constructible_v<T, Args...>;
template <class T>
constexpr bool moves_only =
    std::is_nothrow_move_constructible_v<T>&& std::is_nothrow_move_assignable_v<T> &&
    !std::is_copy_constructible_v<T>;

// Enumerations.
static_assert(counts_up(Access::read_write, Access::read_only, Access::write_discard));
static_assert(counts_up(Fallback::never, Fallback::if_needed, Fallback::always));
static_assert(counts_up(Transport::registered, Transport::shared, Transport::staged));
static_assert(counts_up(Filter::nearest, Filter::linear));
static_assert(counts_up(AddressMode::wrap, AddressMode::clamp, AddressMode::mirror,
                        AddressMode::border));
static_assert(counts_up(ChannelKind::normalized, ChannelKind::unsigned_integer,
                        ChannelKind::signed_integer, ChannelKind::floating_point));
static_assert(counts_up(ElementType::uint8, ElementType::uint16, ElementType::uint32,
                        ElementType::int8, ElementType::int16, ElementType::int32,
                        ElementType::float16, ElementType::float32));
static_assert(counts_up(GLProfile::core, GLProfile::compatibility, GLProfile::es));
static_assert(counts_up(QueuePolicy::in_order, QueuePolicy::newest_only));
static_assert(counts_up(QueueRole::cuda_producer, QueueRole::gl_producer, QueueRole::cuda_consumer,
                        QueueRole::gl_consumer));
static_assert(counts_up(Diagnosis::Verdict::zero_copy, Diagnosis::Verdict::fallback_only,
                        Diagnosis::Verdict::unusable));
static_assert(counts_up(Reason::no_driver, Reason::driver_too_old, Reason::no_device,
                        Reason::gl_not_nvidia, Reason::wrong_gpu, Reason::unsupported_gl,
                        Reason::no_gl_context, Reason::wrong_gl_context, Reason::wrong_cuda_context,
                        Reason::cuda_context_gone, Reason::stream_capturing, Reason::no_such_object,
                        Reason::object_deleted, Reason::no_storage, Reason::wrong_target,
                        Reason::unsupported_target, Reason::unsupported_format, Reason::wrong_type,
                        Reason::wrong_access, Reason::out_of_range, Reason::already_mapped,
                        Reason::not_mapped, Reason::not_registered, Reason::not_shareable,
                        Reason::invalid_argument, Reason::out_of_memory, Reason::queue_failed,
                        Reason::never_released, Reason::cuda_failure, Reason::gl_failure));

// Plain values: aggregates, with their fields in this order.
static_assert(std::is_aggregate_v<Extent> && std::is_aggregate_v<Offset> &&
              std::is_aggregate_v<DeviceArray> && std::is_aggregate_v<Diagnosis>);
static_assert(Extent{1, 2, 3}.width == 1 && Extent{1, 2, 3}.height == 2 &&
              Extent{1, 2, 3}.depth == 3 && Extent{4} == Extent{4, 1, 1} && Extent{} != Extent{1});
static_assert(Offset{1, 2, 3}.x == 1 && Offset{1, 2, 3}.y == 2 && Offset{1, 2, 3}.z == 3);
constexpr Strides strides{1, 2, 3, -4};
static_assert(strides.x == 1 && strides.y == 2 && strides.z == 3 && strides.channel == -4);
constexpr Format format{1, 2, 4, ChannelKind::floating_point};
static_assert(format.gl_format == 1 && format.channels == 2 && format.channel_size == 4 &&
              format.kind == ChannelKind::floating_point && format.texel_size() == 8);
constexpr Sampler sampler{Filter::linear, AddressMode::wrap, true, false, true,
                          false,          Filter::linear};
static_assert(sampler.filter == Filter::linear && sampler.address_mode == AddressMode::wrap &&
              sampler.normalized_coordinates && !sampler.read_as_float && sampler.decode_srgb &&
              !sampler.mipmaps && sampler.mipmap_filter == Filter::linear);
constexpr QueueOptions options{QueuePolicy::newest_only, 3, Fallback::always};
static_assert(options.policy == QueuePolicy::newest_only && options.depth == 3 &&
              options.fallback == Fallback::always && QueueOptions{}.depth == 5);
constexpr DeviceArray array{nullptr, ElementType::int8, {5}, 3, strides, true, false};
static_assert(array.data == nullptr && array.type == ElementType::int8 && array.extent.width == 5 &&
              array.channels == 3 && array.strides.y == 2 && array.bgr && !array.read_only);
static_assert(size_of(ElementType::float16) == 2 && base_level == ~0U);
GIVES(Extent::width, unsigned);
GIVES(Offset::x, unsigned);
GIVES(Strides::x, std::ptrdiff_t);
GIVES(TensorLayout::shape, std::vector<std::int64_t>);
GIVES(TensorLayout::strides, std::vector<std::int64_t>);
GIVES(TensorLayout::type_code, std::uint8_t);
GIVES(TensorLayout::type_bits, std::uint8_t);
GIVES((TensorLayout{{1}, {1}, 2, 32, 4}.byte_offset + 0), size_t);

// Errors and diagnosis.
static_assert(std::is_base_of_v<std::runtime_error, Error> && made_of<Error, Reason, std::string> &&
              made_of<Error, Reason, std::string, CUresult>);
SAFELY_GIVES(any<const Error>().reason(), Reason);
SAFELY_GIVES(any<const Error>().result(), CUresult);
SAFELY_GIVES(to_string(Reason::no_driver), const char*);
SAFELY_GIVES(set_error_handler(ErrorHandler{}), void (*)(const Error&));
GIVES(diagnose(), Diagnosis);
GIVES(to_string(diagnose()), std::string);
GIVES(any<std::ostream>() << diagnose(), std::ostream&);
GIVES(diagnose().driver + diagnose().gl_vendor + diagnose().gl_renderer + diagnose().gl_version +
          diagnose().round_trip,
      std::string);
GIVES(Diagnosis::devices, std::vector<std::string>);
GIVES(Diagnosis::advice, std::vector<std::string>);
GIVES(Diagnosis::gl_device, int);
GIVES(Diagnosis::verdict, Diagnosis::Verdict);

// Contexts and streams.
static_assert(made_of<Context> && made_of<Context, Fallback>);
SAFELY_GIVES(any<const Context>().get(), CUcontext);
SAFELY_GIVES(any<const Context>().device(), CUdevice);
SAFELY_GIVES(collect(), size_t);
static_assert(std::is_convertible_v<CUstream, Stream> &&
              std::is_convertible_v<std::nullptr_t, Stream>);
SAFELY_GIVES(any<const Stream>().get(), CUstream);
using Headless = const HeadlessContext;
static_assert(moves_only<HeadlessContext> && made_of<Headless> && made_of<Headless, GLProfile> &&
              made_of<Headless, int> && made_of<Headless, int, GLProfile>);
GIVES(&HeadlessContext::get_proc_address, void (*(*)(const char*))());
GIVES(any<Headless>().make_current(), void);
GIVES(any<Headless>().release(), void);
GIVES(any<Headless>().create_shared(), HeadlessContext);
SAFELY_GIVES(any<Headless>().get(), void*);
SAFELY_GIVES(any<Headless>().display(), void*);

// Resources.
template <class T> constexpr bool is_handle() {
    static_assert(moves_only<T> && made_of<T> && made_of<bool, const T&>);
    SAFELY_GIVES(any<const T>().gl_handle(), unsigned);
    SAFELY_GIVES(any<const T>().is_mapped(), bool);
    GIVES(any<const T>().transport(), Transport);
    return true;
}

template <class T> constexpr bool is_registration() {
    SAFELY_GIVES(any<const T>().get(), CUgraphicsResource);
    GIVES(any<T>().unregister(), void);
    return is_handle<T>();
}

template <class T, class View> constexpr bool maps_to() {
    using One = ScopedMapping<T>;
    using Many = ScopedMapping<T[]>;
    static_assert(std::is_same_v<typename T::view_type, View> &&
                  std::is_same_v<typename Many::view_type, View>);
    static_assert(moves_only<One> && moves_only<Many> && made_of<bool, One&> &&
                  made_of<bool, Many&> && made_of<One, Stream, const T&> &&
                  made_of<Many, Stream, const std::vector<T>&>);
    GIVES(any<const T>().map(nullptr), One);
    GIVES(map(nullptr, any<const T>(), any<const T>()), ScopedMapping<T, T>);
    GIVES(map(nullptr, any<const std::vector<T>>()), Many);
    GIVES(map(nullptr, any<const std::vector<std::unique_ptr<T>>>()), Many);
    GIVES(any<const One>().view(), View);
    GIVES(any<const One>().views(), std::tuple<View>);
    GIVES(any<One>().unmap(), void);
    GIVES(any<Many>().unmap(nullptr), void);
    GIVES(any<const Many>()[0], View);
    GIVES(*any<const Many>().begin(), View);
    GIVES(any<const Many>().end(), typename Many::iterator);
    GIVES(any<const Many>().size(), size_t);
    GIVES(any<const Many>().empty(), bool);
    return true;
}

using Buffer = RegisteredBuffer<>;
using Image = RegisteredImage<>;
using Shared = SharedBuffer<float>;
static_assert(is_registration<Buffer>() && maps_to<Buffer, MappedSpan<std::byte>>());
static_assert(is_registration<Image>() && maps_to<Image, MappedImage<>>());
static_assert(is_handle<Shared>() && maps_to<SharedBuffer<>, MappedSpan<std::byte>>());
static_assert(is_registration<GLImage>());
static_assert(made_of<Buffer, unsigned> && made_of<Buffer, unsigned, Access> &&
              made_of<Buffer, unsigned, Fallback> && made_of<Buffer, unsigned, Access, Fallback>);
static_assert(made_of<Image, unsigned, unsigned> && made_of<Image, unsigned, unsigned, Access> &&
              made_of<Image, unsigned, unsigned, Fallback> &&
              made_of<Image, unsigned, unsigned, Access, Fallback>);
static_assert(made_of<GLImage, unsigned, unsigned> &&
              made_of<GLImage, unsigned, unsigned, Fallback>);
static_assert(made_of<Shared, size_t> && made_of<Shared, size_t, Fallback>);
GIVES(any<Image>().allow_resize(), void);
GIVES(any<GLImage>().allow_resize(), void);
GIVES(Shared::adopt(nullptr, 0), Shared);
GIVES(Shared::adopt(nullptr, 0, Fallback::never, std::shared_ptr<void>{}), Shared);
GIVES(can_adopt(nullptr, 0), bool);
GIVES(allocate_shareable(0), void*);
SAFELY_GIVES(free_shareable(nullptr), void);
template <class T> using Pointer = T*;
using Allocator = ShareableAllocator<int, Pointer>;
GIVES(ShareableAllocator<int>{}.allocate(1), Allocator::pointer);
GIVES(Allocator{}.deallocate(nullptr, 1), void);
GIVES(Allocator{} == Allocator{Allocator::rebind<char>::other{}}, bool);
GIVES(Allocator::value_type{}, int);

// Views.
template <class T> constexpr bool holds_floats() {
    SAFELY_GIVES(any<const T>().data(), float*);
    SAFELY_GIVES(any<const T>().device_ptr(), CUdeviceptr);
    SAFELY_GIVES(any<const T>().size(), size_t);
    SAFELY_GIVES(any<const T>().size_bytes(), size_t);
    return true;
}

using Span = MappedSpan<float>;
static_assert(holds_floats<Shared>() && holds_floats<Span>() && made_of<Span, float*, size_t> &&
              Span{}.empty() && Span{}.begin() == Span{}.end());
static_assert(std::is_convertible_v<Span, MappedSpan<const float>> &&
              std::is_same_v<MappedSpan<const int>::value_type, int> &&
              std::is_same_v<MappedSpan<const int>::element_type, const int>);
GIVES(Span{}.subspan(0).subspan(0, 0), Span);
using Texels = const MappedImage<uchar4>;
static_assert(std::is_copy_constructible_v<Texels>);
GIVES(any<Texels>().extent() == any<Texels>().extent(0), bool);
GIVES(any<Texels>().format(), Format);
GIVES(any<Texels>().layers() + any<Texels>().levels(), unsigned);
GIVES(any<Texels>().array(), CUarray);
GIVES(any<Texels>().array(0, 0), CUarray);
GIVES(any<Texels>().mipmapped_array(), CUmipmappedArray);
GIVES(any<Texels>().surface() + any<Texels>().surface(0) + any<Texels>().layer_surface(0) +
          any<Texels>().layer_surface(0, 0),
      CUsurfObject);
GIVES(any<Texels>().texture() + any<Texels>().texture(sampler, 0) + any<Texels>().layer_texture(0) +
          any<Texels>().layer_texture(0, sampler, 0),
      CUtexObject);

// Copies.
SAFELY_GIVES(DeviceArray::interleaved(nullptr, ElementType::uint8, {1, 1}, 1).flipped().as_bgr(),
             DeviceArray);
SAFELY_GIVES(DeviceArray::interleaved(any<uchar4*>(), Extent{}, 4, 64), DeviceArray);
SAFELY_GIVES(DeviceArray::planar(nullptr, ElementType::uint8, Extent{}, 1, 64), DeviceArray);
SAFELY_GIVES(DeviceArray::planar(any<const float*>(), {1, 1, 1}, 1), DeviceArray);
static_assert(std::is_convertible_v<const GLImage&, ImageRegion> &&
              std::is_convertible_v<const Image&, ImageRegion> &&
              made_of<ImageRegion, const Image&, unsigned> &&
              made_of<ImageRegion, const Image&, Offset, Extent> &&
              made_of<ImageRegion, const GLImage&, Offset, Extent, unsigned>);
static_assert(made_of<Copy, DeviceArray, ImageRegion> && made_of<Copy, ImageRegion, DeviceArray>);
GIVES(copy(nullptr, array, any<Image>()), void);
GIVES(copy(nullptr, array, {any<Image>()}), void);
GIVES(copy(nullptr, array, {any<Image>(), {}, {1}}), void);
GIVES(copy(nullptr, {any<GLImage>(), {1, 2}, {3, 4}, 0}, array), void);
GIVES(copy(nullptr, {{array, any<Image>()}, {{any<Image>(), 1}, array}}), void);
GIVES(copy(nullptr, std::vector<Copy>{}), void);

// DLPack.
GIVES(to_dlpack(any<Shared>()), DLManagedTensorVersioned*);
GIVES(to_dlpack<DLManagedTensor>(any<Buffer>(), TensorLayout{}), DLManagedTensor*);
GIVES(to_device_array(any<DLTensor>()), DeviceArray);
GIVES(to_device_array(any<DLManagedTensor>(), std::string_view{}), DeviceArray);
GIVES(adopt_dlpack(any<DLManagedTensor*>()), SharedBuffer<>);
GIVES(adopt_dlpack<float>(any<DLManagedTensor*>(), Fallback::never), Shared);
GIVES(can_adopt(any<DLTensor>()), bool);

// Queues.
template <class T, class Size, class Writable, class Readable> constexpr bool is_queue() {
    using Queue = const FrameQueue<T>;
    using Role = QueueRole;
    using End = QueueEnd<T, Role::cuda_producer>;
    using Written = Frame<T, Role::cuda_producer>;
    using Read = Frame<T, Role::cuda_consumer>;
    using Drawn = Frame<T, Role::gl_consumer>;
    static_assert(std::is_copy_assignable_v<FrameQueue<T>> && moves_only<End> &&
                  moves_only<Written> && made_of<Written> && made_of<bool, Written&>);
    static_assert(std::is_same_v<typename Queue::size_type, Size> &&
                  std::is_same_v<typename End::frame_type, Written>);
    GIVES(any<Queue>().cuda_producer(nullptr), End);
    GIVES(any<Queue>().cuda_consumer(nullptr), QueueEnd<T, Role::cuda_consumer>);
    GIVES(any<Queue>().gl_producer(), QueueEnd<T, Role::gl_producer>);
    GIVES(any<Queue>().gl_consumer(), QueueEnd<T, Role::gl_consumer>);
    GIVES(any<Queue>().size(), Size);
    GIVES(any<Queue>().resize({4}), void);
    SAFELY_GIVES(any<Queue>().close(), void);
    GIVES(any<End>().acquire(), Written);
    GIVES(any<End>().try_acquire(), Written);
    GIVES(any<End>().acquire_for(std::chrono::seconds{1}), Written);
    GIVES(any<const End>().closed(), bool);
    GIVES(any<const Written>().view(), Writable);
    GIVES(any<const Read>().view(), Readable);
    GIVES(any<const Read>().size(), Size);
    GIVES(any<const Drawn>().gl_handle(), unsigned);
    GIVES(any<const Drawn>().number(), unsigned long long);
    GIVES(any<Written>().publish(), void);
    GIVES(any<Read>().release(), void);
    return true;
}

static_assert(is_queue<Shared, size_t, Span, MappedSpan<const float>>());
static_assert(is_queue<Image, Extent, MappedImage<>, MappedImage<const void>>());
static_assert(made_of<FrameQueue<Shared>, size_t> &&
              made_of<FrameQueue<Shared>, int, QueueOptions>);
static_assert(made_of<FrameQueue<Image>, Extent, unsigned> &&
              made_of<FrameQueue<Image>, Extent, int, QueueOptions>);

} // namespace
