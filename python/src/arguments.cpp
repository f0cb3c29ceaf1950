// From Python's arguments to C++'s.
#include "binding.hpp"

#include <algorithm>

namespace binding {

Hooks& hooks = *new Hooks; // Never destroyed, since Python has gone by then.

void bind_hooks(nb::module_& module) {
    nb::class_<Hooks> type{module, "Hooks"};
#define BINDING_X(name) type.def_rw(#name, &Hooks::name);
    BINDING_HOOKS(BINDING_X)
#undef BINDING_X
    module.attr("hooks") = nb::cast(&hooks, nb::rv_policy::reference);
}

nb::object call_hook(nb::handle hook, const nb::tuple& arguments) {
    PyObject* result =
        parking_at_exit([&] { return PyObject_CallObject(hook.ptr(), arguments.ptr()); });
    if (result == nullptr) throw nb::python_error{};
    return nb::steal(result);
}

CUstream stream_of(nb::handle stream) {
    std::uintptr_t handle = 0;
    // PyTorch's attribute, looked up here because a call into Python would cost more than a map.
    static const nb::handle name{PyUnicode_InternFromString("cuda_stream")};
    const nb::object number =
        PyLong_Check(stream.ptr()) ? nb::borrow(stream) : nb::getattr(stream, name, nb::none());
    if (!nb::try_cast(number, handle, false))
        handle = call<std::uintptr_t>(hooks.stream_handle, stream);
    return glcuda::Stream{reinterpret_cast<CUstream>(handle)}.get();
}

nb::object record_of(nb::handle base, nb::handle dtype, nb::handle shape) {
    if (dtype.is_none()) return shape.is_none() && base.is_valid() ? nb::borrow(base) : nb::none();
    return nb::getattr(dtype, "names", nb::none()).is_none() ? nb::none() : nb::borrow(dtype);
}

TensorLayout layout_of(TensorLayout base, nb::handle dtype, nb::handle shape) {
    // A record is opaque: its bytes make one more axis.
    if (!record_of({}, dtype, shape).is_none()) {
        base = layout_of({}, nb::str("uint8"), shape.is_none() ? nb::int_{-1} : shape);
        base.shape.push_back(nb::cast<std::int64_t>(dtype.attr("itemsize")));
        return base;
    }
    if (!dtype.is_none()) {
        std::tie(base.type_code, base.type_bits) =
            call<std::pair<std::uint8_t, std::uint8_t>>(hooks.dlpack_type, dtype);
        base.shape.clear();
    }
    std::int64_t length = 0;
    if (shape.is_none()) return base;
    if (nb::try_cast(shape, length)) base.shape = {length};
    else if (!nb::try_cast(shape, base.shape))
        throw nb::type_error("glcuda: a shape is an integer or a sequence of integers");
    return base;
}

std::size_t bytes_of(const TensorLayout& layout) {
    std::size_t bytes = std::max(layout.type_bits / 8U, 1U);
    for (const std::int64_t extent : layout.shape) {
        if (extent < 0)
            refuse(Reason::invalid_argument, "allocate: the shape has " + std::to_string(extent) +
                                                 " in it. Give every size.");
        if (bytes != 0 && static_cast<std::size_t>(extent) > SIZE_MAX / bytes)
            refuse(Reason::out_of_memory,
                   "allocate: that is more than any GPU holds. Check the shape.");
        bytes *= static_cast<std::size_t>(extent);
    }
    return bytes;
}

glcuda::Extent extent_of(nb::handle size) {
    std::vector<int> sizes;
    if (!nb::try_cast(size, sizes) || sizes.size() < 2 || sizes.size() > 3)
        throw nb::type_error(
            "glcuda: a size or an origin is two or three integers, as in (width, height)");
    sizes.resize(3, 1);
    return {static_cast<unsigned>(sizes[0]), static_cast<unsigned>(sizes[1]),
            static_cast<unsigned>(sizes[2])};
}

} // namespace binding
