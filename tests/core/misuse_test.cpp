// Misuse that the types rule out. Each check has a twin that must compile, so none passes by a
// typo.
#include <glcuda/mapping.hpp>

#include <vector_types.h>

namespace {

using glcuda::MappedImage;
using glcuda::MappedSpan;
using glcuda::RegisteredBuffer;
using glcuda::RegisteredImage;
using glcuda::ScopedMapping;

#define EXPRESSION(name, ...)                                                                      \
    template <class T, class = void> constexpr bool name = false;                                  \
    template <class T> constexpr bool name<T, std::void_t<decltype(__VA_ARGS__)>> = true

EXPRESSION(has_view, std::declval<T>().view());
EXPRESSION(has_views, std::declval<T>().views());
EXPRESSION(has_index, std::declval<T>()[0]);
EXPRESSION(has_begin, std::declval<T>().begin());
EXPRESSION(has_surface, std::declval<T>().surface());
EXPRESSION(is_writable, *std::declval<T>().data() = 1);

EXPRESSION(casts_to_writable, std::declval<T>().template as<float>());

template <class T>
constexpr bool move_only =
    !std::is_copy_constructible_v<T> && !std::is_copy_assignable_v<T> &&
    std::is_nothrow_move_constructible_v<T> && std::is_nothrow_move_assignable_v<T>;

using One = ScopedMapping<RegisteredBuffer<int>>;
using Many = ScopedMapping<RegisteredBuffer<int>[]>;

static_assert(move_only<RegisteredBuffer<int>> && move_only<RegisteredImage<uchar4>>);
static_assert(move_only<One> && move_only<Many>);

static_assert(has_view<One&> && !has_view<One>);
static_assert(has_views<One&> && !has_views<One>);
static_assert(has_index<Many&> && !has_index<Many>);
static_assert(has_begin<Many&> && !has_begin<Many>);

static_assert(is_writable<RegisteredBuffer<int>::view_type>);
static_assert(!is_writable<RegisteredBuffer<const int>::view_type>);
static_assert(casts_to_writable<MappedSpan<int>> && !casts_to_writable<MappedSpan<const int>>);
static_assert(has_surface<MappedImage<uchar4>> && has_surface<MappedImage<void>>);
static_assert(!has_surface<MappedImage<const uchar4>> && !has_surface<MappedImage<const void>>);
static_assert(std::is_convertible_v<MappedSpan<int>, MappedSpan<const int>>);
static_assert(!std::is_constructible_v<MappedSpan<int>, MappedSpan<const int>>);

static_assert(!has_index<MappedSpan<int>>, "device memory cannot be indexed on the host");
static_assert(std::is_trivially_copyable_v<MappedSpan<float4>>);

} // namespace
