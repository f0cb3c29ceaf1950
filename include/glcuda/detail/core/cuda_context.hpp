#pragma once

#include <glcuda/detail/core/owned.hpp>
#include <glcuda/detail/core/workarounds.hpp>
#include <glcuda/detail/core/driver.hpp>

#include <memory>

GLCUDA_BEGIN_DETAIL

/// For clean-up calls: a failure goes to the handler, unless the driver has already shut down.
template <class Call, class... Args> bool call_or_report(const Call& call, Args... args) noexcept {
    const CUresult result = call(args...);
    if (result != CUDA_SUCCESS && result != CUDA_ERROR_DEINITIALIZED)
        report_failure_of([&] { fail_call(call.name, result, {"clean up"}); });
    return result == CUDA_SUCCESS;
}

inline std::string device_name(CUdevice device) {
    char name[128] = "unknown";
    driver().device_name(name, sizeof name, device);
    return name;
}

inline std::string device_text(CUdevice device) {
    return text("CUDA device ", device, " (", device_name(device), ")");
}

inline CUdevice device_at(int ordinal, const Attempt& attempt) {
    int count = 0;
    driver().device_count.checked(attempt, &count);
    if (ordinal < 0 || ordinal >= count)
        fail(Reason::no_device, attempt, "there is no CUDA device ", ordinal, " among the ", count,
             " visible. Check the number and CUDA_VISIBLE_DEVICES.");
    CUdevice device = 0;
    driver().device_get.checked(attempt, &device, ordinal);
    return device;
}

/// Lets this thread make any call for a scope. Otherwise a map, a free or even a query would ruin
/// a capture in global mode, in whichever stream and on whichever thread.
class RelaxedCapture : Immovable {
public:
    RelaxedCapture() { exchange(); }
    explicit RelaxedCapture(const Attempt& attempt) {
        require_not_forked(attempt);
        exchange();
    }
    ~RelaxedCapture() { exchange(); }

private:
    void exchange() noexcept { cu_.exchange_capture_mode(&mode_); }

    const Driver& cu_ = driver();
    CUstreamCaptureMode mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;
};

class CudaContext;
using ContextPtr = std::shared_ptr<const CudaContext>;

/// A CUDA context. A primary one is kept alive; one that the caller made may die first.
class CudaContext : Immovable, public std::enable_shared_from_this<CudaContext> {
public:
    static ContextPtr primary(CUdevice device, const Attempt& attempt) {
        require_not_forked(attempt);
        const RelaxedCapture relaxed;
        auto* context = new CudaContext;
        ContextPtr owner{context};
        context->device_ = device;
        driver().primary_retain.checked(attempt, &context->handle_, device);
        context->retained_ = {context->handle_, Release{device}};
        driver().context_id.checked(attempt, context->handle_, &context->id_);
        return owner;
    }

    /// Returns a device's primary context, or null if nothing has started it.
    static ContextPtr active_primary(CUdevice device, const Attempt& attempt) {
        unsigned flags = 0;
        int active = 0;
        driver().primary_state.checked(attempt, device, &flags, &active);
        return active != 0 ? primary(device, attempt) : nullptr;
    }

    /// Returns null for a null handle, and for a context that was reset.
    static ContextPtr of(CUcontext handle, const Attempt& attempt) {
        if (handle == nullptr) return nullptr;
        const Driver& cu = driver();
        auto* context = new CudaContext;
        const ContextPtr owner{context};
        context->handle_ = handle;
        const CUresult result = cu.context_id(handle, &context->id_);
        if (result == CUDA_ERROR_CONTEXT_IS_DESTROYED) return nullptr;
        if (result != CUDA_SUCCESS) fail_call(cu.context_id.name, result, attempt);
        const Pushed pushed = context->push(attempt);
        cu.context_device.checked(attempt, &context->device_);
        ContextPtr retained = active_primary(context->device_, attempt);
        return retained && retained->handle_ == handle ? retained : owner;
    }

    /// The calling thread's context, or null. A green context is a part of the primary one, and may
    /// be gone by the next call, so this gives the primary one in its place.
    static ContextPtr current(const Attempt& attempt) {
        require_not_forked(attempt);
        CUcontext handle = nullptr;
        driver().context_current.checked(attempt, &handle);
        const ContextPtr context = of(handle, attempt);
        void* green = nullptr;
        if (context && !context->is_primary() && driver().stream_green_context != nullptr)
            driver().stream_green_context(CU_STREAM_LEGACY, &green);
        return green != nullptr ? primary(context->device(), attempt) : context;
    }

