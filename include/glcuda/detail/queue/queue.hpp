#pragma once

#include <glcuda/detail/queue/ring.hpp>

GLCUDA_BEGIN_DETAIL

/// What the two sides of a frame queue share: the ring, and what its frames are made of.
class Queue : Immovable {
public:
    /// `texels` has an element for each part, or none. It needs a GL context only for images.
    Queue(const std::vector<PartShape>& shapes, const std::vector<Element>& texels,
          const QueueOptions& options)
        : fallback_{options.fallback}, shapes_{shapes}, ring_{options} {
        const Attempt attempt{"make a frame queue"};
        if (shapes.empty())
            fail(Reason::invalid_argument, attempt, "its frames have no parts. Give at least one.");
        for (std::size_t i = 0; i < shapes.size(); ++i) {
            ImageMaker& maker = makers_.emplace_back();
            if (!shapes[i].is_image()) continue;
            const Storage storage =
                describe_part(shapes[i], texels.empty() ? Element{} : texels[i], attempt);
            const Placement placement =
                place(options.fallback, attempt, nullptr, Ordering::by_queue);
            maker = {placement, gl::texture_2d, storage.format, attempt};
            cuda_ = placement.cuda;
        }
        if (!cuda_) cuda_ = ambient_context(attempt);
    }

    /// Of the frames that the producer acquires from now on.
    [[nodiscard]] std::vector<PartShape> shapes() const {
        require_not_forked({"use a frame queue"});
        const std::lock_guard lock{mutex_};
        return shapes_;
    }

    /// Takes the sizes of `wanted`, and keeps the formats.
    void resize(std::vector<PartShape> wanted) {
        const std::vector<PartShape> now = shapes();
        for (std::size_t i = 0; i < wanted.size(); ++i) {
            wanted[i].gl_format = now.at(i).gl_format;
            if (wanted[i].is_image()) describe_part(wanted[i], {}, {"size a frame"});
        }
        const std::lock_guard lock{mutex_};
        shapes_ = std::move(wanted);
    }

    void close(bool failed) noexcept {
        if (!process().forked) ring_.close(failed);
    }

    [[nodiscard]] Ring& ring() noexcept { return ring_; }
    [[nodiscard]] const ContextPtr& cuda() const noexcept { return cuda_; }
    [[nodiscard]] Fallback fallback() const noexcept { return fallback_; }

    /// Gives a slot parts of the present sizes, and marks each buffer as full.
    void allocate(Slot& slot, const Attempt& attempt) const {
        const std::vector<PartShape> wanted = shapes();
        bool fits = slot.parts.size() == wanted.size();
        for (std::size_t i = 0; fits && i < wanted.size(); ++i)
            fits = slot.parts[i].shape.bytes == wanted[i].bytes &&
                   slot.parts[i].shape.extent == wanted[i].extent;
        if (!fits) slot.parts.clear();
        for (std::size_t i = slot.parts.size(); i < wanted.size(); ++i)
            slot.parts.emplace_back(wanted[i], makers_[i], cuda_, attempt);
        for (Part& part : slot.parts) part.filled = part.shape.bytes;
    }

private:
    Fallback fallback_;
    ContextPtr cuda_;
    std::vector<ImageMaker> makers_; ///< One for each part.
    mutable std::mutex mutex_;       ///< Guards `shapes_`.
    std::vector<PartShape> shapes_;
    Ring ring_;
};

GLCUDA_END_DETAIL
