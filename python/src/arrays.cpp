// What the package needs to know of arrays, and to make them.
#include "gl_side.hpp"

#include <glcuda/allocator.hpp>
#include <glcuda/detail/common/private_arrays.hpp>

namespace binding {
namespace {

/// The shape and type of the array that holds GL's side without loss. An image's axes are DHWC.
std::pair<std::vector<std::int64_t>, std::string> describe(nb::handle object,
                                                           std::optional<unsigned> level) {
    const GLSide side{object};
    const ArrayShape shape = side.shape(level.value_or(glcuda::base_level));
    if (shape.is_image)
        return {{shape.extent.depth, shape.extent.height, shape.extent.width, shape.channels},
                to_string(shape.type)};
    const TensorLayout layout = core::Exported::of(0, shape.bytes, side.layout()).layout;
    return {layout.shape, call<std::string>(hooks.type_name, layout.type_code, layout.type_bits)};
}

/// New memory in the CUDA context of `beside`, whose work is in `stream`.
View allocate_beside(nb::handle beside, nb::handle dtype, nb::handle shape, nb::handle stream) {
    const TensorLayout layout = layout_of({}, dtype, shape);
    const core::ContextPtr context = GLSide{beside}.context();
    const std::shared_ptr<void> memory{
        glcuda::allocate_shareable(bytes_of(layout), context->device()), glcuda::free_shareable};
    const core::UntypedView view{reinterpret_cast<CUdeviceptr>(memory.get()), bytes_of(layout)};
    return {std::make_shared<EndlessTurn>(view, memory, context, stream), 0, layout, false, true};
}

/// An image that only CUDA has, for `copy` to convert through. Its depth counts layers.
View image_beside(const View& beside, nb::handle size, unsigned gl_format) {
    const core::Attempt attempt{"make an image"};
    const core::ContextPtr& context = beside.turn->context();
    core::Storage storage;
    storage.format = core::describe_format(gl_format);
    storage.base_extent = extent_of(size);
    storage.layers = std::exchange(storage.base_extent.depth, 1);
    const core::GLObject object{0, storage.layers > 1 ? core::gl::texture_2d_array
                                                      : core::gl::texture_2d};
    const core::ContextScope scope{*context, attempt};
    const auto arrays =
        std::make_shared<core::PrivateArrays>(context, object, storage, true, attempt);
    const core::UntypedView view{0, 0, {arrays, 0}, true};
    return {std::make_shared<EndlessTurn>(view, arrays, context), 0, {}, false, true};
}

/// A DLPack capsule for memory that was described by the CUDA array interface.
nb::object wrap(CUdeviceptr address, bool read_only, std::vector<std::int64_t> shape,
                std::vector<std::int64_t> strides, std::pair<std::uint8_t, std::uint8_t> type,
                nb::handle array, bool on_host) {
    const std::shared_ptr<void> owner{array.inc_ref().ptr(), [](void* object) {
                                          if (Py_IsInitialized() == 0) return;
                                          const nb::gil_scoped_acquire held;
                                          nb::handle{static_cast<PyObject*>(object)}.dec_ref();
                                      }};
    core::Exported exported;
    exported.address = address;
    exported.read_only = read_only;
    exported.layout = {std::move(shape), std::move(strides), type.first, type.second};
    exported.owner = owner;
    return to_capsule<DLManagedTensorVersioned>(std::move(exported), on_host ? kDLCPU : kDLCUDA);
}

/// What a capsule says of its tensor. The strides count elements.
struct TensorFacts {
    std::uintptr_t address;
    std::vector<std::int64_t> shape, strides;
    std::pair<std::uint8_t, std::uint8_t> type;
    bool on_host, read_only;
};

TensorFacts examine(nb::handle capsule) {
    return with_tensor(capsule, [](auto* managed) {
        const DLTensor& tensor = managed->dl_tensor;
        TensorFacts facts;
        facts.address = reinterpret_cast<std::uintptr_t>(tensor.data) + tensor.byte_offset;
        facts.shape.assign(tensor.shape, tensor.shape + tensor.ndim);
        facts.strides.resize(facts.shape.size());
        std::int64_t dense = 1;
        for (std::size_t i = facts.shape.size(); i-- > 0; dense *= facts.shape[i])
            facts.strides[i] = tensor.strides != nullptr ? tensor.strides[i] : dense;
        facts.type = {tensor.dtype.code, tensor.dtype.bits};
        facts.on_host = !core::is_in_cuda(tensor);
        facts.read_only = core::is_read_only(*managed, {"use an array"});
        return facts;
    });
}

} // namespace

void bind_arrays(nb::module_& module) {
    nb::class_<TensorFacts>(module, "TensorFacts")
        .def_ro("address", &TensorFacts::address)
        .def_ro("shape", &TensorFacts::shape)
        .def_ro("strides", &TensorFacts::strides)
        .def_ro("type", &TensorFacts::type)
        .def_ro("on_host", &TensorFacts::on_host)
        .def_ro("read_only", &TensorFacts::read_only);

    module.def("examine", examine);
    module.def("wrap", wrap);
    module.def("image_beside", image_beside);
    module.def("is_image", [](nb::handle object) { return GLSide{object}.is_image(); });
    module.def("describe", describe, "source"_a, "level"_a.none());
    module.def("allocate_beside", allocate_beside, "beside"_a, "dtype"_a, "shape"_a,
               "stream"_a.none());
}

} // namespace binding
