#pragma once

#include <glcuda/detail/core/config.hpp>

#include <cstddef>
#include <cstdint>
#include <vector>

GLCUDA_BEGIN_NAMESPACE

/// The shape and type to give a buffer's bytes in a DLPack tensor.
struct TensorLayout {
    /// One entry may be -1. Empty gives `{size}`, or `{size, 4}` for a type such as `float4`.
    std::vector<std::int64_t> shape{};

    /// In elements, and not negative. Empty means row-major with no gaps.
    std::vector<std::int64_t> strides{};

    /// A `DLDataTypeCode` and a size. With 0 bits, they come from the buffer's element type.
    std::uint8_t type_code = 0, type_bits = 0;

    std::size_t byte_offset = 0;
};

GLCUDA_END_NAMESPACE
