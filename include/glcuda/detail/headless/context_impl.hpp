#pragma once

#include <glcuda/context.hpp>
#include <glcuda/detail/headless/display_life.hpp>
#include <glcuda/detail/headless/displays.hpp>
#include <glcuda/egl.hpp>

// NOLINTBEGIN(misc-definitions-in-headers)
GLCUDA_BEGIN_NAMESPACE

struct HeadlessContext::State : detail::Immovable {
    using EGL = detail::EGL;

    State(void* on, GLProfile kind, void* shared)
        : display{on}, profile{kind}, life{detail::DisplayLife::of(on)} {
        static constexpr int major_version = 0x3098, minor_version = 0x30FB, profile_mask = 0x30FD;
        const bool es = profile == GLProfile::es;
        const int last_attribute = es ? EGL::none : profile_mask;
        const int mask = profile == GLProfile::core ? 1 : 2;
        bind_api();
        // NVIDIA gives exactly the version that is asked for, so this counts down from the newest.
        for (int version = es ? 32 : 46; context == nullptr && version >= (es ? 30 : 33);
             --version) {
            const int attributes[] = {major_version,  version / 10, minor_version, version % 10,
                                      last_attribute, mask,         EGL::none};
            context = egl.create_context(display, nullptr, shared, attributes);
        }
        if (context == nullptr)
            detail::fail(Reason::unsupported_gl, detail::creating_context,
                         "eglCreateContext gave error 0x%04X. Use a driver with GL 3.3 or GLES "
                         "3.0, and EGL_KHR_no_config_context.",
                         static_cast<unsigned>(egl.get_error()));
    }

    static const State& require_alive(const State* state, const detail::Attempt& attempt) {
        detail::require_not_forked(attempt);
        if (state == nullptr)
            detail::fail(Reason::no_gl_context, attempt,
                         "this HeadlessContext was moved from. Use the one it was moved to.");
        if (state->life.has_ended())
            detail::fail(Reason::no_gl_context, attempt,
                         "some library in this process has called eglTerminate, which destroyed "
                         "this context. Make a new context.");
        return *state;
    }

    void bind_api() const {
        egl.bind_api(profile == GLProfile::es ? EGL::opengl_es_api : EGL::opengl_api);
    }

    void release() const {
        if (detail::process().forked || egl.current_context() != context || life.has_ended())
            return;
        collect();
        bind_api();
        egl.make_current(display, nullptr, nullptr, nullptr);
    }

    const EGL& egl = detail::load<EGL>();
    void* const display;
    const GLProfile profile;
    const detail::DisplayLife& life;
    void* context = nullptr;
};

GLCUDA_DEFINE void HeadlessContext::Destroy::operator()(State* state) const noexcept {
    const std::unique_ptr<State> owned{state};
    if (detail::process().forked || detail::process().exiting) return; // EGL may have shut down.
    detail::report_failure_of([state] {
        if (state->life.has_ended())
            return; // After eglTerminate, the handle may be another context's.
        state->release();
        state->egl.destroy_context(state->display, state->context);
    });
}

GLCUDA_DEFINE HeadlessContext::HeadlessContext(GLProfile profile)
    : state_{new State{detail::default_display(), profile, nullptr}} {
    make_current();
}

GLCUDA_DEFINE HeadlessContext::HeadlessContext(int cuda_device, GLProfile profile)
    : state_{new State{detail::display_of(cuda_device), profile, nullptr}} {
    make_current();
}

GLCUDA_DEFINE auto HeadlessContext::get_proc_address(const char* name) -> void (*)() {
    return detail::load<detail::EGL>().get_proc_address(name);
}

GLCUDA_DEFINE void HeadlessContext::make_current() const {
    const detail::Attempt attempt{"make a GL context current"};
    const State& state = State::require_alive(state_.get(), attempt);
    detail::keep_module_loaded();
    state.bind_api();
    if (state.egl.make_current(state.display, nullptr, nullptr, state.context) == 0)
        detail::fail(Reason::gl_failure, attempt,
                     "eglMakeCurrent gave error 0x%04X. If it is current on another thread, call "
                     "release() there first.",
                     static_cast<unsigned>(state.egl.get_error()));
    collect();
}

GLCUDA_DEFINE void HeadlessContext::release() const {
    if (state_) state_->release();
}

GLCUDA_DEFINE HeadlessContext HeadlessContext::create_shared() const {
    const detail::Attempt attempt{"create a shared GL context"};
    const State& state = State::require_alive(state_.get(), attempt);
    return HeadlessContext{new State{state.display, state.profile, state.context}};
}

GLCUDA_DEFINE void* HeadlessContext::get() const noexcept {
    return state_ ? state_->context : nullptr;
}
GLCUDA_DEFINE void* HeadlessContext::display() const noexcept {
    return state_ ? state_->display : nullptr;
}

GLCUDA_END_NAMESPACE
// NOLINTEND(misc-definitions-in-headers)
