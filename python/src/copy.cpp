// Turns the requests of glcuda._copy into a batch.
#include "resources.hpp"

#include <glcuda/copy.hpp>

#include <nanobind/stl/array.h>

namespace binding {
namespace {

using glcuda::BufferRegion;
using glcuda::DeviceArray;
using glcuda::ImageRegion;
using Bytes = glcuda::MappedSpan<std::byte>;

/// A resource, a view or a frame.
class GLSide {
public:
    explicit GLSide(nb::handle object) {
        if (!nb::try_cast(object, resource_)) view_ = nb::cast<View*>(object);
    }

    [[nodiscard]] bool is_image() const {
        return view_ != nullptr ? view_->get().is_image
                                : resource_->state().storage().format.gl_format != 0;
    }
    [[nodiscard]] const TensorLayout& layout() const {
        return view_ != nullptr ? view_->layout : resource_->layout;
    }

    /// Its context, with the stream of the copy.
    [[nodiscard]] core::StreamSet streams(CUstream stream) const {
        if (view_ == nullptr) return {resource_->state().cuda(), stream};
        view_->turn->require_cuda();
        return {view_->turn->streams().context(), stream};
    }

    void lend_to(CUstream stream) const {
        if (view_ == nullptr) return;
        core::StreamSet& own = view_->turn->streams();
        if (own.main() != nullptr && !own.has_only(stream) && !own.is_being_captured(stream))
            own.join(stream);
    }

    template <class Region, class Writable, class Readable, class... Args>
    [[nodiscard]] Region region(const Args&... args) const {
        if (view_ == nullptr) return {resource_->share<Writable>(), args...};
        return view_->read_only ? Region{view_->get().as<Readable>(), args...}
                                : Region{view_->get().as<Writable>(), args...};
    }

    [[nodiscard]] auto storage() const {
        if (view_ != nullptr)
            return is_image() ? view_->get().image.live()->storage
                              : decltype(resource_->state().current_storage("")){
                                    view_->get().bytes, 0, {}, {}};
        return resource_->state().current_storage("read");
    }

    [[nodiscard]] bool is_read_only_buffer() const {
        return view_ == nullptr && resource_->read_only;
    }

private:
    Resource* resource_ = nullptr;
    View* view_ = nullptr;
};

/// What glcuda._copy makes of a Copy.
struct Request {
    nb::handle capsule;
    nb::handle target; ///< One, or a list.
    bool upload;
    std::string axes;
    bool flip, bgr;
    nb::handle values, yuv;
    nb::handle origin = Py_None, size = Py_None, tile = Py_None;
    std::optional<unsigned> level;
    std::size_t offset = 0;

