#include "resources.hpp"

#include <glcuda/gl_image.hpp>
#include <glcuda/shared_image.hpp>

namespace binding {
namespace {

using glcuda::Access;
using Name = std::pair<unsigned, unsigned>; ///< With its target.

template <int> struct Kind : Mappable { using Mappable::Mappable; };
using RegisteredBuffer = Kind<0>;
using RegisteredImage = Kind<1>;
using GLImage = Kind<2>;
using SharedBuffer = Kind<3>;
using SharedImage = Kind<4>;

/// Builds an object without the GIL. It then holds `owner`, such as a moderngl object that might
/// otherwise be collected, in its dictionary, where the collector can see a cycle.
template <class Self, class Make>
void construct(nb::pointer_and_handle<Self> self, nb::handle owner, Make make) {
    nb::setattr(self.h, "_owner", owner);
    new (self.p) Self{without_gil(make)};
}

template <std::size_t Size = 1>
RegisteredBuffer register_buffer(unsigned name, Access access, Fallback fallback,
                                 glcuda::Workarounds workarounds, const TensorLayout& layout) {
    using Element = std::array<std::byte, Size>;
    if constexpr (Size < 16)
        if (layout.type_bits > 8 * Size)
            return register_buffer<2 * Size>(name, access, fallback, workarounds, layout);
    if (access == Access::read_only)
        return RegisteredBuffer{
            glcuda::RegisteredBuffer<const Element>{name, access, fallback, workarounds}, layout};
    return RegisteredBuffer{glcuda::RegisteredBuffer<Element>{name, access, fallback, workarounds},
                            layout};
}

void unregister(Resource& self) {
    without_gil([held = self.share()]() mutable { held.unregister(); });
    self.forget();
}

template <class Self> void def_registration(nb::class_<Self, Mappable>& type) {
    type.def("unregister", [](Self& self) { unregister(self); });
    if (!std::is_same_v<Self, RegisteredBuffer>)
        type.def("allow_resize", [](Self& self) {
            without_gil([held = self.share()]() mutable { held.allow_resize(); });
        });
}

SharedBuffer adopt(nb::handle array, Fallback fallback) {
    const nb::object capsule = convert("capsule_to_adopt", array);
    return with_tensor(capsule, [&](auto* managed) {
        constexpr bool versioned = is_versioned<std::remove_pointer_t<decltype(managed)>>;
        const DLTensor& tensor = managed->dl_tensor;
        const TensorLayout layout{
            {tensor.shape, tensor.shape + tensor.ndim}, {}, tensor.dtype.code, tensor.dtype.bits};
        SharedBuffer buffer{
            without_gil([&] { return glcuda::adopt_dlpack<const std::byte>(managed, fallback); }),
            layout};
        PyCapsule_SetName(capsule.ptr(), versioned ? "used_dltensor_versioned" : "used_dltensor");
        buffer.read_only = false;
        if constexpr (versioned)
            buffer.read_only = (managed->flags & DLPACK_FLAG_BITMASK_READ_ONLY) != 0;
        return buffer;
    });
}

void bind_gl_memory(nb::module_& module) {
    nb::class_<RegisteredBuffer, Mappable> buffer{module, "RegisteredBuffer"};
    def_registration(buffer);
    buffer.def(
        "__init__",
        [](nb::pointer_and_handle<RegisteredBuffer> self, nb::handle source, Access access,
           nb::handle dtype, nb::handle shape, Fallback fallback, glcuda::Workarounds workarounds) {
            const auto name = convert<unsigned>("gl_buffer", source);
            const TensorLayout layout = layout_of({}, dtype, shape);
            construct(self, source,
                      [&] { return register_buffer(name, access, fallback, workarounds, layout); });
        },
        "buffer"_a, "access"_a = Access::read_write, nb::kw_only(), "dtype"_a = nb::none(),
        "shape"_a = nb::none(), "fallback"_a = Fallback::never,
        "workarounds"_a = glcuda::Workarounds::all);

    nb::class_<RegisteredImage, Mappable> registered{module, "RegisteredImage"};
    def_registration(registered);
    registered.def(
        "__init__",
        [](nb::pointer_and_handle<RegisteredImage> self, nb::handle source, nb::handle target,
           Access access, Fallback fallback) {
            const auto name = convert<Name>("gl_image", source, target);
            construct(self, source, [&] {
                if (access == Access::read_only)
                    return RegisteredImage{
                        glcuda::RegisteredImage<const void>{name.first, name.second, fallback}};
                return RegisteredImage{
                    glcuda::RegisteredImage<>{name.first, name.second, access, fallback}};
            });
        },
        "image"_a, "target"_a = nb::none(), "access"_a = Access::read_write, nb::kw_only(),
        "fallback"_a = Fallback::never);

    nb::class_<GLImage, Mappable> image{module, "GLImage"};
    def_registration(image);
    image.def(
        "__init__",
        [](nb::pointer_and_handle<GLImage> self, nb::handle source, nb::handle target,
           Fallback fallback) {
            const auto name = convert<Name>("gl_image", source, target);
            construct(self, source, [&] {
                return GLImage{glcuda::GLImage{name.first, name.second, fallback}};
            });
        },
        "image"_a, "target"_a = nb::none(), nb::kw_only(), "fallback"_a = Fallback::never);

    using glcuda::GLFramebuffer;
    nb::class_<GLFramebuffer>(module, "GLFramebuffer", nb::dynamic_attr())
        .def(
            "__init__",
            [](nb::pointer_and_handle<GLFramebuffer> self, nb::handle source, Fallback fallback) {
                const auto name = convert<unsigned>("gl_framebuffer", source);
                construct(self, source, [&] { return GLFramebuffer{name, fallback}; });
            },
            "framebuffer"_a, nb::kw_only(), "fallback"_a = Fallback::never)
        .def(
            "color",
            [](const GLFramebuffer& self, unsigned index) { return GLImage{self.color(index)}; },
            "index"_a = 0, nb::keep_alive<0, 1>())
        .def(
            "depth", [](const GLFramebuffer& self) { return GLImage{self.depth()}; },
            nb::keep_alive<0, 1>())
        .def("gl_handle", &GLFramebuffer::gl_handle)
        .def("__repr__", [](const GLFramebuffer& self) {
            return nb::str("<glcuda.GLFramebuffer {}>").format(self.gl_handle());
        });
}

void bind_cuda_memory(nb::module_& module) {
    nb::class_<SharedBuffer, Mappable> shared{module, "SharedBuffer"};
    def_exports(shared, [](const SharedBuffer& self) { return self.lasting_view(); });
    shared
        .def(
            "__init__",
            [](SharedBuffer* self, nb::handle shape, nb::handle dtype, Fallback fallback) {
                const TensorLayout layout = layout_of({}, dtype, shape);
                new (self)
                    SharedBuffer{without_gil([&] {
                                     return glcuda::SharedBuffer<>{bytes_of(layout), fallback};
                                 }),
                                 layout};
            },
            "shape"_a, "dtype"_a = "uint8", nb::kw_only(), "fallback"_a = Fallback::never)
        .def_static("adopt", adopt, "array"_a, nb::kw_only(), "fallback"_a = Fallback::never)
        .def("device_ptr_and_size",
             [](const SharedBuffer& self) {
                 const core::View view = self.lasting_view().get();
                 return std::pair{view.address, view.bytes};
             })
        .def_prop_ro(
            "shape",
            [](const SharedBuffer& self) { return nb::tuple{nb::cast(self.layout.shape)}; })
        .def_prop_ro("dtype",
                     [](const SharedBuffer& self) {
                         return convert("type_name", self.layout.type_code, self.layout.type_bits);
                     })
        .def_prop_ro("nbytes", [](const SharedBuffer& self) { return bytes_of(self.layout); })
        .def(
            "to_moderngl",
            [](nb::handle self, nb::handle context) {
                return convert("moderngl_buffer", self, context);
            },
            "context"_a);

    module.def(
        "can_adopt",
        [](nb::handle array) {
            const nb::object capsule = convert("capsule_to_adopt", array);
            return with_tensor(capsule,
                               [](auto* managed) { return glcuda::can_adopt(managed->dl_tensor); });
        },
        "array"_a);

    nb::class_<SharedImage, Mappable>(module, "SharedImage")
        .def(
            "__init__",
            [](SharedImage* self, nb::handle size, unsigned format, unsigned target,
               unsigned levels, Fallback fallback, glcuda::Workarounds workarounds) {
                const glcuda::Extent extent = extent_of(size);
                new (self) SharedImage{without_gil([&] {
                    return glcuda::SharedImage<>{
                        extent, format, {target, levels, workarounds}, fallback};
                })};
            },
            "size"_a, "gl_format"_a = 0x8058U, nb::kw_only(),
            "target"_a = glcuda::ImageOptions{}.target, "levels"_a = 1,
            "fallback"_a = Fallback::never, "workarounds"_a = glcuda::Workarounds::all)
        .def("view", [](const SharedImage& self) { return self.lasting_view(); });
}

} // namespace

void bind_resources(nb::module_& module) {
    nb::class_<Resource>(module, "Resource", nb::dynamic_attr())
        .def("gl_handle", [](const Resource& self) { return self.gl_handle(); })
        .def("is_mapped", [](const Resource& self) { return self.is_mapped(); })
        .def("transport", [](const Resource& self) { return self.transport(); })
        .def("__enter__", [](nb::handle self) { return nb::borrow(self); })
        .def("__exit__",
             [](Resource& self, const nb::args&) {
                 auto held = self.share();
                 self.forget();
                 without_gil([&] { held = {}; });
             })
        .def("__repr__", [](nb::pointer_and_handle<Resource> self) {
            const nb::object kind = self.h.type().attr("__name__");
            if (!*self.p) return nb::str("<glcuda.{}: released>").format(kind);
            return nb::str("<glcuda.{} {}: {}, {}>")
                .format(kind, self.p->gl_handle(), nb::cast(self.p->transport()).attr("name"),
                        self.p->is_mapped() ? "mapped" : "not mapped");
        });

    nb::class_<Mappable, Resource> mappable{module, "Mappable"};
    def_map(mappable);
    bind_gl_memory(module);
    bind_cuda_memory(module);
}

} // namespace binding
