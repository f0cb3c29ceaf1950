#pragma once

#include <glcuda/detail/core/driver.hpp>
#include <glcuda/detail/core/window_system.hpp>

GLCUDA_BEGIN_DETAIL

/// The EGL functions behind HeadlessContext. Loading them at run time spares users EGL's headers.
struct EGL {
    static constexpr int none = 0x3038;
    static constexpr unsigned opengl_api = 0x30A2, opengl_es_api = 0x30A0;
    static constexpr unsigned platform_device = 0x313F, platform_surfaceless = 0x31DD;

    static WindowSystem open() {
#ifdef _WIN32
        fail(Reason::no_driver, {"start EGL"},
             "Windows has none. Make a context with GLFW, Qt or WGL, in a hidden window if need "
             "be.");
#else
        const Library library = Library::load("libEGL.so.1");
        if (!library)
            fail(Reason::no_driver, {"start EGL"},
                 "libEGL.so.1 is missing. Install libglvnd: libegl1 on Debian and Ubuntu.");
        return {library, library.find("eglGetCurrentContext"), library.find("eglGetProcAddress"),
                true};
#endif
    }

    const WindowSystem system = open();

    Function (*get_proc_address)(const char*) = system.get_proc_address;
    void* (*current_context)() = system.current_context;
    int (*get_error)() = system.find("eglGetError");
    unsigned (*initialize)(void*, int*, int*) = system.find("eglInitialize");
    unsigned (*bind_api)(unsigned) = system.find("eglBindAPI");
    void* (*create_context)(void*, void*, void*, const int*) = system.find("eglCreateContext");
    unsigned (*destroy_context)(void*, void*) = system.find("eglDestroyContext");
    unsigned (*make_current)(void*, void*, void*, void*) = system.find("eglMakeCurrent");
    void* (*platform_display)(unsigned, void*,
                              const int*) = system.find("eglGetPlatformDisplayEXT");
    unsigned (*query_devices)(int, void**, int*) = system.find("eglQueryDevicesEXT");
    const char* (*device_string)(void*, int) = system.find("eglQueryDeviceStringEXT");
    unsigned (*device_attribute)(void*, int,
                                 std::intptr_t*) = system.find("eglQueryDeviceAttribEXT");
    unsigned (*device_binary)(void*, int, int, void*,
                              int*) = system.find("eglQueryDeviceBinaryEXT");
    void* (*create_sync)(void*, unsigned, const int*) = system.find("eglCreateSyncKHR");
    unsigned (*sync_attribute)(void*, void*, int, int*) = system.find("eglGetSyncAttribKHR");
};

inline const EGL& egl() { return load<EGL>(); }

GLCUDA_END_DETAIL