    explicit Request(const nb::tuple& field)
        : capsule{field[0]}, target{field[1]}, upload{nb::cast<bool>(field[2])},
          axes{nb::cast<std::string>(field[3])}, flip{nb::cast<bool>(field[4])},
          bgr{nb::cast<bool>(field[5])}, values{field[7]}, yuv{field[8]} {
        if (field[6].is_none()) return;
        const auto where = nb::borrow<nb::tuple>(field[6]);
        origin = where[0], size = where[1], tile = where[2];
        level = nb::cast<std::optional<unsigned>>(where[3]);
        offset = nb::cast<std::size_t>(where[4]);
    }
};

DeviceArray array_of(nb::handle capsule, const std::string& axes) {
    return with_tensor(capsule,
                       [&](auto* managed) { return glcuda::to_device_array(*managed, axes); });
}

/// `yuv` is the capsule of the second plane or None, the matrix, and whether the range is full.
void add_chroma(DeviceArray& array, nb::handle yuv, const std::string& axes) {
    array.chroma = {nullptr, array.strides.y, array.batch_stride,
                    static_cast<glcuda::YuvMatrix>(nb::cast<int>(yuv[1])),
                    nb::cast<bool>(yuv[2]) ? glcuda::YuvRange::full : glcuda::YuvRange::limited};
    const auto size = static_cast<std::ptrdiff_t>(size_of(array.type));
    if (yuv[0].is_none()) {
        if (array.extent.height % 3 != 0 || array.extent.width % 2 != 0 || array.strides.x != size)
            refuse(Reason::invalid_argument,
                   "use one array as YUV: it needs 3/2 of the frame's rows, each of an even number "
                   "of elements with no gaps.");
        array.extent.height = array.extent.height / 3 * 2;
        array.chroma.data =
            static_cast<const char*>(array.data) + array.strides.y * array.extent.height;
        return;
    }
    const bool paired = with_tensor(yuv[0], [&](auto* managed) {
        return managed->dl_tensor.ndim > static_cast<int>(axes.size());
    });
    const DeviceArray plane = array_of(yuv[0], paired ? axes + "C" : axes);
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

glcuda::CopyOptions options_of(nb::handle values, unsigned channels) {
    glcuda::CopyOptions options;
    if (values.is_none()) return options;
    if (!values[0].is_none())
        options.range = {nb::cast<float>(values[0][0]), nb::cast<float>(values[0][1])};
    options.grey = nb::cast<bool>(values[3]);
    const auto spread = [&](nb::handle given, std::array<float, 4>& each) {
        const auto numbers = nb::cast<std::vector<float>>(given);
        for (std::size_t c = 0; c < 4; ++c)
            if (numbers.size() == 1 ? c < (options.grey ? 3 : channels) : c < numbers.size())
                each[c] = numbers[numbers.size() == 1 ? 0 : c];
    };
    spread(values[1], options.scale);
    spread(values[2], options.offset);
    options.srgb = static_cast<glcuda::Srgb>(nb::cast<int>(values[4]));
    options.resize = nb::cast<std::optional<glcuda::Filter>>(values[5]);
    return options;
}

ImageRegion image_region(const GLSide& side, const Request& request, glcuda::Extent extent) {
    using Writable = glcuda::MappedImage<>;
    using Readable = glcuda::MappedImage<const void>;
    if (!side.is_image()) throw nb::type_error("glcuda: a list takes only images");
    const unsigned level = request.level.value_or(glcuda::base_level);
    const glcuda::Extent at =
        request.origin.is_none() ? glcuda::Extent{0, 0, 0} : extent_of(request.origin);
    if (!request.size.is_none()) extent = extent_of(request.size);
    const ImageRegion region =
        request.origin.is_none() && request.size.is_none()
            ? side.region<ImageRegion, Writable, Readable>(level)
            : side.region<ImageRegion, Writable, Readable>(
                  glcuda::Offset{at.width, at.height, at.depth}, extent, level);
    return request.tile.is_none() ? region : region.tiles(extent_of(request.tile));
}

glcuda::Copy buffer_copy(const GLSide& side, const Request& request) {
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
    const DeviceArray array = array_of(request.capsule, "*");
    const auto buffer =
        side.region<BufferRegion, Bytes, glcuda::MappedSpan<const std::byte>>(request.offset);
    if (request.upload && side.is_read_only_buffer())
        refuse(Reason::wrong_access, "copy to a buffer: it is read-only. Register it for writing.");
    return request.upload ? glcuda::Copy{array, buffer} : glcuda::Copy{buffer, array};
}

glcuda::Copy copy_of(const Request& request, const std::vector<GLSide>& sides) {
    const bool is_list = nb::isinstance<nb::list>(request.target);
    if (!is_list && !sides[0].is_image()) {
        if (!request.axes.empty() || request.flip || request.bgr || request.level ||
            !request.origin.is_none() || !request.size.is_none() || !request.tile.is_none() ||
            !request.values.is_none() || !request.yuv.is_none())
            throw nb::type_error(
                "glcuda: a buffer takes elements as they are; its only option is byte_offset");
        return buffer_copy(sides[0], request);
    }
    if (request.offset != 0)
        throw nb::type_error("glcuda: byte_offset is for buffers; an image takes origin");
    const int rank =
        with_tensor(request.capsule, [](auto* managed) { return managed->dl_tensor.ndim; });
    std::string axes = request.axes;
    if (axes.empty() && (is_list || !request.yuv.is_none()))
        axes = rank == 2 ? "HW" : rank == 3 ? "NHW" : "NHWC";
    DeviceArray array = array_of(request.capsule, axes);
    if (!request.yuv.is_none()) add_chroma(array, request.yuv, axes);
    array.bgr = request.bgr;
    if (request.flip) array = array.flipped();
    const glcuda::CopyOptions options =
        options_of(request.values, request.yuv.is_none() ? array.channels : 3);
    glcuda::Extent extent = array.extent;
    if (!is_list) {
        extent.depth *= static_cast<unsigned>(array.count);
        const ImageRegion region = image_region(sides[0], request, extent);
        return request.upload ? glcuda::Copy{array, region, options}
                              : glcuda::Copy{region, array, options};
    }
    std::vector<ImageRegion> regions;
    regions.reserve(sides.size());
    for (const GLSide& side : sides) regions.push_back(image_region(side, request, extent));
    return request.upload ? glcuda::Copy{array, regions, options}
                          : glcuda::Copy{regions, array, options};
}

std::optional<core::StreamSet::Mark> copy(const nb::list& requests, nb::handle stream,
                                          const nb::list& others, bool mark) {
    CUstream handle = stream_of(stream);
    std::vector<glcuda::Copy> copies;
    copies.reserve(requests.size());
    std::vector<GLSide> sides;
    core::StreamSet streams;

    for (const nb::handle fields : requests) {
        const Request request{nb::borrow<nb::tuple>(fields)};
        sides.clear();
        if (!nb::isinstance<nb::list>(request.target)) sides.emplace_back(request.target);
        else
            for (const nb::handle item : request.target) sides.emplace_back(item);
        copies.push_back(copy_of(request, sides));
        if (!streams.context() && !sides.empty()) streams = sides[0].streams(handle);
        for (const GLSide& side : sides) side.lend_to(handle);
    }
    for (const nb::handle other : others)
        if (!streams.is_being_captured(handle) && !streams.is_being_captured(stream_of(other)))
            streams.join(stream_of(other));
    const Unlocked unlocked;
    streams.in_between([&] { glcuda::copy(handle, copies); });
    if (!mark || !streams.context()) return {};
    return core::StreamSet::Mark{streams};
}

/// Its shape and type as an array: a buffer's own, or an image's depth, height, width and channels.
nb::tuple describe(nb::handle object, std::optional<unsigned> level) {
    const GLSide side{object};
    const auto storage = side.storage();
    if (!side.is_image()) {
        const TensorLayout layout = core::Exported::of(0, storage.bytes, side.layout()).layout;
        return nb::make_tuple(false, layout.shape,
                              convert("type_name", layout.type_code, layout.type_bits));
    }
    const glcuda::Extent extent = storage.stacked_extent(
        storage.checked_level(level.value_or(glcuda::base_level), {"read an image"}));
    const auto texels = storage.format.transferred(false);
    return nb::make_tuple(true,
                          std::vector{extent.depth, extent.height, extent.width,
                                      texels.ten_bit ? 4 : texels.channels},
                          texels.ten_bit ? (texels.normalized ? "float32" : "uint16")
                                         : to_string(texels.type));
}

/// Memory in the context of `beside`, whose work is in `stream`.
View allocate_beside(nb::handle beside, nb::handle dtype, nb::handle shape, nb::handle stream) {
    const TensorLayout layout = layout_of({}, dtype, shape);
    const core::StreamSet streams = GLSide{beside}.streams(nullptr);
    const std::shared_ptr<void> memory{
        glcuda::allocate_shareable(bytes_of(layout), streams.context()->device()),
        glcuda::free_shareable};
    return {std::make_shared<Lasting>(
                core::View{reinterpret_cast<CUdeviceptr>(memory.get()), bytes_of(layout)}, memory,
                streams, stream),
            0, layout};
}

} // namespace

void bind_copy(nb::module_& module) {
    nb::class_<core::StreamSet::Mark>(module, "Marker")
        .def("reached", &core::StreamSet::Mark::reached);
    module.def("copy", copy);
    module.def("load_kernels", glcuda::load_kernels, nb::call_guard<Unlocked>());
    module.def("is_image", [](nb::handle object) { return GLSide{object}.is_image(); });
    module.def("describe", describe, "source"_a, "level"_a.none());
    module.def("allocate_beside", allocate_beside, "beside"_a, "dtype"_a, "shape"_a,
               "stream"_a.none());
}

} // namespace binding
