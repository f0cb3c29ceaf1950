// Turns the requests of glcuda._copy into a batch.
#include "gl_side.hpp"
#include "host_arrays.hpp"

#include <glcuda/copy.hpp>

#include <nanobind/stl/array.h>

#include <algorithm>
#include <set>

namespace binding {
namespace {

using glcuda::DeviceArray;
using Objects = nb::typed<nb::list, nb::any>;
using Kind = core::CopyRequest::Kind;

/// The options of a Copy that change values. glcuda._copy has checked them.
struct Conversion {
    std::optional<double> vmin, vmax;
    std::vector<float> scale, offset; ///< None, one for every channel, or one each.
    bool grey = false;
    int srgb = 0;
    std::optional<glcuda::Filter> resize;
    std::optional<nb::bytes> colormap; ///< Four floats for each colour.
    std::optional<glcuda::Color> nan_color;
    core::Decoding decoding = core::Decoding::none;
};

/// What a Yuv adds to its first plane.
struct Chroma {
    nb::object u, v; ///< Capsules, with the axes of the first.
    int matrix = 0;
    bool full_range = false;
    unsigned bits = 0;
    bool in_low_bits = false;
};

/// A Copy, once glcuda._copy has told its sides apart. The members are named as Copy's are.
struct Request {
    nb::object capsule;
    nb::object gl_side; ///< One, or a list.
    bool to_gl = false;

    std::string axes{};
    bool flip = false, bgr = false, mipmaps = false;
    nb::object origin = nb::none(), size = nb::none(), tile = nb::none();
    std::optional<unsigned> level{};
    std::size_t byte_offset = 0;
    bool has_dtype = false; ///< The caller has said what the buffer holds.
    std::optional<Conversion> conversion{};
    std::optional<Chroma> chroma{};
    ResourceHandle* array_owner = nullptr; ///< A SharedBuffer that is the array.
};

/// What the requests of one call share.
struct Batch {
    CUstream stream;
    HostArrays host_arrays{};

