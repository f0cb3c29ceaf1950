// Frame queues.
#include "view.hpp"

#include <glcuda/queue_options.hpp>

namespace binding {
namespace {

using core::QueueSide;
using glcuda::QueuePolicy;
using Clock = std::chrono::steady_clock;

struct FrameQueue {
    core::QueuePtr state;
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
    return {without_gil([&] { return core::make_queue(shapes, {}, options); }), std::move(layouts)};
}

PartArgument buffer_argument(const nb::object& shape, const nb::object& dtype) {
    return {false, shape, dtype};
}
PartArgument image_argument(const nb::object& size, unsigned gl_format) {
    return {true, size, nb::cast(gl_format)};
}

std::vector<PartArgument> part_arguments(nb::handle parts) {
    std::vector<PartArgument> arguments;
    for (const nb::handle part : convert("checked_parts", parts))
        arguments.push_back(
            nb::hasattr(part, "gl_format")
                ? image_argument(part.attr("size"),
                                 convert<unsigned>("gl_number", part.attr("gl_format")))
                : buffer_argument(part.attr("shape"), part.attr("dtype")));
    return arguments;
}

void resize(const FrameQueue& self, nb::handle size) {
    std::vector<core::PartShape> shapes = core::parts_of(*self.state);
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
    core::resize_queue(*self.state, shapes);
}

struct QueueEnd {
    /// GL's end.
    QueueEnd(FrameQueue of, QueueSide side)
        : queue{std::move(of)}, writes{side == QueueSide::producer},
          attachment{core::attach_to_queue(queue.state, side, nullptr)} {}

    /// CUDA's end. With None, it works in whichever streams the frameworks have current.
    QueueEnd(FrameQueue of, QueueSide side, nb::handle cuda_stream)
        : queue{std::move(of)}, writes{side == QueueSide::producer}, follows_frameworks{
                                                                         cuda_stream.is_none()} {
        stream = follows_frameworks ? nb::object{convert("current_streams")[0]}
                                    : nb::borrow(cuda_stream);
        attachment = core::attach_to_queue(queue.state, side, stream_of(stream));
    }

    void detach(bool failed) {
        if (failed) core::fail_queue(*queue.state);
        else core::close_queue(*queue.state);
        attachment.reset(); // A thread that waits in acquire() has its own reference.
    }

    FrameQueue queue;
    bool writes, follows_frameworks = false, waiting = false;
    nb::object stream; ///< Not valid at GL's end.
    core::AttachmentPtr attachment;
};

class FrameTurn final : public Turn {
public:
    FrameTurn(const QueueEnd& end, core::FramePtr held)
        : queue{end.queue}, writes{end.writes}, for_gl{!end.stream.is_valid()}, frame_{std::move(
                                                                                    held)} {
        if (!for_gl) choose_stream(end.stream);
        if (end.follows_frameworks) lend_to_current_streams();
    }

    [[nodiscard]] bool is_open() const override { return !ending_ && core::is_held(frame_); }
    [[nodiscard]] core::StreamSet& streams() override { return core::streams_of(frame_); }
    [[nodiscard]] core::UntypedView view(std::size_t index) const override {
        return core::view_at(frame_, index);
    }
    [[nodiscard]] std::shared_ptr<void> keep_memory(std::size_t index) const override {
        return core::keep_memory_at(frame_, index);
    }

    void require_cuda() const override {
        Turn::require_cuda();
        if (for_gl)
            refuse(Reason::wrong_access, "view a frame: it is GL's turn on it. Use gl_handle().");
    }

    /// Throws once the frame has been published or released.
    const core::FramePtr& frame() {
        Turn::require_cuda();
        return frame_;
    }

    /// `how` is core::publish_frame or core::release_frame.
    void finish(void (&how)(const core::FramePtr&)) {
        if (is_open()) settle();
        const core::FramePtr& held = frame();
        const FlagScope ending{ending_}; // Other threads must leave the frame alone from here on.
        without_gil([&] { how(held); });
    }

    const FrameQueue queue;
    const bool writes, for_gl;

private:
    core::FramePtr frame_;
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

