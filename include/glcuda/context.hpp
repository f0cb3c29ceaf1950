#pragma once

#include <glcuda/detail/api.hpp>

#ifndef GLCUDA_SEPARATE_COMPILATION
#include <glcuda/detail/core/context_impl.hpp>
#endif

GLCUDA_BEGIN_NAMESPACE

/// Keeps a GPU's primary CUDA context alive and current on this thread, until it is destroyed.
///
/// That is the context the runtime API, PyTorch and Numba use. Resources do not need a `Context`:
/// it is for your own driver calls, and to bring the runtime API onto GL's GPU.
class Context {
public:
    /// For the GPU that the current GL context runs on. If that is no CUDA device it throws, or
    /// with a fallback takes device 0.
    explicit Context(Fallback fallback = Fallback::never)
        : state_{detail::make_gl_device_current(fallback)} {}

    Context(const Context&) = delete;
    Context& operator=(const Context&) = delete;

    /// Makes the previous context current again, unless another has been made current since.
    ~Context() = default;

    [[nodiscard]] CUcontext get() const noexcept {
        return detail::handle_of(detail::context_of(*state_));
    }

    /// Also the ordinal for `cudaSetDevice`.
    [[nodiscard]] CUdevice device() const noexcept {
        return detail::device_of(detail::context_of(*state_));
    }

private:
    std::shared_ptr<detail::CurrentContext> state_;
};

/// Releases what was destroyed while no suitable GL context was current, as far as the current
/// one can. Making or mapping a resource does the same. Returns how many objects it released.
inline std::size_t collect() noexcept { return detail::collect_deferred(); }

GLCUDA_END_NAMESPACE
