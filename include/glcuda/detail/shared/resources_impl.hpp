// Defines the functions of api.hpp that make resources on CUDA's memory.
#pragma once

#include <glcuda/detail/api.hpp>
#include <glcuda/detail/shared/sharing.hpp>
#include <glcuda/image_options.hpp>

// NOLINTBEGIN(misc-definitions-in-headers): GLCUDA_API is `inline`, or this is included once.
GLCUDA_BEGIN_API

GLCUDA_API ResourcePtr make_shared_buffer(std::size_t count, const Element& element,
                                          Fallback fallback) {
    keep_module_loaded();
    const Attempt attempt{"make a shared buffer"};
    const std::size_t bytes = checked_bytes(count, element.size, attempt);
    const Placement placement = place(fallback, attempt);
    return share_buffer(placement, SharedMemory::allocate(placement.cuda, bytes, attempt), element,
                        Access::read_write, attempt);
}

GLCUDA_API ResourcePtr adopt_memory(const void* data, std::size_t count, const Element& element,
                                    Fallback fallback, std::shared_ptr<void> owner) {
    keep_module_loaded();
    const Attempt attempt{"adopt device memory"};
    const auto address = reinterpret_cast<CUdeviceptr>(data);
    const std::size_t bytes = checked_bytes(count, element.size, attempt);
    const ContextPtr cuda = context_of(ambient_context(attempt), address, bytes, attempt);
    return share_buffer(place(fallback, attempt, cuda),
                        {address, bytes, find_block(address), std::move(owner)}, element,
                        Access::read_write, attempt);
}

GLCUDA_API ResourcePtr make_shared_image(const Extent& extent, unsigned gl_format,
                                         const ImageOptions& options, const Element& texel,
                                         Fallback fallback) {
    keep_module_loaded();
    const Attempt attempt{"make a shared image"};
    const Storage storage =
        describe_shared_image(options.target, extent, gl_format, options.levels, texel, attempt);
    const Placement placement = place(fallback, attempt);
    const ImageMaker maker{placement, options.target, storage.format, attempt};
    const ArraysPtr arrays = maker.allocate(placement.cuda, storage, attempt);
    ResourcePtr resource =
        maker.share(placement, arrays, Access::read_write, attempt, options.workarounds);
    arrays->object = resource->object();
    return resource;
}

GLCUDA_END_API
// NOLINTEND(misc-definitions-in-headers)
