#pragma once

#include <glcuda/copy_options.hpp>
#include <glcuda/detail/skin/handle.hpp>
#include <glcuda/device_array.hpp>

#include <optional>
#include <vector>

GLCUDA_BEGIN_DETAIL

/// GL's side of a copy: a resource, or else a view, which takes no hand-over.
struct CopyTarget {
    ResourcePtr resource;
    View view;
    Element element; ///< Of a span.
    bool is_view = false, read_only = false;

    // Where in an image.
    unsigned level = base_level;
    Offset origin{};
    std::optional<Extent> extent{}, tile{};

    std::size_t offset = 0; ///< In a buffer.
};

struct CopyRequest {
    DeviceArray array;
    CopyTarget target;
    std::vector<CopyTarget> list; ///< One image for each of the array's, in place of `target`.
    bool is_list = false, is_buffer = false, upload = false;
    CopyOptions options;
};

GLCUDA_END_DETAIL
