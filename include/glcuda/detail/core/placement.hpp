// Which GPU and which contexts a new resource belongs to.
#pragma once

#include <glcuda/detail/core/cuda_context.hpp>
#include <glcuda/detail/core/share_group.hpp>
#include <glcuda/options.hpp>

GLCUDA_BEGIN_DETAIL

/// The driver's answer to "which CUDA device does the current GL context run on?".
struct GLDevice {
    CUresult result = CUDA_SUCCESS;
    CUdevice device = 0; ///< 0 when there is none, which is where the fallback then runs.

    GLCUDA_OUTLINE static GLDevice query() {
        static constexpr int all_devices = 1;
        const RelaxedCapture relaxed;
        unsigned count = 0;
        CUdevice first = 0;
        const CUresult result = driver().gl_devices(&count, &first, 1, all_devices);
        if (result != CUDA_SUCCESS) return {result};
        if (count == 0) return {CUDA_ERROR_NO_DEVICE};
        if (process().interop_system == 0) process().interop_system = current_system();
        return {CUDA_SUCCESS, first};
    }

    [[nodiscard]] bool is(CUdevice other) const noexcept {
        return result == CUDA_SUCCESS && device == other;
    }

    /// Says why GL cannot share memory with `wanted`, and what to do about it.
    [[noreturn]] GLCUDA_OUTLINE void fail_for(CUdevice wanted, const GL& api,
                                              const Attempt& attempt) const {
        const char* renderer = api.string(gl::renderer);
        const Text found =
            text("GL runs on \"%s\" and CUDA on %s", renderer, device_text(wanted).c_str());
        const char* last_resort = "Or pass Fallback::if_needed to copy through host memory.";
        if (result == CUDA_SUCCESS)
            fail(Reason::wrong_gpu, attempt,
                 "%s, but GL's GPU is %s. Call cudaSetDevice(%d) first, or create the GL context "
                 "on the other GPU. %s",
                 found.c_str(), device_text(device).c_str(), device, last_resort);
        if (result == CUDA_ERROR_NO_DEVICE)
            fail(result, Reason::wrong_gpu, attempt,
                 "%s, and CUDA cannot see GL's GPU. Add it to CUDA_VISIBLE_DEVICES. %s",
                 found.c_str(), last_resort);
        const char first = process().interop_system;
        if (result == CUDA_ERROR_INVALID_GRAPHICS_CONTEXT && first != 0 &&
            first != current_system())
            fail(result, Reason::wrong_gl_context, attempt,
                 "CUDA works with only one of EGL and GLX in a process, and this one began with "
                 "%s. Make every context with the same one, or use a FrameQueue. %s",
                 first == 'E' ? "EGL" : "GLX", last_resort);
        if (result != CUDA_ERROR_OPERATING_SYSTEM && api.nvidia)
            driver().gl_devices.check(result, attempt);
        fail(result, Reason::gl_not_nvidia, attempt,
             "%s, and only NVIDIA's GL shares memory with CUDA. %s %s", found.c_str(),
             advice(renderer), last_resort);
    }

private:
    static char current_system() noexcept { return WindowSystem::current().is_egl ? 'E' : 'G'; }

    static const char* advice(const char* renderer) noexcept {
        const auto has = [renderer](const char* word) {
            return std::strstr(renderer, word) != nullptr;
        };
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
    Fallback fallback;
    bool staged = false;

    /// `memory` is the context of memory that exists already, or null. `gl_device` is for a caller
    /// that has found GL's GPU by itself.
    GLCUDA_OUTLINE Placement(Fallback allowed, const Attempt& attempt,
                             const ContextPtr& memory = nullptr,
                             const GLDevice* gl_device = nullptr)
        : cuda{memory}, fallback{allowed} {
        require_live_drivers(attempt);
        // This loads the driver first, so that glcuda's exit handler runs before the driver's.
        const RelaxedCapture relaxed;
        keep_module_loaded();
        group = &ShareGroup::current(attempt);
        group->release_all();
        const GL& api = group->gl();

        const GLDevice found = gl_device != nullptr ? *gl_device : GLDevice::query();
        if (!cuda) cuda = CudaContext::current(attempt);
        const CUdevice device = cuda ? cuda->device() : found.device;
        if (!found.is(device) && !may_fall_back()) found.fail_for(device, api, attempt);
        staged = !found.is(device) || fallback.rank_ > 1;
        if (!cuda) cuda = CudaContext::primary(device, attempt);
    }

    [[nodiscard]] bool may_fall_back() const noexcept { return fallback.make_link_ != nullptr; }

    /// Only if it may fall back. See `make_link`.
    [[nodiscard]] Link* fall_back(const LinkSpec& spec, Backing& backing,
                                  const Attempt& attempt) const {
        return fallback.make_link_(spec, backing, attempt);
    }
};

GLCUDA_END_DETAIL
