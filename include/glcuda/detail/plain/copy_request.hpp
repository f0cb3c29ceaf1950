#pragma once

#include <glcuda/copy_options.hpp>
#include <glcuda/detail/plain/element.hpp>
#include <glcuda/detail/plain/view.hpp>
#include <glcuda/device_array.hpp>

#include <optional>
#include <vector>

GLCUDA_BEGIN_DETAIL

/// GL's side of a copy: a resource, or else a view, which takes no hand-over.
struct CopyTarget {
    ResourcePtr resource;
    UntypedView view;
    Element element; ///< Of a view.
    bool is_view = false;

    // Where in an image.
    unsigned level = base_level;
    Offset origin{};
    std::optional<Extent> extent{}, tile{};

    std::size_t offset = 0; ///< Where in a buffer, in bytes.
};

struct CopyRequest {
    enum class Kind { image, image_list, buffer };

    Kind kind = Kind::image;
    bool to_gl = false;
    DeviceArray array;
    CopyTarget target;
    std::vector<CopyTarget> list; ///< One image for each of the array's, in place of `target`.
    CopyOptions options;
};

GLCUDA_END_DETAIL
