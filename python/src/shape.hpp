// The shape of the array that holds a buffer or an image without loss.
#pragma once

#include "binding.hpp"

#include <glcuda/detail/core/resource.hpp>

namespace binding {

struct ArrayShape {
    bool is_image = false;
    std::size_t bytes = 0;   ///< Of a buffer.
    glcuda::Extent extent{}; ///< Of an image, as is the rest. `depth` counts layers too.
    unsigned channels = 0;
    glcuda::ElementType type = glcuda::ElementType::uint8;
};

inline ArrayShape shape_of(const core::Storage& image, unsigned level) {
    const core::Texels texels = image.format.transferred(/*pad=*/false);
    const glcuda::Extent extent =
        image.stacked_extent(image.checked_level(level, {"read an image"}));
    if (!texels.ten_bit) return {true, 0, extent, texels.channels, texels.type};
    return {true, 0, extent, 4,
            texels.normalized ? glcuda::ElementType::float32 : glcuda::ElementType::uint16};
}

inline ArrayShape shape_of(const core::UntypedView& view, unsigned level) {
    return view.is_image ? shape_of(view.image.live_arrays()->storage, level)
                         : ArrayShape{false, view.bytes};
}

/// Asks GL for the resource's present storage.
inline ArrayShape shape_of(core::Resource& resource, unsigned level) {
    const core::ContextScope scope{*resource.cuda(), {"read", resource.object()}};
    resource.lock(resource.group().gl(), "read", &resource, &resource);
    const core::Storage now = resource.storage();
    resource.unlock();
    return resource.object().target == core::gl::buffer ? ArrayShape{false, now.bytes}
                                                        : shape_of(now, level);
}

} // namespace binding
