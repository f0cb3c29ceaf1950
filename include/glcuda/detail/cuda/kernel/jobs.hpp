// What the host tells the kernels. It is compiled for both, and includes no standard header.
#pragma once

#include <glcuda/element_type.hpp>

GLCUDA_BEGIN_DETAIL

namespace kernel {

using Address = unsigned long long;
using Count = unsigned long long;
using Stride = long long;

constexpr unsigned block_size = 256;

/// A block covers a square of texels, and each thread a column of four; or two of each, if `plain`.
constexpr unsigned tile_size = 32, rows_per_thread = 4;

/// For the kernels that loop over whatever their grid leaves.
constexpr unsigned blocks_for(Count threads) noexcept {
    return threads < (1U << 24U) ? static_cast<unsigned>(threads / block_size + 1) : 65536;
}

/// One side of a copy between texels.
struct Operand {
    enum Kind : unsigned {
        channels_apart, ///< Linear memory, with any strides.
        whole_texels,   ///< Linear memory in which a texel is one aligned load.
        surface_2d,
        surface_layers,
        surface_3d,
    };

    Address address; ///< Or a surface object.
    Stride step_x, step_y, step_z, step_channel;
    Address chroma; ///< For YUV that is read: U and V for every 2x2 texels.
    Stride chroma_step_y, chroma_step_z;
    unsigned x, y, z;
    unsigned width, height;
    unsigned columns; ///< If not 0, z counts tiles, in rows of so many.
    Kind kind;
    ElementType type;
    unsigned channels, texel_size;
    float scale, inverse_scale; ///< The integer that stands for 1.
    unsigned shift;             ///< P010 leaves its low bits empty.
    bool ten_bit, bgr, grey, signed_normalized;
};

struct Affine {
    float scale[4], offset[4];
};

struct Job {
    enum Mode : unsigned { bits, integers, reals };
    enum Resampling : unsigned { unscaled, nearest, linear };
    enum Curve : unsigned { straight, encode_srgb, decode_srgb };
    enum Matrix : unsigned { no_matrix, from_yuv, to_yuv };

    Operand from, to;
    unsigned first_block, blocks_across, blocks_in_slice;
    Mode mode;
    Resampling resampling;
    float source_step_x, source_step_y; ///< For one texel of the target.
    unsigned opaque;                    ///< A missing alpha, in the working form.
    unsigned least, most; ///< Integers are clamped to these, in the source's signedness.
    bool signed_values, has_first, has_tint, has_last;
    bool plain; ///< The commonest kind: RGB or RGBA bytes, unchanged, to whole texels of four.

    // Reals pass through these in this order. `tint` comes after resampling, and the matrix is
    // first from YUV and last to it.
    Affine first;
    Curve curve;
    Affine tint, last;
    Matrix matrix_use;
    float matrix[3][4];
};

GLCUDA_HOST_DEVICE constexpr unsigned block_height(const Job& job) noexcept {
    return job.plain ? 2 * tile_size : tile_size;
}

/// A few jobs travel as the kernel's argument, and more in a table.
struct Batch {
    static constexpr unsigned room = 4;

    Address table;
    unsigned count;
    Job jobs[room];
};

/// Between an array with any strides and the same units side by side.
struct Gather {
    static constexpr unsigned most_axes = 6;

    Address strided, dense;
    Count count;
    Count sizes[most_axes]; ///< The fastest first.
    Stride steps[most_axes];
    unsigned axes, unit;
    bool to_dense;
};

/// Writes to `target` the bytes of `now` that differ from `before`.
struct Merge {
    Address target, now, before;
    Count bytes;
};

} // namespace kernel

GLCUDA_END_DETAIL
