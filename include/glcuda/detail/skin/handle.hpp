#pragma once

#include <glcuda/detail/resource/views.hpp>
#include <glcuda/stream.hpp>

GLCUDA_BEGIN_NAMESPACE

template <class... Resources> class ScopedMapping;

namespace detail {

/// What every resource has. Move-only.
class Handle {
public:
    Handle() = default;
    explicit Handle(ResourcePtr state) noexcept : state_{std::move(state)} {}
    Handle(Handle&&) noexcept = default;
    Handle& operator=(Handle&&) noexcept = default;

    /// False once moved from or unregistered, and when default-constructed.
    explicit operator bool() const noexcept { return state_ != nullptr; }

    /// The GL name, or 0 when empty.
    [[nodiscard]] unsigned gl_handle() const noexcept {
        return state_ && state_->object().target != gl::window ? state_->object().name : 0;
    }

    [[nodiscard]] bool is_mapped() const noexcept { return state_ && state_->is_claimed(); }

    /// How the bytes travel. Throws when empty.
    [[nodiscard]] Transport transport() const { return state().transport(); }

protected:
    [[nodiscard]] Resource& state() const { return require_resource(state_, "use a resource"); }

    friend Internals;
    ResourcePtr state_;
};

/// A resource whose memory belongs to GL.
class Registration : public Handle {
public:
    using Handle::Handle;

    /// For the untyped layer's clients, which hold every kind of resource as one type.
    explicit Registration(Handle&& any) noexcept : Handle{std::move(any)} {}

    /// The driver's handle, which changes when the registration is renewed. Null if there is none.
    [[nodiscard]] CUgraphicsResource get() const noexcept {
        return state_ && state_->link() != nullptr ? state_->link()->handle() : nullptr;
    }

    /// Releases the registration now and leaves this empty. Blocks until CUDA's work on it is done.
    /// Throws, changing nothing, while it is mapped or no suitable GL context is current. While GL
    /// has a buffer mapped in host memory, the release is left to a later `collect()`.
    void unregister() {
        if (state_) state_->disconnect({"unregister", state_->object()});
        state_.reset();
    }
};

class ImageRegistration : public Registration {
public:
    using Registration::Registration;

    /// Call before `glTexImage*`: NVIDIA's GL refuses that, with `GL_INVALID_OPERATION`, on a
    /// registered texture. The next mapping registers the new storage. Blocks and throws as
    /// `unregister()` does.
    void allow_resize() { state().disconnect({"allow resizing", state().object()}); }
};

template <class T, class = void> inline constexpr bool is_resource = false;
template <class T>
inline constexpr bool is_resource<T, std::void_t<typename T::view_type>> =
    std::is_base_of_v<Handle, T>;

} // namespace detail

GLCUDA_END_NAMESPACE
