// CUDA contexts, and the objects that belong to one.
#pragma once

#include <glcuda/detail/core/driver.hpp>
#include <glcuda/detail/core/owned.hpp>

#include <memory>

GLCUDA_BEGIN_DETAIL

GLCUDA_OUTLINE inline Text device_text(CUdevice device) {
    char name[128] = "unknown";
    driver().device_name(name, sizeof name, device);
    return text("CUDA device %d (%s)", device, name);
}

/// Lets this thread make any call for a scope. Otherwise a map, a free or even a query would ruin
/// a capture in global mode, in whichever stream and on whichever thread.
class RelaxedCapture : Immovable {
public:
    RelaxedCapture() { cu_.exchange_capture_mode(&mode_); }
    ~RelaxedCapture() { cu_.exchange_capture_mode(&mode_); }

private:
    const Driver& cu_ = driver();
    CUstreamCaptureMode mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;
};

struct PopContext {
    void operator()(CUcontext popped) const noexcept {
        report_failure_of([&] { driver().context_pop.reported(&popped); });
    }
};

/// A context on this thread's stack, while this lives.
using PushedContext = Owned<CUcontext, PopContext>;

class CudaContext;
using ContextPtr = std::shared_ptr<const CudaContext>;

/// A CUDA context. A primary one is kept alive; one that the caller made may die first.
class CudaContext : Immovable {
public:
    GLCUDA_OUTLINE static ContextPtr primary(CUdevice device, const Attempt& attempt) {
        require_not_forked(attempt);
        const RelaxedCapture relaxed;
        auto context = std::make_shared<CudaContext>();
        context->device_ = device;
        driver().primary_retain.checked(attempt, &context->handle_, device);
        context->is_primary_ = true;
        driver().context_id.checked(attempt, context->handle_, &context->id_);
        return context;
    }

    /// Returns a device's primary context, or null if nothing has started it.
    GLCUDA_OUTLINE static ContextPtr active_primary(CUdevice device, const Attempt& attempt) {
        unsigned flags = 0;
        int active = 0;
        driver().primary_state.checked(attempt, device, &flags, &active);
        return active != 0 ? primary(device, attempt) : nullptr;
    }

    /// Returns null for a null handle, and for a context that was reset.
    GLCUDA_OUTLINE static ContextPtr of(CUcontext handle, const Attempt& attempt) {
        if (handle == nullptr) return nullptr;
        const Driver& cu = driver();
        auto context = std::make_shared<CudaContext>();
        context->handle_ = handle;
        const CUresult result = cu.context_id(handle, &context->id_);
        if (result == CUDA_ERROR_CONTEXT_IS_DESTROYED) return nullptr;
        cu.context_id.check(result, attempt);
        cu.context_push.checked(attempt, handle);
        const PushedContext pushed{handle, {}};
        cu.context_device.checked(attempt, &context->device_);
        ContextPtr retained = active_primary(context->device_, attempt);
        if (retained && retained->handle_ == handle) return retained;
        return context;
    }

    /// The calling thread's context, or null. A green context is a part of the primary one, and may
    /// be gone by the next call, so this gives the primary one in its place.
    GLCUDA_OUTLINE static ContextPtr current(const Attempt& attempt) {
        require_not_forked(attempt);
        const Driver& cu = driver();
        CUcontext handle = nullptr;
        cu.context_current.checked(attempt, &handle);
        ContextPtr context = of(handle, attempt);
        void* green = nullptr;
        if (context && !context->is_primary_ && cu.stream_green_context != nullptr)
            cu.stream_green_context(CU_STREAM_LEGACY, &green);
        if (green != nullptr) return primary(context->device_, attempt);
        return context;
    }

    GLCUDA_OUTLINE ~CudaContext() {
        if (!is_primary_ || process().forked) return;
        report_failure_of([this] {
            const RelaxedCapture relaxed;
            driver().primary_release.reported(device_);
        });
    }

    [[nodiscard]] CUcontext get() const noexcept { return handle_; }
    [[nodiscard]] CUdevice device() const noexcept { return device_; }
    [[nodiscard]] bool is_primary() const noexcept { return is_primary_; }

    /// Unlike the handle, never reused and never the same after a reset.
    [[nodiscard]] unsigned long long id() const noexcept { return id_; }

    [[nodiscard]] GLCUDA_OUTLINE bool gone() const {
        if (process().forked) return true;
        unsigned long long now = 0;
        const CUresult result = driver().context_id(handle_, &now);
        if (result == CUDA_SUCCESS) return now != id_;
        return result == CUDA_ERROR_CONTEXT_IS_DESTROYED || result == CUDA_ERROR_INVALID_CONTEXT ||
               result == CUDA_ERROR_DEINITIALIZED;
    }

    /// Runs `action` in this context, unless the context is gone and took its objects with it.
    GLCUDA_OUTLINE void clean_up(Action action) const noexcept {
        if (process().forked) return;
        report_failure_of([&] {
            const RelaxedCapture relaxed;
            if (gone()) return;
            const PushedContext pushed{driver().context_push.reported(handle_) ? handle_ : nullptr,
                                       {}};
            action();
        });
    }

private:
    CUcontext handle_ = nullptr;
    CUdevice device_ = 0;
    unsigned long long id_ = 0;
    bool is_primary_ = false;
};

