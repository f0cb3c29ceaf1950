// Defines the functions of api.hpp for the program as a whole, and for CUDA contexts.
#pragma once

#include <glcuda/detail/api.hpp>
#include <glcuda/detail/interop/current_context.hpp>

// NOLINTBEGIN(misc-definitions-in-headers): GLCUDA_API is `inline`, or this is included once.
GLCUDA_BEGIN_API

GLCUDA_API bool abort_on_failure() noexcept { return process().aborts_on_failure = true; }

GLCUDA_API void serve_python() noexcept {
    messages_are_for_python = true;
    process().quiet_at_exit = true; // Python destroys its objects in no useful order at exit.
}

GLCUDA_API std::size_t collect_deferred() noexcept { return release_in_current_context(); }

GLCUDA_API std::shared_ptr<CurrentContext> make_gl_device_current(Fallback fallback) {
    keep_module_loaded();
    return std::make_shared<CurrentContext>(fallback);
}

GLCUDA_API std::uintptr_t current_share_group() {
    if (!has_gl_context()) return 0;
    // This loads the driver first, so that glcuda's exit handler runs before the driver's.
    const RelaxedCapture relaxed;
    return reinterpret_cast<std::uintptr_t>(&ShareGroup::current({"examine GL"}));
}

GLCUDA_API const CudaContext& context_of(const CurrentContext& current) noexcept {
    return current.context();
}
GLCUDA_API CUcontext handle_of(const CudaContext& context) noexcept { return context.get(); }
GLCUDA_API CUdevice device_of(const CudaContext& context) noexcept { return context.device(); }

GLCUDA_END_API
// NOLINTEND(misc-definitions-in-headers)
