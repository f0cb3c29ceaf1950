#pragma once

#include <glcuda/detail/core/config.hpp>

#include <type_traits>
#include <utility>

#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
#define GLCUDA_PER_THREAD_NULL_STREAM true
#else
#define GLCUDA_PER_THREAD_NULL_STREAM false
#endif

GLCUDA_BEGIN_NAMESPACE

namespace detail {
template <class T>
using IfStreamHolder =
    std::enable_if_t<std::is_same_v<decltype(std::declval<const T&>().get()), CUstream>>;
}

/// A stream argument: any `cudaStream_t` or `CUstream` converts to it. It owns nothing.
class Stream {
public:
    /// Null means what it means to the caller's own code, `--default-stream per-thread` included.
    // The template parameter keeps files built with and without that flag from sharing one body.
    template <bool PerThread = GLCUDA_PER_THREAD_NULL_STREAM>
    Stream(CUstream stream) noexcept : stream_{or_default(stream, PerThread)} {}

    /// From an object whose `get()` gives a stream, such as `cuda::stream_ref`.
    template <class Holder, bool PerThread = GLCUDA_PER_THREAD_NULL_STREAM,
              class = detail::IfStreamHolder<Holder>>
    Stream(const Holder& holder) noexcept : stream_{or_default(holder.get(), PerThread)} {}

    /// Never null.
    [[nodiscard]] CUstream get() const noexcept { return stream_; }

private:
    static CUstream or_default(CUstream stream, bool per_thread) noexcept {
        if (stream != nullptr) return stream;
        return per_thread ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY;
    }

    CUstream stream_;
};

GLCUDA_END_NAMESPACE
