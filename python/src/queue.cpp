// Frame queues.
#include "view.hpp"

#include <glcuda/detail/queue/slot.hpp>

namespace binding {
namespace {

using glcuda::QueuePolicy;
using Clock = std::chrono::steady_clock;

enum class QueueSide { producer, consumer };

struct FrameQueue {
    core::UntypedQueue state;
    std::vector<TensorLayout>
        layouts; ///< One for each part. Only a buffer's first axis can be resized.
};

/// A BufferPart or an ImagePart.
struct PartArgument {
    bool is_image;
    nb::object size; ///< A buffer's shape, or an image's width and height.
    nb::object type; ///< A buffer's dtype, or an image's GL format.
};

std::size_t row_bytes(TensorLayout layout) {
    if (!layout.shape.empty()) layout.shape[0] = 1;
    return bytes_of(layout);
}

FrameQueue make_queue(const std::vector<PartArgument>& parts, const glcuda::QueueOptions& options) {
    std::vector<core::PartShape> shapes;
    std::vector<TensorLayout> layouts;
    for (const PartArgument& part : parts) {
        layouts.push_back(part.is_image ? TensorLayout{} : layout_of({}, part.type, part.size));
        shapes.push_back(part.is_image
                             ? core::image_part(extent_of(part.size), nb::cast<unsigned>(part.type))
                             : core::buffer_part(bytes_of(layouts.back()), 1));
    }
    return {without_gil([&] {
                return core::UntypedQueue{shapes, {}, options};
            }),
            std::move(layouts)};
}

PartArgument buffer_argument(const nb::object& shape, const nb::object& dtype) {
    return {false, shape, dtype};
}
PartArgument image_argument(const nb::object& size, unsigned gl_format) {
    return {true, size, nb::cast(gl_format)};
}

std::vector<PartArgument> part_arguments(nb::handle parts) {
    std::vector<PartArgument> arguments;
    for (const nb::handle part : call(hooks.checked_parts, parts))
        arguments.push_back(
            nb::hasattr(part, "gl_format")
                ? image_argument(part.attr("size"),
                                 call<unsigned>(hooks.gl_number, part.attr("gl_format")))
                : buffer_argument(part.attr("shape"), part.attr("dtype")));
    return arguments;
}

void resize(const FrameQueue& self, nb::handle size) {
    std::vector<core::PartShape> shapes = self.state.shapes();
    std::vector<nb::object> sizes{nb::borrow(size)};
    if (shapes.size() > 1 && (!nb::try_cast(size, sizes) || sizes.size() != shapes.size()))
        throw nb::type_error("glcuda: a frame of several parts takes a size for each");
    for (std::size_t i = 0; i < shapes.size(); ++i) {
        TensorLayout layout = self.layouts[i];
        if (shapes[i].is_image()) shapes[i].extent = extent_of(sizes[i]);
        else if (!layout.shape.empty() && nb::try_cast(sizes[i], layout.shape[0]))
            shapes[i] = core::buffer_part(bytes_of(layout), 1);
        else
            throw nb::type_error(
                "glcuda: a buffer's new size is an integer, the length of its first axis");
    }
    self.state.resize(shapes);
}

struct QueueEnd {
    /// GL's end.
    QueueEnd(FrameQueue of, QueueSide side)
        : queue{std::move(of)}, writes{side == QueueSide::producer},
          attachment{std::make_shared<core::UntypedEnd>(queue.state, writes, nullptr)} {}

    /// CUDA's end. With None, it works in whichever streams the frameworks have current.
    QueueEnd(FrameQueue of, QueueSide side, nb::handle cuda_stream)
        : queue{std::move(of)}, writes{side == QueueSide::producer}, follows_frameworks{
                                                                         cuda_stream.is_none()} {
        stream = follows_frameworks ? nb::object{call(hooks.current_streams)[0]}
                                    : nb::borrow(cuda_stream);
        attachment = std::make_shared<core::UntypedEnd>(queue.state, writes, stream_of(stream));
    }

    void detach(bool failed) {
        queue.state.close(failed);
        attachment.reset(); // A thread that waits in acquire() has its own reference.
    }

    [[nodiscard]] bool is_finished() const { return !attachment || attachment->is_finished(); }

    FrameQueue queue;
    bool writes, follows_frameworks = false, waiting = false;
    nb::object stream; ///< Not valid at GL's end.
    std::shared_ptr<core::UntypedEnd> attachment;
};

class FrameTurn final : public Turn {
public:
    FrameTurn(const QueueEnd& end, core::UntypedFrame held)
        : queue{end.queue}, writes{end.writes}, for_gl{!end.stream.is_valid()}, frame_{std::move(
                                                                                    held)} {
        if (!for_gl) choose_stream(end.stream);
        if (end.follows_frameworks) lend_to_current_streams();
    }

    ~FrameTurn() override { settle_quietly(); }

