// Makes one texel of the target from several of the source, its taps. For host and device.
#pragma once

#include <glcuda/detail/copy/kernel/colors.hpp>

GLCUDA_BEGIN_DETAIL

namespace kernel {

GLCUDA_STEP unsigned nearest_of(unsigned index, unsigned from, unsigned to) {
    return static_cast<unsigned>((2ULL * index + 1) * from / (2ULL * to));
}

/// The taps of a target's texel along one axis.
struct Taps {
    unsigned first, count;
    float share; ///< Of each in the result, or of the second for `linear`.
};

template <class Machine>
GLCUDA_STEP Taps taps_of(Job::Resampling resampling, unsigned index, unsigned from, unsigned to,
                         unsigned most, float step) {
    unsigned first = index * most, end = first + most;
    if (resampling == Job::linear) {
        const float centre =
            Machine::clamp(Machine::fma(static_cast<float>(index) + 0.5F, step, -0.5F), 0,
                           static_cast<float>(from - 1));
        first = static_cast<unsigned>(centre);
        return {first, first + 1 < from ? 2U : 1U, centre - static_cast<float>(first)};
    }
    if (resampling == Job::nearest || resampling >= Job::area) {
        // Twice the position of the texel's near edge or centre, and of its far edge.
        const bool centred = resampling == Job::nearest;
        first = static_cast<unsigned>((2ULL * index + (centred ? 1 : 0)) * from / (2ULL * to));
        end = centred ? first + 1 : static_cast<unsigned>(((index + 1ULL) * from + to - 1) / to);
    }
    const unsigned count = (end < from ? end : from) - first;
    return {first, count, Machine::reciprocal(static_cast<float>(count))};
}

GLCUDA_STEP float weight_of(const Job& job, const Taps& taps, unsigned tap) {
    if (tap >= taps.count) return 0;
    return job.resampling == Job::linear && tap == 0 ? 1 - taps.share : taps.share;
}

/// The one of greater magnitude, or the positive one of two alike. NaN is greater than any.
template <class Machine> GLCUDA_STEP float peak_of(float kept, float value, float zero) {
    const float beyond = 0.5F * kept + 0.5F * value - zero;
    const bool wins = value > kept ? !(beyond < 0) : value < kept && beyond < 0;
    return wins || Machine::is_nan(value) ? value : kept;
}

/// Takes a tap, or another thread's result, into one row of `result`.
template <class Machine>
GLCUDA_STEP void combine(const Job& job, const unsigned (&texel)[4], float weight, bool is_first,
                         unsigned (&result)[4]) {
    if (job.resampling == Job::peak) GLCUDA_EACH(c, 4)
    result[c] = is_first ? texel[c]
                         : Machine::bits(peak_of<Machine>(Machine::real(result[c]),
                                                          Machine::real(texel[c]), job.peak_zero));
    else if (weight != 0) GLCUDA_EACH(c, 4) result[c] =
        Machine::bits(Machine::fma(Machine::real(texel[c]), weight, Machine::real(result[c])));
}

/// Combines every `job.lanes`-th tap of a thread's texels, starting with tap `lane`.
template <class Machine>
GLCUDA_STEP void resample(const Job& job, const Place& target, unsigned lane, Column& result) {
    const Taps across = taps_of<Machine>(job.resampling, target.x, job.from.width, job.to.width,
                                         job.taps_x, job.source_step_x);
    Taps up[rows_per_thread];
    GLCUDA_EACH_ROW up[row] = taps_of<Machine>(job.resampling, target.y[row], job.from.height,
                                               job.to.height, job.taps_y, job.source_step_y);

    bool is_first = true;
    GLCUDA_LOOP for (unsigned x = lane, y = 0;; x += job.lanes, is_first = false) {
        // Without this, the compiler would keep the whole job in registers.
        Machine::forget_loads();
        if (x >= job.taps_x) {
            const unsigned rows = job.lanes == 1 ? 1 : x / job.taps_x;
            y += rows;
            x -= rows * job.taps_x;
        }
        if (y >= job.taps_y) break;

        // Past its last tap, a texel takes its first again. That changes no peak, and has no
        // weight.
        Place place{across.first + (x < across.count ? x : 0), {}, target.z};
        GLCUDA_EACH_ROW place.y[row] = up[row].first + (y < up[row].count ? y : 0);
        Column column{};
        fetch<Machine, true>(job, place, column);
        GLCUDA_EACH_ROW combine<Machine>(job, column.values[row],
                                         weight_of(job, across, x) * weight_of(job, up[row], y),
                                         is_first, result.values[row]);
    }
}

} // namespace kernel

GLCUDA_END_DETAIL
