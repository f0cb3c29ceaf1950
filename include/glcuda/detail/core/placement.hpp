#pragma once

#include <glcuda/detail/cuda/streams.hpp>
#include <glcuda/detail/shared/exit_hazard.hpp>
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
        if (answer.result != CUDA_SUCCESS) return answer;
        answer.device = first;
        if (process().interop_system == Process::no_interop_yet)
            process().interop_system = current_system();
        return answer;
    }

    /// Compares the two APIs' UUIDs, which needs memory objects. Unlike `query`, this does not tie
    /// the process's interop to EGL or GLX.
    static GLDevice identify(const GL& api, const Attempt& attempt) {
        CUuuid of_gl{};
        api.get_bytes_at(gl::device_uuid, 0, of_gl.bytes);
        int count = 0;
        driver().device_count.checked(attempt, &count);
        for (int ordinal = 0; ordinal < count; ++ordinal) {
            CUdevice device = 0;
            CUuuid uuid{};
            driver().device_get.checked(attempt, &device, ordinal);
            driver().device_uuid.checked(attempt, &uuid, device);
            if (std::memcmp(&uuid, &of_gl, sizeof uuid) == 0) return {CUDA_SUCCESS, device};
        }
        return {CUDA_ERROR_NO_DEVICE, 0};
    }

    static Process::InteropSystem current_system() {
        return WindowSystem::current().is_egl ? Process::interop_by_egl : Process::interop_by_other;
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
        if (const Process::InteropSystem first = process().interop_system;
            result == CUDA_ERROR_INVALID_GRAPHICS_CONTEXT && first != Process::no_interop_yet &&
            first != current_system())
            fail(Reason::wrong_gl_context, attempt,
                 {"CUDA works with only one of EGL and GLX in a process, and this one began with ",
                  first == Process::interop_by_egl ? "EGL" : "GLX",
                  ". Make every context with the same one, or use a FrameQueue.", last_resort},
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

/// What orders CUDA's use of some memory against GL's. A frame queue uses events and fences.
enum class Ordering { by_mapping, by_queue };

/// Where a new resource lives, and whether its bytes must go through the host.
struct Placement {
    ShareGroup* group = nullptr;
    ContextPtr cuda;
    bool staged = false;
    Fallback fallback = Fallback::never;
    Ordering ordering = Ordering::by_mapping;
};

/// `memory` is the context of memory that exists already, or null.
inline Placement place(Fallback fallback, const Attempt& attempt, ContextPtr memory = nullptr,
                       Ordering ordering = Ordering::by_mapping) {
    require_not_forked(attempt);
    // This loads the driver first, so that glcuda's exit handler runs before the driver's.
    const RelaxedCapture relaxed;
    require_live_drivers(attempt);
    Placement placement{&ShareGroup::current(attempt), std::move(memory), false, fallback,
                        ordering};
    release_all(*placement.group);
    ExitHazard::note_current_context();
    const GL& api = placement.group->gl();
    const bool by_uuid = ordering == Ordering::by_queue && api.has_memory_import;
    GLDevice gl_device = by_uuid ? GLDevice::identify(api, attempt) : GLDevice::query();
    if (by_uuid && gl_device.result != CUDA_SUCCESS && fallback == Fallback::never)
        gl_device = GLDevice::query(); // Its error code tells the cause.
    if (!placement.cuda) placement.cuda = CudaContext::current(attempt);
    const CUdevice device = placement.cuda ? placement.cuda->device() : gl_device.device;
    if (!gl_device.is(device) && fallback == Fallback::never)
        gl_device.fail_for(device, api, attempt);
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