    [[nodiscard]] bool is_open() const override { return !ending_ && frame_.is_held(); }
    [[nodiscard]] core::StreamSet& streams() override { return frame_.slot().streams; }
    [[nodiscard]] core::UntypedView view(std::size_t index) const override {
        return frame_.view(index);
    }
    [[nodiscard]] std::shared_ptr<void> keep_memory(std::size_t index) const override {
        return frame_.slot().parts.at(index).buffer.block;
    }

    void require_cuda() const override {
        Turn::require_cuda();
        if (for_gl)
            refuse(Reason::wrong_access, "view a frame: it is GL's turn on it. Use gl_handle().");
    }

    /// Throws once the frame has been published or released.
    core::UntypedFrame& frame() {
        Turn::require_cuda();
        return frame_;
    }

    void finish(bool publish) {
        if (is_open()) settle();
        core::UntypedFrame& held = frame();
        const FlagScope ending{ending_}; // Other threads must leave the frame alone from here on.
        without_gil([&] { held.finish(publish); });
    }

    const FrameQueue queue;
    const bool writes, for_gl;

private:
    core::UntypedFrame frame_;
    bool ending_ = false;
};

/// Python's glcuda.Frame, which is also the view of one of its parts.
struct Frame : View {
    Frame(const std::shared_ptr<Turn>& held, std::size_t part) : View{held, part, {}} {
        layout = own().queue.layouts[part];
        if (!layout.shape.empty()) layout.shape[0] = -1;
        read_only = !own().writes;
    }

    [[nodiscard]] FrameTurn& own() const { return static_cast<FrameTurn&>(*turn); }

    [[nodiscard]] core::PartShape shape() const { return own().frame().shape(index); }

