// Defines the functions of api.hpp for frame queues.
#pragma once

#include <glcuda/detail/api.hpp>
#include <glcuda/detail/queue/attachment.hpp>

// NOLINTBEGIN(misc-definitions-in-headers): GLCUDA_API is `inline`, or this is included once.
GLCUDA_BEGIN_API

GLCUDA_API PartShape buffer_part(std::size_t count, std::size_t size) {
    return {checked_bytes(count, size, {"size a frame"})};
}

GLCUDA_API PartShape image_part(const Extent& extent, unsigned gl_format) {
    if (gl_format == 0)
        fail(Reason::unsupported_format, {"make a frame queue"},
             "its format is 0. Give one such as GL_RGBA8.");
    return {0, extent, gl_format};
}

GLCUDA_API QueuePtr make_queue(const std::vector<PartShape>& parts,
                               const std::vector<Element>& texels, const QueueOptions& options) {
    keep_module_loaded();
    return std::make_shared<Queue>(parts, texels, options);
}

GLCUDA_API std::vector<PartShape> parts_of(const Queue& queue) { return queue.shapes(); }
GLCUDA_API void resize_queue(Queue& queue, const std::vector<PartShape>& parts) {
    queue.resize(parts);
}
GLCUDA_API void close_queue(Queue& queue) noexcept { queue.close(false); }
GLCUDA_API void fail_queue(Queue& queue) noexcept { queue.close(true); }

GLCUDA_API AttachmentPtr attach_to_queue(const QueuePtr& queue, QueueSide side, CUstream stream) {
    require_not_forked({"open a frame queue"});
    const bool writes = side == QueueSide::producer;
    if (stream == nullptr)
        return std::make_shared<QueueAttachment>(std::make_shared<GLSide>(queue, writes));
    return std::make_shared<QueueAttachment>(std::make_shared<CudaSide>(queue, writes, stream));
}

GLCUDA_API bool is_finished(const AttachmentPtr& attachment) {
    return !attachment || attachment->is_finished();
}

GLCUDA_API FramePtr acquire_frame(const AttachmentPtr& attachment, double seconds) {
    using Clock = Ring::Clock;
    const Attempt attempt{"acquire a frame"};
    require_not_forked(attempt);
    // The deadline lies in the past, unless the caller has given time to wait.
    Clock::time_point deadline;
    if (seconds > 1e9) deadline = (Clock::time_point::max)();
    else if (seconds > 0)
        deadline = Clock::now() + std::chrono::duration_cast<Clock::duration>(
                                      std::chrono::duration<double>{seconds});
    return attachment ? attachment->acquire(deadline, attempt) : nullptr;
}

GLCUDA_API bool is_held(const FramePtr& frame) noexcept {
    return frame && frame->slot() != nullptr;
}

inline HeldFrame& require_held(const FramePtr& frame) {
    if (!is_held(frame))
        fail(Reason::not_mapped, {"use a frame"},
             "it is empty, published or released. Test what acquire() returns before using it.");
    return *frame;
}

inline Part& part_at(const FramePtr& frame, std::size_t part) {
    return require_held(frame).slot()->parts.at(part);
}

GLCUDA_API void publish_frame(const FramePtr& frame) { require_held(frame).finish(true); }
GLCUDA_API void release_frame(const FramePtr& frame) { require_held(frame).finish(false); }
GLCUDA_API unsigned long long number_of(const FramePtr& frame) {
    return require_held(frame).slot()->number;
}
GLCUDA_API StreamSet& streams_of(const FramePtr& frame) { return require_held(frame).streams(); }

GLCUDA_API PartShape shape_at(const FramePtr& frame, std::size_t part) {
    PartShape shape = part_at(frame, part).shape;
    shape.bytes = part_at(frame, part).filled;
    return shape;
}

GLCUDA_API UntypedView view_at(const FramePtr& frame, std::size_t part) {
    return part_at(frame, part).view();
}
GLCUDA_API unsigned gl_name_at(const FramePtr& frame, std::size_t part) {
    return part_at(frame, part).resource->object().name;
}
GLCUDA_API Transport transport_at(const FramePtr& frame, std::size_t part) {
    return part_at(frame, part).resource->link()->transport();
}
GLCUDA_API std::shared_ptr<void> keep_memory_at(const FramePtr& frame, std::size_t part) {
    return part_at(frame, part).block();
}

GLCUDA_API void truncate_part(const FramePtr& frame, std::size_t part, std::size_t count,
                              std::size_t size) {
    Part& buffer = part_at(frame, part);
    if (count > buffer.shape.bytes / size)
        fail(Reason::out_of_range, {"truncate a frame"}, "it has room for ",
             buffer.shape.bytes / size, " elements, not ", count, ". Resize the queue first.");
    buffer.filled = count * size;
}

GLCUDA_END_API
// NOLINTEND(misc-definitions-in-headers)
