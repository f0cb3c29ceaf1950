#pragma once

#include <glcuda/detail/cuda/kernels.hpp>

GLCUDA_BEGIN_DETAIL

/// The kernel jobs of one direction of a batch, which run in one launch.
class TexelJobs {
public:
    /// Does all that could fail before `run`. Only jobs that blend need the larger kernel.
    void prepare(const CudaContext& cuda, bool blends, const Attempt& attempt) {
        if (function_ == nullptr || (blends && !blends_))
            function_ =
                Kernels::load(cuda, blends ? Kernels::blending_copy : Kernels::copy, attempt);
        blends_ = blends_ || blends;
    }

    void add(kernel::Job job, unsigned slices) {
        job.plain = job.plain && !blends_;
        job.blocks_across = (job.to.width - 1) / kernel::tile_size + 1;
        job.blocks_in_slice = job.blocks_across * ((job.to.height - 1) / block_height(job) + 1);
        job.first_block = blocks_;
        blocks_ += job.blocks_in_slice * slices;
        jobs_.push_back(job);
    }

    /// A graph keeps a launch's argument but not a table, so there many jobs take several launches.
    void run(const CudaContext& cuda, CUstream stream, const Attempt& attempt) const {
        static constexpr std::size_t room = kernel::Batch::room;
        kernel::Batch batch{};
        if (jobs_.size() > room && !is_capturing(stream)) {
            batch.count = static_cast<unsigned>(jobs_.size());
            return Kernels::with_table(cuda, jobs_.data(), jobs_.size(), stream, attempt,
                                       [&](CUdeviceptr table) {
                                           batch.table = table;
                                           launch(function_, blocks_, batch, stream, attempt);
                                       });
        }
        for (std::size_t first = 0; first < jobs_.size(); first += room) {
            const unsigned start = jobs_[first].first_block;
            for (batch.count = 0; batch.count < room && first + batch.count < jobs_.size();
                 ++batch.count)
                (batch.jobs[batch.count] = jobs_[first + batch.count]).first_block -= start;
            launch(function_,
                   (first + room < jobs_.size() ? jobs_[first + room].first_block : blocks_) -
                       start,
                   batch, stream, attempt);
        }
    }

private:
    std::vector<kernel::Job> jobs_;
    unsigned blocks_ = 0;
    CUfunction function_ = nullptr;
    bool blends_ = false;
};

GLCUDA_END_DETAIL
