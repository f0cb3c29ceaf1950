#pragma once

#include <glcuda/detail/cuda/kernels.hpp>

GLCUDA_BEGIN_DETAIL

/// The jobs of one launch.
class Launch {
public:
    void prepare(const CudaContext& cuda, const Kernels::Name& name, const Attempt& attempt) {
        if (function_ == nullptr) function_ = Kernels::load(cuda, name, attempt);
    }

    void add(const kernel::Job& added, unsigned slices) {
        kernel::Job& job = jobs_.emplace_back(added);
        job.blocks_across = (job.to.width - 1) / kernel::tile_size + 1;
        job.blocks_in_slice = job.blocks_across * ((job.to.height - 1) / kernel::tile_size + 1);
        job.first_block = blocks_;
        blocks_ += job.blocks_in_slice * slices;
    }

    /// A graph keeps a launch's argument but not a table, so there many jobs take several launches.
    void run(const CudaContext& cuda, CUstream stream, const Attempt& attempt) const {
        constexpr std::size_t room = kernel::Batch::room;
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
};

/// The jobs of one direction of a batch. Those that blend take a slower kernel of their own.
class TexelJobs {
public:
    /// Does all that could fail before `run`.
    void prepare(const CudaContext& cuda, bool blends, const Attempt& attempt) {
        plain_.prepare(cuda, Kernels::copy, attempt);
        if (blends) blending_.prepare(cuda, Kernels::blending_copy, attempt);
    }

    void add(const kernel::Job& job, unsigned slices) {
        (job.resampling == kernel::Job::linear ? blending_ : plain_).add(job, slices);
    }

    void run(const CudaContext& cuda, CUstream stream, const Attempt& attempt) const {
        plain_.run(cuda, stream, attempt);
        blending_.run(cuda, stream, attempt);
    }

private:
    Launch plain_, blending_;
};

GLCUDA_END_DETAIL
