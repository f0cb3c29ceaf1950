#pragma once

#include <glcuda/detail/core/library.hpp>
#include <glcuda/format.hpp>

GLCUDA_BEGIN_DETAIL

/// EGL, GLX or WGL: whichever the application has loaded and has a context current in.
struct WindowSystem {
    Library library;
    void* (*current_context)() = nullptr;
    Function (*get_proc_address)(const char*) = nullptr;
    bool is_egl = false;

    /// One with `current_context` null if no context is current on this thread.
    static WindowSystem current() noexcept {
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
            WindowSystem system{Library::if_loaded(names[0]), nullptr, nullptr, names[1][0] == 'e'};
            if (system.library.find(system.current_context, names[1]) &&
                system.library.find(system.get_proc_address, names[2]) &&
                system.current_context() != nullptr)
                return system;
        }
        return {};
    }

    /// Whether this thread may call GL at all. libglvnd's functions do nothing without a context,
    /// but under GLX, NVIDIA's driver rewrites them into ones that crash.
    [[nodiscard]] bool may_call() const noexcept { return is_egl || current_context() != nullptr; }

    [[nodiscard]] Function address(const char* name) const noexcept {
        const Function found = get_proc_address(name);
        return found != nullptr ? found : library.address(name); // WGL leaves GL 1.1 to the DLL.
    }

    /// Of what the current context draws to, which GL itself does not tell. 0x0 for nothing.
    [[nodiscard]] Extent drawable_size() const noexcept {
        Extent size{0, 0};
#ifdef _WIN32
        const Library user = Library::if_loaded("user32.dll");
        long box[4] = {};
        call<int>(user, "GetClientRect",
                  call<void*>(user, "WindowFromDC", call<void*>(library, "wglGetCurrentDC")),
                  &box[0]);
        size = {static_cast<unsigned>(box[2]), static_cast<unsigned>(box[3])};
#else
        static constexpr int egl_draw = 0x3059, egl_width = 0x3057, egl_height = 0x3056,
                             glx_width = 0x801D, glx_height = 0x801E;
        const auto ask = [&](const char* display, const char* query, void* drawable, int width,
                             int height) {
            if (drawable == nullptr) return;
            call<int>(library, query, call<void*>(library, display), drawable, width, &size.width);
            call<int>(library, query, call<void*>(library, display), drawable, height,
                      &size.height);
        };
        ask("eglGetCurrentDisplay", "eglQuerySurface",
            call<void*>(library, "eglGetCurrentSurface", egl_draw), egl_width, egl_height);
        ask("glXGetCurrentDisplay", "glXQueryDrawable",
            call<void*>(library, "glXGetCurrentDrawable"), glx_width, glx_height);
#endif
        return size;
    }

private:
    template <class Result, class... Args>
    static Result call(const Library& in, const char* name, Args... args) noexcept {
        Result (*function)(Args...) = nullptr;
        return in.find(function, name) ? function(args...) : Result{};
    }
};

GLCUDA_END_DETAIL
