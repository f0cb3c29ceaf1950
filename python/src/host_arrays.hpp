// Arrays in ordinary host memory, which kernels cannot reach.
#pragma once

#include "binding.hpp"

#include <deque>

namespace binding {

/// Stands in for the host arrays of one batch with arrays in pinned memory.
class HostArrays {
public:
    HostArrays() = default;
    HostArrays(const HostArrays&) = delete;
    HostArrays& operator=(const HostArrays&) = delete;

    /// Keeps the pinned memory for the next batch, since allocating it takes milliseconds.
    ~HostArrays();

    /// Frees what has been kept, and returns how many blocks that was.
    static std::size_t free_spares();

    /// Changes a tensor in host memory so that kernels can reach it. Unless it is pinned already,
    /// it then describes a stand-in, which has its elements if it is to be read.
    void make_reachable(DLTensor& tensor, bool is_written, const core::ContextPtr& cuda,
                        CUstream stream);

    /// Waits for the copies in `stream`, and gives the arrays what was written to their stand-ins.
    void finish(CUstream stream) const;

private:
    struct Block {
        core::CudaHandle<void*> memory;
        std::size_t bytes = 0;
    };

    /// The strides count elements. An axis that repeats one element does so in the stand-in too.
    struct StandIn {
        DLTensor array;
        std::vector<std::int64_t> array_strides, own_strides;
        Block block;
        bool is_written;
    };

    static std::vector<Block>& spares();
    static Block take_block(std::size_t bytes, const core::ContextPtr& cuda);
    static void copy_elements(const StandIn& stand_in);

    std::deque<StandIn> stand_ins_;
};

} // namespace binding