inline void require_same_cuda_context(const CudaContext& own, const CudaContext& first,
                                      const Attempt& attempt) {
    if (own.id() != first.id())
        fail(Reason::wrong_cuda_context, attempt,
             "it was made in another CUDA context than the first resource of the call. Use the two "
             "in separate calls.");
}

/// After main, the drivers shut down in their own exit handlers, and GL then crashes on any call.
/// CUDA can tell when that has happened to either, so it is asked before GL is called.
GLCUDA_OUTLINE inline void require_live_drivers(const Attempt& attempt) {
    require_not_forked(attempt);
    if (!process().exiting) return;
    unsigned count = 0;
    CUdevice device = 0;
    const CUresult result = driver().gl_devices(&count, &device, 1, 1);
    if (result == CUDA_ERROR_DEINITIALIZED || result == CUDA_ERROR_UNKNOWN)
        fail(result, Reason::cuda_context_gone, attempt,
             "the process is ending, and the driver has shut down. Do this before main "
             "returns, or in an exit handler that is registered after GL and CUDA start.");
}

/// Makes a context current, and its calls harmless to captures, for a scope.
class ContextScope : Immovable {
public:
    GLCUDA_OUTLINE ContextScope(const CudaContext& context, const Attempt& attempt)
        : callers_{checked_handle(context, attempt)} {
        // The usual case takes one call: no other context has that id, nor has this one after a
        // reset.
        unsigned long long id = 0;
        if (driver().context_id(nullptr, &id) == CUDA_SUCCESS && id == context.id()) return;
        if (context.gone())
            fail(Reason::cuda_context_gone, attempt,
                 "its CUDA context was destroyed or reset. Make the resource again, and destroy "
                 "resources before their context.");
        driver().context_current.checked(attempt, &callers_);
        if (callers_ == context.get()) return;
        driver().context_push.checked(attempt, context.get());
        pushed_ = {context.get(), {}};
    }

    GLCUDA_OUTLINE ~ContextScope() { pushed_.reset(); }

    /// What was current before, or null.
    [[nodiscard]] CUcontext callers() const noexcept { return callers_; }

private:
    static CUcontext checked_handle(const CudaContext& context, const Attempt& attempt) {
        require_live_drivers(attempt);
        return context.get();
    }

    CUcontext callers_;
    RelaxedCapture relaxed_;
    PushedContext pushed_;
};

template <class T> struct CudaDeleter {
    ContextPtr context;
    const DriverFunction<CUresult(T)>* destroy = nullptr;

    void operator()(T value) const noexcept {
        context->clean_up([&] { destroy->reported(value); });
    }
};

template <class T> using CudaHandle = Owned<T, CudaDeleter<T>>;

/// Calls `create(&value, args...)` in the current context, which is `context`, and owns the value.
template <class T, class Create, class... Args>
CudaHandle<T> make_handle(const ContextPtr& context, const Attempt& attempt, const Create& create,
                          const DriverFunction<CUresult(T)>& destroy, Args... args) {
    T value{};
    create.checked(attempt, &value, args...);
    return {value, {context, &destroy}};
}

GLCUDA_OUTLINE inline CudaHandle<CUevent> make_event(const ContextPtr& context,
                                                     const Attempt& attempt) {
    return make_handle(context, attempt, driver().event_create, driver().event_destroy,
                       unsigned{CU_EVENT_DISABLE_TIMING});
}

/// For glcuda's own work. A default stream could be in someone's capture, or wait for one.
GLCUDA_OUTLINE inline CudaHandle<CUstream> make_stream(const ContextPtr& context,
                                                       const Attempt& attempt) {
    return make_handle(context, attempt, driver().stream_create, driver().stream_destroy,
                       unsigned{CU_STREAM_NON_BLOCKING});
}

/// Asking leaves a capture intact. The legacy stream counts as captured with any blocking stream.
inline bool is_capturing(CUstream stream) {
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    const CUresult result = driver().stream_is_capturing(stream, &status);
    return result == CUDA_ERROR_STREAM_CAPTURE_IMPLICIT || status != CU_STREAM_CAPTURE_STATUS_NONE;
}

GLCUDA_OUTLINE inline void require_not_capturing(CUstream stream, const Attempt& attempt) {
    if (is_capturing(stream))
        fail(Reason::stream_capturing, attempt,
             "the stream is being captured, and a graph cannot hold a hand-over. Map around the "
             "graph's launch; shared memory keeps its address.");
}

/// Blocks until the work in every stream of the current context is done. cuCtxSynchronize would
/// ruin every capture, whatever its mode, whereas freeing memory waits for the same and ruins none.
GLCUDA_OUTLINE inline void wait_for_context(const Attempt& attempt) {
    const Driver& cu = driver();
    CUdeviceptr byte = 0;
    if (works_around(Fault::context_wait) && cu.mem_alloc(&byte, 1) == CUDA_SUCCESS)
        cu.mem_free.checked(attempt, byte);
    else cu.context_synchronize.checked(attempt);
}

GLCUDA_END_DETAIL
