#pragma once

#include <glcuda/context.hpp>
#include <glcuda/gl_profile.hpp>

#ifndef GLCUDA_SEPARATE_COMPILATION
#include <glcuda/detail/entry/headless.hpp>
#endif

GLCUDA_BEGIN_NAMESPACE

/// A GL context with no window, through EGL. Draw into framebuffer objects. Move-only.
class HeadlessContext {
public:
    /// On the GPU of the current CUDA context, or else the first CUDA device that has EGL, or else
    /// whatever EGL offers, such as Mesa. It is current on this thread once constructed.
    explicit HeadlessContext(GLProfile profile = GLProfile::core)
        : state_{detail::make_headless(std::nullopt, profile)} {
        make_current();
    }

    /// On the given CUDA device, or it throws.
    explicit HeadlessContext(int cuda_device, GLProfile profile = GLProfile::core)
        : state_{detail::make_headless(cuda_device, profile)} {
        make_current();
    }

    HeadlessContext(HeadlessContext&&) noexcept = default;
    HeadlessContext& operator=(HeadlessContext&&) noexcept = default;

    /// For glad and other loaders: `gladLoadGL(HeadlessContext::get_proc_address)`.
    static auto get_proc_address(const char* name) -> void (*)() {
        return detail::egl_function(name);
    }

    /// Throws if the context is current on another thread.
    void make_current() const { detail::make_headless_current(state_); }

    /// If the context is current on this thread, leaves the thread with none.
    void release() const { detail::release_headless(state_); }

    /// A context that shares this one's objects, for another thread. It is not made current.
    [[nodiscard]] HeadlessContext create_shared() const {
        return HeadlessContext{detail::make_headless_beside(state_)};
    }

    /// The `EGLContext` and the `EGLDisplay`.
    [[nodiscard]] void* get() const noexcept { return detail::egl_context_of(state_); }
    [[nodiscard]] void* display() const noexcept { return detail::egl_display_of(state_); }

private:
    explicit HeadlessContext(detail::HeadlessPtr state) noexcept : state_{std::move(state)} {}

    detail::HeadlessPtr state_;
};

GLCUDA_END_NAMESPACE
