// Mappings and frames as Python holds them, and the views that export their memory.
#include "view.hpp"

#include "shape.hpp"

#include <algorithm>

namespace binding {
namespace {

core::ImageView image_of(const View& view) {
    const core::UntypedView found = view.get();
    if (!found.is_image)
        refuse(Reason::wrong_type, "view a buffer as an image: it has no arrays. Use "
                                   "device_ptr_and_size() or __dlpack__.");
    view.turn->lend_to_current_streams();
    return found.image;
}

unsigned level_or_base(std::optional<unsigned> level) { return level.value_or(glcuda::base_level); }

bool jax_is_loaded() {
    static const nb::handle name{PyUnicode_InternFromString("jax")};
    return PyDict_GetItem(PyImport_GetModuleDict(), name.ptr()) != nullptr;
}

} // namespace

void Turn::require_cuda() const {
    if (!is_open())
        refuse(Reason::not_mapped,
               "use a view: its mapping or frame has ended. Take tensors inside the with block.");
}

CUstream Turn::choose_stream(nb::handle stream) {
    if (stream.is_none()) current_ = call(hooks.current_streams);
    chosen_ = stream.is_none() ? nb::object{current_[0]} : nb::borrow(stream);
    return stream_of(chosen_);
}

void Turn::join_the_rest() {
    if (!current_.is_valid() || nb::len(current_) == 1) return;
    for (const nb::handle stream : current_) join(stream);
}

void Turn::join(nb::handle stream) {
    CUstream handle = stream_of(stream);
    if (!is_open() || (!streams().has_only(handle) && is_being_captured(streams(), handle))) return;
    if (std::none_of(joined_.begin(), joined_.end(),
                     [&](const nb::object& known) { return known.is(stream); }) &&
        !PyLong_Check(stream.ptr()))
        joined_.push_back(nb::borrow(stream));
    join_stream(streams(), handle);
}

void Turn::lend_to_current_streams() {
    if (main_stream() == nullptr) return;
    lent_ = true;
    for (const nb::handle stream : call(hooks.framework_streams)) join(stream);
}

void Turn::lend_by_dlpack(nb::handle stream, bool to_jax) {
    if (main_stream() == nullptr) return;
    const bool unnamed = stream.equal(nb::int_{-1});
    CUstream handle = unnamed || stream.is_none() ? CU_STREAM_LEGACY : stream_of(stream);
    // CuPy destroys a stream with its last reference, so this keeps one.
    if (handle != main_stream() && !unnamed) lend_to_current_streams();
    require_cuda();
    if (!unnamed) join_stream(streams(), handle);
    // JAX names a stream that only brings it the data, and computes in another.
    if (unnamed || to_jax) wait_for_context_at_end(streams(), /*also_now=*/true);
    lent_to_jax_ = lent_to_jax_ || to_jax;
}

void Turn::lend_by_array_interface() {
    if (main_stream() == nullptr) return;
    lend_to_current_streams();
    if (!call<bool>(hooks.has_unknown_streams)) return;
    require_cuda();
    wait_for_context_at_end(streams(), /*also_now=*/false);
    lent_to_jax_ = lent_to_jax_ || jax_is_loaded();
}

void Turn::settle() {
    if (lent_to_jax_) call(hooks.wait_for_jax);
    const Loans::Ranges kept = loans.ranges(); // CuPy copies these in its current stream.
    if ((lent_ || !kept.empty()) && is_open()) lend_to_current_streams();
    loans.end(kept, lent_to_jax_);
}

void Turn::settle_quietly() noexcept {
    if (loans.is_empty() || !nb::is_alive()) return;
    const nb::error_scope pending;
    core::report_failure_of([this] { settle(); });
}

core::UntypedView View::get() const {
    turn->require_cuda();
    return turn->view(index);
}

core::Exported View::exported() const {
    const core::UntypedView view = get();
    if (view.is_image)
        refuse(Reason::wrong_type,
               "export an image: it is not linear memory. Use glcuda.copy or glcuda.read.");
    core::Exported source = core::Exported::of(view.address, view.bytes, layout);
    source.device = turn->context()->device();
    source.read_only = read_only;
    source.owner = turn->keep_memory(index);
    return source;
}

core::Exported View::on_host() const {
    core::Exported source = exported();
    const std::size_t bytes = bytes_of(source.layout);
    const std::shared_ptr<char[]> copied{new char[bytes]};
    turn->lend_to_current_streams();
    // Shared memory that is not mapped has no stream, and follows the default one.
    CUstream stream = turn->main_stream() != nullptr ? turn->main_stream() : CU_STREAM_LEGACY;
    const core::StreamSet streams = turn->streams();
    without_gil([&] {
        const core::Attempt attempt{"copy a view to the host"};
        const core::ContextScope scope{*streams.context(), attempt};
        if (streams.main() != nullptr) streams.gather(stream, attempt);
        if (bytes > 0)
            core::driver().copy_to_host.checked(attempt, copied.get(), source.address, bytes,
                                                stream);
        core::driver().stream_synchronize.checked(attempt, stream);
    });
    return {reinterpret_cast<CUdeviceptr>(copied.get()), 0, false, std::move(source.layout),
            copied};
}

nb::object View::to_numpy(nb::handle dtype, nb::handle copy) const {
    if (copy.is(nb::bool_{false}))
        throw nb::value_error("glcuda: a view is in device memory, so NumPy needs a copy of it");
    if (get().is_image)
        throw nb::type_error(
            "glcuda: an image is no array. Use glcuda.read, which makes one of it.");
    const core::Exported source = on_host();
    const nb::bytearray bytes{reinterpret_cast<const void*>(source.address),
                              bytes_of(source.layout)};
    const nb::module_ numpy = nb::module_::import_("numpy");
    const nb::object flat = numpy.attr("frombuffer")(
        bytes, call(hooks.type_name, source.layout.type_code, source.layout.type_bits));
    return numpy.attr("asarray")(flat.attr("reshape")(source.layout.shape), dtype);
}

nb::object View::dlpack(nb::handle stream, nb::handle max_version, nb::handle device,
                        nb::handle copy) const {
    const bool versioned = !max_version.is_none() && nb::cast<int>(max_version[0]) >= 1;
    if (!device.is_none() && device.equal(nb::make_tuple(int{kDLCPU}, 0)) &&
        !copy.is(nb::bool_{false}))
        return versioned ? to_capsule<DLManagedTensorVersioned>(on_host(), kDLCPU)
                         : to_capsule<DLManagedTensor>(on_host(), kDLCPU);
    core::Exported source = exported();
    const bool to_jax =
        jax_is_loaded() && call<bool>(hooks.may_be_stream_of_jax, stream,
                                      reinterpret_cast<std::uintptr_t>(turn->main_stream()));
    if (copy.is(nb::bool_{true}) ||
        (!device.is_none() && !device.equal(nb::make_tuple(int{kDLCUDA}, source.device))))
        throw nb::buffer_error("glcuda: a view is exported where it is, or copied to the host");

    turn->lend_by_dlpack(stream, to_jax);
    if (!lasts) source.owner = turn->loans.add(source, turn->keep_link(index));
    if (versioned) return to_capsule<DLManagedTensorVersioned>(std::move(source));
    source.read_only = false; // DLPack before 1.0 cannot say so.
    return to_capsule<DLManagedTensor>(std::move(source));
}

Interface View::array_interface() {
    const core::Exported source = exported();
    memory = turn->keep_link(index);
    Interface described;
    described["version"] = 3;
    described["data"] = nb::make_tuple(source.address, read_only);
    // The interface cannot name a record's fields in a way that Numba reads, but it takes the
    // dtype.
    const bool as_records =
        record.is_valid() && !record.is_none() && call<bool>(hooks.is_called_by_numba);
    const std::vector<std::int64_t>& shape = source.layout.shape;
    described["shape"] =
        nb::tuple{nb::cast(std::vector(shape.begin(), shape.end() - (as_records ? 1 : 0)))};
    described["strides"] = nb::none();
    CUstream stream = turn->main_stream();
    described["stream"] =
        stream != nullptr ? nb::cast(reinterpret_cast<std::uintptr_t>(stream)) : nb::none();
    described["typestr"] =
        as_records ? record : call(hooks.typestr, source.layout.type_code, source.layout.type_bits);
    turn->lend_by_array_interface();
    if (!lasts) turn->loans.add_for_good(source);
    return described;
}

void bind_view(nb::module_& module) {
    using glcuda::AddressMode;
    using glcuda::Filter;
    nb::enum_<Filter>(module, "Filter",
                      "How texels are sampled. area and peak are only for `copy`.")
        .value("nearest", Filter::nearest)
        .value("linear", Filter::linear)
        .value("area", Filter::area)
        .value("peak", Filter::peak);
    nb::enum_<AddressMode>(module, "AddressMode", "What a texture object gives outside the image.")
        .value("wrap", AddressMode::wrap)
        .value("clamp", AddressMode::clamp)
        .value("mirror", AddressMode::mirror)
        .value("border", AddressMode::border);

    nb::class_<View> type{
        module, "View",
        "A buffer, as an array for any framework, or an image, during CUDA's turn."};
    def_exports(type, [](View& view) -> View& { return view; });
    type.def(
            "view",
            [](const View& self, nb::handle dtype, nb::handle shape) {
                View other = self;
                other.layout = layout_of(self.layout, dtype, shape);
                other.record = record_of(self.record, dtype, shape);
                static_cast<void>(other.exported());
                return other;
            },
            "dtype"_a = nb::none(), "shape"_a = nb::none(),
            "The same bytes with another type or shape.")
        .def_prop_ro(
            "shape",
            [](const View& self) {
                const core::UntypedView view = self.get();
                if (!view.is_image) return Shape{nb::cast(self.exported().layout.shape)};
                const ArrayShape image = shape_of(view, glcuda::base_level);
                const glcuda::Extent size = image.extent;
                return size.depth > 1
                           ? Shape{nb::make_tuple(size.depth, size.height, size.width,
                                                  image.channels)}
                           : Shape{nb::make_tuple(size.height, size.width, image.channels)};
            },
            "A buffer's own, or an image's (height, width, channels), after any depth.")
        .def_prop_ro(
            "dtype",
            [](const View& self) -> std::string {
                const core::UntypedView view = self.get();
                if (view.is_image) return to_string(shape_of(view, glcuda::base_level).type);
                const TensorLayout layout = self.exported().layout;
                return call<std::string>(hooks.type_name, layout.type_code, layout.type_bits);
            },
            "The name of the element type.")
        .def(
            "device_ptr_and_size",
            [](View& self) {
                const core::Exported source = View{self.turn, self.index, {}}.exported();
                self.memory = self.turn->keep_link(self.index);
                self.turn->lend_to_current_streams();
                return std::pair{source.address, source.layout.shape[0]};
            },
            "A buffer's device address, and its size in bytes.")
        .def(
            "array",
            [](const View& self, unsigned index, std::optional<unsigned> level) {
                return reinterpret_cast<std::uintptr_t>(
                    image_of(self).array(index, level_or_base(level)));
            },
            "index"_a = 0, "level"_a = nb::none(), "The CUarray of one layer or face of one level.")
        .def(
            "extent",
            [](const View& self, std::optional<unsigned> level) {
                const glcuda::Extent extent = image_of(self).extent(level_or_base(level));
                return std::tuple{extent.width, extent.height, extent.depth};
            },
            "level"_a = nb::none(), "A level's width, height and depth.")
        .def(
            "surface",
            [](const View& self, std::optional<unsigned> level, std::optional<unsigned> layer) {
                if (self.read_only)
                    refuse(Reason::wrong_access,
                           "make a surface: the view is read-only. Use texture().");
                return image_of(self).surface_of(layer, level_or_base(level));
            },
            "level"_a = nb::none(), nb::kw_only(), "layer"_a = nb::none(),
            "A CUDA surface object for a level, or for one layer of it.")
        .def(
            "texture",
            [](const View& self, std::optional<unsigned> level, std::optional<unsigned> layer,
               Filter filter, AddressMode mode, bool normalized, bool as_float, bool srgb,
               bool mipmaps, Filter mipmap_filter) {
                glcuda::Sampler sampler;
                sampler.filter = filter;
                sampler.address_mode = mode;
                sampler.normalized_coordinates = normalized;
                sampler.read_as_float = as_float;
                sampler.decode_srgb = srgb;
                sampler.mipmaps = mipmaps;
                sampler.mipmap_filter = mipmap_filter;
                const core::ImageView image = image_of(self);
                return layer ? image.layer_texture(*layer, sampler, level_or_base(level))
                             : image.texture(sampler, level_or_base(level));
            },
            "level"_a = nb::none(), nb::kw_only(), "layer"_a = nb::none(),
            "filter"_a = Filter::nearest, "address_mode"_a = AddressMode::clamp,
            "normalized_coordinates"_a = false, "read_as_float"_a = false, "decode_srgb"_a = false,
            "mipmaps"_a = false, "mipmap_filter"_a = Filter::nearest,
            "A CUDA texture object for a level, or for one layer of it.")
        .def("__repr__", [](nb::pointer_and_handle<View> self) {
            return nb::str("<glcuda.{}: {}{}>")
                .format(self.h.type().attr("__name__"), self.p->turn->is_open() ? "open" : "ended",
                        self.p->read_only ? ", read-only" : "");
        });
}

} // namespace binding
