#pragma once

#include <glcuda/copy_options.hpp>
#include <glcuda/detail/core/handle.hpp>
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

/// What the texels of a renderer's framebuffer stand for, if that is not a colour.
enum class Decoding {
    none,
    reciprocal,         ///< Depth. The distance is 1 over the value, after scale and offset.
    reciprocal_or_zero, ///< The same, but the far plane gives 0.
    object_index        ///< Red and green are the bytes of an index into the colour map.
};

struct CopyRequest {
    enum class Kind { image, image_list, buffer };

    Kind kind = Kind::image;
    bool to_gl = false;
    DeviceArray array;
    CopyTarget target;
    std::vector<CopyTarget> list; ///< One image for each of the array's, in place of `target`.
    CopyOptions options;
    Decoding decoding = Decoding::none;
    ResourcePtr
        array_owner; ///< A SharedBuffer that the array lies in, and that is to be mapped too.
};

/// `copy` without its types.
GLCUDA_API void run_copies(CUstream stream, const CopyRequest* const* requests, std::size_t count);

GLCUDA_END_DETAIL
