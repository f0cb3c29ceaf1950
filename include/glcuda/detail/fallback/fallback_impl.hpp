#pragma once

#include <glcuda/detail/common/refusals.hpp>
#include <glcuda/detail/core/resource.hpp>
#include <glcuda/detail/fallback/staged_link.hpp>
#include <glcuda/fallback.hpp>

// NOLINTBEGIN(misc-definitions-in-headers)
GLCUDA_BEGIN_DETAIL

GLCUDA_DEFINE Link* register_or_stage(const LinkSpec& spec, Backing& backing,
                                      const Attempt& attempt) {
    Link* made = nullptr;
    if (!spec.placement.staged && !maps_to_host_memory(spec.storage.buffer_flags) &&
        unless_refused(true, [&] { made = make_registration(spec, attempt); }))
        return made;
    if (spec.object.target == gl::buffer)
        return new StagedBuffer{spec, std::move(backing), attempt};
    return new StagedImage{spec, std::move(backing), attempt};
}

GLCUDA_END_DETAIL
// NOLINTEND(misc-definitions-in-headers)
