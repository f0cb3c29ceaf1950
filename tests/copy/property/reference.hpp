// What docs/copy.md says that a copy does to values, in double precision.
#pragma once

#include "gl_side.hpp"

#include <glcuda/copy_options.hpp>

#include <functional>

namespace property {

/// A value, and how far arithmetic in floats may be from it. An infinite error stands for any
/// value.
struct Estimate {
    double value = 0, error = 0;

    [[nodiscard]] Estimate affine(double scale, double offset) const {
        const double result = value * scale + offset;
        return Estimate{result, error * std::abs(scale) + 2e-7 * std::abs(result)}.as_float();
    }

    [[nodiscard]] Estimate as_float() const {
        if (std::isnan(error) || error > DBL_MAX)
            return {value, std::isfinite(value) ? HUGE_VAL : 0};
        if (std::abs(value) > 1.001 * FLT_MAX) return {value * HUGE_VAL, 0};
        return {value, std::abs(value) > 0.999 * FLT_MAX ? HUGE_VAL : error + 1e-37};
    }
};

using Colour = std::array<Estimate, 4>;
using Source = std::function<Colour(unsigned x, unsigned y)>;

inline bool is_known(const Estimate& estimate) { return estimate.error < DBL_MAX; }

inline Estimate srgb(const Estimate& in, bool encode) {
    const auto curve = [encode](double v) {
        if (encode) return v <= 0.0031308 ? v * 12.92 : 1.055 * std::pow(v, 1 / 2.4) - 0.055;
        return v <= 0.04045 ? v / 12.92 : std::pow((v + 0.055) / 1.055, 2.4);
    };
    const double out = curve(in.value);
    return Estimate{out, std::abs(curve(in.value + in.error) - curve(in.value - in.error)) +
                             4e-5 * std::abs(out)}
        .as_float();
}

/// The source's texels that one of the target depends on along an axis, and their weights.
inline std::vector<std::pair<unsigned, double>> taps(glcuda::Filter filter, unsigned index,
                                                     unsigned from, unsigned to) {
    if (filter == glcuda::Filter::nearest) return {{(2 * index + 1) * from / (2 * to), 1}};
    if (filter == glcuda::Filter::linear) {
        const double centre = std::clamp((index + 0.5) * from / to - 0.5, 0.0, from - 1.0);
        const auto first = static_cast<unsigned>(centre);
        return {{first - (first > 0 ? 1 : 0), 0},
                {first, 1 - (centre - first)},
                {std::min(first + 1, from - 1), centre - first}};
    }
    std::vector<std::pair<unsigned, double>> covered;
    for (unsigned i = 0; i < from; ++i)
        if ((i + 1) * to > index * from && i * to < (index + 1) * from) covered.emplace_back(i, 1);
    for (auto& tap : covered) tap.second /= static_cast<double>(covered.size());
    return covered;
}

inline Estimate peak(const std::vector<Estimate>& values, double zero) {
    Estimate best = values[0];
    for (const Estimate& one : values) {
        if (std::isnan(one.value) && is_known(one)) return one;
        if (std::abs(one.value - zero) > std::abs(best.value - zero)) best = one;
    }
    for (const Estimate& one : values) { // Floats may choose either of two that nearly tie.
        const double slack = one.error + best.error + 1e-6 * (std::abs(one.value) + std::abs(zero));
        if (!(std::abs(one.value - zero) + slack < std::abs(best.value - zero)) &&
            one.value != best.value)
            best.error += std::isfinite(one.value - best.value)
                              ? std::abs(one.value - best.value) + one.error
                              : HUGE_VAL;
        if (!is_known(one)) best.error = HUGE_VAL;
    }
    return best;
}

/// `zero` is what the range has made of 0.
inline Colour resample(const Source& source, glcuda::Filter filter, unsigned x, unsigned y,
                       const glcuda::Extent& from, const glcuda::Extent& to, double zero) {
    if (from.width == to.width && from.height == to.height) return source(x, y);
    const bool linear = filter == glcuda::Filter::linear;
    Colour sum{};
    std::vector<Estimate> seen[4];
    for (const auto& [j, up] : taps(filter, y, from.height, to.height))
        for (const auto& [i, across] : taps(filter, x, from.width, to.width)) {
            const Colour texel = source(i, j);
            if (filter == glcuda::Filter::nearest) return texel;
            for (unsigned c = 0; c < 4; ++c) {
                seen[c].push_back(texel[c]);
                sum[c].value += texel[c].value * up * across;
                if (std::isfinite(texel[c].value))
                    sum[c].error += texel[c].error +
                                    (linear ? 2e-5 : 2e-5 * up * across) * std::abs(texel[c].value);
                else if (linear || !is_known(texel[c])) sum[c].error = HUGE_VAL;
            }
        }
    for (unsigned c = 0; c < 4 && filter == glcuda::Filter::peak; ++c) sum[c] = peak(seen[c], zero);
    return sum;
}

/// What follows the resampling, up to the range of a target array.
inline Colour tint(Colour colour, const glcuda::CopyOptions& options) {
    bool has_nan = false, known = true;
    for (unsigned c = 0; c < 4; ++c) {
        known = known && is_known(colour[c]);
        if (is_known(colour[c])) colour[c] = colour[c].affine(options.scale[c], options.offset[c]);
        has_nan = has_nan || std::isnan(colour[c].value);
    }
    const auto take = [&](const glcuda::Color& given) {
        for (unsigned c = 0; c < 4; ++c) colour[c] = {given[c], known ? 0 : HUGE_VAL};
    };
    const auto size = static_cast<double>(options.colormap.size);
    if (has_nan && (options.nan_color || size > 0)) {
        take(options.nan_color.value_or(glcuda::Color{1, 0, 1, 1}));
    } else if (size > 0) {
        const auto index = [&](double value) {
            return static_cast<std::size_t>(std::clamp(value * size, 0.0, size - 1));
        };
        const double slack = colour[0].error + 1e-6;
        known = known && is_known(colour[0]) &&
                index(colour[0].value - slack) == index(colour[0].value + slack);
        take(options.colormap.colors[index(colour[0].value)]);
    } else if (options.nan_color && !known) {
        take({});
    }
    for (unsigned c = 0; c < 3 && options.srgb == glcuda::Srgb::encode; ++c)
        if (is_known(colour[c])) colour[c] = srgb(colour[c], true);
    return colour;
}

/// Whether `found` is `expected`, clamped to the limits and stored with steps of `spacing`.
inline bool matches_bounded(double found, const Estimate& expected, double least, double most,
                            double spacing) {
    const double value = std::isnan(expected.value) ? 0 : expected.value;
    return found >= std::clamp(value - expected.error, least, most) - 0.501 * spacing &&
           found <= std::clamp(value + expected.error, least, most) + 0.501 * spacing;
}

inline bool matches_real(double found, const Estimate& expected, double most, double spacing) {
    if (std::isnan(expected.value)) return std::isnan(found);
    if (std::isinf(expected.value)) return found == expected.value;
    // Either end of the estimate may overflow. Two peaks that nearly tie can differ in sign.
    if (found >= most && expected.value + expected.error > most) return true;
    if (found <= -most && expected.value - expected.error < -most) return true;
    return std::abs(found - expected.value) <= expected.error + 0.501 * spacing;
}

/// For a channel of an image. Where `by_gl`, GL's own conversion may be a whole step off.
inline bool matches_texel(double found, Colour colour, std::size_t c, const GLFormat& format,
                          bool by_gl) {
    Estimate expected = colour[c];
    const int bits = format.bits[c];
    const double steps = by_gl ? 2 : 1;
    if (!is_known(expected) || (by_gl && !std::isfinite(expected.value))) return true;
    if (format.type == GL_UNSIGNED_INT)
        return matches_bounded(found, expected, 0, std::ldexp(1, bits) - 1, 0);
    if (format.type == GL_INT)
        return matches_bounded(found, expected, -std::ldexp(1, bits - 1),
                               std::ldexp(1, bits - 1) - 1, 0);
    expected.error += 2e-7 * std::fmin(std::abs(expected.value), 1.0);
    if (format.transfer == GL_DEPTH_COMPONENT) expected.error += 2e-7; // It passes through a float.
    if (format.type == GL_SIGNED_NORMALIZED)
        return matches_bounded(std::max(found, -1.0), expected, -1, 1,
                               steps / (std::ldexp(1, bits - 1) - 1));
    if (format.type == GL_UNSIGNED_NORMALIZED || format.transfer == GL_DEPTH_COMPONENT)
        return matches_bounded(found, expected, 0, 1, steps / (std::ldexp(1, bits) - 1)) ||
               (format.type == GL_FLOAT && matches_real(found, expected, FLT_MAX, 0));
    if (bits >= 16) {
        const Type& type = types[bits == 16 ? 9 : 11];
        return matches_real(found, expected, type.most, steps * type.spacing(expected.value));
    }
    // The small floats have no sign. Three with one exponent are as coarse as the greatest of them.
    double greatest = std::max(expected.value, 0x1p-14);
    for (std::size_t other = 0; other < 3 && format.shared_exponent; ++other) {
        if (!is_known(colour[other]) || !std::isfinite(colour[other].value)) return true;
        greatest = std::max(greatest, colour[other].value + colour[other].error);
    }
    return !std::isfinite(expected.value) || greatest > 60000 ||
           matches_bounded(found, expected, 0, 65536,
                           2 * std::ldexp(greatest, format.shared_exponent ? -8 : 5 - bits));
}

} // namespace property
