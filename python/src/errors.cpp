// glcuda.Error, and its messages in Python's terms.
#include "binding.hpp"

namespace binding {
namespace {

/// The library's remedies name its C++ API.
std::string in_pythons_terms(std::string message) {
    static constexpr std::pair<std::string_view, std::string_view> spellings[] = {
        {"glcuda::copy", "glcuda.copy"},
        {"Fallback::if_needed", "fallback=glcuda.Fallback.if_needed"},
        {"cudaSetDevice(", "torch.cuda.set_device("},
        {"surface(), texture() and mipmapped_array()", "surface() and texture()"},
        {"layer_surface(face), layer_texture(face)", "surface(layer=face), texture(layer=face)"},
        {"glcuda::allocate_shareable or ShareableAllocator",
         "glcuda.torch.memory_pool() or glcuda.cupy.memory_pool()"},
        {"Pass device memory.",
         "Pass the array itself, which may be in host memory, in place of its address."},
        {"Give a value range", "Give vmin and vmax"},
        {"give a region, or ask to resize.", "or give origin, size or resize."},
        {"Call tiles() on the region.", "Give tile."},
        {"or give a region.", "or give origin and size."},
    };
    for (const auto& [in_cpp, in_python] : spellings)
        if (const std::size_t at = message.find(in_cpp); at != std::string::npos)
            message.replace(at, in_cpp.size(), in_python);
    return message;
}

/// What only Python can know of an error's cause.
std::string advice_for(const glcuda::Error& error) {
    return error.reason() == Reason::no_gl_context ? call<std::string>(hooks.advice_without_gl)
                                                   : std::string{};
}

void print(const glcuda::Error& error) {
    // At exit, Python destroys its objects in no useful order.
    if (error.reason() != Reason::never_released)
        std::fprintf(stderr, "%s\n", in_pythons_terms(error.what()).c_str());
}

} // namespace

void bind_errors(nb::module_& module) {
    // A C++ program that embeds Python keeps its own handler.
    if (const glcuda::ErrorHandler earlier = glcuda::set_error_handler(print))
        glcuda::set_error_handler(earlier);

    nb::enum_<Reason> reasons{
        module, "Reason",
        "Why an operation failed. The manual's troubleshooting page has the fix for each."};
#define GLCUDA_X(name) reasons.value(#name, Reason::name);
    GLCUDA_REASONS(GLCUDA_X)
#undef GLCUDA_X

    PyObject* type = PyErr_NewExceptionWithDoc(
        (nb::cast<std::string>(module.attr("__name__")) + ".Error").c_str(),
        "What glcuda raises. `reason` is a Reason, and `result` the CUDA driver's error code or 0.",
        PyExc_RuntimeError, nullptr);
    module.attr("Error") = nb::handle{type};
    nb::register_exception_translator(
        [](const std::exception_ptr& thrown, void* payload) {
            try {
                std::rethrow_exception(thrown);
            } catch (const glcuda::Error& error) {
                const nb::handle error_type{static_cast<PyObject*>(payload)};
                const nb::object raised =
                    error_type(in_pythons_terms(error.what()) + advice_for(error));
                raised.attr("reason") = error.reason();
                raised.attr("result") = static_cast<int>(error.result());
                PyErr_SetObject(error_type.ptr(), raised.ptr());
            }
        },
        type);
}

} // namespace binding
