#pragma once

#include <glcuda/detail/core/config.hpp>

#include <memory>

GLCUDA_BEGIN_DETAIL

class ImageArrays;
class Resource;
using ResourcePtr = std::shared_ptr<Resource>;

/// Refers to an image for the length of one mapping or frame.
struct ImageView {
    std::weak_ptr<ImageArrays> arrays;
    unsigned long long turn = 0; ///< Which mapping. 0 is valid for as long as the arrays live.
};

/// A MappedSpan or a MappedImage, without its type.
struct UntypedView {
    CUdeviceptr address = 0;
    std::size_t bytes = 0;
    ImageView image{};
    bool is_image = false;
};

GLCUDA_END_DETAIL
