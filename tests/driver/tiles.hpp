// Where an image's levels and layers start in shared memory. They take the room that the real
// GPU's tiles do; within a level, texels lie in plain rows.
#pragma once

#include "state.hpp"

#include <algorithm>

namespace test_double {

/// Returns the bytes that they take.
inline std::size_t place_levels(std::deque<Array>& levels, CUDA_ARRAY3D_DESCRIPTOR desc,
                                unsigned count, unsigned char* start) {
    const bool layered = (desc.Flags & CUDA_ARRAY3D_LAYERED) != 0,
               volume = !layered && desc.Depth > 0;
    const auto padded = [](std::size_t size, std::size_t unit) {
        return (size - 1) / unit * unit + unit;
    };
    const auto block = [](std::size_t size, std::size_t least) {
        std::size_t unit = 16 * least;
        while (unit > least && unit / 2 >= size) unit /= 2;
        return unit;
    };
    const std::size_t height = desc.Height;
    const std::size_t layer_unit = height > 85   ? 8192
                                   : height > 42 ? 4096
                                   : height > 21 ? 2048
                                   : height > 10 ? 1024
                                                 : 512;
    std::size_t used = 0;
    for (unsigned i = 0; i < count; ++i) {
        Array& level = levels.emplace_back();
        level.desc = desc;
        level.data = start + used;
        used += padded(level.row_bytes(), 64) *
                (volume ? padded(desc.Height, 8) * padded(desc.Depth, block(desc.Depth, 1))
                        : padded(desc.Height, block(desc.Height, 8)));
        for (std::size_t* size : {&desc.Width, &desc.Height, volume ? &desc.Depth : nullptr})
            if (size != nullptr) *size = std::max<std::size_t>(*size / 2, 1);
    }
    if (!layered) return used;
    for (Array& level : levels) level.layer_pitch = padded(used, layer_unit);
    return padded(used, layer_unit) * desc.Depth;
}

} // namespace test_double
