#pragma once

#include <glcuda/detail/interop/gl_memory.hpp>
#include <glcuda/detail/plain/descriptions.hpp>
#include <glcuda/detail/core/application_object.hpp>

GLCUDA_BEGIN_DETAIL

/// The state of a RegisteredBuffer or a RegisteredImage.
class RegisteredObject final : public ApplicationObject {
public:
    RegisteredObject(LinkSpec spec, const Element& expected, const Attempt& attempt)
        : ApplicationObject{std::move(spec), expected} {
        if (takes_pixel_transfers(object().target))
            fail(Reason::unsupported_target, attempt, "CUDA cannot register a ",
                 gl::describe_target(object().target).name, ". Use it as a GLImage, with ",
                 copy_name(), " or a mapping.");
        examine(attempt);
    }

private:
    Link* make_link(const Attempt& attempt) override {
        if (object().target != gl::buffer) require_registrable_image(attempt);
        else if (!can_link_buffer_now(attempt)) return nullptr;
        return link_gl_memory(spec_, attempt);
    }

    /// If the object cannot be linked now, the first mapping links it.
    [[nodiscard]] bool can_link_buffer_now(const Attempt& attempt) const {
        if (storage().bytes % element().size != 0)
            fail(Reason::wrong_type, attempt, "its ", storage().bytes,
                 " bytes are not a whole number of ", element().size,
                 "-byte elements. Check the type and the size.");
        // Registering may move the buffer, which would lose what is written to it meanwhile, by
        // CUDA through another resource or by the host through glMapBuffer's pointer.
        return storage().bytes != 0 && !lock_.is_object_locked_elsewhere() &&
               !(works_around(Fault::mapped_by_gl) &&
                 host_mapping(group().gl(), object().name) == HostMapping::ordinary);
    }

    void require_registrable_image(const Attempt& attempt) const {
        if (storage().samples > 0)
            fail(Reason::unsupported_target, attempt,
                 "it is multisampled, which CUDA cannot "
                 "register. Read it resolved, as a GLImage, with ",
                 copy_name(), " or a mapping.");
        if (works_around(Fault::offset_view) && storage().starts_inside)
            fail(Reason::unsupported_target, attempt,
                 "it is a view that starts past level or "
                 "layer 0, or has layers and a raised GL_TEXTURE_BASE_LEVEL, and CUDA would get "
                 "the wrong texels. Register the whole texture, from level 0, or use ",
                 copy_name(), ".");
        if (!storage().format.registrable())
            fail(Reason::unsupported_format, attempt, "CUDA cannot register ", storage().format,
                 ". Use 8-, 16- or 32-bit R, RG or RGBA channels, or ", copy_name(),
                 " and a GLImage.");
        require_texel_fits(element(), storage().format, attempt);
    }
};

inline ResourcePtr register_object(const GLObject& object, const Registering& how) {
    const Attempt attempt{"register", object};
    require_access_fits(how.element, how.access, attempt);
    const LinkSpec spec{place(how.fallback, attempt), object, {}, how.access, how.workarounds};
    const auto resource = std::make_shared<RegisteredObject>(spec, how.element, attempt);
    const ContextScope scope{*resource->cuda(), attempt};
    resource->connect(attempt);
    return resource;
}

GLCUDA_END_DETAIL
