// How NVIDIA's GPUs lay out an image: in tiles of 64 bytes by 8 rows, which are stacked into blocks
// of up to 16, upwards or, in a 3D image, backwards. No document says so; shared/layout_check.hpp
// tries it.
#pragma once

#include <glcuda/detail/core/storage.hpp>

GLCUDA_BEGIN_DETAIL

inline std::size_t round_up(std::size_t size, std::size_t unit) noexcept {
    return (size + unit - 1) / unit * unit;
}

inline std::size_t tiles_in_block(std::size_t tiles) noexcept {
    std::size_t count = 1;
    while (count < tiles && count < 16) count *= 2;
    return count;
}

/// The bytes of the first levels of one layer.
GLCUDA_OUTLINE inline std::size_t tiled_bytes(const Storage& storage, unsigned target,
                                              unsigned levels) noexcept {
    std::size_t tiles = 0;
    for (unsigned level = storage.first_level; level < storage.first_level + levels; ++level) {
        const Extent size = storage.extent(level);
        const std::size_t across = (storage.format.stored().size() * size.width + 63) / 64,
                          up = (std::size_t{size.height} + 7) / 8;
        tiles += across * (target == gl::texture_3d
                               ? up * round_up(size.depth, tiles_in_block(size.depth))
                               : round_up(up, tiles_in_block(up)));
    }
    return 512 * tiles;
}

/// How many tiles high the blocks of a 2D image's first level are. A block that would be less than
/// two thirds full is halved.
inline std::size_t first_block_height(std::size_t height) noexcept {
    std::size_t tiles = 16;
    while (tiles > 1 && height + height / 2 < 8 * tiles) tiles /= 2;
    return tiles;
}

/// From one layer to the next, when each has that many levels. A layer starts at a whole block.
inline std::size_t layer_stride(const Storage& storage, unsigned levels) noexcept {
    return round_up(tiled_bytes(storage, gl::texture_2d, levels),
                    512 * first_block_height(storage.base_extent.height));
}

GLCUDA_END_DETAIL
