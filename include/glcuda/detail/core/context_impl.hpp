#pragma once

#include <glcuda/context.hpp>
#include <glcuda/detail/core/placement.hpp>
#include <glcuda/detail/core/upload_order.hpp>

// NOLINTBEGIN(misc-definitions-in-headers)
GLCUDA_BEGIN_NAMESPACE

GLCUDA_DEFINE Context::Context(Fallback fallback) {
    using namespace detail;
    const Attempt attempt{"choose a CUDA device"};
    require_not_forked(attempt);
    const RelaxedCapture relaxed;
    keep_module_loaded();
    const GL& api = ShareGroup::current(attempt).gl();
    const GLDevice found = GLDevice::query();
    if (!found.is(found.device) && fallback == Fallback::never)
        found.fail_for(found.device, api, attempt);
    primary_ = CudaContext::primary(found.device, attempt);
    driver().context_push.checked(attempt, primary_->get());
}

GLCUDA_DEFINE Context::~Context() {
    if (detail::process().forked) return;
    detail::report_failure_of([this] {
        CUcontext current = primary_->get();
        detail::driver().context_current(&current);
        if (current == primary_->get()) detail::driver().context_pop.reported(&current);
    });
}

GLCUDA_DEFINE CUcontext Context::get() const noexcept { return primary_->get(); }
GLCUDA_DEFINE CUdevice Context::device() const noexcept { return primary_->device(); }

GLCUDA_DEFINE std::size_t collect() noexcept {
    using detail::ShareGroup;
    if (detail::process().exiting) return 0;
    ++detail::process().collections;
    if (ShareGroup* group = ShareGroup::find()) {
        detail::update_borrowed_bindings(group->gl());
        return group->release_all();
    }
    if (detail::has_gl_context()) ShareGroup::release_cuda_sides(nullptr);
    return 0;
}

GLCUDA_END_NAMESPACE
// NOLINTEND(misc-definitions-in-headers)
