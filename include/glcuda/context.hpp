#pragma once

#include <glcuda/error.hpp>
#include <glcuda/fallback.hpp>

#include <cstddef>
#include <memory>

GLCUDA_BEGIN_NAMESPACE

namespace detail {
class CudaContext;
}

/// Keeps a GPU's primary CUDA context alive and current on this thread, until it is destroyed.
///
/// That is the context the runtime API, PyTorch and Numba use. Resources do not need a `Context`:
/// it is for your own driver calls, and to bring the runtime API onto GL's GPU.
class Context {
public:
    /// For the GPU that the current GL context runs on. If that is no CUDA device it throws, or
    /// with a fallback takes device 0.
    GLCUDA_API explicit Context(Fallback fallback = Fallback::never);

    Context(const Context&) = delete;
    Context& operator=(const Context&) = delete;

    /// Makes the previous context current again, unless another has been made current since.
    GLCUDA_API ~Context();

    /// The driver's handle.
    [[nodiscard]] GLCUDA_API CUcontext get() const noexcept;

    /// Also the ordinal for `cudaSetDevice`.
    [[nodiscard]] GLCUDA_API CUdevice device() const noexcept;

private:
    std::shared_ptr<const detail::CudaContext> primary_;
};

/// Releases what was destroyed while no suitable GL context was current, as far as the current
/// one can. Making or mapping a resource does the same. Returns how many objects it released.
/// It also unbinds buffers that glcuda left bound in this context and another context has deleted.
GLCUDA_API std::size_t collect() noexcept;

GLCUDA_END_NAMESPACE

#ifndef GLCUDA_SEPARATE_COMPILATION
#include <glcuda/detail/core/context_impl.hpp>
#endif
