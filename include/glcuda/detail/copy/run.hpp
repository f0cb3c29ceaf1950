// The last step of a copy: GL's passes from images, one hand-over with a launch for each direction,
// GL's passes to images, and their mipmaps.
#pragma once

#include <glcuda/detail/copy/plan.hpp>
#include <glcuda/detail/core/hand_over.hpp>
#include <glcuda/detail/core/stream_set.hpp>

GLCUDA_BEGIN_DETAIL

inline ImageBox image_box_of(const ImageStep& step) noexcept {
    return {step.image->object, &step.image->storage, step.piece.box};
}

inline Pixels scratch_of(const ImageStep& step, const DirectionPlan& direction) noexcept {
    return {step.texels, direction.scratch->spec.object.name, step.scratch_offset};
}

/// Fills the scratch buffer. It also makes sure that `write_images` will not be refused.
GLCUDA_OUTLINE inline void read_images(const CopyPlan& plan) {
    std::optional<GLPass> pass;
    const CopyGL& api = plan.workspace->api();
    for (const ImageStep& step : plan.steps.images) {
        if (!step.image->takes_pass() ||
            (step.to_gl() &&
             !GLPass::may_refuse_write(api, step.image->object, step.image->storage)))
            continue;
        if (!pass) pass.emplace(api, plan.workspace->tools());
        if (step.to_gl()) pass->prepare_write(image_box_of(step), step.attempt());
        else pass->read(image_box_of(step), scratch_of(step, plan.from_gl), step.attempt());
    }
    if (pass) pass->finish({"copy"});
}

GLCUDA_OUTLINE inline void write_images(const CopyPlan& plan) {
    GLPass pass{plan.workspace->api(), plan.workspace->tools()};
    for (const ImageStep& step : plan.steps.images)
        if (step.to_gl() && step.image->takes_pass())
            pass.write(scratch_of(step, plan.to_gl), image_box_of(step), step.attempt());
    pass.finish({"copy"});
}

/// The addresses and surfaces in a job are known only while the objects are mapped.
GLCUDA_OUTLINE inline void add_jobs(const ImageStep& step, CUdeviceptr colormap,
                                    DirectionPlan& direction) {
    const Box& box = step.piece.box;
    const auto add = [&](const Piece& piece, const kernel::Operand& image) {
        const Conversion conversion{piece, image, step.image->storage.format, step.texels,
                                    *step.request};
        kernel::Job job = conversion.job();
        job.colormap = colormap;
        direction.launch_of(job).add(job, piece.array.extent.depth);
        if (!conversion.has_chroma_job()) return;
        job = conversion.chroma_job();
        job.colormap = colormap;
        direction.launch_of(job).add(job, piece.array.extent.depth);
    };
    if (step.image->takes_pass()) {
        const auto* start =
            reinterpret_cast<const void*>(direction.scratch->backing.address + step.scratch_offset);
        return add(step.piece, linear_operand(DeviceArray::interleaved(
                                   start, step.texels.type, box.extent, step.texels.channels,
                                   buffer_pitch(step.texels, box.extent))));
    }
    ImageArrays& arrays = *step.image->arrays;
    const Attempt attempt = step.attempt();
    const unsigned target = arrays.object.target;
    kernel::Operand image{};
    image.x = box.x;
    image.y = box.y;
    image.kind = target == gl::texture_3d         ? kernel::Operand::surface_3d
                 : target == gl::texture_2d_array ? kernel::Operand::surface_layers
                                                  : kernel::Operand::surface_2d;
    if (target != gl::texture_cube_map) {
        image.z = box.z;
        image.address = arrays.surface(arrays.whole_level(box.level, attempt), attempt);
        return add(step.piece, image);
    }
    for (unsigned face = 0; face < box.extent.depth; ++face) {
        Piece piece = step.piece;
        if (piece.columns == 0) piece.array = piece.slices(face, 1);
        image.address = arrays.surface(arrays.layer(box.z + face, box.level, attempt), attempt);
        add(piece, image);
    }
}

