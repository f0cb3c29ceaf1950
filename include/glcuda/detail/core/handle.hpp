// What the public resources have in common.
#pragma once

#include <glcuda/detail/api.hpp>
#include <glcuda/detail/skin/internals.hpp>
#include <glcuda/expected.hpp>
#include <glcuda/span.hpp>
#include <glcuda/stream.hpp>

#ifndef GLCUDA_SEPARATE_COMPILATION
#include <glcuda/detail/core/handle_impl.hpp>
#endif

GLCUDA_BEGIN_NAMESPACE

template <class... Resources> class ScopedMapping;

namespace detail {

template <class T>
inline constexpr Access default_access =
    std::is_const_v<T> ? Access::read_only : Access::read_write;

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
    [[nodiscard]] unsigned gl_handle() const noexcept { return gl_name_of(state_); }

    [[nodiscard]] bool is_mapped() const noexcept { return is_locked(state_); }

    /// How the bytes travel. Throws when empty.
    [[nodiscard]] Transport transport() const { return transport_of(state_); }

protected:
    friend Internals;
    ResourcePtr state_;
};

/// A resource whose memory belongs to GL.
class Registration : public Handle {
public:
    using Handle::Handle;

    /// The driver's handle, which changes when the registration is renewed. Null if there is none.
    [[nodiscard]] CUgraphicsResource get() const noexcept { return registration_of(state_); }

    /// Releases the registration now and leaves this empty. Blocks until CUDA's work on it is done.
    /// Throws, changing nothing, while it is mapped or no suitable GL context is current. While GL
    /// has a buffer mapped in host memory, the release is left to a later `collect()`.
    void unregister() {
        if (state_) drop_link(state_, "unregister");
        state_.reset();
    }
};

class ImageRegistration : public Registration {
public:
    using Registration::Registration;

    /// Call before `glTexImage*`: NVIDIA's GL refuses that, with `GL_INVALID_OPERATION`, on a
    /// registered texture. The next mapping registers the new storage. Blocks and throws as
    /// `unregister()` does.
    void allow_resize() { drop_link(state_, "allow resizing"); }
};

template <class T, class = void> inline constexpr bool is_resource = false;
template <class T>
inline constexpr bool is_resource<T, std::void_t<typename T::view_type>> =
    std::is_base_of_v<Handle, T>;

/// Gives `made` its state from `make(ErrorSlot)`, unless that fails.
template <class Made, class Make> Expected<Made> try_to_make(Make make) {
    std::optional<Error> error;
    Made made;
    Internals::of(made) = make(&error);
    if (error) return Expected<Made>{*error};
    return Expected<Made>{std::move(made)};
}

} // namespace detail

GLCUDA_END_NAMESPACE
