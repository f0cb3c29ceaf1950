#pragma once

#include <glcuda/detail/queue/ring.hpp>

GLCUDA_BEGIN_DETAIL

/// A frame queue with no types. Copies refer to the same queue.
class Queue {
public:
    using Shape = PartShape;

    /// `texels` has an element for each part, or none. It needs a GL context only for images.
    Queue(const std::vector<Shape>& shapes, const std::vector<Element>& texels,
          const QueueOptions& options)
        : state_{std::make_shared<State>(options)} {
        const Attempt attempt{"make a frame queue"};
        if (shapes.empty())
            fail(Reason::invalid_argument, attempt, "its frames have no parts. Give at least one.");
        const DriverUse use;
        for (std::size_t i = 0; i < shapes.size(); ++i) {
            ImageMaker& maker = state_->makers.emplace_back();
            if (!shapes[i].is_image()) continue;
            const Storage storage =
                describe_shared_image(gl::texture_2d, shapes[i].extent, shapes[i].gl_format, 1,
                                      texels.empty() ? Element{} : texels[i], attempt);
            const Placement placement = place(options.fallback, attempt);
            maker = {placement, gl::texture_2d, storage.format, attempt};
            state_->cuda = placement.cuda;
        }
        if (!state_->cuda) state_->cuda = ambient_context(attempt);
        state_->shapes = std::make_shared<std::vector<Shape>>(shapes);
    }

    static Shape image_shape(const Extent& extent, unsigned gl_format) {
        if (gl_format == 0)
            fail(Reason::unsupported_format, {"make a frame queue"},
                 "its format is 0. Give one such as GL_RGBA8.");
        return {0, extent, gl_format};
    }

    static Shape buffer_shape(std::size_t count, std::size_t size) {
        return {checked_bytes(count, size, {"size a frame"})};
    }

    /// Of the frames that the producer acquires from now on.
    [[nodiscard]] std::shared_ptr<const std::vector<Shape>> shapes() const {
        require_not_forked({"use a frame queue"});
        const std::lock_guard lock{state_->mutex};
        return state_->shapes;
    }

    /// Takes the sizes of `wanted`, and keeps the formats.
    void resize(std::vector<Shape> wanted) const {
        const auto now = shapes();
        for (std::size_t i = 0; i < wanted.size(); ++i)
            if ((wanted[i].gl_format = now->at(i).gl_format) != 0)
                describe_shared_image(gl::texture_2d, wanted[i].extent, wanted[i].gl_format, 1, {},
                                      {"size a frame"});
        const std::lock_guard lock{state_->mutex};
        state_->shapes = std::make_shared<std::vector<Shape>>(std::move(wanted));
    }

    void close(bool failed = false) const noexcept {
        if (!process().forked) state_->ring.close(failed);
    }

    [[nodiscard]] Ring& ring() const noexcept { return state_->ring; }
    [[nodiscard]] const ContextPtr& cuda() const noexcept { return state_->cuda; }
    [[nodiscard]] Fallback fallback() const noexcept { return state_->fallback; }

    /// Gives a slot parts of the present sizes, all of them to be filled.
    void allocate(Slot& slot, const Attempt& attempt) const {
        const auto wanted = shapes();
        bool fits = slot.parts.size() == wanted->size();
        for (std::size_t i = 0; fits && i < wanted->size(); ++i)
            fits = slot.parts[i].shape == (*wanted)[i];
        if (!fits) slot.parts.clear();
        for (std::size_t i = slot.parts.size(); i < wanted->size(); ++i)
            slot.parts.emplace_back((*wanted)[i], state_->makers[i], cuda(), attempt);
        for (Part& part : slot.parts) part.filled = part.shape.bytes;
    }

private:
    struct State {
        explicit State(const QueueOptions& options) : fallback{options.fallback}, ring{options} {}

        Fallback fallback;
        ContextPtr cuda;
        std::vector<ImageMaker> makers;
        std::mutex mutex;
        std::shared_ptr<const std::vector<Shape>> shapes;
        Ring ring;
    };

    std::shared_ptr<State> state_;
};

GLCUDA_END_DETAIL
