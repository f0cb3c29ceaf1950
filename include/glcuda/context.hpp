#pragma once

#include <glcuda/detail/interop/placement.hpp>

GLCUDA_BEGIN_NAMESPACE

/// Keeps a GPU's primary CUDA context alive and current on this thread, until it is destroyed.
///
/// That is the context the runtime API, PyTorch and Numba use. Resources do not need a `Context`:
/// it is for your own driver calls, and to bring the runtime API onto GL's GPU.
class Context : detail::Immovable {
public:
    /// For the GPU that the current GL context runs on. If that is no CUDA device it throws, or
    /// with a fallback takes device 0.
    explicit Context(Fallback fallback = Fallback::never) {
        const detail::Attempt attempt{"choose a CUDA device"};
        detail::require_not_forked(attempt);
        const detail::Driver& cu = detail::driver();
        const detail::GL& api = detail::ShareGroup::current(attempt).gl();
        const auto found = detail::GLDevice::query();
        if (!found.is(found.device) && fallback == Fallback::never)
            found.fail_for(found.device, api, attempt);
        context_ = detail::CudaContext::primary(found.device, attempt);
        cu.context_push.checked(attempt, get());
    }

    /// Makes the previous context current again, unless another has been made current since.
    ~Context() {
        if (detail::process().forked) return;
        detail::report_failure_of([this] {
            const detail::DriverUse use;
            CUcontext current = get();
            detail::driver().context_current(&current);
            if (current == get()) detail::call_or_report(detail::driver().context_pop, &current);
        });
    }

    [[nodiscard]] CUcontext get() const noexcept { return context_->get(); }

    /// Also the ordinal for `cudaSetDevice`.
    [[nodiscard]] CUdevice device() const noexcept { return context_->device(); }

private:
    detail::ContextPtr context_;
};

/// Releases what was destroyed while no suitable GL context was current, as far as the current
/// one can. Making or mapping a resource does the same. Returns how many objects it released.
inline std::size_t collect() noexcept { return detail::release_in_current_context(); }

GLCUDA_END_NAMESPACE
