#pragma once

#include <glcuda/detail/core/config.hpp>

#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
#define GLCUDA_PER_THREAD_NULL_STREAM true
#else
#define GLCUDA_PER_THREAD_NULL_STREAM false
#endif

GLCUDA_BEGIN_NAMESPACE

/// A stream argument: any `cudaStream_t` or `CUstream` converts to it. It owns nothing.
class Stream {
public:
    /// Null means what it means to the caller's own code, `--default-stream per-thread` included.
    // The template parameter keeps files built with and without that flag from sharing one body.
    template <bool PerThread = GLCUDA_PER_THREAD_NULL_STREAM>
    Stream(CUstream stream) noexcept : stream_{stream} {
        if (stream == nullptr) stream_ = PerThread ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY;
    }

    /// Never null.
    [[nodiscard]] CUstream get() const noexcept { return stream_; }

private:
    CUstream stream_;
};

GLCUDA_END_NAMESPACE
