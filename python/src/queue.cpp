// Frame queues.
#include "view.hpp"

#include <glcuda/frame_queue.hpp>

namespace binding {
namespace {

using glcuda::QueuePolicy;
using Clock = std::chrono::steady_clock;

struct Queue {
    core::Queue queue;
    std::vector<TensorLayout> layouts; ///< Of each part. Only a buffer's first axis can be resized.
};

std::size_t row_bytes(TensorLayout layout) {
    if (!layout.shape.empty()) layout.shape[0] = 1;
    return bytes_of(layout);
}

/// Each part is a shape and a type or, with `images`, a size and a format.
Queue make_queue(const std::vector<std::tuple<bool, nb::object, nb::object>>& parts,
                 const glcuda::QueueOptions& options) {
    std::vector<core::Queue::Shape> shapes;
    std::vector<TensorLayout> layouts;
    for (const auto& [is_image, size, type] : parts) {
        layouts.push_back(is_image ? TensorLayout{} : layout_of({}, type, size));
        shapes.push_back(is_image
                             ? core::Queue::image_shape(extent_of(size), nb::cast<unsigned>(type))
                             : core::Queue::buffer_shape(bytes_of(layouts.back()), 1));
    }
    return {without_gil([&] { return core::Queue{shapes, {}, options}; }), std::move(layouts)};
}

void resize(const Queue& self, nb::handle size) {
    std::vector<core::Queue::Shape> shapes = *self.queue.shapes();
    std::vector<nb::object> sizes{nb::borrow(size)};
    if (shapes.size() > 1 && (!nb::try_cast(size, sizes) || sizes.size() != shapes.size()))
        throw nb::type_error("glcuda: a frame of several parts takes a size for each");
    for (std::size_t i = 0; i < shapes.size(); ++i) {
        TensorLayout layout = self.layouts[i];
        if (shapes[i].is_image()) shapes[i].extent = extent_of(sizes[i]);
        else if (!layout.shape.empty() && nb::try_cast(sizes[i], layout.shape[0]))
            shapes[i] = core::Queue::buffer_shape(bytes_of(layout), 1);
        else
            throw nb::type_error(
                "glcuda: a buffer's new size is an integer, the length of its first axis");
    }
    self.queue.resize(shapes);
}

struct End {
    End(Queue of, bool producer, std::optional<nb::handle> cuda_stream)
        : queue{std::move(of)}, writes{producer}, follows_frameworks{cuda_stream &&
                                                                     cuda_stream->is_none()} {
        if (cuda_stream)
            stream = follows_frameworks ? nb::object{convert("current_streams")[0]}
                                        : nb::borrow(*cuda_stream);
        endpoint = std::make_shared<core::Endpoint>(queue.queue, writes,
                                                    cuda_stream ? stream_of(stream) : nullptr);
    }

    void close(bool failed) {
        queue.queue.close(failed);
        endpoint =
            std::make_shared<core::Endpoint>(); // A thread in acquire() still has the old one.
    }

    Queue queue;
    bool writes, follows_frameworks, waiting = false;
    nb::object stream; ///< Not valid for GL.
    std::shared_ptr<core::Endpoint> endpoint;
};

class FrameTurn final : public Turn {
public:
    FrameTurn(const End& end, core::HeldFrame held)
        : queue{end.queue}, writes{end.writes}, for_gl{!end.stream.is_valid()}, frame_{std::move(
                                                                                    held)} {
        if (!for_gl) choose_stream(end.stream);
        if (end.follows_frameworks) lend_to_current_streams();
    }

    [[nodiscard]] bool is_open() const override { return !ending_ && frame_; }
    [[nodiscard]] core::StreamSet& streams() override { return frame_.streams(); }
    [[nodiscard]] core::View view(std::size_t index) const override { return frame_[index].view(); }
    [[nodiscard]] std::shared_ptr<void> keep_memory(std::size_t index) const override {
        return frame_[index].block();
    }

    void require_cuda() const override {
        Turn::require_cuda();
        if (for_gl)
            refuse(Reason::wrong_access, "view a frame: it is GL's turn on it. Use gl_handle().");
    }

    /// Throws once it has been given back.
    core::HeldFrame& frame() {
        Turn::require_cuda();
        return frame_;
    }

    void finish(bool publish) {
        if (is_open()) settle();
        core::HeldFrame& held = frame();
        ending_ = true; // Other threads must leave it alone from here on.
        const std::unique_ptr<bool, void (*)(bool*)> done{&ending_,
                                                          [](bool* flag) { *flag = false; }};
        without_gil([&] { held.finish(publish); });
    }

    const Queue queue;
    const bool writes, for_gl;

private:
    core::HeldFrame frame_;
    bool ending_ = false;
};

/// As a view, it is one of its parts.
struct Frame : View {
    Frame(const std::shared_ptr<Turn>& held, std::size_t part) : View{held, part, {}} {
        layout = own().queue.layouts[part];
        if (!layout.shape.empty()) layout.shape[0] = -1;
        read_only = !own().writes;
    }

    [[nodiscard]] FrameTurn& own() const { return static_cast<FrameTurn&>(*turn); }

