#pragma once

#include <glcuda/detail/queue/ring.hpp>

GLCUDA_BEGIN_DETAIL

/// What the two sides of a frame queue share: the ring, and what its frames are made of.
struct Queue : Immovable {
    explicit Queue(const QueueOptions& options) : fallback{options.fallback}, ring{options} {}

    /// Of the frames that the producer acquires from now on.
    [[nodiscard]] std::vector<PartShape> current_shapes() const {
        require_not_forked({"use a frame queue"});
        const std::lock_guard lock{mutex};
        return shapes;
    }

    /// Gives a slot parts of the present sizes, and marks each buffer as full.
    void allocate(Slot& slot, const Attempt& attempt) const {
        const std::vector<PartShape> wanted = current_shapes();
        bool fits = slot.parts.size() == wanted.size();
        for (std::size_t i = 0; fits && i < wanted.size(); ++i)
            fits = slot.parts[i].shape.bytes == wanted[i].bytes &&
                   slot.parts[i].shape.extent == wanted[i].extent;
        if (!fits) slot.parts.clear();
        for (std::size_t i = slot.parts.size(); i < wanted.size(); ++i)
            slot.parts.emplace_back(wanted[i], makers[i], cuda, attempt);
        for (FramePart& part : slot.parts) part.filled = part.shape.bytes;
    }

    const Fallback fallback;
    ContextPtr cuda;
    std::vector<ImageMaker> makers; ///< One for each part.
    mutable std::mutex mutex;       ///< Guards `shapes`.
    std::vector<PartShape> shapes;
    Ring ring;
};

GLCUDA_END_DETAIL
