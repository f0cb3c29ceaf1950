#pragma once

#include <glcuda/context.hpp>

#include <memory>

GLCUDA_BEGIN_NAMESPACE

/// The kind of GL context to create. It gets the driver's newest version of that kind.
enum class GLProfile { core, compatibility, es };

/// A GL context with no window, through EGL. Draw into framebuffer objects. Move-only.
class HeadlessContext {
public:
    /// On the GPU of the current CUDA context, or else the first CUDA device that has EGL, or else
    /// whatever EGL offers, such as Mesa. It is current on this thread once constructed.
    GLCUDA_API explicit HeadlessContext(GLProfile profile = GLProfile::core);

    /// On the given CUDA device, or it throws.
    GLCUDA_API explicit HeadlessContext(int cuda_device, GLProfile profile = GLProfile::core);

    /// For glad and other loaders: `gladLoadGL(HeadlessContext::get_proc_address)`.
    GLCUDA_API static auto get_proc_address(const char* name) -> void (*)();

    /// Throws if the context is current on another thread.
    GLCUDA_API void make_current() const;

    /// If the context is current on this thread, leaves the thread with none.
    GLCUDA_API void release() const;

    /// A context that shares this one's objects, for another thread. It is not made current.
    [[nodiscard]] GLCUDA_API HeadlessContext create_shared() const;

    /// The `EGLContext`.
    [[nodiscard]] GLCUDA_API void* get() const noexcept;

    /// The `EGLDisplay`.
    [[nodiscard]] GLCUDA_API void* display() const noexcept;

private:
    struct State;

    struct Destroy {
        GLCUDA_API void operator()(State* state) const noexcept;
    };

    explicit HeadlessContext(State* state) noexcept : state_{state} {}

    std::unique_ptr<State, Destroy> state_;
};

GLCUDA_END_NAMESPACE

#ifndef GLCUDA_SEPARATE_COMPILATION
#include <glcuda/detail/headless/context_impl.hpp>
#endif
