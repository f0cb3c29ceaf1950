#pragma once

#include <glcuda/frame.hpp>

#include <chrono>

GLCUDA_BEGIN_NAMESPACE

/// The producer or the consumer of a FrameQueue, for one thread at a time. Move-only.
///
/// Destroying it closes the queue; if an exception does so, the other end throws `queue_failed`
/// once it has had every published frame. So make it a local of the thread that uses it.
/// It needs a GL context of the queue's share group, unless it is a CUDA producer.
template <class Resource, QueueRole Role> class QueueEnd {
public:
    using frame_type = Frame<Resource, Role>;

    QueueEnd(QueueEnd&&) noexcept = default;
    QueueEnd& operator=(QueueEnd&&) noexcept = default;

    /// Waits for a frame. Gives an empty one only when the queue is closed.
    [[nodiscard]] frame_type acquire() { return within(1e10); }

    /// Never waits. For a `newest_only` producer it succeeds unless the queue is closed.
    [[nodiscard]] frame_type try_acquire() { return within(0); }

    /// Gives an empty frame when the time is up, or the queue is closed.
    template <class Rep, class Period>
    [[nodiscard]] frame_type acquire_for(std::chrono::duration<Rep, Period> timeout) {
        return within(std::chrono::duration<double>{timeout}.count());
    }

    /// Whether this end will get no more frames.
    [[nodiscard]] bool closed() const { return state_.is_finished(); }

private:
    friend detail::Internals;

    QueueEnd(const detail::UntypedQueue& queue, CUstream stream)
        : state_{queue, detail::is_producer(Role), stream} {}

    frame_type within(double seconds) {
        return detail::Internals::make<frame_type>(state_.acquire(seconds));
    }

    detail::UntypedEnd state_;
};

/// A ring of frames from one producer to one consumer, each CUDA or GL, on any threads. It does all
/// the fencing, and neither side stalls the other on the GPU.
///
/// `Resource` is `SharedBuffer<T>`, `SharedImage<Texel>`, or a `std::tuple` of them for parts that
/// travel together. Copies refer to the same queue, and every member may be called from any thread.
/// Frames are allocated as they are first needed. Making a queue with images needs a GL context.
template <class Resource> class FrameQueue {
    using Traits = detail::FrameTraits<Resource>;

public:
    /// A number of elements, an Extent, or a tuple of them.
    using size_type = typename Traits::size_type;

    /// Of buffers with a number of elements, or of frames with that or an ImagePart for each part.
    explicit FrameQueue(const typename Traits::description& one_frame,
                        const QueueOptions& options = {})
        : state_{Traits::shapes(one_frame), Traits::elements(), options} {}

    /// Of 2D textures, with an internal format such as `GL_RGBA8`.
    template <class Size = size_type, std::enable_if_t<std::is_same_v<Size, Extent>, int> = 0>
    FrameQueue(detail::ExtentArgument extent, unsigned gl_format, const QueueOptions& options = {})
        : FrameQueue{ImagePart{extent, gl_format}, options} {}

    // With no move, a queue is never empty.
    FrameQueue(const FrameQueue&) = default;
    FrameQueue& operator=(const FrameQueue&) = default;

    /// The producer, for CUDA. A queue has one producer and one consumer in its life. A CUDA end
    /// does its work in `stream`, which must outlive it and its frames.
    [[nodiscard]] auto cuda_producer(Stream stream) const {
        return end<QueueRole::cuda_producer>(stream.get());
    }

    /// The consumer, for CUDA.
    [[nodiscard]] auto cuda_consumer(Stream stream) const {
        return end<QueueRole::cuda_consumer>(stream.get());
    }

    /// The producer, for GL.
    [[nodiscard]] auto gl_producer() const { return end<QueueRole::gl_producer>(nullptr); }

    /// The consumer, for GL.
    [[nodiscard]] auto gl_consumer() const { return end<QueueRole::gl_consumer>(nullptr); }

    /// Of the frames that the producer acquires from now on.
    [[nodiscard]] size_type size() const {
        return Traits::size([shapes = state_.shapes()](std::size_t i) { return shapes[i]; });
    }

    /// Changes that size. Frames that are on their way keep theirs.
    void resize(const std::conditional_t<std::is_same_v<size_type, Extent>, detail::ExtentArgument,
                                         size_type>& new_size) const {
        state_.resize(Traits::shapes(new_size));
    }

    /// Wakes both ends. The producer gets no more frames; the consumer gets those published.
    void close() const noexcept { state_.close(false); }

private:
    template <QueueRole Role> [[nodiscard]] QueueEnd<Resource, Role> end(CUstream stream) const {
        return detail::Internals::make<QueueEnd<Resource, Role>>(state_, stream);
    }

    detail::UntypedQueue state_;
};

GLCUDA_END_NAMESPACE
