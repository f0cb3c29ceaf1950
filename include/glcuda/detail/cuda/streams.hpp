#pragma once

#include <glcuda/detail/core/cuda_context.hpp>

GLCUDA_BEGIN_DETAIL

inline CudaHandle<CUevent> make_event(const ContextPtr& context, const Attempt& attempt) {
    return make_handle(context, attempt, driver().event_create, driver().event_destroy,
                       unsigned{CU_EVENT_DISABLE_TIMING});
}

/// For glcuda's own work. A default stream could be in someone's capture, or wait for one.
inline CudaHandle<CUstream> make_stream(const ContextPtr& context, const Attempt& attempt) {
    return make_handle(context, attempt, driver().stream_create, driver().stream_destroy,
                       unsigned{CU_STREAM_NON_BLOCKING});
}

inline bool has_passed(CUevent event, const Attempt& attempt) {
    const CUresult result = driver().event_query(event);
    if (result != CUDA_SUCCESS && result != CUDA_ERROR_NOT_READY)
        fail_call(driver().event_query.name, result, attempt);
    return result == CUDA_SUCCESS;
}

/// Asking leaves a capture intact. The legacy stream counts as captured with any blocking stream.
inline bool is_capturing(CUstream stream) {
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    const CUresult result = driver().stream_is_capturing(stream, &status);
    return result == CUDA_ERROR_STREAM_CAPTURE_IMPLICIT || status != CU_STREAM_CAPTURE_STATUS_NONE;
}

inline void require_not_capturing(CUstream stream, const Attempt& attempt) {
    if (is_capturing(stream))
        fail(Reason::stream_capturing, attempt, "the stream is being captured, and a graph cannot ",
             "hold a hand-over. Map around the graph's launch; shared memory keeps its address.");
}

/// Blocks until the work in every stream of the current context is done. cuCtxSynchronize would
/// ruin every capture, whatever its mode, whereas freeing memory waits for the same and ruins none.
inline void wait_for_context(const Attempt& attempt) {
    const Driver& cu = driver();
    CUdeviceptr byte = 0;
    if (works_around(Fault::context_wait) && cu.mem_alloc(&byte, 1) == CUDA_SUCCESS)
        cu.mem_free.checked(attempt, byte);
    else cu.context_synchronize.checked(attempt);
}

GLCUDA_END_DETAIL
