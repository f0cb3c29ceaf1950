// The work of one thread of the three kernels that copy texels. For host and device.
#pragma once

#include <glcuda/detail/copy/kernel/resample.hpp>
#include <glcuda/detail/copy/kernel/video.hpp>

GLCUDA_BEGIN_DETAIL

namespace kernel {

/// The texels of the target that one thread works on.
struct Task {
    Place place;
    unsigned rows; ///< How many lie in the region: 0 to `rows_per_thread`, or more for all.
    unsigned lane; ///< Which share of their taps it takes.
};

/// `block` counts from the job's first.
GLCUDA_STEP Task task_of(const Job& job, unsigned block, unsigned thread) {
    Task task;
    task.place.z = block / job.blocks_in_slice;
    block -= task.place.z * job.blocks_in_slice;
    const unsigned up = block / job.blocks_across,
                   top = up * block_height(job) + thread / tile_size * rows_per_thread;
    task.place.x = (block - up * job.blocks_across) * tile_size + thread % tile_size;
    task.rows = task.place.x < job.to.width && top < job.to.height ? job.to.height - top : 0;
    GLCUDA_EACH_ROW task.place.y[row] = row < task.rows ? top + row : top;
    task.lane = 0;
    return task;
}

GLCUDA_STEP void assume_four_bytes(Operand& operand) {
    operand.type = ElementType::uint8;
    operand.texel_size = 4;
    operand.packing = Operand::not_packed;
    operand.wide = false;
    operand.chroma.u = 0;
}

/// For a `plain` job. Waiting for memory is most of its time, so each thread has two columns in
/// flight. What the job is known to be is spelt out, for the compiler to drop the other cases.
template <class Machine>
GLCUDA_STEP void copy_plain_texels(const Job& given, unsigned x, unsigned top, unsigned z) {
    Job job;
    job.from = given.from;
    assume_four_bytes(job.from);
    job.from.channels = job.from.channels < 4 ? 3 : 4;
    const unsigned height = given.to.height;
    Column columns[2] = {};
    GLCUDA_EACH(i, 2) {
        Place place{x, {}, z};
        GLCUDA_EACH_ROW {
            const unsigned y = top + i * tile_size + row;
            place.y[row] = y < height ? y : top;
        }
        load<Machine>(job, place, columns[i]);
    }
    Machine::forget_loads();
    job.to = given.to;
    assume_four_bytes(job.to);
    GLCUDA_EACH(i, 2) {
        Place place{x, {}, z};
        GLCUDA_EACH_ROW place.y[row] = top + i * tile_size + row;
        if (job.from.channels < 4) GLCUDA_EACH_ROW columns[i].values[row][3] = given.opaque;
        if (job.from.bgr != job.to.bgr) swap_red_and_blue(columns[i]);
        if (job.to.kind != Operand::channels_apart && place.y[0] < height)
            store<Machine>(job, place, height - place.y[0], columns[i]);
    }
}

/// All that a thread of the video kernel does. It takes two columns side by side.
template <class Machine>
GLCUDA_STEP void copy_to_video(const Job& given, unsigned block, unsigned thread) {
    const Task task = task_of(given, block, thread);
    const unsigned x = 2 * task.place.x, top = task.place.y[0], z = task.place.z;
    Job job;
    job.from = given.from;
    assume_four_bytes(job.from);
    const unsigned width = given.to.width, height = given.to.height;
    if (task.rows == 0 || x >= width || job.from.kind == Operand::channels_apart) return;
    Column columns[2] = {};
    GLCUDA_EACH(i, 2) {
        Place place{x + i < width ? x + i : x, {}, z};
        GLCUDA_EACH_ROW place.y[row] = top + row < height ? top + row : height - 1;
        load<Machine>(job, place, columns[i]);
    }
    Machine::forget_loads();
    store_video<Machine>(given, columns, x, top, z);
}

/// All that a thread of the basic kernel does.
template <class Machine>
GLCUDA_STEP void copy_texels(const Job& job, unsigned block, unsigned thread) {
    const Task task = task_of(job, block, thread);
    if (task.rows == 0) return;
    if (job.plain)
        return copy_plain_texels<Machine>(job, task.place.x, task.place.y[0], task.place.z);

    Place source = task.place;
    if (job.resampling == Job::nearest) {
        source.x = nearest_of(source.x, job.from.width, job.to.width);
        GLCUDA_EACH_ROW source.y[row] = nearest_of(source.y[row], job.from.height, job.to.height);
    }
    Column column{};
    fetch<Machine, false>(job, source, column);
    deliver<Machine, false>(job, task.place, task.rows, column);
}

// A thread of the full kernel calls the next two. Between them, if the job has several lanes, the
// threads of a block put their columns in `shares` and wait for each other.

/// With several lanes, that many blocks cover one square of texels.
template <class Machine>
GLCUDA_STEP Task gather_taps(const Job& job, unsigned block, unsigned thread, Column& column) {
    unsigned lane = 0;
    if (job.lanes > 1) {
        const unsigned columns = block_size / job.lanes;
        lane = thread / columns;
        thread = block % job.lanes * columns + thread % columns;
        block /= job.lanes;
    }
    Task task = task_of(job, block, thread);
    task.lane = lane;
    if (task.rows > 0) resample<Machine>(job, task.place, lane, column);
    return task;
}

template <class Machine>
GLCUDA_STEP void finish_texels(const Job& job, const Task& task, unsigned thread,
                               const Column* shares, Column& column) {
    if (task.rows == 0 || task.lane != 0) return;
    GLCUDA_LOOP for (unsigned lane = 1; lane < job.lanes; ++lane) {
        const Column& share = shares[thread + lane * (block_size / job.lanes)];
        GLCUDA_EACH_ROW combine<Machine>(job, share.values[row], 1, false, column.values[row]);
    }
    deliver<Machine, true>(job, task.place, task.rows, column);
}

/// The index of the job that a block belongs to.
template <class Jobs>
GLCUDA_STEP unsigned find_job(const Jobs& jobs, unsigned count, unsigned block) {
    unsigned low = 0;
    while (count > 1) {
        const unsigned half = count / 2;
        if (jobs[low + half].first_block <= block) low += half;
        count -= half;
    }
    return low;
}

} // namespace kernel

GLCUDA_END_DETAIL