    /// One of a request's arrays, or its stand-in if it is in host memory.
    DeviceArray array_for(nb::handle capsule, const Request& request,
                          const std::vector<GLSide>& sides, const std::string& axes) {
        return with_tensor(capsule, [&](auto* managed) {
            auto described = *managed;
            DLTensor& tensor = described.dl_tensor;
            if (tensor.device.device_type == kDLCPU && sides.empty())
                tensor.device.device_type = kDLCUDAHost;
            if (tensor.device.device_type == kDLCPU)
                host_arrays.make_reachable(tensor, !request.to_gl, sides[0].context(), stream);
            return glcuda::to_device_array(described, axes);
        });
    }
};

DeviceArray video_of(const DeviceArray& y, const DeviceArray& u, const DeviceArray& v,
                     const Chroma& chroma) {
    return DeviceArray::yuv(y, u, v, static_cast<glcuda::YuvMatrix>(chroma.matrix),
                            chroma.full_range ? glcuda::YuvRange::full : glcuda::YuvRange::limited)
        .with_bits(chroma.bits,
                   chroma.in_low_bits ? glcuda::BitAlignment::low : glcuda::BitAlignment::high);
}

/// Without vmax, the range ends at the value that stands for 1 when there is no range.
glcuda::ValueRange range_of(const Conversion& conversion, glcuda::ElementType type) {
    using glcuda::ElementType;
    const double unit = type == ElementType::uint8 ? 255 : type == ElementType::uint16 ? 65535 : 1;
    if (!conversion.vmax && unit == 1 && !core::is_real(type) && type != ElementType::boolean)
        refuse(Reason::invalid_argument, std::string{"copy: vmin is given, and no value of "} +
                                             to_string(type) + " stands for 1. Give vmax too.");
    return {conversion.vmin.value_or(0), conversion.vmax.value_or(unit)};
}

glcuda::CopyOptions options_of(const Conversion& conversion, unsigned channels) {
    glcuda::CopyOptions options;
    if (conversion.colormap)
        options.colormap = {static_cast<const glcuda::Color*>(conversion.colormap->data()),
                            conversion.colormap->size() / sizeof(glcuda::Color)};
    options.nan_color = conversion.nan_color;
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

    const Part& part = side.part();
    if (!part.size) return target;
    const glcuda::Extent size = *(target.extent = target.extent.value_or(*part.size));
    const glcuda::Offset at = target.origin;
    if (request.level.value_or(0) != 0 || std::size_t{at.x} + size.width > part.size->width ||
        std::size_t{at.y} + size.height > part.size->height ||
        std::size_t{at.z} + size.depth > part.size->depth)
        refuse(Reason::out_of_range, "copy: the object is a region of " +
                                         std::to_string(part.size->width) + "x" +
                                         std::to_string(part.size->height) +
                                         " in level 0 of its texture, and the copy would leave it. "
                                         "Check origin, size and level.");
    target.origin = {part.origin.x + at.x, part.origin.y + at.y, part.origin.z + at.z};
    return target;
}

/// The sizes in bytes of a shape's rows, its planes and so on, without the whole.
std::set<std::int64_t> inner_sizes(const std::int64_t* shape, std::size_t rank,
                                   std::int64_t element) {
    std::set<std::int64_t> sizes;
    std::int64_t bytes = element;
    for (std::size_t i = rank; i-- > 1;)
        if (shape[i] > 1 &&
            std::any_of(shape, shape + i, [](std::int64_t outer) { return outer != 1; }))
            sizes.insert(bytes *= shape[i]);
    return sizes;
}

/// An array may join or split the axes that a buffer was declared with, but not cut across them.
void require_same_rows(const DLTensor& array, const TensorLayout& declared) {
    const std::vector<std::int64_t> shape(array.shape, array.shape + array.ndim);
    const auto ours = inner_sizes(shape.data(), shape.size(), array.dtype.bits / 8),
               theirs = inner_sizes(declared.shape.data(), declared.shape.size(),
                                    std::max(declared.type_bits / 8, 1));
    if (!std::includes(ours.begin(), ours.end(), theirs.begin(), theirs.end()) &&
        !std::includes(theirs.begin(), theirs.end(), ours.begin(), ours.end()))
        refuse(Reason::wrong_type,
               "copy: the buffer's shape is " + core::shape_text(declared.shape) +
                   " and the array's " + core::shape_text(shape) +
                   ", so their rows would not match. Transpose or pad the array, or flatten it.");
}

void describe_buffer_copy(const GLSide& side, const Request& request, Batch& batch,
                          core::CopyRequest& copy) {
    if (!request.axes.empty() || request.flip || request.bgr || request.mipmaps || request.level ||
        !request.origin.is_none() || !request.size.is_none() || !request.tile.is_none() ||
        request.conversion || request.chroma)
        throw nb::type_error("glcuda: a buffer takes elements as they are; its only options are "
                             "byte_offset and dtype");
    const TensorLayout& layout = side.layout();
    const DLTensor tensor =
        with_tensor(request.capsule, [](auto* managed) { return managed->dl_tensor; });
    const DLDataType type = tensor.dtype;
    if (layout.type_bits > 8 && type.bits > 8 &&
        (layout.type_bits != type.bits ||
         (layout.type_code != type.code && layout.type_code + type.code != kDLInt + kDLUInt)))
        refuse(Reason::wrong_type,
               "copy: the buffer holds " +
                   call<std::string>(hooks.type_name, layout.type_code, layout.type_bits) +
                   ", and the array " + call<std::string>(hooks.type_name, type.code, type.bits) +
                   ". Give dtype, which converts it.");
    // Autocast and NumPy give these types unasked, and GL would take their bytes for floats.
    if (layout.type_bits <= 8 && !request.has_dtype &&
        (type.code == kDLBfloat || (type.code == kDLFloat && (type.bits == 16 || type.bits == 64))))
        refuse(Reason::wrong_type, "copy: the array holds " +
                                       call<std::string>(hooks.type_name, type.code, type.bits) +
                                       ", and the buffer's type is not known. Say what it holds, "
                                       "as in dtype=\"float32\", which converts the array.");
    if (request.to_gl && side.is_read_only_buffer())
        refuse(Reason::wrong_access, "copy to a buffer: it is read-only. Register it for writing.");
    if (layout.shape.size() > 1) require_same_rows(tensor, layout);
    copy.kind = Kind::buffer;
    copy.array = batch.array_for(request.capsule, request, {side}, "*");
    copy.target = side.target();
    copy.target.offset = side.part().byte_offset + request.byte_offset;
    if (const auto room = side.part().bytes;
        room && request.byte_offset + core::element_bytes(tensor) > *room)
        refuse(Reason::out_of_range,
               "copy: the object is " + std::to_string(*room) +
                   " bytes of its buffer, and the array would run past them. Copy less.");
}

/// Whether a tensor of over three axes is HWC with trailing axes of 1, and not DHWC of one slice.
bool is_one_image(nb::handle capsule) {
    return with_tensor(capsule, [](auto* managed) {
        return core::has_rank(managed->dl_tensor, 3) && managed->dl_tensor.shape[0] != 1;
    });
}

/// Whether a tensor's last three axes fit GL's side as CHW, and do not fit it as HWC.
bool has_planes(const GLSide& side, const Request& request) {
    const DLTensor tensor =
        with_tensor(request.capsule, [](auto* managed) { return managed->dl_tensor; });
    if (tensor.ndim < 3 || tensor.ndim > 4) return false;
    const std::int64_t* last = tensor.shape + tensor.ndim - 3;
    if (last[0] > 4) return false;
    const bool has_own_size = (request.conversion && request.conversion->resize) ||
                              (!request.origin.is_none() && request.size.is_none());
    if (has_own_size) return last[2] > 4;
    const glcuda::Extent size = request.size.is_none()
                                    ? side.shape(request.level.value_or(glcuda::base_level)).extent
                                    : extent_of(request.size);
    const auto fits = [&](const std::int64_t* rows) {
        return rows[0] == size.height && rows[1] == size.width;
    };
    return fits(last + 1) && !(last[2] <= 4 && fits(last));
}

void describe_image_copy(const std::vector<GLSide>& sides, const Request& request, Batch& batch,
                         core::CopyRequest& copy) {
    if (request.has_dtype)
        throw nb::type_error("glcuda: dtype is for buffers; an image has its own type");
    if (request.byte_offset != 0)
        throw nb::type_error("glcuda: byte_offset is for buffers; an image takes origin");
    const int rank =
        with_tensor(request.capsule, [](auto* managed) { return managed->dl_tensor.ndim; });
    std::string axes = request.axes;
    if (axes.empty() && copy.kind == Kind::image_list)
        axes = rank == 2 ? "HW" : rank == 3 ? "NHW" : "NHWC";
    else if (axes.empty() && rank == 3 &&
             (request.size.is_none() ? request.origin.is_none() && sides[0].has_slices()
                                     : extent_of(request.size).depth > 1))
        axes = "DHW";
    else if (axes.empty() && rank > 3 && is_one_image(request.capsule) && !sides[0].has_slices())
        axes = "HWC";
    if (request.axes.empty() && axes != "DHW" && !sides.empty() && has_planes(sides[0], request))
        axes = rank == 3 && copy.kind != Kind::image_list ? "CHW" : rank == 4 ? "NCHW" : axes;
    DeviceArray& array = copy.array = batch.array_for(request.capsule, request, sides, axes);
    if (const auto& chroma = request.chroma)
        array = video_of(array, batch.array_for(chroma->u, request, sides, axes),
                         batch.array_for(chroma->v, request, sides, axes), *chroma);
    array.bgr = request.bgr;
    if (request.flip) array = array.flipped();
    if (request.conversion) {
        copy.options = options_of(*request.conversion, request.chroma ? 3 : array.channels);
        copy.decoding = request.conversion->decoding;
        if (request.conversion->vmin || request.conversion->vmax)
            copy.options.range = range_of(*request.conversion, array.type);
    }
    copy.options.mipmaps = request.mipmaps;

    glcuda::Extent extent = array.extent;
    if (copy.kind == Kind::image_list) {
        for (const GLSide& side : sides) copy.list.push_back(image_target(side, request, extent));
    } else {
        extent.depth *= static_cast<unsigned>(array.count);
        copy.target = image_target(sides[0], request, extent);
    }
}

/// Runs the copies in `stream`, after the work in the `others` and before their later work. With
/// `mark`, it returns something that tells when the copies are done.
std::optional<Marker> copy(const Objects& requests, nb::handle stream, const Objects& others,
                           bool mark) {
    CUstream handle = stream_of(stream);
    std::vector<core::CopyRequest> copies(requests.size());
    std::vector<const core::CopyRequest*> pointers;
    std::vector<GLSide> sides;
    Batch batch{handle};
    std::optional<core::StreamSet> streams;

    for (const nb::handle object : requests) {
        const auto& request = nb::cast<const Request&>(object);
        core::CopyRequest& one = copies[pointers.size()];
        pointers.push_back(&one);
        one.to_gl = request.to_gl;
        if (request.array_owner != nullptr) one.array_owner = request.array_owner->state;
        sides.clear();
        if (nb::isinstance<nb::list>(request.gl_side)) {
            one.kind = Kind::image_list;
            for (const nb::handle item : request.gl_side) sides.emplace_back(item);
        } else {
            sides.emplace_back(request.gl_side);
        }
        if (one.kind != Kind::image_list && !sides[0].is_image())
            describe_buffer_copy(sides[0], request, batch, one);
        else describe_image_copy(sides, request, batch, one);

        if (!streams && !sides.empty() && (mark || !others.empty()))
            streams.emplace(sides[0].context(), handle);
        for (const GLSide& side : sides) side.lend_to(handle);
    }
    for (const nb::handle other : others)
        if (streams && !is_being_captured(*streams, handle) &&
            !is_being_captured(*streams, stream_of(other)))
            join_stream(*streams, stream_of(other));
    const Unlocked unlocked;
    const auto run = [&] { core::run_copies(handle, pointers.data(), pointers.size()); };
    if (streams) streams->in_between(run, {"order two streams"});
    else run();
    batch.host_arrays.finish(handle);
    if (!mark || !streams) return {};
    return Marker{*streams};
}

} // namespace

void bind_copy(nb::module_& module) {
    nb::enum_<core::Decoding>(module, "Decoding")
        .value("none", core::Decoding::none)
        .value("reciprocal", core::Decoding::reciprocal)
        .value("reciprocal_or_zero", core::Decoding::reciprocal_or_zero)
        .value("object_index", core::Decoding::object_index);
    nb::class_<Part>(module, "Part", nb::dynamic_attr())
        .def(
            "__init__",
            [](Part* self, const nb::object& resource, nb::handle origin, nb::handle size,
               std::size_t byte_offset, std::optional<std::size_t> bytes) {
                const glcuda::Extent at = extent_of(origin);
                new (self) Part{resource,
                                {at.width, at.height, at.depth},
                                size.is_none() ? std::nullopt : std::optional{extent_of(size)},
                                byte_offset,
                                bytes};
            },
            "resource"_a, "origin"_a, "size"_a.none(), "byte_offset"_a, "nbytes"_a.none());
    nb::class_<Conversion>(module, "Conversion")
        .def(nb::init<>())
        .def_rw("vmin", &Conversion::vmin, nb::arg().none())
        .def_rw("vmax", &Conversion::vmax, nb::arg().none())
        .def_rw("colormap", &Conversion::colormap, nb::arg().none())
        .def_rw("nan_color", &Conversion::nan_color, nb::arg().none())
        .def_rw("decoding", &Conversion::decoding)
        .def_rw("scale", &Conversion::scale)
        .def_rw("offset", &Conversion::offset)
        .def_rw("grey", &Conversion::grey)
        .def_rw("srgb", &Conversion::srgb)
        .def_rw("resize", &Conversion::resize, nb::arg().none());
    nb::class_<Chroma>(module, "Chroma")
        .def(nb::init<nb::object, nb::object, int, bool, unsigned, bool>(), "u"_a, "v"_a,
             "matrix"_a, "full_range"_a, "bits"_a, "in_low_bits"_a);
    nb::class_<Request>(module, "Request")
        .def(nb::init<nb::object, nb::object, bool>())
        .def("arrays",
             [](const Request& self) -> nb::object {
                 return self.chroma ? nb::make_tuple(self.capsule, self.chroma->u, self.chroma->v)
                                    : nb::make_tuple(self.capsule);
             })
        .def_rw("axes", &Request::axes)
        .def_rw("flip", &Request::flip)
        .def_rw("mipmaps", &Request::mipmaps)
        .def_rw("array_owner", &Request::array_owner, nb::arg().none())
        .def_rw("bgr", &Request::bgr)
        .def_rw("origin", &Request::origin, nb::arg().none())
        .def_rw("size", &Request::size, nb::arg().none())
        .def_rw("tile", &Request::tile, nb::arg().none())
        .def_rw("level", &Request::level, nb::arg().none())
        .def_rw("byte_offset", &Request::byte_offset)
        .def_rw("has_dtype", &Request::has_dtype)
        .def_rw("conversion", &Request::conversion, nb::arg().none())
        .def_rw("chroma", &Request::chroma);
    nb::class_<Marker>(module, "Marker").def("reached", &Marker::is_reached);
    module.def("copy", copy);
    module.def("free_pinned_memory", HostArrays::free_spares);

    module.def("load_kernels", glcuda::load_kernels, nb::call_guard<Unlocked>(),
               "Loads the kernels of `copy` now, so that the first copy does not wait for that.");
}

} // namespace binding
