#pragma once

#include <glcuda/detail/core/placement.hpp>

GLCUDA_BEGIN_DETAIL

/// The primary CUDA context of GL's GPU, pushed on this thread's context stack while this lives.
class CurrentContext : Immovable {
public:
    explicit CurrentContext(Fallback fallback) {
        const Attempt attempt{"choose a CUDA device"};
        const RelaxedCapture relaxed{attempt};
        const GL& api = ShareGroup::current(attempt).gl();
        const auto found = GLDevice::query();
        if (!found.is(found.device) && fallback == Fallback::never)
            found.fail_for(found.device, api, attempt);
        context_ = CudaContext::primary(found.device, attempt);
        driver().context_push.checked(attempt, context_->get());
    }

    ~CurrentContext() {
        if (process().forked) return;
        report_failure_of([this] {
            CUcontext current = context_->get();
            driver().context_current(&current);
            if (current == context_->get()) call_or_report(driver().context_pop, &current);
        });
    }

    [[nodiscard]] const CudaContext& context() const noexcept { return *context_; }

private:
    ContextPtr context_;
};

GLCUDA_END_DETAIL
