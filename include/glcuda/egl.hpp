#pragma once

#include <glcuda/context.hpp>
#include <glcuda/detail/gl/egl.hpp>
#include <glcuda/detail/gl/exit_hazard.hpp>

GLCUDA_BEGIN_NAMESPACE

/// The kind of GL context to create. It gets the driver's newest version of that kind.
enum class GLProfile { core, compatibility, es };

/// A GL context with no window, through EGL. Draw into framebuffer objects. Move-only.
class HeadlessContext {
public:
    /// On the GPU of the current CUDA context, or else the first CUDA device that has EGL, or else
    /// whatever EGL offers, such as Mesa. It is current on this thread once constructed.
    explicit HeadlessContext(GLProfile profile = GLProfile::core)
        : HeadlessContext{default_display(), profile, nullptr} {
        make_current();
    }

    /// On the given CUDA device, or it throws.
    explicit HeadlessContext(int cuda_device, GLProfile profile = GLProfile::core)
        : HeadlessContext{display_of(cuda_device), profile, nullptr} {
        make_current();
    }

    /// For glad and other loaders: `gladLoadGL(HeadlessContext::get_proc_address)`.
    static auto get_proc_address(const char* name) -> void (*)() {
        return detail::egl().get_proc_address(name);
    }

    /// Throws if the context is current on another thread.
    void make_current() const {
        const detail::Attempt attempt{"make a GL context current"};
        require_context(attempt);
        if (!bind(display(), profile_, get()))
            detail::fail(Reason::gl_failure, attempt, "eglMakeCurrent gave error ", last_error(),
                         ". If it is current on another thread, call release() there first.");
        detail::ExitHazard::note_current_context();
        collect();
    }

    /// If the context is current on this thread, leaves the thread with none.
    void release() const {
        if (!context_ || detail::process().forked || detail::egl().current_context() != get())
            return;
        collect();
        bind(display(), profile_, nullptr);
    }

    /// A context that shares this one's objects, for another thread. It is not made current.
    [[nodiscard]] HeadlessContext create_shared() const {
        require_context({"create a shared GL context"});
        return {display(), profile_, get()};
    }

    /// The `EGLContext` and the `EGLDisplay`.
    [[nodiscard]] void* get() const noexcept { return context_.get(); }
    [[nodiscard]] void* display() const noexcept { return context_.deleter().display; }

private:
    struct Destroy {
        void* display;

        void operator()(void* context) const noexcept {
            const detail::DriverUse use;
            if (detail::process().exiting) return; // EGL may have shut down.
            detail::report_failure_of([&] {
                const detail::EGL& egl = detail::egl();
                if (egl.current_context() == context) {
                    collect();
                    egl.make_current(display, nullptr, nullptr, nullptr);
                }
                egl.destroy_context(display, context);
            });
        }
    };

    HeadlessContext(void* on, GLProfile profile, void* shared) : profile_{profile} {
        constexpr int major_version = 0x3098, minor_version = 0x30FB, profile_mask = 0x30FD;
        const bool es = profile == GLProfile::es;
        const int kind = es ? detail::EGL::none : profile_mask;
        const int mask = profile == GLProfile::core ? 1 : 2;
        bind_api(profile);
        // NVIDIA gives exactly the version that is asked for.
        for (int version = es ? 32 : 46; !context_ && version >= (es ? 30 : 33); --version) {
            const int attributes[] = {major_version, version / 10, minor_version,    version % 10,
                                      kind,          mask,         detail::EGL::none};
            context_ = {detail::egl().create_context(on, nullptr, shared, attributes), {on}};
        }
        if (!context_)
            detail::fail(Reason::unsupported_gl, {"create a GL context"},
                         "eglCreateContext gave error ", last_error(),
                         ". Use a driver with GL 3.3 or GLES 3.0, and EGL_KHR_no_config_context.");
    }

    static detail::Hex last_error() { return {static_cast<unsigned>(detail::egl().get_error())}; }

    static void bind_api(GLProfile profile) {
        detail::egl().bind_api(profile == GLProfile::es ? detail::EGL::opengl_es_api
                                                        : detail::EGL::opengl_api);
    }

    static bool bind(void* on, GLProfile profile, void* context) {
        bind_api(profile);
        return detail::egl().make_current(on, nullptr, nullptr, context) != 0;
    }

    void require_context(const detail::Attempt& attempt) const {
        detail::require_not_forked(attempt);
        if (!context_)
            detail::fail(Reason::no_gl_context, attempt,
                         "this HeadlessContext was moved from. Use the one it was moved to.");
    }

    static void* open(CUdevice device) {
        CUuuid uuid{};
        detail::driver().device_uuid(&uuid, device);
        return detail::egl().open_cuda_device(device, &uuid);
    }

    static void* display_of(int cuda_device) {
        const detail::Attempt attempt{"create a GL context"};
        detail::require_not_forked(attempt);
        const CUdevice device = detail::device_at(cuda_device, attempt);
        if (void* found = open(device)) return found;
        detail::fail(Reason::no_device, attempt, "EGL does not offer ", detail::device_text(device),
                     ". Install NVIDIA's EGL library; in a container, add graphics to ",
                     "NVIDIA_DRIVER_CAPABILITIES.");
    }

    static void* default_display() {
        detail::require_not_forked({"create a GL context"});
        const detail::EGL& egl = detail::egl();
        std::vector<CUdevice> preferred;
        try {
            const detail::Driver& cu = detail::driver();
            CUdevice device = 0;
            CUcontext context = nullptr;
            int count = 0;
            // No call here is left to fail, which compute-sanitizer would report as an error.
            cu.context_current(&context);
            if (context != nullptr && cu.context_device(&device) == CUDA_SUCCESS)
                preferred.push_back(device);
            cu.device_count(&count);
            for (int i = 0; i < count; ++i)
                if (cu.device_get(&device, i) == CUDA_SUCCESS) preferred.push_back(device);
        } catch (const Error&) { // Without CUDA, any GL will do.
        }
        for (const CUdevice device : preferred)
            if (void* found = open(device)) return found;
        for (void* device : egl.devices())
            if (void* found = egl.open(detail::EGL::platform_device, device)) return found;
        if (void* found = egl.open(detail::EGL::platform_surfaceless, nullptr)) return found;
        detail::fail(Reason::no_device, {"create a GL context"}, "EGL has no device. Install ",
                     "NVIDIA's EGL library or Mesa's (libegl-mesa0); in a container, add graphics ",
                     "to NVIDIA_DRIVER_CAPABILITIES.");
    }

    GLProfile profile_;
    detail::Owned<void*, Destroy> context_;
};

GLCUDA_END_NAMESPACE
