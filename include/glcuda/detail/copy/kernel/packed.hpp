// The formats whose word holds red, green and blue of unequal or shared bits. For host and device.
#pragma once

#include <glcuda/detail/copy/kernel/access.hpp>

GLCUDA_BEGIN_DETAIL

namespace kernel {

template <class Machine> GLCUDA_STEP float power_of_two(int exponent) {
    return Machine::real(static_cast<unsigned>(exponent + 127) << 23U);
}

/// An 11- or 10-bit float is a half without its sign and its `dropped` lowest bits.
template <class Machine> GLCUDA_STEP unsigned to_small_float(float value, unsigned dropped) {
    if (Machine::is_nan(value)) return 0x7FFFU >> dropped;
    if (Machine::bits(value) == 0x7F800000U) return 0x7C00U >> dropped;
    const float greatest = Machine::from_half(0x7BFFU >> dropped << dropped);
    const unsigned half = Machine::to_half(Machine::clamp(value, 0, greatest)) & 0x7FFFU;
    return (half + (1U << (dropped - 1))) >> dropped;
}

/// Replaces the word in each texel's first channel by three floats.
template <class Machine> GLCUDA_STEP void unpack_colors(Operand::Packing packing, Column& column) {
    GLCUDA_EACH_ROW {
        const unsigned word = column.values[row][0];
        GLCUDA_EACH(c, 3) {
            float value = 0;
            if (packing == Operand::rgb565)
                value = c == 1 ? static_cast<float>(word >> 5U & 63U) * (1 / 63.0F)
                               : static_cast<float>(word >> (c == 0 ? 11 : 0) & 31U) * (1 / 31.0F);
            else if (packing == Operand::r11f_g11f_b10f)
                value = Machine::from_half(c < 2 ? (word >> (11 * c) & 0x7FFU) << 4U
                                                 : word >> 22U << 5U);
            else
                value = static_cast<float>(word >> (9 * c) & 511U) *
                        power_of_two<Machine>(static_cast<int>(word >> 27U) - 24);
            column.values[row][c] = Machine::bits(value);
        }
    }
}

template <class Machine> GLCUDA_STEP void pack_colors(Operand::Packing packing, Column& column) {
    // NOLINTNEXTLINE(bugprone-incorrect-roundings): no value is negative here.
    const auto rounded = [](float value) { return static_cast<unsigned>(value + 0.5F); };
    GLCUDA_EACH_ROW {
        float color[3];
        GLCUDA_EACH(c, 3) color[c] = Machine::real(column.values[row][c]);
        unsigned word = 0;
        if (packing == Operand::rgb565) {
            GLCUDA_EACH(c, 3)
            word = word << (c == 1 ? 6 : 5) |
                   rounded(Machine::clamp(color[c], 0, 1) * (c == 1 ? 63.0F : 31.0F));
        } else if (packing == Operand::r11f_g11f_b10f) {
            GLCUDA_EACH(c, 3) word |= to_small_float<Machine>(color[c], c < 2 ? 4 : 5) << (11 * c);
        } else {
            float greatest = 0x1p-16F; // Any less would have the least exponent too.
            GLCUDA_EACH(c, 3) {
                color[c] = Machine::clamp(color[c], 0, 65408);
                if (color[c] > greatest) greatest = color[c];
            }
            // Rounding to nine bits may carry into the exponent.
            const int exponent = static_cast<int>((Machine::bits(greatest) + 0x4000U) >> 23U) - 111;
            word = static_cast<unsigned>(exponent) << 27U;
            GLCUDA_EACH(c, 3)
            word |= rounded(color[c] * power_of_two<Machine>(24 - exponent)) << (9 * c);
        }
        column.values[row][0] = word;
    }
}

} // namespace kernel

GLCUDA_END_DETAIL
