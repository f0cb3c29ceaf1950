// Turns the requests of glcuda._copy into a batch.
#include "resources.hpp"

#include <glcuda/allocator.hpp>
#include <glcuda/detail/plain/copy_request.hpp>

#include <nanobind/stl/array.h>

namespace binding {
namespace {

using glcuda::DeviceArray;
using Kind = core::CopyRequest::Kind;

/// GL's side of a copy: a resource, a view or a frame.
class GLSide {
public:
    explicit GLSide(nb::handle object) {
        if (!nb::try_cast(object, resource_)) view_ = nb::cast<View*>(object);
    }

    [[nodiscard]] bool is_image() const {
        return view_ != nullptr ? view_->get().is_image : resource_->is_image;
    }
    [[nodiscard]] const TensorLayout& layout() const {
        return view_ != nullptr ? view_->layout : resource_->layout;
    }

    [[nodiscard]] const core::CudaContext& context() const {
        if (view_ == nullptr) return core::context_of(resource_->state);
        view_->turn->require_cuda();
        return view_->turn->context();
    }

    /// Orders a view's mapping or frame round the stream of the copy.
    void lend_to(CUstream stream) const {
        if (view_ == nullptr || view_->turn->main_stream() == nullptr) return;
        core::StreamSet& streams = view_->turn->streams();
        if (!core::has_only(streams, stream) && !core::is_being_captured(streams, stream))
            core::join_stream(streams, stream);
    }

    [[nodiscard]] core::CopyTarget target() const {
        core::CopyTarget target;
        if (view_ == nullptr) {
            target.resource = resource_->state;
            return target;
        }
        target.is_view = true;
        target.view = view_->get();
        if (!target.view.is_image) target.element = core::element_of<std::byte>();
        target.element.is_const = view_->read_only;
        return target;
    }

    [[nodiscard]] core::ArrayShape shape(unsigned level) const {
        if (view_ == nullptr) return core::shape_of(resource_->state, level);
        const core::UntypedView view = view_->get();
        return view.is_image ? core::shape_of(view.image, level)
                             : core::ArrayShape{false, view.bytes};
    }

    [[nodiscard]] bool is_read_only_buffer() const {
        return view_ == nullptr && resource_->read_only;
    }

private:
    ResourceHandle* resource_ = nullptr;
    View* view_ = nullptr;
};

/// The options of a Copy that change values. glcuda._copy has checked them.
struct Conversion {
    std::optional<std::pair<float, float>> range;
    std::vector<float> scale, offset; ///< None, one for every channel, or one each.
    bool grey = false;
    int srgb = 0;
    std::optional<glcuda::Filter> resize;
};

/// What a Yuv adds to its first plane.
struct Chroma {
    nb::object capsule; ///< None if the chroma lies below the luma, in one array.
    int matrix = 0;
    bool full_range = false;
};

/// A Copy, once glcuda._copy has told its sides apart. The members are named as Copy's are.
struct Request {
    nb::object capsule;
    nb::object gl_side; ///< One, or a list.
    bool to_gl = false;

