// Converts between stored elements and the 32-bit values that a thread works on: integers, or the
// bits of floats. For host and device.
#pragma once

#include <glcuda/detail/copy/kernel/access.hpp>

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

template <class Machine> GLCUDA_STEP void decode(const Job& job, Column& column) {
    const Operand& operand = job.from;
    const ElementInfo info = info_of(operand.type);
    if (job.mode == Job::bits || operand.wide || operand.type == ElementType::float32) return;
    if (operand.type == ElementType::float16)
        return change_bits(column, [](unsigned value, unsigned) {
            return Machine::bits(Machine::from_half(value));
        });
    if (operand.type == ElementType::bfloat16)
        return change_bits(column, [](unsigned value, unsigned) { return value << 16U; });
    if (operand.type == ElementType::boolean)
        change_bits(column, [](unsigned value, unsigned) { return value != 0 ? 1U : 0U; });

    // Flipping the sign bit makes a signed integer an unsigned one that is greater by `sign`.
    const unsigned sign = info.kind == ElementInfo::signed_integer ? 1U << (8 * info.size - 1) : 0;
    if (job.mode == Job::integers)
        return change_bits(column,
                           [sign](unsigned value, unsigned) { return (value ^ sign) - sign; });

    // As the low bits of the float 2^23, an integer is converted by one subtraction.
    const float bias = 8388608.0F + static_cast<float>(sign);
    change_bits(column, [=](unsigned value, unsigned) {
        return Machine::bits(Machine::real(value ^ (0x4B000000U | sign)) - bias);
    });
    if (operand.packing == Operand::rgb10_a2)
        GLCUDA_EACH_ROW column.values[row][3] =
            Machine::bits(Machine::real(column.values[row][3]) * 341);
    const float scale = operand.scale, inverse = operand.inverse_scale;
    if (job.matrix_use != Job::no_matrix)
        change_reals<Machine>(column, [=](float value, unsigned) { return value * inverse; });
    else
        change_reals<Machine>(
            column, [=](float value, unsigned) { // This rounds as a division would.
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
        if (operand.packing == Operand::rgb10_a2)
            GLCUDA_EACH_ROW if (column.values[row][3] > 3) column.values[row][3] = 3;
        return;
    }
    if (operand.wide || operand.type == ElementType::float32) return;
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

    // What is left has at most 16 bits. For reals, the limits are floats.
    const float scale = operand.scale, low = Machine::real(least), high = Machine::real(most);
    if (operand.packing == Operand::rgb10_a2)
        GLCUDA_EACH_ROW column.values[row][3] = Machine::bits(
            Machine::clamp(Machine::real(column.values[row][3]), 0, 1) * (3 / 1023.0F));
    if (low < 0)
        change_reals<Machine>(
            column, [](float value, unsigned) { return Machine::is_nan(value) ? 0 : value; });

    // Adding 1.5 * 2^23 rounds to an integer in the low bits, and the store drops the high ones.
    change_bits(column, [&](unsigned value, unsigned) {
        return Machine::bits(Machine::clamp(Machine::real(value) * scale, low, high) + 12582912.0F)
               << operand.shift;
    });
}

} // namespace kernel

GLCUDA_END_DETAIL
