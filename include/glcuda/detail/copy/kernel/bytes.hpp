// The work of one thread of the two kernels that only move bytes. For host and device.
#pragma once

#include <glcuda/detail/copy/kernel/jobs.hpp>

GLCUDA_BEGIN_DETAIL

namespace kernel {

template <class T> GLCUDA_HOST_DEVICE inline T& at(Address address) {
    return *reinterpret_cast<T*>(address);
}

struct alignas(16) Sixteen {
    unsigned words[4];
};

GLCUDA_HOST_DEVICE inline void gather(const Gather& job, Count thread, Count threads) {
    for (Count index = thread; index < job.count; index += threads) {
        Address strided = job.strided;
        Count rest = index;
        for (unsigned axis = 0; axis < Gather::most_axes; ++axis) {
            if (axis == job.axes) break;
            const Count outer = axis + 1 < job.axes ? rest / job.sizes[axis] : 0;
            strided += (rest - outer * job.sizes[axis]) * static_cast<Count>(job.steps[axis]);
            rest = outer;
        }
        const Address dense = job.dense + index * job.unit;
        const Address to = job.to_dense ? dense : strided, from = job.to_dense ? strided : dense;
        switch (job.unit) {
        case 1: at<unsigned char>(to) = at<unsigned char>(from); break;
        case 2: at<unsigned short>(to) = at<unsigned short>(from); break;
        case 4: at<unsigned>(to) = at<unsigned>(from); break;
        case 8: at<Count>(to) = at<Count>(from); break;
        default: at<Sixteen>(to) = at<Sixteen>(from);
        }
    }
}

} // namespace kernel

GLCUDA_END_DETAIL
