#pragma once

#include <glcuda/detail/core/failure.hpp>
#include <glcuda/detail/core/library.hpp>

#include <cstdint>
#include <cstring>
#include <vector>

GLCUDA_BEGIN_DETAIL

/// The EGL functions behind HeadlessContext. Loading them at run time spares users EGL's headers.
struct EGL {
    static constexpr int none = 0x3038;
    static constexpr unsigned opengl_api = 0x30A2, opengl_es_api = 0x30A0;
    static constexpr unsigned platform_device = 0x313F, platform_surfaceless = 0x31DD;

    Function (*get_proc_address)(const char*) = nullptr;
    int (*get_error)() = nullptr;
    unsigned (*initialize)(void*, int*, int*) = nullptr;
    unsigned (*bind_api)(unsigned) = nullptr;
    void* (*create_context)(void*, void*, void*, const int*) = nullptr;
    unsigned (*destroy_context)(void*, void*) = nullptr;
    unsigned (*make_current)(void*, void*, void*, void*) = nullptr;
    void* (*current_context)() = nullptr;
    void* (*platform_display)(unsigned, void*, const int*) = nullptr;
    unsigned (*query_devices)(int, void**, int*) = nullptr;
    const char* (*device_string)(void*, int) = nullptr;
    unsigned (*device_attribute)(void*, int, std::intptr_t*) = nullptr;
    unsigned (*device_binary)(void*, int, int, void*, int*) = nullptr;

    void* (*create_sync)(void*, unsigned, const int*) = nullptr;
    unsigned (*sync_attribute)(void*, void*, int, int*) = nullptr;

    EGL() {
#ifdef _WIN32
        fail(Reason::no_driver, {"start EGL"},
             "Windows has none. Make a context with GLFW, Qt or WGL, in a hidden window if need "
             "be.");
#endif
        const Library library = Library::load("libEGL.so.1");
        if (!library.find(get_proc_address, "eglGetProcAddress"))
            fail(Reason::no_driver, {"start EGL"},
                 "libEGL.so.1 is missing. Install libglvnd: libegl1 on Debian and Ubuntu.");
        const auto find = [this](auto& pointer, const char* name) {
            assign(pointer, get_proc_address(name));
        };
        find(get_error, "eglGetError");
        find(initialize, "eglInitialize");
        find(bind_api, "eglBindAPI");
        find(create_context, "eglCreateContext");
        find(destroy_context, "eglDestroyContext");
        find(make_current, "eglMakeCurrent");
        find(current_context, "eglGetCurrentContext");
        find(platform_display, "eglGetPlatformDisplayEXT");
        find(query_devices, "eglQueryDevicesEXT");
        find(device_string, "eglQueryDeviceStringEXT");
        find(device_attribute, "eglQueryDeviceAttribEXT");
        find(create_sync, "eglCreateSyncKHR");
        find(sync_attribute, "eglGetSyncAttribKHR");
        find(device_binary, "eglQueryDeviceBinaryEXT");
    }

    [[nodiscard]] std::vector<void*> devices() const {
        int count = 0;
        std::vector<void*> found(64);
        if (query_devices != nullptr) query_devices(64, found.data(), &count);
        found.resize(static_cast<std::size_t>(count));
        return found;
    }

    /// The two APIs list GPUs in different orders, so this compares identities.
    [[nodiscard]] bool is_cuda_device(void* egl_device, int device, const void* uuid) const {
        static constexpr int extensions = 0x3055, device_uuid = 0x335C, cuda_device = 0x323A;
        const std::string offered = text_of(device_string(egl_device, extensions));
        if (offered.find("EGL_NV_device_cuda") == std::string::npos) return false;
        char found[16] = {};
        int size = 0;
        if (offered.find("EGL_EXT_device_persistent_id") != std::string::npos &&
            device_binary(egl_device, device_uuid, sizeof found, found, &size) != 0)
            return std::memcmp(uuid, found, sizeof found) == 0;
        std::intptr_t handle = -1;
        return device_attribute(egl_device, cuda_device, &handle) != 0 && handle == device;
    }

    /// Null on failure. A display is never terminated: every user of a device shares the one.
    [[nodiscard]] void* open(unsigned platform, void* device) const noexcept {
        if (platform_display == nullptr) return nullptr;
        void* display = platform_display(platform, device, nullptr);
        return display != nullptr && initialize(display, nullptr, nullptr) != 0 ? display : nullptr;
    }

    /// The display of a CUDA device, or null.
    [[nodiscard]] void* open_cuda_device(int device, const void* uuid) const {
        for (void* candidate : devices())
            if (is_cuda_device(candidate, device, uuid)) return open(platform_device, candidate);
        return nullptr;
    }
};

inline const EGL& egl() {
    static const EGL table;
    return table;
}

GLCUDA_END_DETAIL
