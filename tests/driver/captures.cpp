// Stream capture and graphs.
#include "state.hpp"

using namespace test_double;

namespace {

thread_local CUstreamCaptureMode thread_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;

struct Graph : Object {
    Work work;
};

} // namespace

bool test_double::ruin_captures(bool all) {
    if (current_context() == nullptr || (!all && thread_mode == CU_STREAM_CAPTURE_MODE_RELAXED))
        return false;
    bool any = false;
    for (const auto& entry : current_context()->queues) {
        const auto queue = entry.lock();
        if (!queue || !queue->capture) continue;
        Capture& capture = *queue->capture;
        const bool own = capture.thread == std::this_thread::get_id();
        if (all ||
            (own ? capture.mode != CU_STREAM_CAPTURE_MODE_RELAXED
                 : capture.mode == CU_STREAM_CAPTURE_MODE_GLOBAL && thread_mode == capture.mode))
            any = capture.ruined = true;
    }
    return any;
}

extern "C" {

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode* mode) {
    std::swap(*mode, thread_mode);
    return CUDA_SUCCESS;
}

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode mode) {
    ENTER_IN_CONTEXT();
    queue_of(stream)->capture = Capture{mode};
    return CUDA_SUCCESS;
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph* graph) {
    ENTER_IN_CONTEXT();
    *graph = nullptr;
    const std::optional<Capture> capture = std::exchange(queue_of(stream)->capture, {});
    if (!capture || capture->ruined) return CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
    create<Graph>(graph).work = capture->work;
    return CUDA_SUCCESS;
}

CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus* status) {
    ENTER_IN_CONTEXT();
    const auto queue = queue_of(stream);
    *status =
        queue && queue->capture ? CU_STREAM_CAPTURE_STATUS_ACTIVE : CU_STREAM_CAPTURE_STATUS_NONE;
    return CUDA_SUCCESS;
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec* runnable, CUgraph graph, unsigned long long) {
    ENTER_IN_CONTEXT();
    create<Graph>(runnable).work = get<Graph>(graph).work;
    return CUDA_SUCCESS;
}

CUresult cuGraphLaunch(CUgraphExec runnable, CUstream stream) {
    ENTER_IN_CONTEXT();
    for (const auto& work : get<Graph>(runnable).work) enqueue(stream, work);
    return CUDA_SUCCESS;
}

CUresult cuGraphDestroy(CUgraph graph) {
    const Call call{__func__};
    destroy<Graph>(graph);
    return call.result();
}

CUresult cuGraphExecDestroy(CUgraphExec runnable) {
    return cuGraphDestroy(reinterpret_cast<CUgraph>(runnable));
}

} // extern "C"
