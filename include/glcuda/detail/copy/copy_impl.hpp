#pragma once

#include <glcuda/copy.hpp>
#include <glcuda/detail/copy/run.hpp>

// NOLINTBEGIN(misc-definitions-in-headers)
GLCUDA_BEGIN_NAMESPACE

GLCUDA_DEFINE void detail::run_copies(CUstream stream, const CopyRequest* const* requests,
                                      std::size_t count) {
    if (count == 0) return;
    const TraceRange trace{"glcuda copy"};
    const ContextPtr cuda = context_for(*requests[0]);
    const ContextScope scope{*cuda, {"copy"}};
    CopiedObjects objects{*cuda, stream};
    CopyPlan plan{CopyValidator::validate(requests, count, objects, *cuda)};
    if (plan.steps.images.empty() && plan.steps.buffers.empty()) return;
    plan_copies(plan, objects, *cuda);
    run_plan(plan, cuda, scope, stream);
    for (const CopiedObject* texture : plan.steps.mipmapped) rebuild_mipmaps(*texture, objects);
}

GLCUDA_DEFINE void load_kernels() {
    using namespace detail;
    const Attempt attempt{"load the kernels"};
    const ContextPtr context = ambient_context(attempt);
    const ContextScope scope{*context, attempt};
    load_kernel(*context, gather_ptx, "glcuda_gather", attempt);
    for (const char* const* ptx : {copy_ptx, full_copy_ptx, to_video_ptx})
        load_kernel(*context, ptx, "glcuda_copy", attempt);
}

GLCUDA_END_NAMESPACE
// NOLINTEND(misc-definitions-in-headers)
