// A test double for libcuda.so.1, on host memory and real GL. It runs only glcuda's kernels.
//
// Streams are lazy: work runs only when something waits for it. Mapped memory is a copy of GL's,
// filled in stream order and poisoned at unmap. So a missing hand-over or a wrong stream gives
// wrong bytes every time. Where the real driver would crash, this aborts with a message.
#pragma once

#include "control.hpp"

#include <cuda.h>

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>
#include <utility>
#include <vector>

namespace test_double {

constexpr int device_count = 2;
constexpr unsigned char poison = 0xDD;
using Bytes = std::vector<unsigned char>;

constexpr std::size_t capacity = std::size_t{16} << 30U;
using Work = std::deque<std::function<void()>>;

struct Capture {
    CUstreamCaptureMode mode;
    std::thread::id thread = std::this_thread::get_id();
    Work work{};
    bool ruined = false;
};

struct Queue {
    Work pending;
    std::size_t done = 0;
    std::optional<Capture> capture;

    [[nodiscard]] std::size_t end() const { return done + pending.size(); }
    void run(std::size_t until = SIZE_MAX);
};

struct Context {
    CUdevice device = 0;
    unsigned long long id = 0; ///< 0 while destroyed.
    int retains = 0;
    std::shared_ptr<Queue> legacy = std::make_shared<Queue>();
    std::vector<std::weak_ptr<Queue>> queues{legacy};

    void synchronize();
};

struct Object {
    Object();
    Object(const Object&) = delete;
    Object& operator=(const Object&) = delete;
    virtual ~Object() = default;

    Context* context;
};

struct Array : Object {
    CUDA_ARRAY3D_DESCRIPTOR desc{};
    unsigned char* data = nullptr;
    std::size_t layer_pitch = 0; ///< 0 if the slices lie side by side.
    Bytes own;

    [[nodiscard]] std::size_t slice_bytes() const;

    [[nodiscard]] std::size_t row_bytes() const;
    [[nodiscard]] std::size_t bytes() const;
};

struct Surface : Object {
    const Array* array = nullptr;
};

struct Mipmap : Object {
    std::deque<Array> levels;

    void allocate(CUDA_ARRAY3D_DESCRIPTOR desc, unsigned count);
};

/// Device memory, as cuPointerGetAttribute sees it.
struct Range {
    std::size_t size = 0;
    CUdevice device = 0;
    CUmemGenericAllocationHandle physical = 0;
    CUdeviceptr reservation = 0;
    std::size_t reserved = 0;
    bool on_host = false;
};

int process_id();

struct State {
    int process = process_id();
    std::recursive_mutex mutex;
    Control control;
    std::map<const void*, std::unique_ptr<Object>> objects;
    std::map<CUdeviceptr, Range> ranges;
};

State& state();
Context* current_context();
[[noreturn]] void crash(const char* why);

/// The queue of a stream of the current context, or null.
std::shared_ptr<Queue> queue_of(CUstream stream);
CUresult enqueue(CUstream stream, std::function<void()> work);

const std::pair<const CUdeviceptr, Range>* range_at(CUdeviceptr address);

/// Ruins the captures that forbid this thread an unsafe call or, with `all`, every one. Says
/// whether there were any.
bool ruin_captures(bool all);

/// Holds the lock for one driver call, counts it, and decides whether it is the one to fail.
struct Call {
    explicit Call(const char* name);

    /// For calls that free something: they do so even when made to fail, so a retry is caught.
    [[nodiscard]] CUresult result() const { return fails ? CUDA_ERROR_UNKNOWN : CUDA_SUCCESS; }

    [[nodiscard]] CUresult unsafe_result() const {
        return ruin_captures(false) ? CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED : result();
    }

    std::lock_guard<std::recursive_mutex> lock{state().mutex};
    bool fails = false;
    CUresult error = CUDA_ERROR_UNKNOWN;
};

#define ENTER()                                                                                    \
    const test_double::Call call{__func__};                                                        \
    if (call.fails) return call.error

#define ENTER_IN_CONTEXT()                                                                         \
    ENTER();                                                                                       \
    if (test_double::current_context() == nullptr) return CUDA_ERROR_INVALID_CONTEXT

#define ENTER_UNSAFE()                                                                             \
    ENTER_IN_CONTEXT();                                                                            \
    if (test_double::ruin_captures(false)) return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED

/// Makes an object whose handle is its address.
template <class T, class Handle> T& create(Handle* handle) {
    auto* object = new T;
    *handle = reinterpret_cast<Handle>(object);
    state().objects[object].reset(object);
    ++state().control.live;
    return *object;
}

template <class T, class Handle> T& get(Handle handle) {
    const auto found = state().objects.find(reinterpret_cast<const void*>(handle));
    T* object = found != state().objects.end() ? dynamic_cast<T*>(found->second.get()) : nullptr;
    if (object == nullptr) crash("a handle was used after it was freed, or freed twice");
    return *object;
}

template <class T, class Handle> void destroy(Handle handle) {
    state().objects.erase(&get<T>(handle));
    --state().control.live;
}

} // namespace test_double
