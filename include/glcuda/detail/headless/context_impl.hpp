// GL contexts with no window, on the GPU that CUDA uses.
#pragma once

#include <glcuda/detail/headless/display_life.hpp>
#include <glcuda/detail/core/placement.hpp>
#include <glcuda/gl_profile.hpp>

GLCUDA_BEGIN_DETAIL

inline constexpr Attempt creating_context{"create a GL context"};

/// The EGL display of a CUDA device, or null.
inline void* open_display(CUdevice device) {
    CUuuid uuid{};
    driver().device_uuid(&uuid, device);
    return egl().open_cuda_device(device, &uuid);
}

inline void* display_of(int cuda_device) {
    const CUdevice device = device_at(cuda_device, creating_context);
    if (void* found = open_display(device)) return found;
    fail(Reason::no_device, creating_context, "EGL does not offer ", device_text(device),
         ". Install NVIDIA's EGL library; in a container, add graphics to "
         "NVIDIA_DRIVER_CAPABILITIES.");
}

/// That of the current CUDA context's GPU, or else of any CUDA device, or else whatever EGL has.
inline void* default_display() {
    const EGL& api = egl();
    void* found = nullptr;
    error_from([&] { // If CUDA cannot start, a context on any GL will do.
        const Driver& cu = driver();
        CUdevice device = 0;
        CUcontext context = nullptr;
        int count = 0;
        // No call here is left to fail, which compute-sanitizer would report as an error.
        cu.context_current(&context);
        if (context != nullptr && cu.context_device(&device) == CUDA_SUCCESS)
            found = open_display(device);
        cu.device_count(&count);
        for (int i = 0; i < count && found == nullptr; ++i)
            if (cu.device_get(&device, i) == CUDA_SUCCESS) found = open_display(device);
    });
    if (found != nullptr) return found;
    for (void* device : api.devices())
        if (found == nullptr) found = api.open(EGL::platform_device, device);
    if (found == nullptr) found = api.open(EGL::platform_surfaceless, nullptr);
    if (found != nullptr) return found;
    fail(
        Reason::no_device, creating_context,
        "EGL has no device. Install NVIDIA's EGL library or Mesa's (libegl-mesa0); in a container, "
        "add graphics to NVIDIA_DRIVER_CAPABILITIES.");
}

/// Owns an EGL context that has no surface.
class HeadlessEGL : Immovable {
public:
    HeadlessEGL(void* on, GLProfile kind, void* shared)
        : display{on}, profile{kind}, life_{DisplayLife::of(on)} {
        static constexpr int major_version = 0x3098, minor_version = 0x30FB, profile_mask = 0x30FD;
        const bool es = profile == GLProfile::es;
        const int last_attribute = es ? EGL::none : profile_mask;
        const int mask = profile == GLProfile::core ? 1 : 2;
        bind_api();
        // NVIDIA gives exactly the version that is asked for, so this counts down from the newest.
        for (int version = es ? 32 : 46; context_ == nullptr && version >= (es ? 30 : 33);
             --version) {
            const int attributes[] = {major_version,  version / 10, minor_version, version % 10,
                                      last_attribute, mask,         EGL::none};
            context_ = egl().create_context(display, nullptr, shared, attributes);
        }
        if (context_ == nullptr)
            fail(Reason::unsupported_gl, creating_context, "eglCreateContext gave error ",
                 last_error(),
                 ". Use a driver with GL 3.3 or GLES 3.0, and EGL_KHR_no_config_context.");
    }

    ~HeadlessEGL() {
        if (process().forked) return;
        if (process().exiting) return; // EGL may have shut down.
        report_failure_of([this] {
            // After eglTerminate, the handle may belong to another context.
            if (life_.has_ended()) return;
            release();
            egl().destroy_context(display, context_);
        });
    }

    void require_alive(const Attempt& attempt) const {
        if (life_.has_ended())
            fail(Reason::no_gl_context, attempt,
                 "some library in this process has called eglTerminate, which destroyed this "
                 "context. Make a new context.");
    }

    void make_current(const Attempt& attempt) const {
        bind_api();
        if (egl().make_current(display, nullptr, nullptr, context_) == 0)
            fail(Reason::gl_failure, attempt, "eglMakeCurrent gave error ", last_error(),
                 ". If it is current on another thread, call release() there first.");
        ExitHazard::note_current_context();
        release_in_current_context();
    }

    void release() const {
        if (process().forked || egl().current_context() != context_ || life_.has_ended()) return;
        release_in_current_context();
        bind_api();
        egl().make_current(display, nullptr, nullptr, nullptr);
    }

    [[nodiscard]] void* get() const noexcept { return context_; }

    void* const display;
    const GLProfile profile;

private:
    static Hex last_error() { return {static_cast<unsigned>(egl().get_error())}; }

    void bind_api() const {
        egl().bind_api(profile == GLProfile::es ? EGL::opengl_es_api : EGL::opengl_api);
    }

    const DisplayLife& life_;
    void* context_ = nullptr;
};

GLCUDA_END_DETAIL
