// The plain structures that the functions of api.hpp take and return.
#pragma once

#include <glcuda/detail/core/element.hpp>
#include <glcuda/format.hpp>
#include <glcuda/options.hpp>

GLCUDA_BEGIN_DETAIL

/// How an object of the application's is to be registered.
struct Registering {
    Element element;
    Access access;
    Fallback fallback;
    Workarounds workarounds;
};

struct ImageFacts {
    Format format;
    unsigned layers, levels;
};

/// A buffer or one level of an image, as the array that holds it without loss.
struct ArrayShape {
    bool is_image = false;
    std::size_t bytes = 0; ///< Of a buffer.
    Extent extent{};       ///< Of an image, as is the rest. `depth` counts layers too.
    unsigned channels = 0;
    ElementType type = ElementType::uint8;
};

/// One part of a queue's frames: a buffer or, with a format, an image.
struct PartShape {
    std::size_t bytes = 0;
    Extent extent{};
    unsigned gl_format = 0;

    [[nodiscard]] bool is_image() const noexcept { return gl_format != 0; }
};

GLCUDA_END_DETAIL
