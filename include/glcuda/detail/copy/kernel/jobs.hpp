// What the host tells the kernels. It is compiled for both, and includes no standard header.
#pragma once

#include <glcuda/element_type.hpp>

GLCUDA_BEGIN_DETAIL

namespace kernel {

using Address = unsigned long long;
using Count = unsigned long long;
using Stride = long long;

constexpr unsigned block_size = 256;

/// A block covers a square of texels, and each thread a column of four. In a `plain` job, a block
/// covers two squares upwards, and in a job that is `to_video` two across.
constexpr unsigned tile_size = 32, rows_per_thread = 4;

/// The U and V of a video frame that is read, or that is written in one job.
struct ChromaPlanes {
    Address u; ///< 0 if the operand is not video.
    Stride step_x, step_y, step_z, to_v;
    unsigned shift_x, shift_y; ///< 1 if two texels share a sample along that axis.
};

/// The source or the target of a job.
struct Operand {
    enum Kind : unsigned {
        channels_apart, ///< Linear memory, with any strides.
        whole_texels,   ///< Linear memory in which a texel is one aligned load.
        surface_2d,
        surface_layers,
        surface_3d,
    };

    /// How one word holds a colour. Only the full kernel knows the last three.
    enum Packing : unsigned { not_packed, rgb10_a2, rgb565, r11f_g11f_b10f, rgb9_e5 };

    Address address; ///< Or a surface object.
    Stride step_x, step_y, step_z, step_channel;
    ChromaPlanes chroma;
    unsigned x, y, z;
    unsigned width, height;
    unsigned columns; ///< If it is not 0, z counts tiles, in rows of so many.
    Kind kind;
    ElementType type;
    Packing packing;
    unsigned channels, texel_size;
    float scale, inverse_scale; ///< The integer that stands for 1.
    unsigned shift;             ///< How many low bits a stored video sample leaves empty.
    bool bgr, grey, signed_normalized;
    bool wide; ///< A float cannot hold its elements, so they are converted as they are loaded or
               ///< stored.
};

/// The array's values from `low` to `low + width` stand for 0 to 1.
struct Range {
    double low, width, inverse_width; ///< For a `wide` array.
    double
        source_unit; ///< Multiplying by this gives back the integer of a texel. 0 if it would not.

    // For the others. `factor` is a power of two that brings the width near 1, so that nothing
    // overflows. The other three are multiplied by it, and two floats hold `low` more exactly.
    float factor, inverse_factor, scaled_low, scaled_low_rest, scaled_width, inverse_scaled_width;
    unsigned channels;
};

struct Job {
    enum Mode : unsigned { bits, integers, reals };
    enum Resampling : unsigned {
        unscaled,
        nearest,
        pairs, ///< The mean of `taps_x` by `taps_y` texels, for video's chroma.
        linear,
        area,
        peak
    };
    enum Curve : unsigned { straight, encode_srgb, decode_srgb };
    enum Decoding : unsigned { as_color, reciprocal, reciprocal_or_zero, object_index };
    enum Matrix : unsigned { no_matrix, from_yuv, to_yuv };

    Operand from, to;
    unsigned first_block, blocks_across, blocks_in_slice;
    Mode mode;
    Resampling resampling;
    unsigned taps_x, taps_y; ///< The most texels of the source that one of the target depends on.
    unsigned lanes;          ///< How many threads share those taps: a power of two.
    float source_step_x, source_step_y; ///< For one texel of the target.
    unsigned opaque;                    ///< The bits of a missing alpha.
    unsigned least, most; ///< Integers are clamped to these, in the source's signedness.
    bool signed_values, from_range, has_tint, has_nan_color, to_range;
    bool plain;    ///< The commonest kind: RGB or RGBA bytes, unchanged, to whole texels of four.
    bool to_video; ///< RGB or RGBA bytes, in whole texels of four, to Y, U and V in one job.

    // Reals pass through these in this order, and are resampled before the tint. The range is first
    // or last, and the matrix is first from YUV and last to it.
    Range range;
    float peak_zero; ///< What the range makes of 0, from which `peak` measures magnitudes.
    float tint_scale[4], tint_offset[4];
    Decoding decoding;
    unsigned colormap_size;
    Address colormap; ///< Four floats for each colour.
    float nan_color[4];
    Curve curve;
    Matrix matrix_use;
    float matrix[3][4];
};

/// The full kernel does more, and has fewer threads in flight. All its jobs work on reals.
GLCUDA_HOST_DEVICE constexpr bool needs_full_kernel(const Job& job) noexcept {
    return job.resampling > Job::nearest || job.colormap_size != 0 || job.has_nan_color ||
           job.decoding != Job::as_color || job.from.packing > Operand::rgb10_a2 ||
           job.to.packing > Operand::rgb10_a2;
}

GLCUDA_HOST_DEVICE constexpr unsigned block_width(const Job& job) noexcept {
    return job.to_video ? 2 * tile_size : tile_size;
}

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

} // namespace kernel

GLCUDA_END_DETAIL
