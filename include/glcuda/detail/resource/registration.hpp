// Resources on memory that GL allocated.
#pragma once

#include <glcuda/detail/interop/gl_memory.hpp>
#include <glcuda/detail/plain/descriptions.hpp>
#include <glcuda/detail/resource/resource.hpp>

GLCUDA_BEGIN_DETAIL

inline Link* make_registration_link(const LinkSpec& spec, const Element& element,
                                    const Attempt& attempt) {
    const Storage& storage = spec.storage;
    if (spec.object.target == gl::buffer) {
        if (storage.bytes % element.size != 0)
            fail(Reason::wrong_type, attempt, "its ", storage.bytes, " bytes are not a whole ",
                 "number of ", element.size, "-byte elements. Check the type and the size.");
        // Registering would lose what is written through GL's pointer, so it waits for the first
        // map.
        const bool in_use =
            works_around(Fault::mapped_by_gl) &&
            host_mapping(spec.placement.group->gl(), spec.object.name) == HostMapping::ordinary;
        return storage.bytes != 0 && !in_use ? link_gl_memory(spec, {}, attempt) : nullptr;
    }
    if (storage.samples > 0)
        fail(Reason::unsupported_target, attempt, "it is multisampled, which CUDA cannot ",
             "register. Read it resolved, as a GLImage, with ", copy_name(), " or a mapping.");
    if (works_around(Fault::offset_view) && storage.starts_inside)
        fail(Reason::unsupported_target, attempt, "it is a view that starts past level or ",
             "layer 0, or has layers and a raised GL_TEXTURE_BASE_LEVEL, and CUDA would get ",
             "the wrong texels. Register the whole texture, from level 0, or use ", copy_name(),
             ".");
    if (!storage.format.registrable())
        fail(Reason::unsupported_format, attempt, "CUDA cannot register ", storage.format,
             ". Use 8-, 16- or 32-bit R, RG or RGBA channels, or ", copy_name(), " and a GLImage.");
    require_texel_fits(element, storage.format, attempt);
    return link_gl_memory(spec, {}, attempt);
}

inline ResourcePtr register_object(const GLObject& object, const Registering& how) {
    const Attempt attempt{"register", object};
    require_access_fits(how.element, how.access, attempt);
    const DriverUse use;
    ResourcePtr resource{
        new Resource{{place(how.fallback, attempt), object, {}, how.access, how.workarounds},
                     how.element,
                     make_registration_link,
                     attempt}};
    const ContextScope scope{*resource->cuda(), attempt};
    resource->connect(attempt);
    return resource;
}

/// An image target, or one that Resource will refuse by name.
inline GLObject image_object(unsigned name, unsigned target) noexcept {
    return {name, target == gl::buffer || target == gl::window ? 0 : target};
}

GLCUDA_END_DETAIL
