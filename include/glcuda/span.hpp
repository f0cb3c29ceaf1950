#pragma once

#include <glcuda/element_type.hpp>
#include <glcuda/error.hpp>

#include <cassert>
#include <cstddef>
#include <cstdint>
#include <type_traits>

GLCUDA_BEGIN_NAMESPACE

/// A device pointer and a length, valid until its mapping ends. Pass it to a kernel by value.
template <class T> class MappedSpan {
public:
    using element_type = T;
    using value_type = std::remove_cv_t<T>;

    constexpr MappedSpan() = default;
    GLCUDA_HOST_DEVICE constexpr MappedSpan(T* data, std::size_t size) noexcept
        : data_{data}, size_{size} {}

    /// From `MappedSpan<T>` to `MappedSpan<const T>`.
    template <class U, std::enable_if_t<std::is_same_v<const U, T>, int> = 0>
    GLCUDA_HOST_DEVICE constexpr MappedSpan(const MappedSpan<U>& other) noexcept
        : data_{other.data()}, size_{other.size()} {}

    /// To a `std::span` or a `cuda::std::span`. Their own constructors take every other case.
    template <template <class, std::size_t> class Span, class U,
              std::enable_if_t<std::is_same_v<U, T> && !std::is_const_v<U>,
                               decltype(Span<U, SIZE_MAX>::extent)> = 0>
    constexpr operator Span<U, SIZE_MAX>() && noexcept {
        return {data_, size_};
    }

    /// The device pointer.
    [[nodiscard]] GLCUDA_HOST_DEVICE constexpr T* data() const noexcept { return data_; }

    /// The number of elements.
    [[nodiscard]] GLCUDA_HOST_DEVICE constexpr std::size_t size() const noexcept { return size_; }

    /// True for a buffer that is absent, or smaller than one element.
    [[nodiscard]] GLCUDA_HOST_DEVICE constexpr bool empty() const noexcept { return size_ == 0; }

    /// The size of those elements.
    [[nodiscard]] GLCUDA_HOST_DEVICE constexpr std::size_t size_bytes() const noexcept {
        return size_ * sizeof(T);
    }

    /// `data()`, as the driver API takes it.
    [[nodiscard]] GLCUDA_HOST_DEVICE CUdeviceptr device_ptr() const noexcept {
        return reinterpret_cast<CUdeviceptr>(data_);
    }

    /// Device pointers, for CUB, and for Thrust with the `thrust::cuda::par` policy.
    [[nodiscard]] GLCUDA_HOST_DEVICE constexpr T* begin() const noexcept { return data_; }

    /// One past the last element.
    [[nodiscard]] GLCUDA_HOST_DEVICE constexpr T* end() const noexcept { return data_ + size_; }

    /// `count` elements from `offset`. Past the end, it throws on the host and traps in a kernel.
    [[nodiscard]] GLCUDA_HOST_DEVICE MappedSpan subspan(std::size_t offset,
                                                        std::size_t count) const {
        if (offset > size_ || count > size_ - offset) {
#ifdef __CUDA_ARCH__
            __trap();
#else
            detail::refuse(Reason::out_of_range, {"take a subspan"},
                           "%zu elements from %zu run past the span's %zu. Ask for fewer.", count,
                           offset, size_);
#endif
        }
        return {data_ + offset, count};
    }

    /// Everything from `offset`.
    [[nodiscard]] GLCUDA_HOST_DEVICE MappedSpan subspan(std::size_t offset) const {
        return subspan(offset, offset < size_ ? size_ - offset : 0);
    }

    /// The same bytes as elements of `U`, which must be `const` if `T` is. If the size or the
    /// address does not suit `U`, it throws on the host and traps in a kernel.
    template <class U, std::enable_if_t<std::is_const_v<U> || !std::is_const_v<T>, int> = 0>
    [[nodiscard]] GLCUDA_HOST_DEVICE MappedSpan<U> as() const {
        detail::require_plain_data<U>();
        if (size_bytes() % sizeof(U) != 0 || device_ptr() % alignof(U) != 0) {
#ifdef __CUDA_ARCH__
            __trap();
#else
            detail::refuse(Reason::wrong_type, {"change a span's type"},
                           "its %zu bytes at 0x%llX are not a whole number of %zu-byte elements "
                           "aligned to %zu. Take a subspan that is.",
                           size_bytes(), device_ptr(), sizeof(U), alignof(U));
#endif
        }
        return {reinterpret_cast<U*>(data_), size_bytes() / sizeof(U)};
    }

#ifdef __CUDACC__
    /// For kernels, and for `__host__ __device__` functions that kernels call. On the host it
    /// throws.
    __host__ __device__ T& operator[](std::size_t index) const {
#ifdef __CUDA_ARCH__
        assert(index < size_);
        return data_[index];
#else
        detail::refuse(
            Reason::wrong_access, {"index a span on the host"},
            "element %zu is in device memory. Use it in a kernel, or copy it with cudaMemcpy.",
            index);
#endif
    }
#endif

private:
    T* data_ = nullptr;
    std::size_t size_ = 0;
};

GLCUDA_END_NAMESPACE