    std::string axes{};
    bool flip = false, bgr = false;
    nb::object origin = nb::none(), size = nb::none(), tile = nb::none();
    std::optional<unsigned> level{};
    std::size_t byte_offset = 0;
    std::optional<Conversion> conversion{};
    std::optional<Chroma> chroma{};
};

DeviceArray array_of(nb::handle capsule, const std::string& axes) {
    return with_tensor(capsule,
                       [&](auto* managed) { return glcuda::to_device_array(*managed, axes); });
}

void add_chroma(DeviceArray& array, const Chroma& chroma, const std::string& axes) {
    array.chroma = {nullptr, array.strides.y, array.batch_stride,
                    static_cast<glcuda::YuvMatrix>(chroma.matrix),
                    chroma.full_range ? glcuda::YuvRange::full : glcuda::YuvRange::limited};
    const auto size = static_cast<std::ptrdiff_t>(size_of(array.type));
    if (chroma.capsule.is_none()) {
        if (array.extent.height % 3 != 0 || array.extent.width % 2 != 0 || array.strides.x != size)
            refuse(Reason::invalid_argument,
                   "use one array as YUV: it needs 3/2 of the frame's rows, each of an even number "
                   "of elements with no gaps.");
        array.extent.height = array.extent.height / 3 * 2;
        array.chroma.data =
            static_cast<const char*>(array.data) + array.strides.y * array.extent.height;
        return;
    }
    const bool paired = with_tensor(chroma.capsule, [&](auto* managed) {
        return managed->dl_tensor.ndim > static_cast<int>(axes.size());
    });
    const DeviceArray plane = array_of(chroma.capsule, paired ? axes + "C" : axes);
    if (plane.type != array.type || plane.count != array.count ||
        plane.extent.height != (array.extent.height + 1) / 2 ||
        plane.extent.width * plane.channels != (array.extent.width + 1) / 2 * 2 ||
        plane.strides.x != size * plane.channels || (paired && plane.strides.channel != size))
        refuse(Reason::invalid_argument,
               "use two arrays as YUV: the second must have the first's type, and a U and a V, "
               "side by side, for every 2x2 of its elements.");
    array.chroma.data = plane.data, array.chroma.pitch = plane.strides.y,
    array.chroma.batch_stride = plane.batch_stride;
    array.read_only = array.read_only || plane.read_only;
}

glcuda::CopyOptions options_of(const Conversion& conversion, unsigned channels) {
    glcuda::CopyOptions options;
    if (conversion.range) options.range = {conversion.range->first, conversion.range->second};
    options.grey = conversion.grey;
    const auto spread = [&](const std::vector<float>& numbers, std::array<float, 4>& each) {
        for (std::size_t c = 0; c < 4; ++c)
            if (numbers.size() == 1 ? c < (options.grey ? 3 : channels) : c < numbers.size())
                each[c] = numbers[numbers.size() == 1 ? 0 : c];
    };
    spread(conversion.scale, options.scale);
    spread(conversion.offset, options.offset);
    options.srgb = static_cast<glcuda::Srgb>(conversion.srgb);
    options.resize = conversion.resize;
    return options;
}

/// With an origin and no size, the region has the array's extent.
core::CopyTarget image_target(const GLSide& side, const Request& request,
                              const glcuda::Extent& array_extent) {
    if (!side.is_image()) throw nb::type_error("glcuda: a list takes only images");
    core::CopyTarget target = side.target();
    target.level = request.level.value_or(glcuda::base_level);
    if (!request.origin.is_none()) {
        const glcuda::Extent at = extent_of(request.origin);
        target.origin = {at.width, at.height, at.depth};
        target.extent = array_extent;
    }
    if (!request.size.is_none()) target.extent = extent_of(request.size);
    if (!request.tile.is_none()) target.tile = extent_of(request.tile);
    return target;
}

void describe_buffer_copy(const GLSide& side, const Request& request, core::CopyRequest& copy) {
    if (!request.axes.empty() || request.flip || request.bgr || request.level ||
        !request.origin.is_none() || !request.size.is_none() || !request.tile.is_none() ||
        request.conversion || request.chroma)
        throw nb::type_error(
            "glcuda: a buffer takes elements as they are; its only option is byte_offset");
    const TensorLayout& layout = side.layout();
    const DLDataType type =
        with_tensor(request.capsule, [](auto* managed) { return managed->dl_tensor.dtype; });
    if (layout.type_bits > 8 && type.bits > 8 &&
        (layout.type_bits != type.bits ||
         (layout.type_code != type.code && layout.type_code + type.code != kDLInt + kDLUInt)))
        refuse(Reason::wrong_type,
               "copy: the buffer holds " +
                   convert<std::string>("type_name", layout.type_code, layout.type_bits) +
                   ", and the array " + convert<std::string>("type_name", type.code, type.bits) +
                   ". Convert the array first.");
    if (request.to_gl && side.is_read_only_buffer())
        refuse(Reason::wrong_access, "copy to a buffer: it is read-only. Register it for writing.");
    copy.kind = Kind::buffer;
    copy.array = array_of(request.capsule, "*");
    copy.target = side.target();
    copy.target.offset = request.byte_offset;
}

void describe_image_copy(const std::vector<GLSide>& sides, const Request& request,
                         core::CopyRequest& copy) {
    if (request.byte_offset != 0)
        throw nb::type_error("glcuda: byte_offset is for buffers; an image takes origin");
    const int rank =
        with_tensor(request.capsule, [](auto* managed) { return managed->dl_tensor.ndim; });
    std::string axes = request.axes;
    if (axes.empty() && (copy.kind == Kind::image_list || request.chroma))
        axes = rank == 2 ? "HW" : rank == 3 ? "NHW" : "NHWC";
    DeviceArray& array = copy.array = array_of(request.capsule, axes);
    if (request.chroma) add_chroma(array, *request.chroma, axes);
    array.bgr = request.bgr;
    if (request.flip) array = array.flipped();
    if (request.conversion)
        copy.options = options_of(*request.conversion, request.chroma ? 3 : array.channels);

    glcuda::Extent extent = array.extent;
    if (copy.kind == Kind::image_list) {
        for (const GLSide& side : sides) copy.list.push_back(image_target(side, request, extent));
    } else {
        extent.depth *= static_cast<unsigned>(array.count);
        copy.target = image_target(sides[0], request, extent);
    }
}

/// Python's handle on a core::StreamMark.
struct Marker {
    std::shared_ptr<core::StreamMark> mark;
};

/// Runs the copies in `stream`, after the work in the `others` and before their later work. With
/// `mark`, it returns something that tells when the copies are done.
std::optional<Marker> copy(const nb::list& requests, nb::handle stream, const nb::list& others,
                           bool mark) {
    CUstream handle = stream_of(stream);
    std::vector<core::CopyRequest> copies(requests.size());
    std::vector<const core::CopyRequest*> pointers;
    std::vector<GLSide> sides;
    std::shared_ptr<core::StreamSet> streams;

    for (const nb::handle object : requests) {
        const auto& request = nb::cast<const Request&>(object);
        core::CopyRequest& one = copies[pointers.size()];
        pointers.push_back(&one);
        one.to_gl = request.to_gl;
        sides.clear();
        if (nb::isinstance<nb::list>(request.gl_side)) {
            one.kind = Kind::image_list;
            for (const nb::handle item : request.gl_side) sides.emplace_back(item);
        } else {
            sides.emplace_back(request.gl_side);
        }
        if (one.kind != Kind::image_list && !sides[0].is_image())
            describe_buffer_copy(sides[0], request, one);
        else describe_image_copy(sides, request, one);

        if (!streams && !sides.empty() && (mark || others.size() > 0))
            streams = core::make_stream_set(sides[0].context(), handle);
        for (const GLSide& side : sides) side.lend_to(handle);
    }
    for (const nb::handle other : others)
        if (streams && !core::is_being_captured(*streams, handle) &&
            !core::is_being_captured(*streams, stream_of(other)))
            core::join_stream(*streams, stream_of(other));
    const Unlocked unlocked;
    core::run_copies(handle, pointers.data(), pointers.size(), streams.get());
    if (!mark || !streams) return {};
    return Marker{core::mark_main_stream(*streams)};
}

/// The shape and type of the array that holds GL's side without loss. An image's axes are DHWC.
std::pair<std::vector<std::int64_t>, nb::object> describe(nb::handle object,
                                                          std::optional<unsigned> level) {
    const GLSide side{object};
    const core::ArrayShape shape = side.shape(level.value_or(glcuda::base_level));
    if (shape.is_image)
        return {{shape.extent.depth, shape.extent.height, shape.extent.width, shape.channels},
                nb::cast(to_string(shape.type))};
    const TensorLayout layout = core::Exported::of(0, shape.bytes, side.layout()).layout;
    return {layout.shape, convert("type_name", layout.type_code, layout.type_bits)};
}

/// New memory in the CUDA context of `beside`, whose work is in `stream`.
View allocate_beside(nb::handle beside, nb::handle dtype, nb::handle shape, nb::handle stream) {
    const TensorLayout layout = layout_of({}, dtype, shape);
    const core::CudaContext& context = GLSide{beside}.context();
    const std::shared_ptr<void> memory{
        glcuda::allocate_shareable(bytes_of(layout), core::device_of(context)),
        glcuda::free_shareable};
    const core::UntypedView view{reinterpret_cast<CUdeviceptr>(memory.get()), bytes_of(layout)};
    return {std::make_shared<EndlessTurn>(view, memory, context, stream), 0, layout};
}

} // namespace

void bind_copy(nb::module_& module) {
    nb::class_<Conversion>(module, "Conversion")
        .def(nb::init<>())
        .def_rw("range", &Conversion::range, nb::arg().none())
        .def_rw("scale", &Conversion::scale)
        .def_rw("offset", &Conversion::offset)
        .def_rw("grey", &Conversion::grey)
        .def_rw("srgb", &Conversion::srgb)
        .def_rw("resize", &Conversion::resize, nb::arg().none());
    nb::class_<Chroma>(module, "Chroma")
        .def(nb::init<nb::object, int, bool>(), "capsule"_a.none(), "matrix"_a, "full_range"_a);
    nb::class_<Request>(module, "Request")
        .def(nb::init<nb::object, nb::object, bool>())
        .def("arrays",
             [](const Request& self) {
                 return std::pair{self.capsule, self.chroma ? self.chroma->capsule : nb::none()};
             })
        .def_rw("axes", &Request::axes)
        .def_rw("flip", &Request::flip)
        .def_rw("bgr", &Request::bgr)
        .def_rw("origin", &Request::origin, nb::arg().none())
        .def_rw("size", &Request::size, nb::arg().none())
        .def_rw("tile", &Request::tile, nb::arg().none())
        .def_rw("level", &Request::level, nb::arg().none())
        .def_rw("byte_offset", &Request::byte_offset)
        .def_rw("conversion", &Request::conversion)
        .def_rw("chroma", &Request::chroma);
    nb::class_<Marker>(module, "Marker").def("reached", [](const Marker& self) {
        return core::is_reached(*self.mark);
    });
    module.def("copy", copy);
    module.def("load_kernels", core::load_copy_kernels, nb::call_guard<Unlocked>());
    module.def("is_image", [](nb::handle object) { return GLSide{object}.is_image(); });
    module.def("describe", describe, "source"_a, "level"_a.none());
    module.def("allocate_beside", allocate_beside, "beside"_a, "dtype"_a, "shape"_a,
               "stream"_a.none());
}

} // namespace binding
