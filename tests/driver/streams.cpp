// Streams and events.
#include "state.hpp"

#include <algorithm>

namespace test_double {
namespace {

struct Stream : Object {
    std::shared_ptr<Queue> queue = std::make_shared<Queue>();
};

struct Event : Object {
    std::shared_ptr<Queue> queue;
    std::size_t position = 0;
    bool asked = false;
};

void adopt(const std::shared_ptr<Queue>& queue) {
    auto& queues = current_context()->queues;
    const auto expired = [](const auto& entry) { return entry.expired(); };
    queues.erase(std::remove_if(queues.begin(), queues.end(), expired), queues.end());
    queues.push_back(queue);
}

} // namespace

void Queue::run(std::size_t until) {
    while (done < until && !pending.empty()) {
        const auto work = std::move(pending.front());
        pending.pop_front();
        ++done;
        work();
    }
}

std::shared_ptr<Queue> queue_of(CUstream stream) {
    if (stream == nullptr || stream == CU_STREAM_LEGACY) return current_context()->legacy;
    if (stream == CU_STREAM_PER_THREAD) {
        thread_local std::map<Context*, std::shared_ptr<Queue>> own;
        auto& queue = own[current_context()];
        if (!queue) adopt(queue = std::make_shared<Queue>());
        return queue;
    }
    const Stream& object = get<Stream>(stream);
    return object.context == current_context() ? object.queue : nullptr;
}

CUresult enqueue(CUstream stream, std::function<void()> work) {
    const auto queue = queue_of(stream);
    if (!queue) return CUDA_ERROR_INVALID_HANDLE;
    (queue->capture ? queue->capture->work : queue->pending).push_back(std::move(work));
    return CUDA_SUCCESS;
}

} // namespace test_double

using namespace test_double;

extern "C" {

CUresult cuStreamCreate(CUstream* stream, unsigned) {
    ENTER_IN_CONTEXT();
    adopt(create<Stream>(stream).queue);
    return CUDA_SUCCESS;
}

CUresult cuStreamDestroy(CUstream stream) {
    const Call call{__func__};
    get<Stream>(stream).queue->run();
    destroy<Stream>(stream);
    return call.result();
}

CUresult cuStreamSynchronize(CUstream stream) {
    const Call call{__func__};
    const auto queue = current_context() != nullptr ? queue_of(stream) : nullptr;
    if (!queue) return CUDA_ERROR_INVALID_HANDLE;
    queue->run();
    return call.unsafe_result();
}

CUresult cuStreamGetCtx(CUstream stream, CUcontext* context) {
    ENTER();
    *context = reinterpret_cast<CUcontext>(get<Stream>(stream).context);
    return CUDA_SUCCESS;
}

CUresult cuStreamQuery(CUstream stream) {
    ENTER_IN_CONTEXT();
    return queue_of(stream)->pending.empty() ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
}

CUresult cuLaunchHostFunc(CUstream stream, CUhostFn function, void* data) {
    ENTER_IN_CONTEXT();
    return enqueue(stream, [=] { function(data); });
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned) {
    ENTER_IN_CONTEXT();
    return enqueue(stream, [queue = get<Event>(event).queue, until = get<Event>(event).position] {
        if (queue) queue->run(until);
    });
}

CUresult cuEventCreate(CUevent* event, unsigned) {
    ENTER_IN_CONTEXT();
    create<Event>(event);
    return CUDA_SUCCESS;
}

CUresult cuEventDestroy(CUevent event) {
    const Call call{__func__};
    destroy<Event>(event);
    return call.result();
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
    ENTER_IN_CONTEXT();
    Event& object = get<Event>(event);
    object.queue = queue_of(stream);
    if (!object.queue) return CUDA_ERROR_INVALID_HANDLE;
    object.position = object.queue->end();
    object.asked = false;
    return CUDA_SUCCESS;
}

CUresult cuEventSynchronize(CUevent event) {
    const Call call{__func__};
    if (const Event& object = get<Event>(event); object.queue) object.queue->run(object.position);
    return call.unsafe_result();
}

// Pending work is never done at the first look, and always at the second.
CUresult cuEventQuery(CUevent event) {
    ENTER();
    if (ruin_captures(false)) return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    Event& object = get<Event>(event);
    if (!object.queue || object.queue->done >= object.position) return CUDA_SUCCESS;
    if (!std::exchange(object.asked, true)) return CUDA_ERROR_NOT_READY;
    object.queue->run(object.position);
    return CUDA_SUCCESS;
}

} // extern "C"
