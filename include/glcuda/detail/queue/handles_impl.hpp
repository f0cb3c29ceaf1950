#pragma once

#include <glcuda/detail/queue/handles.hpp>
#include <glcuda/detail/queue/sides.hpp>

#include <exception>

// NOLINTBEGIN(misc-definitions-in-headers)
GLCUDA_BEGIN_DETAIL

GLCUDA_DEFINE PartShape buffer_part(std::size_t count, std::size_t size) {
    return {checked_bytes(count, size, {"size a frame"})};
}

GLCUDA_DEFINE PartShape image_part(const Extent& extent, unsigned gl_format) {
    if (gl_format == 0)
        fail(Reason::unsupported_format, {"make a frame queue"},
             "its format is 0. Give one such as GL_RGBA8.");
    return {0, extent, gl_format};
}

GLCUDA_DEFINE UntypedQueue::UntypedQueue(const std::vector<PartShape>& shapes,
                                         const std::vector<Element>& texels,
                                         const QueueOptions& options)
    : queue_{std::make_shared<Queue>(options)} {
    const Attempt attempt{"make a frame queue"};
    keep_module_loaded();
    if (shapes.empty())
        fail(Reason::invalid_argument, attempt, "its frames have no parts. Give at least one.");
    queue_->shapes = shapes;
    for (std::size_t i = 0; i < shapes.size(); ++i) {
        ImageMaker& maker = queue_->makers.emplace_back();
        if (!shapes[i].is_image()) continue;
        const Storage storage =
            describe_part(shapes[i], texels.empty() ? Element{} : texels[i], attempt);
        const Placement placement = place_frames(options.fallback, nullptr, attempt);
        maker = {placement, gl::texture_2d, storage.format, attempt};
        queue_->cuda = placement.cuda;
    }
    if (!queue_->cuda) queue_->cuda = ambient_context(attempt);
}

GLCUDA_DEFINE std::vector<PartShape> UntypedQueue::shapes() const {
    return queue_->current_shapes();
}

GLCUDA_DEFINE void UntypedQueue::resize(std::vector<PartShape> wanted) const {
    const std::vector<PartShape> now = shapes();
    for (std::size_t i = 0; i < wanted.size(); ++i) {
        wanted[i].gl_format = now.at(i).gl_format;
        if (wanted[i].is_image()) describe_part(wanted[i], {}, {"size a frame"});
    }
    const std::lock_guard lock{queue_->mutex};
    queue_->shapes = std::move(wanted);
}

GLCUDA_DEFINE void UntypedQueue::close(bool failed) const noexcept {
    if (!process().forked) queue_->ring.close(failed);
}

GLCUDA_DEFINE UntypedEnd::UntypedEnd(const UntypedQueue& queue, bool produces, CUstream stream) {
    require_not_forked({"open a frame queue"});
    std::shared_ptr<Side> side;
    if (stream == nullptr) side = std::make_shared<GLSide>(queue.queue_, produces);
    else side = std::make_shared<CudaSide>(queue.queue_, produces, stream);
    queue.queue_->ring.attach(produces);
    side_ = {side.get(), {side, std::uncaught_exceptions()}};
}

GLCUDA_DEFINE void UntypedEnd::Detach::operator()(Side* side) const noexcept {
    if (!process().forked)
        side->queue->ring.detach(side->writes, std::uncaught_exceptions() > exceptions);
}

GLCUDA_DEFINE bool UntypedEnd::is_finished() const {
    return !side_ || process().forked || side_->queue->ring.finished(side_->writes);
}

GLCUDA_DEFINE UntypedFrame UntypedEnd::acquire(double seconds) const {
    using Clock = Ring::Clock;
    const Attempt attempt{"acquire a frame"};
    require_not_forked(attempt);
    // The deadline lies in the past, unless the caller has given time to wait.
    Clock::time_point deadline;
    if (seconds > 1e9) deadline = (Clock::time_point::max)();
    else if (seconds > 0)
        deadline = Clock::now() + std::chrono::duration_cast<Clock::duration>(
                                      std::chrono::duration<double>{seconds});

    UntypedFrame frame;
    Slot* slot = side_ ? side_->queue->ring.take(side_->writes, deadline, attempt) : nullptr;
    if (slot == nullptr) return frame;
    try {
        if (side_->writes) side_->queue->allocate(*slot, attempt);
        side_->open(*slot, attempt);
    } catch (...) {
        side_->queue->ring.put_back(side_->writes, *slot);
        throw;
    }
    frame.slot_ = {slot, {side_.get_deleter().owner, std::uncaught_exceptions()}};
    return frame;
}

GLCUDA_DEFINE void UntypedFrame::GiveBack::operator()(Slot* slot) const noexcept {
    if (process().forked) return;
    if (std::uncaught_exceptions() > exceptions) side->queue->ring.close(true);
    report_failure_of(
        [&] { side->give_up(*slot, false, /*has_checked=*/false, {"release a frame"}); });
}

// If the thread or a stream is in no state for this, it throws and the frame is still held. Any
// other failure makes the queue fail.
GLCUDA_DEFINE void UntypedFrame::finish(bool publish) {
    const Attempt attempt{publish ? "publish a frame" : "release a frame"};
    const Slot& held = slot();
    require_not_forked(attempt);
    slot_.get_deleter().side->check(held, attempt);
    const std::shared_ptr<Side> side = std::move(slot_.get_deleter().side);
    side->give_up(*slot_.release(), publish, /*has_checked=*/true, attempt);
}

GLCUDA_DEFINE Slot& UntypedFrame::slot() const {
    if (!slot_)
        fail(Reason::not_mapped, {"use a frame"},
             "it is empty, published or released. Test what acquire() returns before using it.");
    return *slot_;
}

GLCUDA_DEFINE unsigned long long UntypedFrame::number() const { return slot().number; }
GLCUDA_DEFINE UntypedView UntypedFrame::view(std::size_t part) const {
    return slot().parts.at(part).view();
}
GLCUDA_DEFINE unsigned UntypedFrame::gl_name(std::size_t part) const {
    return slot().parts.at(part).resource->object().name;
}

GLCUDA_DEFINE PartShape UntypedFrame::shape(std::size_t part) const {
    const FramePart& found = slot().parts.at(part);
    return {found.filled, found.shape.extent, found.shape.gl_format};
}

GLCUDA_DEFINE void UntypedFrame::truncate(std::size_t part, std::size_t count, std::size_t size) {
    FramePart& buffer = slot().parts.at(part);
    if (count > buffer.shape.bytes / size)
        fail(Reason::out_of_range, {"truncate a frame"},
             "it has room for %zu elements, not %zu. Resize the queue first.",
             buffer.shape.bytes / size, count);
    buffer.filled = count * size;
}

GLCUDA_END_DETAIL
// NOLINTEND(misc-definitions-in-headers)
