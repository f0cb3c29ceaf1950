#pragma once

#include <glcuda/detail/cuda/streams.hpp>
#include <glcuda/detail/gl/exit_hazard.hpp>
#include <glcuda/detail/gl/release.hpp>
#include <glcuda/options.hpp>

GLCUDA_BEGIN_DETAIL

/// The driver's answer to "which CUDA device does the current GL context run on?".
struct GLDevice {
    CUresult result = CUDA_SUCCESS;
    CUdevice device = 0; ///< 0 when there is none, which is where the fallback then runs.

    static GLDevice query() {
        static constexpr int all_devices = 1;
        const RelaxedCapture relaxed;
        GLDevice answer;
        unsigned count = 0;
        CUdevice first = 0;
        answer.result = driver().gl_devices(&count, &first, 1, all_devices);
        if (answer.result == CUDA_SUCCESS && count == 0) answer.result = CUDA_ERROR_NO_DEVICE;
        if (answer.result == CUDA_SUCCESS) answer.device = first;
        return answer;
    }

    [[nodiscard]] bool is(CUdevice other) const noexcept {
        return result == CUDA_SUCCESS && device == other;
    }

    /// Says why GL cannot share memory with `wanted`, and what to do about it.
    [[noreturn]] void fail_for(CUdevice wanted, const GL& api, const Attempt& attempt) const {
        const std::string renderer = api.string(gl::renderer);
        const std::string found =
            text("GL runs on \"", renderer, "\" and CUDA on ", device_text(wanted));
        const std::string last_resort =
            text(" Or pass ", fallback_name(), " to copy through host memory.");
        if (result == CUDA_SUCCESS)
            fail(Reason::wrong_gpu, attempt, found, ", but GL's GPU is ", device_text(device),
                 ". Call ", spelled("cudaSetDevice(", "torch.cuda.set_device("), device,
                 ") first, or create the GL context on the other GPU.", last_resort);
        if (result == CUDA_ERROR_NO_DEVICE)
            fail(Reason::wrong_gpu, attempt,
                 {found, ", and CUDA cannot see GL's GPU. Add it to ", "CUDA_VISIBLE_DEVICES.",
                  last_resort},
                 result);
        if (result != CUDA_ERROR_OPERATING_SYSTEM && api.nvidia)
            fail_call(driver().gl_devices.name, result, attempt);
        fail(Reason::gl_not_nvidia, attempt,
             {found, ", and only NVIDIA's GL shares memory with CUDA. ", advice(renderer),
              last_resort},
             result);
    }

    static const char* advice(const std::string& renderer) noexcept {
        const auto has = [&](const char* word) { return renderer.find(word) != std::string::npos; };
        if (has("D3D12")) return "WSL2 has no CUDA-GL interop: run on Linux or Windows itself.";
        if (has("llvmpipe") || has("softpipe"))
            return "This is a software renderer: install NVIDIA's GL libraries, and in a container "
                   "add graphics to NVIDIA_DRIVER_CAPABILITIES.";
#ifdef _WIN32
        return "Choose the high-performance GPU for this program in Windows' graphics settings.";
#else
        return "Run with __NV_PRIME_RENDER_OFFLOAD=1 __GLX_VENDOR_LIBRARY_NAME=nvidia.";
#endif
    }
};

/// Where a new resource lives, and whether its bytes must go through the host.
struct Placement {
    ShareGroup* group = nullptr;
    ContextPtr cuda;
    bool staged = false;
    Fallback fallback = Fallback::never;
};

/// `memory` is the context of memory that exists already, or null.
inline Placement place(Fallback fallback, const Attempt& attempt, ContextPtr memory = nullptr) {
    require_not_forked(attempt);
    // This loads the driver first, so that glcuda's exit handler runs before the driver's.
    const RelaxedCapture relaxed;
    require_live_drivers(attempt);
    Placement placement{&ShareGroup::current(attempt), std::move(memory), false, fallback};
    release_all(*placement.group);
    ExitHazard::note_current_context();
    const GLDevice gl_device = GLDevice::query();
    if (!placement.cuda) placement.cuda = CudaContext::current(attempt);
    const CUdevice device = placement.cuda ? placement.cuda->device() : gl_device.device;
    if (!gl_device.is(device) && fallback == Fallback::never)
        gl_device.fail_for(device, placement.group->gl(), attempt);
    placement.staged = !gl_device.is(device) || fallback == Fallback::always;
    if (!placement.cuda) placement.cuda = CudaContext::primary(device, attempt);
    return placement;
}

/// The device that GL runs on; failing that, with the fallback or without GL, device 0.
inline CUdevice default_device() {
    return WindowSystem::current().current_context != nullptr ? GLDevice::query().device : 0;
}

/// The caller's context, or else the primary one of the default device.
inline ContextPtr ambient_context(const Attempt& attempt) {
    ContextPtr context = CudaContext::current(attempt);
    return context ? context : CudaContext::primary(default_device(), attempt);
}

GLCUDA_END_DETAIL
