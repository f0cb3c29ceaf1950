// Defines the functions of api.hpp for mappings.
#pragma once

#include <glcuda/detail/api.hpp>
#include <glcuda/detail/core/mapping_impl.hpp>
#include <glcuda/detail/resource/views.hpp>

// NOLINTBEGIN(misc-definitions-in-headers): GLCUDA_API is `inline`, or this is included once.
GLCUDA_BEGIN_API

inline Mapping& require_open(const MappingPtr& mapping) {
    if (!mapping || !mapping->is_open())
        fail(Reason::not_mapped, {"use a mapping"},
             "it has ended or was moved from. Map the resources again.");
    return *mapping;
}

GLCUDA_API void DestroyMapping::operator()(Mapping* mapping) const noexcept { dispose_of(mapping); }

GLCUDA_API MappingPtr map_resources(CUstream stream, ResourcePtr* resources, std::size_t count,
                                    ErrorSlot error) {
    MappingPtr mapping;
    run_or_store(error, [&] { mapping.reset(begin_mapping(stream, resources, count)); });
    return mapping;
}

GLCUDA_API bool is_open(const MappingPtr& mapping) noexcept {
    return mapping && mapping->is_open();
}

GLCUDA_API void unmap_resources(const MappingPtr& mapping, CUstream stream) {
    Mapping& open = require_open(mapping);
    open.end(stream != nullptr ? stream : open.streams().main());
}

GLCUDA_API std::size_t resources_in(const MappingPtr& mapping) {
    return require_open(mapping).resources().size();
}

GLCUDA_API const ResourcePtr& resource_at(const MappingPtr& mapping, std::size_t index) {
    if (index >= resources_in(mapping))
        fail(Reason::out_of_range, {"take a view"}, "index ", index, " is past the mapping's ",
             resources_in(mapping), " resources. Use one below size().");
    return mapping->resources()[index];
}

GLCUDA_API UntypedView view_at(const MappingPtr& mapping, std::size_t index) {
    return view_of_resource(*resource_at(mapping, index));
}

GLCUDA_API StreamSet& streams_of(const MappingPtr& mapping) {
    return require_open(mapping).streams();
}

GLCUDA_END_API
// NOLINTEND(misc-definitions-in-headers)
