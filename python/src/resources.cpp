#include "resources.hpp"

#include <glcuda/gl_image.hpp>

namespace binding {
namespace {

using glcuda::Access;

/// What `gl_image` makes of an argument.
struct ImageArgument {
    ImageArgument(nb::handle source, nb::handle given_target, nb::handle resource) {
        std::tie(name, target, is_region) = call<std::tuple<unsigned, unsigned, bool>>(
            hooks.gl_image, source, given_target, resource);
    }

    unsigned name = 0, target = 0;
    bool is_region = false;
};

struct RegisteredBuffer : Mappable {};
struct RegisteredImage : Mappable {};
struct GLImage : Mappable {};
struct SharedBuffer : Mappable {
    SharedBuffer() { lasts = true; }
};
struct SharedImage : Mappable {};

using glcuda::GLFramebuffer;

template <class Kind> Kind buffer_handle(const core::Handle& made, const TensorLayout& layout) {
    Kind handle;
    handle.state = core::Internals::of(made);
    handle.layout = layout;
    return handle;
}

template <class Kind> Kind image_handle(const core::Handle& made) {
    Kind handle;
    handle.state = core::Internals::of(made);
    handle.is_image = true;
    return handle;
}

core::Handle public_handle(const ResourceHandle& resource) {
    core::Handle handle;
    core::Internals::of(handle) = resource.state;
    return handle;
}

/// Kernels may only read the view of a GLImage. `copy` can write the image all the same.
GLImage any_image_handle(const glcuda::GLImage& made) {
    auto image = image_handle<GLImage>(made);
    image.read_only = true;
    return image;
}

/// Builds an object without the GIL. The object holds `owner`, such as a moderngl object that might
/// otherwise be collected. It does so in its dictionary, where the collector can see a cycle.
template <class Self, class Make>
void construct(nb::pointer_and_handle<Self> self, nb::handle owner, Make make) {
    nb::setattr(self.h, "_owner", owner);
    new (self.p) Self{without_gil(make)};
}

/// An element of that many bytes and no particular type. With 0 bytes, any texel matches it.
core::Element untyped(std::size_t size, Access access) {
    core::Element element;
    element.size = size;
    element.is_const = access == Access::read_only;
    return element;
}

template <class Self> void def_registration(nb::class_<Self, Mappable>& type) {
    type.def(
        "unregister",
        [](Self& self) {
            if (core::ResourcePtr held = self.state)
                without_gil([&] { held->drop_link("unregister"); });
            self.state.reset();
        },
        "Releases the registration now. It waits for CUDA's work on the object.");
    if (!std::is_same_v<Self, RegisteredBuffer>)
        type.def(
            "allow_resize",
            [](Self& self) {
                without_gil([held = self.state] {
                    core::require_resource(held, "use a resource").drop_link("allow resizing");
                });
            },
            "Call it before glTexImage, which GL refuses on a registered texture.");
}

SharedBuffer adopt(nb::handle array, Fallback fallback) {
    const nb::object capsule = call(hooks.capsule_to_adopt, array);
    return with_tensor(capsule, [&](auto* managed) {
        const DLTensor& tensor = managed->dl_tensor;
        const TensorLayout layout{
            {tensor.shape, tensor.shape + tensor.ndim}, {}, tensor.dtype.code, tensor.dtype.bits};
        const auto adopted = without_gil(
            [&] { return glcuda::adopt_dlpack<const std::byte>(managed, to_cpp(fallback)); });
        PyCapsule_SetName(capsule.ptr(), is_versioned<std::remove_pointer_t<decltype(managed)>>
                                             ? "used_dltensor_versioned"
                                             : "used_dltensor");
        auto buffer = buffer_handle<SharedBuffer>(adopted, layout);
        buffer.read_only = core::is_read_only(*managed, {"adopt a tensor"});
        return buffer;
    });
}

void bind_gl_memory(nb::module_& module) {
    nb::class_<RegisteredBuffer, Mappable> buffer{
        module, "RegisteredBuffer",
        "A GL buffer, by name or as another library's object, that CUDA can map."};
    def_registration(buffer);
    buffer.def(
        "__init__",
        [](nb::pointer_and_handle<RegisteredBuffer> self, nb::handle source, Access access,
           nb::handle dtype, nb::handle shape, Fallback fallback, glcuda::Workarounds workarounds) {
            const auto name = call<unsigned>(hooks.gl_buffer, source);
            const TensorLayout layout = layout_of({}, dtype, shape);
            const core::Registering how{
                name,   std::nullopt,     untyped(std::max(layout.type_bits / 8U, 1U), access),
                access, to_cpp(fallback), workarounds};
            construct(self, source, [&] {
                return buffer_handle<RegisteredBuffer>(core::RegisteredHandle{how}, layout);
            });
            self.p->read_only = how.element.is_const;
            self.p->record = record_of({}, dtype, shape);
        },
        "buffer"_a, "access"_a = Access::read_write, nb::kw_only(), "dtype"_a = nb::none(),
        "shape"_a = nb::none(), "fallback"_a = Fallback::never,
        "workarounds"_a = glcuda::Workarounds::all);

    nb::class_<RegisteredImage, Mappable> registered{
        module, "RegisteredImage",
        "A texture or renderbuffer that CUDA can map. A bare name is a GL_TEXTURE_2D by default."};
    def_registration(registered);
    registered.def(
        "__init__",
        [](nb::pointer_and_handle<RegisteredImage> self, nb::handle source, nb::handle target,
           Access access, Fallback fallback) {
            const ImageArgument given{source, target, self.h};
            const core::Registering how{given.name, given.target, untyped(0, access), access,
                                        to_cpp(fallback)};
            construct(self, source,
                      [&] { return image_handle<RegisteredImage>(core::RegisteredHandle{how}); });
            self.p->read_only = how.element.is_const;
            self.p->is_region = given.is_region;
        },
        "image"_a, "target"_a = nb::none(), "access"_a = Access::read_write, nb::kw_only(),
        "fallback"_a = Fallback::never);

    nb::class_<GLImage, Mappable> image{
        module, "GLImage",
        "A texture or renderbuffer of any format, for `copy` and for reading in a mapping."};
    def_registration(image);
    image.def(
        "__init__",
        [](nb::pointer_and_handle<GLImage> self, nb::handle source, nb::handle target,
           Fallback fallback) {
            const ImageArgument given{source, target, self.h};
            construct(self, source, [&] {
                return any_image_handle({given.name, given.target, to_cpp(fallback)});
            });
            self.p->is_region = given.is_region;
        },
        "image"_a, "target"_a = nb::none(), nb::kw_only(), "fallback"_a = Fallback::never);

    nb::class_<GLFramebuffer>(module, "GLFramebuffer", nb::dynamic_attr(),
                              "A framebuffer of the current context, by name or as another "
                              "library's object. 0 is the window.")
        .def(
            "__init__",
            [](nb::pointer_and_handle<GLFramebuffer> self, nb::handle source, Fallback fallback) {
                const auto name = call<unsigned>(hooks.gl_framebuffer, source);
                construct(self, source, [&] { return GLFramebuffer{name, to_cpp(fallback)}; });
            },
            "framebuffer"_a, nb::kw_only(), "fallback"_a = Fallback::never)
        .def(
            "color",
            [](const GLFramebuffer& self, unsigned index) {
                return any_image_handle(self.color(index));
            },
            "index"_a = 0, nb::keep_alive<0, 1>(),
            "A colour attachment, or the buffer that a window is drawn in.")
        .def(
            "depth", [](const GLFramebuffer& self) { return any_image_handle(self.depth()); },
            nb::keep_alive<0, 1>(), "The depth attachment.")
        .def(
            "gl_handle", [](const GLFramebuffer& self) { return self.gl_handle(); }, "The GL name.")
        .def("__repr__", [](const GLFramebuffer& self) {
            return nb::str("<glcuda.GLFramebuffer {}>").format(self.gl_handle());
        });
}

void bind_cuda_memory(nb::module_& module) {
    nb::class_<SharedBuffer, Mappable> shared{
        module, "SharedBuffer",
        "CUDA memory that is also a GL buffer. Map it to order its use against GL's."};
    def_exports(shared, [](const SharedBuffer& self) { return self.lasting_view(); });
    shared
        .def(
            "__init__",
            [](SharedBuffer* self, nb::handle shape, nb::handle dtype, Fallback fallback) {
                const TensorLayout layout = layout_of({}, dtype, shape);
                const std::size_t bytes = bytes_of(layout);
                const auto state = without_gil([&] {
                    return core::SharedHandle{bytes, core::element_of<std::byte>(),
                                              to_cpp(fallback)};
                });
                new (self) SharedBuffer{buffer_handle<SharedBuffer>(state, layout)};
                self->record = record_of({}, dtype, shape);
            },
            "shape"_a, "dtype"_a = "uint8", nb::kw_only(), "fallback"_a = Fallback::never)
        .def_static(
            "adopt", adopt, "array"_a, nb::kw_only(), "fallback"_a = Fallback::never,
            "Makes a GL buffer of an array's own memory, with no copy, and keeps the array alive.")
        .def(
            "device_ptr_and_size",
            [](const SharedBuffer& self) {
                const core::UntypedView view = self.lasting_view().get();
                return std::pair{view.address, view.bytes};
            },
            "The device address, and the size in bytes.")
        .def_prop_ro(
            "shape", [](const SharedBuffer& self) { return Shape{nb::cast(self.layout.shape)}; },
            "The shape of its tensors.")
        .def_prop_ro(
            "dtype",
            [](const SharedBuffer& self) {
                return call<std::string>(hooks.type_name, self.layout.type_code,
                                         self.layout.type_bits);
            },
            "The name of the element type.")
        .def_prop_ro(
            "nbytes", [](const SharedBuffer& self) { return bytes_of(self.layout); },
            "The size in bytes.")
        .def(
            "to_moderngl",
            [](nb::handle self, nb::handle context) {
                return call(hooks.moderngl_buffer, self, context);
            },
            "context"_a, nb::sig("def to_moderngl(self, context: object) -> typing.Any"),
            "A moderngl buffer of it, which keeps it alive.");

    module.def(
        "can_adopt",
        [](nb::handle array) {
            const nb::object capsule = call(hooks.capsule_to_adopt, array);
            return with_tensor(capsule,
                               [](auto* managed) { return glcuda::can_adopt(managed->dl_tensor); });
        },
        "array"_a, "Whether `SharedBuffer.adopt` would take the array's memory with no copy.");

    nb::class_<SharedImage, Mappable>(
        module, "SharedImage",
        "A GL texture and a CUDA array on one allocation. 0 levels means all of them.")
        .def(
            "__init__",
            [](SharedImage* self, nb::handle size, unsigned format, unsigned target,
               unsigned levels, Fallback fallback, glcuda::Workarounds workarounds) {
                const glcuda::Extent extent = extent_of(size);
                const auto state = without_gil([&] {
                    return core::SharedHandle{extent, format,
                                              glcuda::ImageOptions{target, levels, workarounds},
                                              core::Element{}, to_cpp(fallback)};
                });
                new (self) SharedImage{image_handle<SharedImage>(state)};
            },
            "size"_a, "gl_format"_a = 0x8058U, nb::kw_only(),
            "target"_a = glcuda::ImageOptions{}.target, "levels"_a = 1,
            "fallback"_a = Fallback::never, "workarounds"_a = glcuda::Workarounds::all)
        .def(
            "view", [](const SharedImage& self) { return self.lasting_view(); },
            "A view that lasts as long as the image, for a graph to capture. It orders nothing.");
}

} // namespace

void bind_resources(nb::module_& module) {
    nb::class_<ResourceHandle>(module, "Resource", nb::dynamic_attr(),
                               "A buffer or an image that both GL and CUDA can see. The end of a "
                               "`with` block releases it.")
        .def(
            "gl_handle", [](const ResourceHandle& self) { return public_handle(self).gl_handle(); },
            "The GL name, or 0 once it is released.")
        .def(
            "is_mapped", [](const ResourceHandle& self) { return public_handle(self).is_mapped(); },
            "Whether a mapping or a copy has it now.")
        .def(
            "transport", [](const ResourceHandle& self) { return public_handle(self).transport(); },
            "How its bytes travel.")
        .def("__enter__", [](nb::handle self) { return nb::borrow(self); })
        .def(
            "__exit__",
            [](ResourceHandle& self, nb::handle, nb::handle, nb::handle) {
                core::ResourcePtr held = std::move(self.state);
                without_gil([&] { held.reset(); });
            },
            nb::arg().none(), nb::arg().none(), nb::arg().none())
        .def("__repr__", [](nb::pointer_and_handle<ResourceHandle> self) {
            const nb::object kind = self.h.type().attr("__name__");
            const core::Handle handle = public_handle(*self.p);
            if (!handle) return nb::str("<glcuda.{}: released>").format(kind);
            return nb::str("<glcuda.{} {}: {}, {}>")
                .format(kind, handle.gl_handle(), nb::cast(handle.transport()).attr("name"),
                        handle.is_mapped() ? "mapped" : "not mapped");
        });

    nb::class_<Mappable, ResourceHandle> mappable{module, "Mappable",
                                                  "A resource that `map` takes."};
    def_map(mappable);
    bind_gl_memory(module);
    bind_cuda_memory(module);
}

} // namespace binding
