// A FrameQueue, its ends and its frames, without their types. The typed classes document the
// members.
#pragma once

#include <glcuda/detail/queue/shape.hpp>
#include <glcuda/detail/shared/handle.hpp>
#include <glcuda/queue_options.hpp>

#include <vector>

GLCUDA_BEGIN_DETAIL

// These two throw for a size or a format that no frame can have.
GLCUDA_API PartShape buffer_part(std::size_t count, std::size_t size);
GLCUDA_API PartShape image_part(const Extent& extent, unsigned gl_format);

class Side;
struct Queue;
struct Slot;

/// Copies refer to the same queue.
class UntypedQueue {
public:
    /// `texels` has an element for each part, or none. It needs a GL context only for images.
    GLCUDA_API UntypedQueue(const std::vector<PartShape>& shapes,
                            const std::vector<Element>& texels, const QueueOptions& options);

    [[nodiscard]] GLCUDA_API std::vector<PartShape> shapes() const;

    /// Takes the sizes of `wanted`, and keeps the formats.
    GLCUDA_API void resize(std::vector<PartShape> wanted) const;
    GLCUDA_API void close(bool failed) const noexcept;

private:
    friend class UntypedEnd;

    std::shared_ptr<Queue> queue_;
};

/// A slot of the ring, while one side has it. Move-only. If an exception destroys it, the queue
/// fails, so that the other side does not wait for ever.
class UntypedFrame {
public:
    [[nodiscard]] bool is_held() const noexcept { return slot_ != nullptr; }

    // These throw `not_mapped` unless it is held.
    GLCUDA_API void finish(bool publish);
    [[nodiscard]] GLCUDA_API unsigned long long number() const;
    [[nodiscard]] GLCUDA_API PartShape shape(std::size_t part) const;
    [[nodiscard]] GLCUDA_API UntypedView view(std::size_t part) const;
    [[nodiscard]] GLCUDA_API unsigned gl_name(std::size_t part) const;
    GLCUDA_API void truncate(std::size_t part, std::size_t count, std::size_t size);
    [[nodiscard]] GLCUDA_API Slot& slot() const;

private:
    friend class UntypedEnd;

    struct GiveBack {
        GLCUDA_API void operator()(Slot* slot) const noexcept;

        std::shared_ptr<Side> side;
        int exceptions;
    };

    std::unique_ptr<Slot, GiveBack> slot_;
};

/// The producer's or the consumer's place in a queue. Move-only. Destroying it closes the queue.
class UntypedEnd {
public:
    /// For CUDA in a stream or, with a null one, for GL.
    GLCUDA_API UntypedEnd(const UntypedQueue& queue, bool produces, CUstream stream);

    /// Gives an empty frame after that many seconds, or when this side is finished.
    [[nodiscard]] GLCUDA_API UntypedFrame acquire(double seconds) const;
    [[nodiscard]] GLCUDA_API bool is_finished() const;

private:
    struct Detach {
        GLCUDA_API void operator()(Side* side) const noexcept;

        std::shared_ptr<Side> owner; ///< The end's frames share it.
        int exceptions;
    };

    std::unique_ptr<Side, Detach> side_;
};

GLCUDA_END_DETAIL

#ifndef GLCUDA_SEPARATE_COMPILATION
#include <glcuda/detail/queue/handles_impl.hpp>
#endif
