// The kernel that keeps a mirrored buffer up to date. It is compiled for the GPU and for the test
// double, and includes no standard header.
#pragma once

#include <glcuda/detail/core/config.hpp>

GLCUDA_BEGIN_DETAIL

namespace kernel {

/// Writes to `target` the bytes of `now` that differ from `before`. Those two are whole
/// allocations, and so aligned; `target` need not be.
struct Merge {
    unsigned char* target;
    const unsigned char *now, *before;
    unsigned long long bytes;
};

GLCUDA_HOST_DEVICE inline void merge(const Merge& job, unsigned long long thread,
                                     unsigned long long threads) {
    for (unsigned long long word = 4 * thread; word < job.bytes; word += 4 * threads) {
        if (word + 4 <= job.bytes && *reinterpret_cast<const unsigned*>(job.now + word) ==
                                         *reinterpret_cast<const unsigned*>(job.before + word))
            continue;
        for (unsigned long long i = word; i < word + 4 && i < job.bytes; ++i)
            if (job.now[i] != job.before[i]) job.target[i] = job.now[i];
    }
}

} // namespace kernel

GLCUDA_END_DETAIL
