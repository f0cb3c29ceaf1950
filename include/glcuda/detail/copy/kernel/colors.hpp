// What a job does to the values of a texel, between loading and storing them. For host and device.
#pragma once

#include <glcuda/detail/copy/kernel/elements.hpp>
#include <glcuda/detail/copy/kernel/packed.hpp>

GLCUDA_BEGIN_DETAIL

namespace kernel {

template <class Machine>
GLCUDA_STEP void apply_matrix(const float (&matrix)[3][4], Column& column) {
    GLCUDA_EACH_ROW {
        float in[3];
        GLCUDA_EACH(c, 3) in[c] = Machine::clamp(Machine::real(column.values[row][c]), 0, 1);
        GLCUDA_EACH(c, 3) {
            float sum = matrix[c][3];
            GLCUDA_EACH(i, 3) sum = Machine::fma(matrix[c][i], in[i], sum);
            column.values[row][c] = Machine::bits(Machine::clamp(sum, 0, 1));
        }
    }
}

template <class Machine> GLCUDA_STEP void apply_srgb(bool encode, Column& column) {
    change_reals<Machine>(column, [encode](float value, unsigned c) {
        if (c == 3) return value;
        const float curved = Machine::pow(encode ? value : (value + 0.055F) * (1 / 1.055F),
                                          encode ? 1 / 2.4F : 2.4F);
        if (encode)
            return value <= 0.0031308F ? value * 12.92F : Machine::fma(curved, 1.055F, -0.055F);
        return value <= 0.04045F ? value * (1 / 12.92F) : curved;
    });
}

GLCUDA_STEP void swap_red_and_blue(Column& column) {
    GLCUDA_EACH_ROW {
        const unsigned first = column.values[row][0];
        column.values[row][0] = column.values[row][2];
        column.values[row][2] = first;
    }
}

/// Subtracting first loses nothing of a range that lies far from 0.
template <class Machine> GLCUDA_STEP void from_range(const Range& range, Column& column) {
    change_reals<Machine>(column, [&](float value, unsigned c) {
        if (c >= range.channels) return value;
        return (Machine::fma(value, range.factor, -range.scaled_low) - range.scaled_low_rest) *
               range.inverse_scaled_width;
    });
}

template <class Machine> GLCUDA_STEP void to_range(const Range& range, Column& column) {
    change_reals<Machine>(column, [&](float value, unsigned) {
        return (Machine::fma(value, range.scaled_width, range.scaled_low_rest) + range.scaled_low) *
               range.inverse_factor;
    });
}

/// The colour map and the colour of NaN.
template <class Machine> GLCUDA_STEP void look_up_colors(const Job& job, Column& column) {
    GLCUDA_EACH_ROW {
        unsigned(&texel)[4] = column.values[row];
        bool is_nan = false;
        GLCUDA_EACH(c, 4) is_nan = is_nan || Machine::is_nan(Machine::real(texel[c]));
        if (job.colormap_size != 0) {
            const auto size = static_cast<float>(job.colormap_size);
            float position = Machine::real(texel[0]) * size;
            if (job.decoding == Job::object_index) {
                position = 0.5F;
                GLCUDA_EACH(c, 2)
                position += Machine::real(texel[c]) * (c == 0 ? 255.0F : 255.0F * 256);
            }
            const auto index = static_cast<unsigned>(Machine::clamp(position, 0, size - 1));
            to_words(at<Sixteen>(advance(job.colormap, index, sizeof(Sixteen))), texel);
        }
        if (is_nan && job.has_nan_color)
            GLCUDA_EACH(c, 4) texel[c] = Machine::bits(job.nan_color[c]);
    }
}

/// Everything before resampling: gives the source's texels as red, green, blue and alpha.
template <class Machine, bool Full>
GLCUDA_STEP void fetch(const Job& job, const Place& place, Column& column) {
    const Operand& operand = job.from;
    load<Machine>(job, place, column);
    if (Full && operand.packing > Operand::rgb10_a2)
        unpack_colors<Machine>(operand.packing, column);
    else decode<Machine>(job, column);
    if (operand.channels < 4) GLCUDA_EACH_ROW column.values[row][3] = job.opaque;
    if (operand.channels < 3)
        GLCUDA_EACH_ROW column.values[row][2] = operand.grey ? column.values[row][0] : 0;
    if (operand.channels < 2) GLCUDA_EACH_ROW column.values[row][1] = column.values[row][2];
    if (operand.bgr) swap_red_and_blue(column);
    if (job.matrix_use == Job::from_yuv) apply_matrix<Machine>(job.matrix, column);
    if (job.from_range) from_range<Machine>(job.range, column);
    if (job.curve == Job::decode_srgb) apply_srgb<Machine>(false, column);
}

/// Everything after resampling. Only the first `rows` are stored.
template <class Machine, bool Full>
GLCUDA_STEP void deliver(const Job& job, const Place& place, unsigned rows, Column& column) {
    if (Full && (job.decoding == Job::reciprocal || job.decoding == Job::reciprocal_or_zero))
        GLCUDA_EACH_ROW {
            const float depth = Machine::real(column.values[row][0]);
            const float distance =
                Machine::reciprocal(Machine::fma(depth, job.tint_scale[0], job.tint_offset[0]));
            column.values[row][0] =
                Machine::bits(depth == 1 && job.decoding == Job::reciprocal_or_zero ? 0 : distance);
        }
    else if (job.has_tint)
        change_reals<Machine>(column, [&](float value, unsigned c) {
            return Machine::fma(value, job.tint_scale[c], job.tint_offset[c]);
        });
    if (Full && (job.colormap_size != 0 || job.has_nan_color)) look_up_colors<Machine>(job, column);
    if (job.curve == Job::encode_srgb) apply_srgb<Machine>(true, column);
    if (job.to_range) to_range<Machine>(job.range, column);
    if (job.matrix_use == Job::to_yuv) apply_matrix<Machine>(job.matrix, column);
    if (job.to.bgr) swap_red_and_blue(column);
    if (Full && job.to.packing > Operand::rgb10_a2) pack_colors<Machine>(job.to.packing, column);
    else encode<Machine>(job, column);
    store<Machine>(job, place, rows, column);
}

} // namespace kernel

GLCUDA_END_DETAIL
