// The second step of a copy. It gets everything that the copy will need, and so does whatever else
// could fail before anything is written.
#pragma once

#include <glcuda/detail/copy/conversion.hpp>
#include <glcuda/detail/copy/kernel/ptx.hpp>
#include <glcuda/detail/copy/launch.hpp>
#include <glcuda/detail/copy/validate.hpp>
#include <glcuda/detail/copy/workspace.hpp>

GLCUDA_BEGIN_DETAIL

/// What the copies of one direction share.
struct DirectionPlan {
    [[nodiscard]] Launch& launch_of(const kernel::Job& job) noexcept {
        return job.to_video ? video : needs_full_kernel(job) ? full : basic;
    }

    Launch basic{copy_ptx}, full{full_copy_ptx}, video{to_video_ptx};
    LinkPtr scratch; ///< The buffer between the kernel and the GL passes.
    std::size_t scratch_bytes = 0;
};

/// Loads the kernels that a step's jobs will need.
GLCUDA_OUTLINE inline void prepare_jobs(const ImageStep& step, DirectionPlan& direction,
                                        const CudaContext& cuda) {
    // A batch may have thousands of steps, and most can be told without working out their jobs.
    if (!step.request->options.resize && !step.texels.packed && !is_yuv(step.piece.array) &&
        !changes_values(*step.request))
        return direction.basic.prepare(cuda, step.attempt());
    const Conversion conversion{
        step.piece, {}, step.image->storage.format, step.texels, *step.request};
    direction.launch_of(conversion.job()).prepare(cuda, step.attempt());
    if (conversion.has_chroma_job())
        direction.launch_of(conversion.chroma_job()).prepare(cuda, step.attempt());
}

struct CopyPlan {
    CopySteps steps;
    DirectionPlan from_gl{}, to_gl{};
    std::shared_ptr<Workspace> workspace{}; ///< Null unless an image takes a GL pass.
    std::vector<Link*> links{};             ///< All that the hand-over maps.

    [[nodiscard]] DirectionPlan& direction(bool is_to_gl) noexcept {
        return is_to_gl ? to_gl : from_gl;
    }
};

GLCUDA_OUTLINE inline void plan_copies(CopyPlan& plan, const CopiedObjects& objects,
                                       const CudaContext& cuda) {
    for (const CopiedObject& object : objects.all()) {
        if (object.takes_pass()) {
            if (!plan.workspace) plan.workspace = Workspace::of(object.link->spec.placement);
            object.link->backing.memory = plan.workspace;
        } else if (object.link) {
            plan.links.push_back(object.link.get());
        }
    }
    for (BufferStep& step : plan.steps.buffers) step.copy.prepare(cuda);
    for (ImageStep& step : plan.steps.images) {
        DirectionPlan& direction = plan.direction(step.to_gl());
        prepare_jobs(step, direction, cuda);
        if (!step.image->takes_pass()) continue;
        const Extent size = step.piece.box.extent;
        step.scratch_offset = direction.scratch_bytes;
        direction.scratch_bytes +=
            round_up(buffer_pitch(step.texels, size) * size.height * size.depth, 256);
    }
    for (const bool to_gl : {false, true}) {
        DirectionPlan& direction = plan.direction(to_gl);
        if (direction.scratch_bytes == 0) continue;
        direction.scratch = plan.workspace->scratch(to_gl, direction.scratch_bytes, {"copy"});
        plan.links.push_back(direction.scratch.get());
    }
    if (plan.workspace) plan.workspace->tools().trim();
}

GLCUDA_END_DETAIL
