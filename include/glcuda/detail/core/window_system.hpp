#pragma once

#include <glcuda/detail/core/failure.hpp>
#include <glcuda/detail/core/library.hpp>

GLCUDA_BEGIN_DETAIL

/// EGL, GLX or WGL: whichever the application has loaded and has a context current in.
struct WindowSystem {
    Library library;
    void* (*current_context)() = nullptr;
    Function (*get_proc_address)(const char*) = nullptr;
    bool is_egl = false;

    /// One with `current_context` null if no context is current on this thread.
    GLCUDA_OUTLINE static WindowSystem current() noexcept {
        static constexpr const char* systems[][3] = {
#ifdef _WIN32
            {"opengl32.dll", "wglGetCurrentContext", "wglGetProcAddress"},
#else
            {"libEGL.so.1", "eglGetCurrentContext", "eglGetProcAddress"},
            {"libGLX.so.0", "glXGetCurrentContext", "glXGetProcAddressARB"},
            {"libGL.so.1", "glXGetCurrentContext", "glXGetProcAddressARB"},
#endif
        };
        for (const auto& names : systems) {
            const Library loaded = Library::if_loaded(names[0]);
            const WindowSystem system{loaded, loaded.find(names[1]), loaded.find(names[2]),
                                      names[1][0] == 'e'};
            if (system.current_context != nullptr && system.get_proc_address != nullptr &&
                system.current_context() != nullptr)
                return system;
        }
        return {};
    }

    /// Whether this thread may call GL at all. libglvnd's functions do nothing without a context,
    /// but under GLX, NVIDIA's driver rewrites them into ones that crash.
    [[nodiscard]] bool may_call() const noexcept { return is_egl || current_context() != nullptr; }

    /// A function of GL's, or of the window system's own.
    [[nodiscard]] GLCUDA_OUTLINE Address find(const char* name) const noexcept {
        const Function found = get_proc_address(name);
        return found != nullptr ? Address{found}
                                : library.find(name); // WGL leaves GL 1.1 to the DLL.
    }
};

GLCUDA_END_DETAIL
