// Finds the EGL display of the GPU that CUDA uses.
#pragma once

#include <glcuda/detail/common/driver.hpp>
#include <glcuda/detail/headless/egl.hpp>

#include <vector>

GLCUDA_BEGIN_DETAIL

inline constexpr Attempt creating_context{"create a GL context"};

inline std::vector<void*> egl_devices() {
    int count = 0;
    std::vector<void*> found(64);
    if (egl().query_devices != nullptr) egl().query_devices(64, found.data(), &count);
    found.resize(static_cast<std::size_t>(count));
    return found;
}

/// Null on failure. A display is never terminated: every user of a device shares the one.
inline void* open_display(unsigned platform, void* device) {
    if (egl().platform_display == nullptr) return nullptr;
    void* display = egl().platform_display(platform, device, nullptr);
    return display != nullptr && egl().initialize(display, nullptr, nullptr) != 0 ? display
                                                                                  : nullptr;
}

/// The two APIs list GPUs in different orders, so this compares identities.
inline bool is_cuda_device(void* egl_device, CUdevice device) {
    static constexpr int extensions = 0x3055, device_uuid = 0x335C, cuda_device = 0x323A;
    const char* offered = egl().device_string(egl_device, extensions);
    if (offered == nullptr || std::strstr(offered, "EGL_NV_device_cuda") == nullptr) return false;
    CUuuid of_cuda{}, of_egl{};
    int size = 0;
    if (std::strstr(offered, "EGL_EXT_device_persistent_id") != nullptr &&
        egl().device_binary(egl_device, device_uuid, sizeof of_egl, &of_egl, &size) != 0)
        return common_driver().device_uuid(&of_cuda, device) == CUDA_SUCCESS &&
               std::memcmp(&of_cuda, &of_egl, sizeof of_egl) == 0;
    std::intptr_t handle = -1;
    return egl().device_attribute(egl_device, cuda_device, &handle) != 0 && handle == device;
}

/// Null if EGL does not offer that device.
inline void* open_cuda_display(CUdevice device) {
    for (void* candidate : egl_devices())
        if (is_cuda_device(candidate, device)) return open_display(EGL::platform_device, candidate);
    return nullptr;
}

inline void* display_of(int cuda_device) {
    require_not_forked(creating_context);
    const CUdevice device = device_at(cuda_device, creating_context);
    if (void* found = open_cuda_display(device)) return found;
    fail(Reason::no_device, creating_context,
         "EGL does not offer %s. Install NVIDIA's EGL library; in a container, add graphics to "
         "NVIDIA_DRIVER_CAPABILITIES.",
         device_text(device).c_str());
}

/// That of the current CUDA context's GPU, or else of any CUDA device, or else whatever EGL has.
inline void* default_display() {
    require_not_forked(creating_context);
    egl();
    void* found = nullptr;
    error_from([&] { // If CUDA cannot start, a context on any GL will do.
        const CommonDriver& cu = common_driver();
        CUdevice device = 0;
        CUcontext context = nullptr;
        int count = 0;
        // No call here is left to fail, which compute-sanitizer would report as an error.
        cu.context_current(&context);
        if (context != nullptr && cu.context_device(&device) == CUDA_SUCCESS)
            found = open_cuda_display(device);
        cu.device_count(&count);
        for (int i = 0; i < count && found == nullptr; ++i)
            if (cu.device_get(&device, i) == CUDA_SUCCESS) found = open_cuda_display(device);
    });
    if (found != nullptr) return found;
    for (void* device : egl_devices())
        if (found == nullptr) found = open_display(EGL::platform_device, device);
    if (found == nullptr) found = open_display(EGL::platform_surfaceless, nullptr);
    if (found != nullptr) return found;
    fail(Reason::no_device, creating_context,
         "EGL has no device. Install NVIDIA's EGL library or Mesa's (libegl-mesa0); in a "
         "container, add graphics to NVIDIA_DRIVER_CAPABILITIES.");
}

GLCUDA_END_DETAIL