    [[nodiscard]] core::PartShape shape() const { return core::shape_at(own().frame(), index); }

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
    const core::AttachmentPtr attachment = end.attachment;
    do { // It waits a little at a time, so that Ctrl-C gets through.
        if (PyErr_CheckSignals() != 0) throw nb::python_error{};
        if (auto held = without_gil(
                [&] { return core::acquire_frame(attachment, std::min(seconds_left(), 0.05)); }))
            return Frame{std::make_shared<FrameTurn>(end, std::move(held)), 0};
    } while (seconds_left() > 0 && !core::is_finished(attachment));
    return {};
}

/// Leaving a generator early is no failure.
bool is_failure(const nb::args& exception) {
    return !exception[0].is_none() && !exception[0].is(nb::handle{PyExc_GeneratorExit});
}

void bind_frames(nb::module_& module) {
    nb::class_<Frame, View>(module, "Frame")
        .def("parts",
             [](const Frame& self) {
                 nb::list parts;
                 self.own().frame();
                 for (std::size_t i = 0; i < self.own().queue.layouts.size(); ++i)
                     parts.append(Frame{self.turn, i});
                 return nb::tuple{parts};
             })
        .def("gl_handle",
             [](const Frame& self) {
                 self.require_role(self.own().for_gl,
                                   "name a frame: it is CUDA's turn on it. Use it as a view.");
                 return core::gl_name_at(self.own().frame(), self.index);
             })
        .def("_is_staged",
             [](const Frame& self) {
                 return core::transport_at(self.own().frame(), self.index) ==
                        glcuda::Transport::staged;
             })
        .def("size",
             [](const Frame& self) {
                 const core::PartShape part = self.shape();
                 if (part.is_image())
                     return nb::cast(std::pair{part.extent.width, part.extent.height});
                 return nb::cast(part.bytes / std::max<std::size_t>(row_bytes(self.layout), 1));
             })
        .def(
            "truncate",
            [](const Frame& self, std::size_t length) {
                self.require_role(self.own().writes && !self.shape().is_image(),
                                  "truncate a frame: only a producer's buffer can be.");
                core::truncate_part(self.own().frame(), self.index, length,
                                    std::max<std::size_t>(row_bytes(self.layout), 1));
            },
            "length"_a)
        .def("number",
             [](const Frame& self) {
                 self.require_role(
                     !self.own().writes,
                     "number a frame: that happens when it is published. Ask as the consumer.");
                 return core::number_of(self.own().frame());
             })
        .def("publish",
             [](const Frame& self) {
                 self.require_role(self.own().writes,
                                   "publish a frame: this is the consumer. Use release().");
                 self.own().finish(core::publish_frame);
             })
        .def("release", [](const Frame& self) { self.own().finish(core::release_frame); })
        .def("__enter__", [](nb::handle self) { return nb::borrow(self); })
        .def("__exit__", [](const Frame& self, const nb::args& exception) {
            if (is_failure(exception)) core::fail_queue(*self.own().queue.state);
            if (self.turn->is_open()) self.own().finish(core::release_frame);
        });

    nb::class_<QueueEnd>(module, "QueueEnd")
        .def("acquire", acquire, "timeout"_a = nb::none())
        .def("try_acquire", [](QueueEnd& self) { return acquire(self, 0); })
        .def("closed", [](const QueueEnd& self) { return core::is_finished(self.attachment); })
        .def("close", [](QueueEnd& self) { self.detach(/*failed=*/false); })
        .def("__iter__", [](nb::handle self) { return convert("frames_of", self); })
        .def("__enter__", [](nb::handle self) { return nb::borrow(self); })
        .def("__exit__",
             [](QueueEnd& self, const nb::args& exception) { self.detach(is_failure(exception)); })
        .def("__repr__", [](const QueueEnd& self) {
            return nb::str("<glcuda.QueueEnd: {} {}, {}>")
                .format(self.stream.is_valid() ? "CUDA" : "GL",
                        self.writes ? "producer" : "consumer",
                        core::is_finished(self.attachment) ? "closed" : "open");
        });
}

} // namespace

core::AttachmentPtr attachment_of(nb::handle end) { return nb::cast<QueueEnd&>(end).attachment; }

void bind_queue(nb::module_& module) {
    nb::enum_<QueuePolicy>(module, "QueuePolicy")
        .value("in_order", QueuePolicy::in_order)
        .value("newest_only", QueuePolicy::newest_only);
    bind_frames(module);

    const glcuda::QueueOptions defaults;
    const auto policy = "policy"_a = defaults.policy, depth = "depth"_a = defaults.depth,
               fallback = "fallback"_a = defaults.fallback;
    nb::class_<FrameQueue>(module, "FrameQueue")
        .def(
            "__init__",
            [](FrameQueue* self, const nb::object& shape, const nb::object& dtype,
               QueuePolicy chosen, unsigned frames, Fallback allowed) {
                new (self) FrameQueue{
                    make_queue({buffer_argument(shape, dtype)}, {chosen, frames, allowed})};
            },
            "shape"_a, "dtype"_a = "uint8", nb::kw_only(), policy, depth, fallback)
        .def_static(
            "of_images",
            [](const nb::object& size, unsigned format, QueuePolicy chosen, unsigned frames,
               Fallback allowed) {
                return make_queue({image_argument(size, format)}, {chosen, frames, allowed});
            },
            "size"_a, "gl_format"_a = 0x8058U, nb::kw_only(), policy, depth, fallback)
        .def_static(
            "of_parts",
            [](nb::handle parts, QueuePolicy chosen, unsigned frames, Fallback allowed) {
                return make_queue(part_arguments(parts), {chosen, frames, allowed});
            },
            "parts"_a, nb::kw_only(), policy, depth, fallback)
        .def(
            "cuda_producer",
            [](const FrameQueue& self, nb::handle stream) {
                return QueueEnd{self, QueueSide::producer, stream};
            },
            "stream"_a = nb::none())
        .def(
            "cuda_consumer",
            [](const FrameQueue& self, nb::handle stream) {
                return QueueEnd{self, QueueSide::consumer, stream};
            },
            "stream"_a = nb::none())
        .def("gl_producer",
             [](const FrameQueue& self) {
                 return QueueEnd{self, QueueSide::producer};
             })
        .def("gl_consumer",
             [](const FrameQueue& self) {
                 return QueueEnd{self, QueueSide::consumer};
             })
        .def("resize", resize, "size"_a)
        .def("close", [](const FrameQueue& self) { core::close_queue(*self.state); });
}

} // namespace binding
