#pragma once

#include <glcuda/detail/resource/image_view.hpp>
#include <glcuda/detail/resource/resource.hpp>
#include <glcuda/span.hpp>

GLCUDA_BEGIN_DETAIL

/// The way from a public object to its insides, for the rest of the library.
struct Internals {
    template <class T> static auto& of(T& object) noexcept { return object.state_; }
    template <class T, class... Args> static T make(Args&&... args) {
        return T{std::forward<Args>(args)...};
    }
};

/// A buffer or an image during CUDA's turn, with no type.
struct View {
    CUdeviceptr address = 0;
    std::size_t bytes = 0;
    ImageView image{};
    bool is_image = false;

    /// Of a mapped resource, or of shared memory at any time.
    static View of(const ResourcePtr& resource, bool for_good = false) noexcept {
        const Link* link = resource ? resource->link().get() : nullptr;
        if (link == nullptr) return {};
        if (link->arrays()) return {0, 0, {link->arrays(), for_good}, true};
        return {link->pointer(), resource->storage().bytes};
    }

    /// As a MappedSpan or a MappedImage.
    template <class Typed> [[nodiscard]] Typed as() const noexcept {
        if constexpr (std::is_trivially_copyable_v<Typed>) {
            using T = typename Typed::element_type;
            return {reinterpret_cast<T*>(address), bytes / sizeof(T)};
        } else {
            return Internals::make<Typed>(image);
        }
    }
};

GLCUDA_END_DETAIL
