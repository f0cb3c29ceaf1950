#pragma once

#include <glcuda/detail/plain/view.hpp>
#include <glcuda/detail/core/resource.hpp>

GLCUDA_BEGIN_DETAIL

inline UntypedView view_of_arrays(const ArraysPtr& arrays) noexcept {
    UntypedView view;
    view.image = {arrays, arrays->turn()};
    view.is_image = true;
    return view;
}

/// Of a mapped resource, or of shared memory at any time.
inline UntypedView view_of_resource(const Resource& resource) noexcept {
    const Link* link = resource.link().get();
    if (link == nullptr) return {};
    if (link->arrays()) return view_of_arrays(link->arrays());
    return {link->pointer(), resource.storage().bytes};
}

GLCUDA_END_DETAIL