GLCUDA_OUTLINE inline void launch_all(CopyPlan& plan, const CudaContext& cuda, CUstream stream) {
    std::map<std::pair<const Color*, std::size_t>, UploadedTable> colormaps;
    for (const ImageStep& step : plan.steps.images) {
        const Colormap& table = step.request->options.colormap;
        CUdeviceptr colors = 0;
        if (table.size > 0)
            colors = colormaps
                         .try_emplace({table.colors, table.size}, cuda, table.colors,
                                      table.size * sizeof(Color), stream, step.attempt())
                         .first->second.address();
        add_jobs(step, colors, plan.direction(step.to_gl()));
    }
    for (const bool to_gl : {false, true}) {
        plan.direction(to_gl).basic.run(cuda, stream, {"copy"});
        plan.direction(to_gl).full.run(cuda, stream, {"copy"});
        plan.direction(to_gl).video.run(cuda, stream, {"copy"});
        for (const BufferStep& step : plan.steps.buffers)
            if (step.copy.to_gl == to_gl) step.copy.run(step.buffer->pointer(), stream);
    }
}

/// `scope` has made `cuda` current.
GLCUDA_OUTLINE inline void run_plan(CopyPlan& plan, const ContextPtr& cuda,
                                    const ContextScope& scope, CUstream stream) {
    const Attempt attempt{"copy"};
    if (plan.workspace) read_images(plan);

    // A default stream means that of the caller's context, whose work may have made the array.
    StreamSet streams{cuda, stream};
    if (scope.callers() != cuda->get()) streams.join(stream, scope, attempt);
    const auto hand_over_and_launch = [&] {
        if (plan.links.empty()) return launch_all(plan, *cuda, stream);
        const GL& api = plan.links.front()->spec.placement.group->gl();
        HandOver hand_over;
        for (Link* link : plan.links) hand_over.add(*link);
        hand_over.begin(api, stream, attempt);
        try {
            launch_all(plan, *cuda, stream);
        } catch (...) {
            report_failure_of([&] { hand_over.end(api, stream, attempt); });
            throw;
        }
        hand_over.end(api, stream, attempt);
    };
    streams.in_between(hand_over_and_launch, attempt);
    if (plan.to_gl.scratch) write_images(plan);
}

GLCUDA_OUTLINE inline void rebuild_mipmaps(const CopiedObject& texture, CopiedObjects& objects) {
    const CopyGL& api = texture.resource->group().gl<CopyGL>();
    const Attempt attempt = texture.attempt(true);
    const auto lacks_levels = [&] {
        const TextureQuery query{api, texture.object};
        return !query.is_immutable() &&
               query.count_levels(texture.storage) < query.most_levels(texture.storage);
    };
    // GL does not add levels to a registered texture. The next use registers it again.
    const bool must_grow = lacks_levels();
    if (must_grow && texture.link->is_registration()) objects.unregister(texture);
    const GLErrorTrap trap{api};
    GLScope scope{api};
    scope.bind_image(texture.object);
    api.generate_mipmap(texture.object.target);
    trap.check(attempt,
               "It has the new texels, but glGenerateMipmap was refused. Copy without mipmaps.");
    if (must_grow && lacks_levels())
        fail(Reason::gl_failure, attempt,
             "it has the new texels, but GL added no levels. Call allow_resize() on the texture's "
             "other registrations first.");
}

/// The CUDA context that a batch runs in: that of its first target.
GLCUDA_OUTLINE inline ContextPtr context_for(const CopyRequest& first) {
    const Attempt attempt{"copy"};
    if (first.kind == CopyRequest::Kind::image_list && first.list.empty())
        return ambient_context(attempt);
    const CopyTarget& target = first.list.empty() ? first.target : first.list.front();
    if (!target.is_view) return require_resource(target.resource, "copy with").cuda();
    if (target.view.is_image) return target.view.image.live_arrays()->cuda;
    return context_of(ambient_context(attempt), target.view.address, target.view.bytes, attempt);
}

GLCUDA_END_DETAIL
