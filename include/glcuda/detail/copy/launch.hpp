#pragma once

#include <glcuda/detail/common/kernels.hpp>
#include <glcuda/detail/copy/kernel/jobs.hpp>
#include <glcuda/detail/copy/uploaded_table.hpp>

#include <vector>

GLCUDA_BEGIN_DETAIL

static_assert(kernel::block_size == threads_in_block);

/// Jobs that run in one launch of one kernel.
class Launch {
public:
    explicit Launch(const char* const* ptx) noexcept : ptx_{ptx} {}

    /// Does all that could fail before `run`. Call it for each job that is to come.
    void prepare(const CudaContext& cuda, const Attempt& attempt) {
        if (function_ == nullptr) function_ = load_kernel(cuda, ptx_, "glcuda_copy", attempt);
        ++expected_jobs_;
    }

    GLCUDA_OUTLINE void add(kernel::Job job, unsigned slices) {
        job.blocks_across = (job.to.width - 1) / block_width(job) + 1;
        job.blocks_in_slice = job.blocks_across * ((job.to.height - 1) / block_height(job) + 1);
        job.first_block = blocks_;
        blocks_ += job.blocks_in_slice * slices * job.lanes;
        if (jobs_.empty()) jobs_.reserve(expected_jobs_);
        jobs_.push_back(job);
    }

    /// Many jobs go in a table. In a graph they take several launches, which need no memory.
    GLCUDA_OUTLINE void run(const CudaContext& cuda, CUstream stream,
                            const Attempt& attempt) const {
        static constexpr std::size_t room = kernel::Batch::room;
        if (jobs_.empty()) return;
        kernel::Batch batch{};
        if (jobs_.size() > room && !is_capturing(stream)) {
            const UploadedTable table{cuda, jobs_.data(), jobs_.size() * sizeof jobs_[0], stream,
                                      attempt};
            batch.count = static_cast<unsigned>(jobs_.size());
            batch.table = table.address();
            return launch(function_, blocks_, batch, stream, attempt);
        }
        for (std::size_t first = 0; first < jobs_.size(); first += room) {
            const unsigned start = jobs_[first].first_block;
            const unsigned end =
                first + room < jobs_.size() ? jobs_[first + room].first_block : blocks_;
            for (batch.count = 0; batch.count < room && first + batch.count < jobs_.size();
                 ++batch.count) {
                batch.jobs[batch.count] = jobs_[first + batch.count];
                batch.jobs[batch.count].first_block -= start;
            }
            launch(function_, end - start, batch, stream, attempt);
        }
    }

private:
    const char* const* ptx_;
    CUfunction function_ = nullptr;
    std::vector<kernel::Job> jobs_;
    std::size_t expected_jobs_ = 0;
    unsigned blocks_ = 0;
};

GLCUDA_END_DETAIL
