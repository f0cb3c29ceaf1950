// What the public resources have in common.
#pragma once

#include <glcuda/detail/core/element.hpp>
#include <glcuda/detail/core/image_view.hpp>
#include <glcuda/expected.hpp>
#include <glcuda/options.hpp>
#include <glcuda/stream.hpp>

GLCUDA_BEGIN_NAMESPACE

template <class... Resources> class ScopedMapping;

namespace detail {

class Resource;
using ResourcePtr = std::shared_ptr<Resource>;

/// Tells the back end that this program is built without exceptions.
GLCUDA_API bool abort_on_failure() noexcept;

#if !GLCUDA_HAS_EXCEPTIONS
inline const bool program_has_no_exceptions = abort_on_failure();
#endif

/// The way from a public object to its private state, for the other public headers.
struct Internals {
    template <class T> static auto& of(T& object) noexcept { return object.state_; }

    template <class Typed> static const ImageView& image_of(const Typed& view) noexcept {
        return view;
    }

    template <class T, class... Args> static T make(Args&&... args) {
        return T{std::forward<Args>(args)...};
    }
};

/// Makes a MappedSpan or a MappedImage of a view.
template <class Typed> Typed typed(const UntypedView& view) noexcept {
    if constexpr (std::is_trivially_copyable_v<Typed>) {
        using T = typename Typed::element_type;
        return {reinterpret_cast<T*>(view.address), view.bytes / sizeof(T)};
    } else {
        return Internals::make<Typed>(view.image);
    }
}

template <class T>
inline constexpr Access default_access =
    std::is_const_v<T> ? Access::read_only : Access::read_write;

/// What every resource has. Move-only.
class Handle {
public:
    Handle() = default;
    Handle(Handle&&) noexcept = default;
    Handle& operator=(Handle&&) noexcept = default;

    /// False once moved from or unregistered, and when default-constructed.
    explicit operator bool() const noexcept { return state_ != nullptr; }

    /// The GL name, or 0 when empty.
    [[nodiscard]] GLCUDA_API unsigned gl_handle() const noexcept;

    /// Whether a mapping or a copy has it now.
    [[nodiscard]] GLCUDA_API bool is_mapped() const noexcept;

    /// How the bytes travel. Throws when empty.
    [[nodiscard]] GLCUDA_API Transport transport() const;

protected:
    friend Internals;

    ResourcePtr state_;
};

/// An object of the application's, and how it is to be registered.
struct Registering {
    unsigned name;
    std::optional<unsigned> image_target; ///< Nothing for a buffer.
    Element element;
    Access access;
    Fallback fallback;
    Workarounds workarounds = Workarounds::all;
};

/// A resource whose memory belongs to GL.
class RegisteredHandle : public Handle {
public:
    RegisteredHandle() = default;
    GLCUDA_API explicit RegisteredHandle(const Registering& how);

    /// The driver's handle, which changes when the registration is renewed. Null if there is none.
    [[nodiscard]] GLCUDA_API CUgraphicsResource get() const noexcept;

    /// Releases the registration now and leaves this empty. Blocks until CUDA's work on it is done.
    /// Throws, changing nothing, while it is mapped or no suitable GL context is current. While GL
    /// has a buffer mapped in host memory, the release is left to a later `collect()`.
    GLCUDA_API void unregister();

protected:
    template <class Typed> static Expected<Typed> try_to_make(const Registering& how) {
        Typed made;
        if (const std::optional<Error> error = made.try_to_register(how))
            return Expected<Typed>{*error};
        return Expected<Typed>{std::move(made)};
    }

private:
    GLCUDA_API std::optional<Error> try_to_register(const Registering& how);
};

/// The same for an image.
class ImageHandle : public RegisteredHandle {
public:
    using RegisteredHandle::RegisteredHandle;

    /// Call before `glTexImage*`: NVIDIA's GL refuses that, with `GL_INVALID_OPERATION`, on a
    /// registered texture. The next mapping registers the new storage. Blocks and throws as
    /// `unregister()` does.
    GLCUDA_API void allow_resize();
};

template <class T, class = void> inline constexpr bool is_resource = false;
template <class T>
inline constexpr bool is_resource<T, std::void_t<typename T::view_type>> =
    std::is_base_of_v<Handle, T>;

} // namespace detail

GLCUDA_END_NAMESPACE

#ifndef GLCUDA_SEPARATE_COMPILATION
#include <glcuda/detail/core/handle_impl.hpp>
#endif
