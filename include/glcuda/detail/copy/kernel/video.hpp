// From RGBA bytes to a video frame in one pass, for a job that is `to_video`. For host and device.
// Any other copy to video takes a job for Y and another for U and V, and so reads its source twice.
#pragma once

#include <glcuda/detail/copy/kernel/access.hpp>

GLCUDA_BEGIN_DETAIL

namespace kernel {

/// Row `plane` of the matrix, on the sum of `1 / share` texels of bytes.
template <class Machine>
GLCUDA_STEP void store_sample(const Job& job, unsigned plane, const unsigned (&sum)[3], float share,
                              Address address) {
    float value = 0;
    GLCUDA_EACH(c, 3) value = Machine::fma(job.matrix[plane][c], static_cast<float>(sum[c]), value);
    value = Machine::clamp(Machine::fma(value, share * (1 / 255.0F), job.matrix[plane][3]), 0, 1);

    // Adding 1.5 * 2^23 rounds to an integer in the low bits.
    const unsigned code = Machine::bits(value * job.to.scale + 12582912.0F) << job.to.shift;
    if (job.to.texel_size == 1) at<unsigned char>(address) = static_cast<unsigned char>(code);
    else at<unsigned short>(address) = static_cast<unsigned short>(code);
}

/// `columns` are the texels at `x` and `x + 1`, from row `top`. Past an edge of the frame they
/// repeat the last texel, which leaves the mean of a block as it is.
template <class Machine>
GLCUDA_STEP void store_video(const Job& job, const Column (&columns)[2], unsigned x, unsigned top,
                             unsigned z) {
    const Operand& luma = job.to;
    const ChromaPlanes& chroma = luma.chroma;
    const Address first_y = advance(advance(luma.address, x, luma.step_x), z, luma.step_z),
                  first_u = advance(advance(chroma.u, x >> chroma.shift_x, chroma.step_x), z,
                                    chroma.step_z);
    const auto store_chroma = [&](const unsigned(&sum)[3], float share, Address u) {
        store_sample<Machine>(job, 1, sum, share, u);
        store_sample<Machine>(job, 2, sum, share, advance(u, 1, chroma.to_v));
    };
    GLCUDA_EACH_ROW {
        const unsigned y = top + row;
        if (y >= luma.height) return;
        const Address u = advance(first_u, y >> chroma.shift_y, chroma.step_y);
        unsigned block[3] = {};
        GLCUDA_EACH(i, 2) {
            unsigned texel[3];
            GLCUDA_EACH(c, 3) {
                texel[c] = columns[i].values[row][c];
                block[c] +=
                    texel[c] + (chroma.shift_y != 0 ? columns[i].values[row ^ 1U][c] : texel[c]);
            }
            if (x + i >= luma.width) continue;
            store_sample<Machine>(job, 0, texel, 1,
                                  advance(advance(first_y, i, luma.step_x), y, luma.step_y));
            if (chroma.shift_x == 0) store_chroma(texel, 1, advance(u, i, chroma.step_x));
        }
        if (chroma.shift_x != 0 && (row & chroma.shift_y) == 0) store_chroma(block, 0.25F, u);
    }
}

} // namespace kernel

GLCUDA_END_DETAIL
