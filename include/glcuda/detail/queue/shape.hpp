#pragma once

#include <glcuda/format.hpp>

GLCUDA_BEGIN_DETAIL

/// One part of a queue's frames: a buffer or, with a format, an image.
struct PartShape {
    [[nodiscard]] bool is_image() const noexcept { return gl_format != 0; }

    std::size_t bytes = 0;
    Extent extent{};
    unsigned gl_format = 0;
};

GLCUDA_END_DETAIL
