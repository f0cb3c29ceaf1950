// Defines the functions of api.hpp for every resource, and for registered ones.
#pragma once

#include <glcuda/detail/api.hpp>
#include <glcuda/detail/core/context_impl.hpp>
#include <glcuda/detail/resource/registration.hpp>
#include <glcuda/detail/resource/views.hpp>

// NOLINTBEGIN(misc-definitions-in-headers): GLCUDA_API is `inline`, or this is included once.
GLCUDA_BEGIN_API

GLCUDA_API ResourcePtr register_buffer(unsigned name, const Registering& how, ErrorSlot error) {
    keep_module_loaded();
    ResourcePtr resource;
    run_or_store(error, [&] { resource = register_object({name, gl::buffer}, how); });
    return resource;
}

GLCUDA_API ResourcePtr register_image(unsigned name, unsigned target, const Registering& how,
                                      ErrorSlot error) {
    keep_module_loaded();
    ResourcePtr resource;
    run_or_store(error, [&] { resource = register_object(image_object(name, target), how); });
    return resource;
}

GLCUDA_API unsigned gl_name_of(const ResourcePtr& resource) noexcept {
    return resource && resource->object().target != gl::window ? resource->object().name : 0;
}

GLCUDA_API bool is_locked(const ResourcePtr& resource) noexcept {
    return resource && resource->is_locked();
}

GLCUDA_API CUgraphicsResource registration_of(const ResourcePtr& resource) noexcept {
    return resource && resource->link() ? resource->link()->handle() : nullptr;
}

GLCUDA_API Transport transport_of(const ResourcePtr& resource) {
    return require_resource(resource, "use a resource").transport();
}

GLCUDA_API const CudaContext& context_of(const ResourcePtr& resource) {
    return *require_resource(resource, "use a resource").cuda();
}

GLCUDA_API void drop_link(const ResourcePtr& resource, const char* verb) {
    require_resource(resource, "use a resource").drop_link({verb, resource->object()});
}

GLCUDA_API UntypedView lasting_view_of(const ResourcePtr& resource) noexcept {
    UntypedView view = resource ? view_of_resource(*resource) : UntypedView{};
    view.image.turn = 0;
    return view;
}

GLCUDA_API std::shared_ptr<void> keep_memory_of(const ResourcePtr& resource) {
    return require_resource(resource, "use a resource").keep_memory();
}

GLCUDA_END_API
// NOLINTEND(misc-definitions-in-headers)