    [[nodiscard]] CUcontext get() const noexcept { return handle_; }
    [[nodiscard]] CUdevice device() const noexcept { return device_; }
    [[nodiscard]] bool is_primary() const noexcept { return static_cast<bool>(retained_); }

    /// Unlike the handle, never reused and never the same after a reset.
    [[nodiscard]] unsigned long long id() const noexcept { return id_; }

    [[nodiscard]] bool gone() const {
        if (process().forked) return true;
        unsigned long long now = 0;
        const CUresult result = driver().context_id(handle_, &now);
        return result == CUDA_SUCCESS
                   ? now != id_
                   : result == CUDA_ERROR_CONTEXT_IS_DESTROYED ||
                         result == CUDA_ERROR_INVALID_CONTEXT || result == CUDA_ERROR_DEINITIALIZED;
    }

    /// Runs `action` in this context, unless the context is gone and took its objects with it.
    void clean_up(Action action) const noexcept {
        if (process().forked) return;
        report_failure_of([&] {
            const RelaxedCapture relaxed;
            if (gone()) return;
            const Pushed pushed{call_or_report(driver().context_push, handle_) ? handle_ : nullptr,
                                {}};
            action();
        });
    }

    struct Pop {
        void operator()(CUcontext popped) const noexcept {
            report_failure_of([&] { call_or_report(driver().context_pop, &popped); });
        }
    };
    using Pushed = Owned<CUcontext, Pop>;

    [[nodiscard]] Pushed push(const Attempt& attempt) const {
        driver().context_push.checked(attempt, handle_);
        return {handle_, {}};
    }

private:
    struct Release {
        CUdevice device;
        void operator()(CUcontext) const noexcept {
            report_failure_of([this] {
                const RelaxedCapture relaxed;
                call_or_report(driver().primary_release, device);
            });
        }
    };

    CUcontext handle_ = nullptr;
    CUdevice device_ = 0;
    unsigned long long id_ = 0;
    Owned<CUcontext, Release> retained_;
};

/// After main, the drivers shut down in their own exit handlers, and GL then crashes on any call.
/// CUDA can tell when that has happened to either, so it is asked before GL is called.
inline void require_live_drivers(const Attempt& attempt) {
    if (!process().exiting) return;
    unsigned count = 0;
    CUdevice device = 0;
    const CUresult result = driver().gl_devices(&count, &device, 1, 1);
    if (result == CUDA_ERROR_DEINITIALIZED || result == CUDA_ERROR_UNKNOWN)
        fail(Reason::cuda_context_gone, attempt,
             {"the process is ending, and the driver has shut down. Do this before main "
              "returns, or in an exit handler that is registered after GL and CUDA start."},
             result);
}

/// Makes a context current, and its calls harmless to captures, for a scope.
class ContextScope : Immovable {
public:
    ContextScope(const CudaContext& context, const Attempt& attempt) : relaxed_{attempt} {
        require_live_drivers(attempt);
        // The usual case takes one call: no other context has that id, nor has this one after a
        // reset.
        if (unsigned long long id = 0;
            driver().context_id(nullptr, &id) == CUDA_SUCCESS && id == context.id()) {
            callers_ = context.get();
            return;
        }
        if (context.gone())
            fail(Reason::cuda_context_gone, attempt, "its CUDA context was destroyed or reset. ",
                 "Make the resource again, and destroy resources before their context.");
        driver().context_current.checked(attempt, &callers_);
        if (callers_ != context.get()) pushed_ = context.push(attempt);
    }

    /// What was current before, or null.
    [[nodiscard]] CUcontext callers() const noexcept { return callers_; }

private:
    RelaxedCapture relaxed_;
    CUcontext callers_ = nullptr;
    CudaContext::Pushed pushed_;
};

template <class T> struct CudaDeleter {
    ContextPtr context;
    const Entry<CUresult (*)(T)>* destroy = nullptr;

    void operator()(T value) const noexcept {
        context->clean_up([&] { call_or_report(*destroy, value); });
    }
};

template <class T> using CudaHandle = Owned<T, CudaDeleter<T>>;

/// Calls `create(&value, args...)` in the current context, which is `context`, and owns the value.
template <class T, class Create, class... Args>
CudaHandle<T> make_handle(const ContextPtr& context, const Attempt& attempt, const Create& create,
                          const Entry<CUresult (*)(T)>& destroy, Args... args) {
    T value{};
    create.checked(attempt, &value, args...);
    return {value, {context, &destroy}};
}

GLCUDA_END_DETAIL
