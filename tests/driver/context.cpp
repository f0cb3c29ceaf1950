// Devices and contexts.
#include "state.hpp"

#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace test_double {
namespace {

/// Has no destructor, since statics use it after the thread's other variables are gone.
class ContextStack {
public:
    [[nodiscard]] bool empty() const { return size_ == 0; }
    [[nodiscard]] Context* back() const { return items_.at(size_ - 1); }
    void push_back(Context* context) { items_.at(size_++) = context; }
    void pop_back() { --size_; }

private:
    std::array<Context*, 64> items_{};
    std::size_t size_ = 0;
};

thread_local ContextStack stack;

/// The primary ones first. A context's record outlives it, as the real driver's does.
std::deque<Context>& contexts() {
    static auto* const all = [] {
        auto* made = new std::deque<Context>(device_count);
        for (int i = 0; i < device_count; ++i) made->at(static_cast<std::size_t>(i)).device = i;
        return made;
    }();
    return *all;
}

Context& primary(CUdevice device) { return contexts().at(static_cast<std::size_t>(device)); }
Context* from(CUcontext handle) { return reinterpret_cast<Context*>(handle); }

void start(Context& context) {
    static unsigned long long last_id = 0;
    if (context.id == 0) context.id = ++last_id;
}

void stop(Context& context) {
    context.synchronize();
    auto& objects = state().objects;
    for (auto entry = objects.begin(); entry != objects.end();) {
        const bool owned = entry->second->context == &context;
        state().control.live -= owned ? 1 : 0;
        entry = owned ? objects.erase(entry) : std::next(entry);
    }
    context.id = 0;
}

} // namespace

State& state() {
    static auto* const instance = new State;
    return *instance;
}

Context* current_context() {
    return stack.empty() || stack.back()->id == 0 ? nullptr : stack.back();
}

void crash(const char* why) {
    std::fprintf(stderr, "test double: %s\n", why);
    std::abort();
}

Object::Object() : context{current_context()} {}

Call::Call(const char* name) {
    if (process_id() != state().process) crash("a forked child called the driver");
    Control& control = state().control;
    const auto known = control.calls.find(name); // Allocates nothing after the first call.
    ++(known != control.calls.end() ? known->second : control.calls[name]);
    fails = control.fail_in >= 0 && control.fail_in-- == 0;
    if (fails) control.failed_call = name;
    if (const auto refused = control.refusals.find(name); refused != control.refusals.end()) {
        fails = true;
        error = static_cast<CUresult>(refused->second);
    }
}

void Context::synchronize() {
    for (const auto& entry : queues)
        if (const auto queue = entry.lock()) queue->run();
}

} // namespace test_double

using namespace test_double;

extern "C" {

Control* glcuda_test_double() { return &state().control; }

CUresult cuDriverGetVersion(int* version) {
    const char* chosen = std::getenv("GLCUDA_DOUBLE_VERSION");
    *version = chosen != nullptr ? std::stoi(chosen) : CUDA_VERSION;
    return CUDA_SUCCESS;
}

CUresult cuInit(unsigned) {
    state();
    const char* visible = std::getenv("CUDA_VISIBLE_DEVICES");
    return visible != nullptr && *visible == '\0' ? CUDA_ERROR_NO_DEVICE : CUDA_SUCCESS;
}

CUresult cuGetErrorName(CUresult result, const char** name) {
    *name = result == CUDA_ERROR_OUT_OF_MEMORY ? "CUDA_ERROR_OUT_OF_MEMORY" : "CUDA_ERROR";
    return CUDA_SUCCESS;
}

CUresult cuGetErrorString(CUresult result, const char** text) {
    return cuGetErrorName(result, text);
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice) {
    ENTER();
    const bool about_exports =
        attribute == CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED ||
        attribute == CU_DEVICE_ATTRIBUTE_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR_SUPPORTED;
    *value = about_exports && state().control.exports_memory ? 1 : 0;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int* count) {
    ENTER();
    *count = device_count;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice* device, int ordinal) {
    ENTER();
    *device = ordinal;
    return ordinal >= 0 && ordinal < device_count ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

CUresult cuDeviceGetName(char* name, int size, CUdevice device) {
    ENTER();
    std::snprintf(name, static_cast<std::size_t>(size), "test double %d", device);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetUuid_v2(CUuuid* uuid, CUdevice device) {
    ENTER();
    std::memset(uuid, device + 1, sizeof *uuid);
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
    ENTER();
    start(primary(device));
    ++primary(device).retains;
    ++state().control.live;
    *context = reinterpret_cast<CUcontext>(&primary(device));
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device) {
    const Call call{__func__};
    if (primary(device).retains == 0) crash("the primary context was released too often");
    if (--primary(device).retains == 0) stop(primary(device));
    --state().control.live;
    return call.result();
}

CUresult cuDevicePrimaryCtxReset(CUdevice device) {
    ENTER();
    stop(primary(device));
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxGetState(CUdevice device, unsigned* flags, int* active) {
    ENTER();
    *flags = 0;
    *active = primary(device).id != 0 ? 1 : 0;
    return CUDA_SUCCESS;
}

#if CUDA_VERSION >= 13000
CUresult cuCtxCreate(CUcontext* context, CUctxCreateParams*, unsigned, CUdevice device) {
#else
CUresult cuCtxCreate(CUcontext* context, unsigned, CUdevice device) {
#endif
    ENTER();
    Context& made = contexts().emplace_back();
    made.device = device;
    start(made);
    stack.push_back(&made);
    *context = reinterpret_cast<CUcontext>(&made);
    return CUDA_SUCCESS;
}

CUresult cuCtxDestroy(CUcontext context) {
    ENTER();
    stop(*from(context));
    if (!stack.empty() && stack.back() == from(context)) stack.pop_back();
    return CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext* context) {
    ENTER();
    *context = stack.empty() ? nullptr : reinterpret_cast<CUcontext>(stack.back());
    return CUDA_SUCCESS;
}

CUresult cuCtxGetDevice(CUdevice* device) {
    ENTER_IN_CONTEXT();
    *device = current_context()->device;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetId(CUcontext context, unsigned long long* id) {
    ENTER();
    if (context == nullptr && stack.empty()) return CUDA_ERROR_INVALID_CONTEXT;
    *id = (context != nullptr ? from(context) : stack.back())->id;
    return *id != 0 ? CUDA_SUCCESS : CUDA_ERROR_CONTEXT_IS_DESTROYED;
}

CUresult cuCtxPushCurrent(CUcontext context) {
    ENTER();
    stack.push_back(from(context));
    return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext context) {
    ENTER();
    if (!stack.empty()) stack.pop_back();
    if (context != nullptr) stack.push_back(from(context));
    return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent(CUcontext* context) {
    const Call call{__func__};
    if (stack.empty()) return CUDA_ERROR_INVALID_CONTEXT;
    if (context != nullptr) *context = reinterpret_cast<CUcontext>(stack.back());
    stack.pop_back();
    return call.result();
}

CUresult cuCtxSynchronize() {
    const Call call{__func__};
    if (current_context() == nullptr) return CUDA_ERROR_INVALID_CONTEXT;
    if (ruin_captures(true)) return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    current_context()->synchronize();
    return call.result();
}

} // extern "C"
