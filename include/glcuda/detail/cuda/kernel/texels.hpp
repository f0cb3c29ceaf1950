// The work of one thread of the kernel that copies texels. For host and device.
#pragma once

#include <glcuda/detail/cuda/kernel/access.hpp>

GLCUDA_BEGIN_DETAIL

namespace kernel {

/// Replaces each value by `change(value, channel)`.
template <class Change> GLCUDA_STEP void change_bits(Column& column, Change change) {
    GLCUDA_EACH_ROW GLCUDA_EACH(c, 4) column.values[row][c] = change(column.values[row][c], c);
}

template <class Machine, class Change>
GLCUDA_STEP void change_reals(Column& column, Change change) {
    change_bits(column, [&](unsigned value, unsigned c) {
        return Machine::bits(change(Machine::real(value), c));
    });
}

template <class Machine> GLCUDA_STEP void apply(const Affine& map, Column& column) {
    change_reals<Machine>(column, [&](float value, unsigned c) {
        return Machine::fma(value, map.scale[c], map.offset[c]);
    });
}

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

/// From an element's bits to a 32-bit integer or, for reals, to the bits of a float.
template <class Machine> GLCUDA_STEP void decode(const Job& job, Column& column) {
    const Operand& operand = job.from;
    const ElementInfo info = info_of(operand.type);
    if (job.mode == Job::bits || info.size == 8 || operand.type == ElementType::float32) return;
    if (operand.type == ElementType::float16)
        return change_bits(column, [](unsigned value, unsigned) {
            return Machine::bits(Machine::from_half(value));
        });
    if (operand.type == ElementType::bfloat16)
        return change_bits(column, [](unsigned value, unsigned) { return value << 16U; });
    if (operand.type == ElementType::boolean)
        change_bits(column, [](unsigned value, unsigned) { return value != 0 ? 1U : 0U; });
    const bool is_signed = info.kind == ElementInfo::signed_integer;
    const unsigned sign = 1U << (8 * info.size - 1);
    if (is_signed)
        change_bits(column, [sign](unsigned value, unsigned) { return (value ^ sign) - sign; });
    if (operand.shift != 0)
        change_bits(column, [&](unsigned value, unsigned) { return value >> operand.shift; });
    if (job.mode == Job::integers) return;

    if (is_signed)
        change_bits(column, [](unsigned value, unsigned) {
            return Machine::bits(static_cast<float>(static_cast<int>(value)));
        });
    else if (info.size == 4)
        change_bits(column, [](unsigned value, unsigned) {
            return Machine::bits(static_cast<float>(value));
        });
    else
        change_bits(column, [](unsigned value, unsigned) {
            return Machine::bits(Machine::real(value | 0x4B000000U) - 8388608.0F);
        }); // Quicker than a conversion.
    if (operand.ten_bit && operand.scale != 1)
        GLCUDA_EACH_ROW column.values[row][3] =
            Machine::bits(Machine::real(column.values[row][3]) * 341);
    const float scale = operand.scale, inverse = operand.inverse_scale;
    if (job.matrix_use != Job::no_matrix)
        change_reals<Machine>(column, [=](float value, unsigned) { return value * inverse; });
    else
        change_reals<Machine>(column, [=](float value, unsigned) { // Rounds as a division would.
            const float guess = value * inverse;
            return Machine::fma(Machine::fma(-guess, scale, value), inverse, guess);
        });
    if (operand.signed_normalized)
        change_reals<Machine>(column,
                              [](float value, unsigned) { return Machine::clamp(value, -1, 1); });
}

template <class Machine> GLCUDA_STEP void encode(const Job& job, Column& column) {
    const Operand& operand = job.to;
    const unsigned least = job.least, most = job.most;
    if (job.mode == Job::bits) return;
    if (operand.type == ElementType::boolean) {
        const unsigned magnitude = job.mode == Job::reals ? 0x7FFFFFFFU : ~0U;
        return change_bits(
            column, [=](unsigned value, unsigned) { return (value & magnitude) != 0 ? 1U : 0U; });
    }
    if (job.mode == Job::integers) {
        const unsigned flip =
            job.signed_values ? 0x80000000U : 0; // Orders signed values as unsigned.
        change_bits(column, [=](unsigned value, unsigned) {
            return (value ^ flip) < (least ^ flip)  ? least
                   : (value ^ flip) > (most ^ flip) ? most
                                                    : value;
        });
        if (operand.ten_bit)
            GLCUDA_EACH_ROW if (column.values[row][3] > 3) column.values[row][3] = 3;
        return;
    }
    if (operand.type == ElementType::float32 || operand.type == ElementType::float64) return;
    if (operand.type == ElementType::float16)
        return change_bits(column, [](unsigned value, unsigned) {
            return Machine::to_half(Machine::real(value));
        });
    if (operand.type == ElementType::bfloat16)
        return change_bits(column, [](unsigned value, unsigned) {
            return (value & 0x7FFFFFFFU) > 0x7F800000U
                       ? 0x7FC0U
                       : (value + 0x7FFFU + (value >> 16U & 1U)) >> 16U;
        });

    // For reals, the limits are floats.
    const float scale = operand.scale, low = Machine::real(least), high = Machine::real(most);
    if (operand.ten_bit)
        GLCUDA_EACH_ROW column.values[row][3] = Machine::bits(
            Machine::clamp(Machine::real(column.values[row][3]), 0, 1) * (3 / 1023.0F));
    if (low < 0)
        change_reals<Machine>(
            column, [](float value, unsigned) { return Machine::is_nan(value) ? 0 : value; });
    change_reals<Machine>(
        column, [=](float value, unsigned) { return Machine::clamp(value * scale, low, high); });
    if (low < 0)
        change_bits(column, [](unsigned value, unsigned) {
            return Machine::round_to_signed(Machine::real(value));
        });
    else if (high > 65535)
        change_bits(column, [](unsigned value, unsigned) {
            return Machine::round_to_unsigned(Machine::real(value));
        });
    else
        change_bits(column, [&](unsigned value, unsigned) {
            return Machine::bits(Machine::real(value) + 8388608.0F) << operand.shift;
        }); // The store drops the exponent.
}

/// The source's texels at a place, as red, green, blue and alpha, up to where they are resampled.
template <class Machine>
GLCUDA_STEP void fetch(const Job& job, const Place& place, Column& column) {
    const Operand& operand = job.from;
    load<Machine>(job, place, column);
    decode<Machine>(job, column);
    if (operand.channels < 4) GLCUDA_EACH_ROW column.values[row][3] = job.opaque;
    if (operand.channels < 3)
        GLCUDA_EACH_ROW column.values[row][2] = operand.grey ? column.values[row][0] : 0;
    if (operand.channels < 2) GLCUDA_EACH_ROW column.values[row][1] = column.values[row][2];
    if (operand.bgr) swap_red_and_blue(column);
    if (job.matrix_use == Job::from_yuv) apply_matrix<Machine>(job.matrix, column);
    if (job.has_first) apply<Machine>(job.first, column);
    if (job.curve == Job::decode_srgb) apply_srgb<Machine>(false, column);
}

GLCUDA_STEP unsigned nearest_of(unsigned index, unsigned from, unsigned to) {
    return static_cast<unsigned>((2ULL * index + 1) * from / (2ULL * to));
}

/// One of the two texels around the centre of a target's texel. Multiplies `weight` by its share.
template <class Machine>
GLCUDA_STEP unsigned neighbour_of(unsigned index, float step, unsigned size, bool second,
                                  float& weight) {
    const float centre = Machine::clamp(Machine::fma(static_cast<float>(index) + 0.5F, step, -0.5F),
                                        0, static_cast<float>(size - 1));
    const auto first = static_cast<unsigned>(centre);
    const float beyond = centre - static_cast<float>(first);
    weight *= second ? beyond : 1 - beyond;
    return second && first + 1 < size ? first + 1 : first;
}

template <class Machine>
GLCUDA_STEP void fetch_blend(const Job& job, const Place& target, Column& sum) {
#ifdef __CUDA_ARCH__
#pragma unroll 1
#endif
    for (unsigned corner = 0; corner < 4; ++corner) {
        Machine::forget_loads(); // Or the whole job would be kept in registers for the loop.
        Place place = target;
        float across = 1, weights[rows_per_thread];
        if (job.source_step_x == 2 && job.source_step_y == 2) { // As for video's chroma.
            const auto of_pair = [](unsigned index, bool second, unsigned size) {
                return 2 * index + (second && 2 * index + 1 < size ? 1 : 0);
            };
            place.x = of_pair(target.x, corner % 2 != 0, job.from.width);
            GLCUDA_EACH_ROW place.y[row] = of_pair(target.y[row], corner >= 2, job.from.height);
            GLCUDA_EACH_ROW weights[row] = 0.25F;
        } else {
            place.x = neighbour_of<Machine>(target.x, job.source_step_x, job.from.width,
                                            corner % 2 != 0, across);
            GLCUDA_EACH_ROW place.y[row] =
                neighbour_of<Machine>(target.y[row], job.source_step_y, job.from.height,
                                      corner >= 2, weights[row] = across);
        }
        Column column{};
        fetch<Machine>(job, place, column);
        GLCUDA_EACH_ROW if (weights[row] != 0) GLCUDA_EACH(c, 4) sum.values[row][c] =
            Machine::bits(Machine::fma(Machine::real(column.values[row][c]), weights[row],
                                       Machine::real(sum.values[row][c])));
    }
}

/// For a `plain` job. Waiting for memory is most of its time, so each thread has two columns in
/// flight. What the job is known to be is spelt out, for the compiler to drop the other cases.
template <class Machine>
GLCUDA_STEP void copy_plain_texels(const Job& given, unsigned x, unsigned top, unsigned z) {
    Job job;
    job.from = given.from;
    job.from.type = ElementType::uint8, job.from.texel_size = 4, job.from.ten_bit = false;
    job.from.chroma = 0;
    job.from.channels = job.from.channels < 4 ? 3 : 4;
    const unsigned height = given.to.height;
    Column columns[2] = {};
    GLCUDA_EACH(i, 2) {
        Place place{x, {}, z};
        GLCUDA_EACH_ROW {
            const unsigned y = top + i * tile_size + row;
            place.y[row] = y < height ? y : top;
        }
        load<Machine>(job, place, columns[i]);
    }
    Machine::forget_loads();
    job.to = given.to;
    job.to.type = ElementType::uint8, job.to.texel_size = 4, job.to.ten_bit = false;
    GLCUDA_EACH(i, 2) {
        Place place{x, {}, z};
        GLCUDA_EACH_ROW place.y[row] = top + i * tile_size + row;
        if (job.from.channels < 4) GLCUDA_EACH_ROW columns[i].values[row][3] = given.opaque;
        if (job.from.bgr != job.to.bgr) swap_red_and_blue(columns[i]);
        if (job.to.kind != Operand::channels_apart && place.y[0] < height)
            store<Machine>(job, place, height - place.y[0], columns[i]);
    }
}

/// `block` counts from the job's first. Without `Blends`, no job may resample linearly, which takes
/// many more registers. With it, none may be `plain`.
template <class Machine, bool Blends>
GLCUDA_STEP void copy_texels(const Job& job, unsigned block, unsigned thread) {
    Place target;
    target.z = block / job.blocks_in_slice;
    block -= target.z * job.blocks_in_slice;
    const unsigned up = block / job.blocks_across,
                   top = up * block_height(job) + thread / tile_size * rows_per_thread;
    target.x = (block - up * job.blocks_across) * tile_size + thread % tile_size;
    if (target.x >= job.to.width || top >= job.to.height) return;
    if (!Blends && job.plain) return copy_plain_texels<Machine>(job, target.x, top, target.z);
    const unsigned rows = job.to.height - top;
    GLCUDA_EACH_ROW target.y[row] = row < rows ? top + row : top;

    Column column{};
    if (Blends && job.resampling == Job::linear) {
        fetch_blend<Machine>(job, target, column);
    } else {
        Place source = target;
        if (job.resampling == Job::nearest) {
            source.x = nearest_of(target.x, job.from.width, job.to.width);
            GLCUDA_EACH_ROW source.y[row] =
                nearest_of(target.y[row], job.from.height, job.to.height);
        }
        fetch<Machine>(job, source, column);
    }
    if (job.has_tint) apply<Machine>(job.tint, column);
    if (job.curve == Job::encode_srgb) apply_srgb<Machine>(true, column);
    if (job.has_last) apply<Machine>(job.last, column);
    if (job.matrix_use == Job::to_yuv) apply_matrix<Machine>(job.matrix, column);
    if (job.to.bgr) swap_red_and_blue(column);
    encode<Machine>(job, column);
    store<Machine>(job, target, rows, column);
}

/// The index of the job that a block belongs to.
template <class Jobs>
GLCUDA_STEP unsigned find_job(const Jobs& jobs, unsigned count, unsigned block) {
    unsigned low = 0;
    while (count > 1) {
        const unsigned half = count / 2;
        if (jobs[low + half].first_block <= block) low += half;
        count -= half;
    }
    return low;
}

} // namespace kernel

GLCUDA_END_DETAIL
