#pragma once

#include <glcuda/detail/core/process.hpp>

#ifdef GLCUDA_NVTX
#include <nvtx3/nvToolsExt.h>
#endif

GLCUDA_BEGIN_DETAIL

/// A range that Nsight shows, if GLCUDA_NVTX is defined. Otherwise it is nothing.
struct TraceRange : Immovable {
#ifdef GLCUDA_NVTX
    explicit TraceRange(const char* name) noexcept { nvtxRangePushA(name); }
    ~TraceRange() { nvtxRangePop(); }
#else
    explicit TraceRange(const char*) noexcept {}
#endif
};

GLCUDA_END_DETAIL