    void require_role(bool fits, const char* problem) const {
        own().frame();
        if (!fits) refuse(Reason::wrong_access, problem);
    }
};

std::optional<Frame> acquire(QueueEnd& end, std::optional<double> timeout) {
    if (end.waiting)
        refuse(Reason::invalid_argument,
               "acquire a frame: another thread is waiting on this end. Use it from one thread.");
    const FlagScope waiting{end.waiting};
    const Clock::time_point start = Clock::now();
    const auto seconds_left = [&] {
        return timeout ? *timeout - std::chrono::duration<double>{Clock::now() - start}.count() : 1;
    };
    const std::shared_ptr<core::UntypedEnd> attachment = end.attachment;
    if (!attachment) return {};
    do { // It waits a little at a time, so that Ctrl-C gets through.
        if (PyErr_CheckSignals() != 0) throw nb::python_error{};
        auto held =
            without_gil([&] { return attachment->acquire(std::min(seconds_left(), 0.05)); });
        if (held.is_held()) return Frame{std::make_shared<FrameTurn>(end, std::move(held)), 0};
    } while (seconds_left() > 0 && !attachment->is_finished());
    return {};
}

/// Leaving a generator early is no failure.
bool is_failure(nb::handle exception) {
    return !exception.is_none() && !exception.is(nb::handle{PyExc_GeneratorExit});
}

void bind_frames(nb::module_& module) {
    nb::class_<Frame, View>(
        module, "Frame",
        "One side's turn on a frame. A producer's reaches the consumer only by `publish`.")
        .def(
            "parts",
            [](const Frame& self) {
                nb::list parts;
                self.own().frame();
                for (std::size_t i = 0; i < self.own().queue.layouts.size(); ++i)
                    parts.append(Frame{self.turn, i});
                return nb::typed<nb::tuple, Frame, nb::ellipsis>{parts};
            },
            "The frame as each of its parts. By itself it stands for the first.")
        .def(
            "gl_handle",
            [](const Frame& self) {
                self.require_role(self.own().for_gl,
                                  "name a frame: it is CUDA's turn on it. Use it as a view.");
                return self.own().frame().gl_name(self.index);
            },
            "The GL name, on GL's side.")
        .def(
            "size",
            [](const Frame& self) {
                const core::PartShape part = self.shape();
                if (part.is_image())
                    return nb::cast(std::pair{part.extent.width, part.extent.height});
                return nb::cast(part.bytes / std::max<std::size_t>(row_bytes(self.layout), 1));
            },
            nb::sig("def size(self) -> int | tuple[int, int]"),
            "The length of a buffer's first axis, or an image's width and height.")
        .def(
            "truncate",
            [](const Frame& self, std::size_t length) {
                self.require_role(self.own().writes && !self.shape().is_image(),
                                  "truncate a frame: only a producer's buffer can be.");
                self.own().frame().truncate(self.index, length,
                                            std::max<std::size_t>(row_bytes(self.layout), 1));
            },
            "length"_a, "For the producer: it fills only so much of a buffer's first axis.")
        .def(
            "number",
            [](const Frame& self) {
                self.require_role(
                    !self.own().writes,
                    "number a frame: that happens when it is published. Ask as the consumer.");
                return self.own().frame().number();
            },
            "For the consumer: how many frames were published before this one.")
        .def(
            "publish",
            [](const Frame& self) {
                self.require_role(self.own().writes,
                                  "publish a frame: this is the consumer. Use release().");
                self.own().finish(/*publish=*/true);
            },
            "For the producer: passes the frame to the consumer, after the work so far.")
        .def(
            "release", [](const Frame& self) { self.own().finish(/*publish=*/false); },
            "Gives the frame back. A producer's is dropped.")
        .def("__enter__", [](nb::handle self) { return nb::borrow(self); })
        .def(
            "__exit__",
            [](const Frame& self, nb::handle exception, nb::handle, nb::handle) {
                if (is_failure(exception)) self.own().queue.state.close(/*failed=*/true);
                if (self.turn->is_open()) self.own().finish(/*publish=*/false);
            },
            nb::arg().none(), nb::arg().none(), nb::arg().none());

    nb::class_<QueueEnd>(module, "QueueEnd",
                         "The producer's or the consumer's place in a FrameQueue. Iterating gives "
                         "frames until it is closed.")
        .def("acquire", acquire, "timeout"_a = nb::none(),
             "The next frame, or None after `timeout` seconds or once the queue is closed.")
        .def(
            "try_acquire", [](QueueEnd& self) { return acquire(self, 0); },
            "The next frame if one is ready, or else None.")
        .def(
            "closed", [](const QueueEnd& self) { return self.is_finished(); },
            "Whether no more frames will come.")
        .def(
            "close", [](QueueEnd& self) { self.detach(/*failed=*/false); },
            "Closes the queue, and leaves it.")
        .def("__iter__",
             [](nb::handle self) {
                 return nb::borrow<nb::typed<nb::iterator, Frame>>(call(hooks.frames_of, self));
             })
        .def("__enter__", [](nb::handle self) { return nb::borrow(self); })
        .def(
            "__exit__",
            [](QueueEnd& self, nb::handle exception, nb::handle, nb::handle) {
                self.detach(is_failure(exception));
            },
            nb::arg().none(), nb::arg().none(), nb::arg().none())
        .def("__repr__", [](const QueueEnd& self) {
            return nb::str("<glcuda.QueueEnd: {} {}, {}>")
                .format(self.stream.is_valid() ? "CUDA" : "GL",
                        self.writes ? "producer" : "consumer",
                        self.is_finished() ? "closed" : "open");
        });
}

} // namespace

void bind_queue(nb::module_& module) {
    nb::enum_<QueuePolicy>(module, "QueuePolicy",
                           "in_order delivers every frame. newest_only drops old frames, so that "
                           "the producer never waits.")
        .value("in_order", QueuePolicy::in_order)
        .value("newest_only", QueuePolicy::newest_only);
    bind_frames(module);

    const glcuda::QueueOptions defaults;
    const auto policy = "policy"_a = defaults.policy, depth = "depth"_a = defaults.depth,
               fallback = "fallback"_a = Fallback::never;
    nb::class_<FrameQueue>(module, "FrameQueue",
                           "A ring of buffers or images from one producer to one consumer.")
        .def(
            "__init__",
            [](FrameQueue* self, const nb::object& shape, const nb::object& dtype,
               QueuePolicy chosen, unsigned frames, Fallback allowed) {
                new (self) FrameQueue{
                    make_queue({buffer_argument(shape, dtype)}, {chosen, frames, to_cpp(allowed)})};
            },
            "shape"_a, "dtype"_a = "uint8", nb::kw_only(), policy, depth, fallback)
        .def_static(
            "of_images",
            [](const nb::object& size, unsigned format, QueuePolicy chosen, unsigned frames,
               Fallback allowed) {
                return make_queue({image_argument(size, format)},
                                  {chosen, frames, to_cpp(allowed)});
            },
            "size"_a, "gl_format"_a = 0x8058U, nb::kw_only(), policy, depth, fallback,
            "A queue of 2D textures.")
        .def_static(
            "of_parts",
            [](nb::handle parts, QueuePolicy chosen, unsigned frames, Fallback allowed) {
                return make_queue(part_arguments(parts), {chosen, frames, to_cpp(allowed)});
            },
            "parts"_a, nb::kw_only(), policy, depth, fallback,
            "A queue whose frames have several parts, each a BufferPart or an ImagePart.")
        .def(
            "cuda_producer",
            [](const FrameQueue& self, nb::handle stream) {
                return QueueEnd{self, QueueSide::producer, stream};
            },
            "stream"_a = nb::none(), "The producer's end, for CUDA.")
        .def(
            "cuda_consumer",
            [](const FrameQueue& self, nb::handle stream) {
                return QueueEnd{self, QueueSide::consumer, stream};
            },
            "stream"_a = nb::none(), "The consumer's end, for CUDA.")
        .def(
            "gl_producer",
            [](const FrameQueue& self) {
                return QueueEnd{self, QueueSide::producer};
            },
            "The producer's end, for GL.")
        .def(
            "gl_consumer",
            [](const FrameQueue& self) {
                return QueueEnd{self, QueueSide::consumer};
            },
            "The consumer's end, for GL.")
        .def("resize", resize, "size"_a, "Gives later frames another size, or one for each part.")
        .def(
            "close", [](const FrameQueue& self) { self.state.close(/*failed=*/false); },
            "Lets the consumer finish what has been published, and ends the queue.");
}

} // namespace binding
