// What the module's files share. Python chooses types and access at run time, so the module calls
// the untyped classes that the C++ templates are built on. It only converts arguments and
// manages the lifetimes of Python's objects.
#pragma once

#include "streams.hpp"

#include <glcuda/detail/queue/handles.hpp>
#include <glcuda/dlpack.hpp>

#include <dlpack.h>
#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>
#include <nanobind/typing.h>

#include <chrono>
#include <thread>

namespace binding {

namespace nb = nanobind;
namespace core = glcuda::detail;
using namespace nb::literals;

using glcuda::Reason;
using glcuda::TensorLayout;

using Shape = nb::typed<nb::tuple, int, nb::ellipsis>;

/// Python's glcuda.Fallback. The C++ one is a class, which nanobind cannot make an enumeration of.
enum class Fallback { never, if_needed, always };

inline glcuda::Fallback to_cpp(Fallback fallback) {
    if (fallback == Fallback::never) return glcuda::Fallback::never;
    return fallback == Fallback::always ? glcuda::Fallback::always : glcuda::Fallback::if_needed;
}

[[noreturn]] inline void refuse(Reason reason, const std::string& why) {
    throw glcuda::Error{reason, "glcuda: cannot " + why};
}

/// If a daemon thread asks for the GIL while Python exits, Python ends it by unwinding its stack.
/// That would run our destructors without the GIL. So if it happens inside `action`, the thread
/// sleeps here until the process ends.
template <class Action> auto parking_at_exit(Action action) {
    try {
        return action();
    } catch (const std::exception&) {
        throw;
    } catch (...) {
        for (;;) std::this_thread::sleep_for(std::chrono::hours{1});
    }
}

/// Releases the GIL for a scope.
class Unlocked {
public:
    Unlocked() = default;
    Unlocked(const Unlocked&) = delete;
    Unlocked& operator=(const Unlocked&) = delete;
    ~Unlocked() noexcept(false) {
        parking_at_exit([this] { PyEval_RestoreThread(state_); });
    }

private:
    PyThreadState* state_ = PyEval_SaveThread();
};

/// Sets a flag for a scope.
class FlagScope {
public:
    explicit FlagScope(bool& flag) noexcept : flag_{flag} { flag_ = true; }
    FlagScope(const FlagScope&) = delete;
    FlagScope& operator=(const FlagScope&) = delete;
    ~FlagScope() { flag_ = false; }

private:
    bool& flag_;
};

template <class Action> auto without_gil(Action action) {
    const Unlocked unlocked;
    return action();
}

/// The functions that know the frameworks' and the GL libraries' objects. The package sets each one
/// when it is imported.
// clang-format off
#define BINDING_HOOKS(X) \
    X(advice_without_gl) X(capsule_to_adopt) X(checked_parts) X(current_streams) \
    X(dlpack_type) X(end_loans) X(frames_of) X(framework_streams) \
    X(gl_buffer) X(gl_framebuffer) X(gl_image) X(gl_number) \
    X(has_unknown_streams) X(is_called_by_numba) X(may_be_stream_of_jax) X(moderngl_buffer) \
    X(moderngl_context) X(stream_handle) X(type_name) X(typestr) \
    X(wait_for_jax)
// clang-format on

struct Hooks {
#define BINDING_X(name) nb::object name;
    BINDING_HOOKS(BINDING_X)
#undef BINDING_X
};

extern Hooks& hooks;

nb::object call_hook(nb::handle hook, const nb::tuple& arguments);

template <class Result = nb::object, class... Args>
Result call(nb::handle hook, const Args&... arguments) {
    return nb::cast<Result>(call_hook(hook, nb::make_tuple(arguments...)));
}

/// Zero is the legacy default stream, as it is to every framework.
CUstream stream_of(nb::handle stream);

/// `base`, with its type and shape replaced by those that are not None.
TensorLayout layout_of(TensorLayout base, nb::handle dtype, nb::handle shape);

/// The NumPy record that such a layout's last axis holds, or None.
nb::object record_of(nb::handle base, nb::handle dtype, nb::handle shape);

/// The size of a layout that has a full shape and no strides.
std::size_t bytes_of(const TensorLayout& layout);

glcuda::Extent extent_of(nb::handle size);

template <class Managed>
inline constexpr bool is_versioned = std::is_same_v<Managed, DLManagedTensorVersioned>;
template <class Managed>
inline constexpr const char* capsule_name =
    is_versioned<Managed> ? "dltensor_versioned" : "dltensor";

/// The capsule frees its tensor, unless a consumer has taken the tensor from it.
template <class Managed>
nb::object to_capsule(core::Exported source, DLDeviceType where = kDLCUDA) {
    auto* tensor = std::move(source).to_tensor<Managed>();
    tensor->dl_tensor.device.device_type = where;
    return nb::steal(PyCapsule_New(tensor, capsule_name<Managed>, [](PyObject* capsule) {
        if (PyCapsule_IsValid(capsule, capsule_name<Managed>) == 0) return;
        const nb::error_scope pending;
        auto* unused = static_cast<Managed*>(PyCapsule_GetPointer(capsule, capsule_name<Managed>));
        unused->deleter(unused);
    }));
}

/// Calls `use(managed)` with a capsule's tensor, of either version.
template <class Use> auto with_tensor(nb::handle capsule, Use use) {
    using Versioned = DLManagedTensorVersioned;
    if (PyCapsule_IsValid(capsule.ptr(), capsule_name<Versioned>) != 0)
        return use(
            static_cast<Versioned*>(PyCapsule_GetPointer(capsule.ptr(), capsule_name<Versioned>)));
    void* legacy = PyCapsule_GetPointer(capsule.ptr(), capsule_name<DLManagedTensor>);
    if (legacy == nullptr) throw nb::python_error{};
    return use(static_cast<DLManagedTensor*>(legacy));
}

void bind_hooks(nb::module_& module);
void bind_errors(nb::module_& module);
void bind_loans(nb::module_& module);
void bind_view(nb::module_& module);
void bind_mappings(nb::module_& module);
void bind_resources(nb::module_& module);
void bind_arrays(nb::module_& module);
void bind_copy(nb::module_& module);
void bind_queue(nb::module_& module);
void bind_snapshot_memory(nb::module_& module);

} // namespace binding
