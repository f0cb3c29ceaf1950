// Defines the functions of api.hpp for copies.
#pragma once

#include <glcuda/detail/api.hpp>
#include <glcuda/detail/copy/run.hpp>

// NOLINTBEGIN(misc-definitions-in-headers): GLCUDA_API is `inline`, or this is included once.
GLCUDA_BEGIN_API

GLCUDA_API void run_copies(CUstream stream, const CopyRequest* const* requests, std::size_t count,
                           const StreamSet* around) {
    if (count == 0) return;
    keep_module_loaded();
    const TraceRange trace{"glcuda copy"};
    const auto copy = [&] { copy_batch(requests, count, stream); };
    if (around != nullptr) around->in_between(copy);
    else copy();
}

GLCUDA_API void load_copy_kernels() {
    const Attempt attempt{"load the kernels"};
    const ContextPtr context = ambient_context(attempt);
    const ContextScope scope{*context, attempt};
    for (const Kernels::Name* name : {&Kernels::gather, &Kernels::merge, &Kernels::copy,
                                      &Kernels::full_copy, &Kernels::to_video})
        Kernels::load(*context, *name, attempt);
}

GLCUDA_API bool has_slices(const ResourcePtr& resource) {
    const Storage& storage = require_resource(resource, "copy with").storage();
    return storage.layers > 1 || storage.base_extent.depth > 1;
}

inline ArrayShape shape_of_image(const Storage& storage, unsigned level) {
    const Texels texels = storage.format.transferred(/*pad=*/false);
    ArrayShape shape;
    shape.is_image = true;
    shape.extent = storage.stacked_extent(storage.checked_level(level, {"read an image"}));
    shape.channels = texels.ten_bit ? 4 : texels.channels;
    shape.type = !texels.ten_bit     ? texels.type
                 : texels.normalized ? ElementType::float32
                                     : ElementType::uint16;
    return shape;
}

GLCUDA_API ArrayShape shape_of(const ResourcePtr& resource, unsigned level) {
    const Storage storage = require_resource(resource, "read").current_storage("read");
    return resource->object().target == gl::buffer ? ArrayShape{false, storage.bytes}
                                                   : shape_of_image(storage, level);
}

GLCUDA_API ArrayShape shape_of(const ImageView& image, unsigned level) {
    return shape_of_image(live_arrays(image)->storage, level);
}

GLCUDA_END_API
// NOLINTEND(misc-definitions-in-headers)
