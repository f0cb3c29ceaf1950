#pragma once

#include <glcuda/device_array.hpp>

GLCUDA_BEGIN_DETAIL

inline unsigned sample_bits(const DeviceArray& video) noexcept {
    return video.chroma.bits != 0 ? video.chroma.bits : video.type == ElementType::uint16 ? 10 : 8;
}

/// The matrix from red, green and blue to Y, U and V, or back. All run from 0 to 1, which for the
/// last three is the whole range of their codes.
inline void yuv_matrix(const Chroma& video, unsigned bits, bool to_yuv,
                       float (&matrix)[3][4]) noexcept {
    const double red = video.matrix == YuvMatrix::bt601   ? 0.299
                       : video.matrix == YuvMatrix::bt709 ? 0.2126
                                                          : 0.2627;
    const double blue = video.matrix == YuvMatrix::bt601   ? 0.114
                        : video.matrix == YuvMatrix::bt709 ? 0.0722
                                                           : 0.0593;
    const double green = 1 - red - blue;
    const double code =
        static_cast<double>(1U << (bits - 8)) / ((1U << bits) - 1); // One step of 8-bit video.
    const bool limited = video.range == YuvRange::limited;
    const double gains[3] = {limited ? 219 * code : 1, limited ? 224 * code : 1,
                             limited ? 224 * code : 1};
    const double zeros[3] = {limited ? 16 * code : 0, 128 * code, 128 * code};
    const double u = 2 * (1 - blue), v = 2 * (1 - red);
    const double forward[3][3] = {
        {red, green, blue}, {-red / u, -green / u, 0.5}, {0.5, -green / v, -blue / v}};
    const double backward[3][3] = {{1, 0, v}, {1, -u * blue / green, -v * red / green}, {1, u, 0}};
    for (int row = 0; row < 3; ++row) {
        double constant = to_yuv ? zeros[row] : 0;
        for (int i = 0; i < 3; ++i) {
            const double weight =
                to_yuv ? forward[row][i] * gains[row] : backward[row][i] / gains[i];
            matrix[row][i] = static_cast<float>(weight);
            if (!to_yuv) constant -= weight * zeros[i];
        }
        matrix[row][3] = static_cast<float>(constant);
    }
}

GLCUDA_END_DETAIL