    void require_role(bool fits, const char* problem) const {
        own().frame();
        if (!fits) refuse(Reason::wrong_access, problem);
    }
};

std::optional<Frame> acquire(End& end, std::optional<double> timeout) {
    if (std::exchange(end.waiting, true))
        refuse(Reason::invalid_argument,
               "acquire a frame: another thread is waiting on this end. Use it from one thread.");
    const std::unique_ptr<bool, void (*)(bool*)> done{&end.waiting,
                                                      [](bool* flag) { *flag = false; }};
    const std::chrono::duration<double> patience{
        std::min(std::max(0.0, timeout.value_or(1e9)), 1e9)};
    const auto deadline = Clock::now() + std::chrono::duration_cast<Clock::duration>(patience);
    const auto endpoint = end.endpoint;
    do { // In short waits, so that Ctrl-C gets through.
        if (PyErr_CheckSignals() != 0) throw nb::python_error{};
        const auto until = std::min(deadline, Clock::now() + std::chrono::milliseconds{50});
        if (core::HeldFrame held = without_gil([&] { return endpoint->acquire(until); }))
            return Frame{std::make_shared<FrameTurn>(end, std::move(held)), 0};
    } while (Clock::now() < deadline && !endpoint->closed());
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
                 for (std::size_t i = 0; i < self.own().frame().parts(); ++i)
                     parts.append(Frame{self.turn, i});
                 return nb::tuple{parts};
             })
        .def("gl_handle",
             [](const Frame& self) {
                 self.require_role(self.own().for_gl,
                                   "name a frame: it is CUDA's turn on it. Use it as a view.");
                 return self.own().frame()[self.index].resource->object().name;
             })
        .def("size",
             [](const Frame& self) {
                 const auto& part = self.own().frame()[self.index];
                 if (part.shape.is_image())
                     return nb::cast(std::pair{part.shape.extent.width, part.shape.extent.height});
                 return nb::cast(part.filled / std::max<std::size_t>(row_bytes(self.layout), 1));
             })
        .def(
            "truncate",
            [](const Frame& self, std::size_t length) {
                self.require_role(self.own().writes &&
                                      !self.own().frame()[self.index].shape.is_image(),
                                  "truncate a frame: only a producer's buffer can be.");
                self.own().frame().truncate(self.index, length,
                                            std::max<std::size_t>(row_bytes(self.layout), 1));
            },
            "length"_a)
        .def("number",
             [](const Frame& self) {
                 self.require_role(
                     !self.own().writes,
                     "number a frame: that happens when it is published. Ask as the consumer.");
                 return self.own().frame().number();
             })
        .def("publish",
             [](const Frame& self) {
                 self.require_role(self.own().writes,
                                   "publish a frame: this is the consumer. Use release().");
                 self.own().finish(true);
             })
        .def("release", [](const Frame& self) { self.own().finish(false); })
        .def("__enter__", [](nb::handle self) { return nb::borrow(self); })
        .def("__exit__", [](const Frame& self, const nb::args& exception) {
            if (is_failure(exception)) self.own().queue.queue.close(true);
            if (self.turn->is_open()) self.own().finish(false);
        });

    nb::class_<End>(module, "QueueEnd")
        .def("acquire", acquire, "timeout"_a = nb::none())
        .def("try_acquire", [](End& self) { return acquire(self, 0); })
        .def("closed", [](const End& self) { return self.endpoint->closed(); })
        .def("close", [](End& self) { self.close(false); })
        .def("__iter__", [](nb::handle self) { return convert("frames_of", self); })
        .def("__enter__", [](nb::handle self) { return nb::borrow(self); })
        .def("__exit__",
             [](End& self, const nb::args& exception) { self.close(is_failure(exception)); })
        .def("__repr__", [](const End& self) {
            return nb::str("<glcuda.QueueEnd: {} {}, {}>")
                .format(self.stream.is_valid() ? "CUDA" : "GL",
                        self.writes ? "producer" : "consumer",
                        self.endpoint->closed() ? "closed" : "open");
        });
}

} // namespace

void bind_queue(nb::module_& module) {
    nb::enum_<QueuePolicy>(module, "QueuePolicy")
        .value("in_order", QueuePolicy::in_order)
        .value("newest_only", QueuePolicy::newest_only);
    bind_frames(module);

    const glcuda::QueueOptions defaults;
    const auto policy = "policy"_a = defaults.policy, depth = "depth"_a = defaults.depth,
               fallback = "fallback"_a = defaults.fallback;
    nb::class_<Queue>(module, "FrameQueue")
        .def(
            "__init__",
            [](Queue* self, const nb::object& shape, const nb::object& dtype, QueuePolicy chosen,
               unsigned frames, Fallback allowed) {
                new (self) Queue{make_queue({{false, shape, dtype}}, {chosen, frames, allowed})};
            },
            "shape"_a, "dtype"_a = "uint8", nb::kw_only(), policy, depth, fallback)
        .def_static(
            "of_images",
            [](const nb::object& size, unsigned format, QueuePolicy chosen, unsigned frames,
               Fallback allowed) {
                return make_queue({{true, size, nb::cast(format)}}, {chosen, frames, allowed});
            },
            "size"_a, "gl_format"_a = 0x8058U, nb::kw_only(), policy, depth, fallback)
        .def_static(
            "of_parts",
            [](nb::handle parts, QueuePolicy chosen, unsigned frames, Fallback allowed) {
                return make_queue(convert<std::vector<std::tuple<bool, nb::object, nb::object>>>(
                                      "queue_parts", parts),
                                  {chosen, frames, allowed});
            },
            "parts"_a, nb::kw_only(), policy, depth, fallback)
        .def(
            "cuda_producer",
            [](const Queue& self, nb::handle stream) {
                return End{self, true, stream};
            },
            "stream"_a = nb::none())
        .def(
            "cuda_consumer",
            [](const Queue& self, nb::handle stream) {
                return End{self, false, stream};
            },
            "stream"_a = nb::none())
        .def("gl_producer",
             [](const Queue& self) {
                 return End{self, true, std::nullopt};
             })
        .def("gl_consumer",
             [](const Queue& self) {
                 return End{self, false, std::nullopt};
             })
        .def("resize", resize, "size"_a)
        .def("close", [](const Queue& self) { self.queue.close(); });
}

} // namespace binding
