// The module itself: options, contexts, diagnosis, and the frameworks' allocator functions.
#include "binding.hpp"
#include "self_test.hpp"

#include <glcuda/allocator.hpp>
#include <glcuda/context.hpp>
#include <glcuda/detail/core/share_group.hpp>
#include <glcuda/diagnose.hpp>
#include <glcuda/egl.hpp>

namespace binding {
namespace {

/// A number for the current GL context's share group, or 0 if no context is current.
std::uintptr_t current_share_group() {
    if (!core::has_gl_context()) return 0;
    core::driver(); // glcuda's exit handler must be registered after the driver's.
    return reinterpret_cast<std::uintptr_t>(&core::ShareGroup::current({"examine GL"}));
}

void bind_options(nb::module_& module) {
    using glcuda::Access;

    using glcuda::Transport;
    nb::enum_<Access>(module, "Access", nb::is_arithmetic(),
                      "What CUDA does with a resource. With write_discard it writes everything, "
                      "and reads nothing that GL wrote.")
        .value("read_write", Access::read_write)
        .value("read_only", Access::read_only)
        .value("write_discard", Access::write_discard);
    nb::enum_<Fallback>(module, "Fallback",
                        "Whether bytes may be copied through host memory, which is slow, where GL "
                        "and CUDA cannot share them.")
        .value("never", Fallback::never)
        .value("if_needed", Fallback::if_needed)
        .value("always", Fallback::always);
    nb::enum_<glcuda::Workarounds>(module, "Workarounds",
                                   "Which workarounds for the driver's faults a resource gets. "
                                   "costless leaves out those that cost time.")
        .value("all", glcuda::Workarounds::all)
        .value("costless", glcuda::Workarounds::costless);
    nb::enum_<Transport>(module, "Transport",
                         "How a resource's bytes travel: registered and shared make no copy, "
                         "mirrored copies on the GPU, and staged through the host.")
        .value("registered", Transport::registered)
        .value("shared", Transport::shared)
        .value("staged", Transport::staged)
        .value("mirrored", Transport::mirrored);
}

void bind_machine(nb::module_& module) {
    using glcuda::Diagnosis;
    using glcuda::GLProfile;
    using glcuda::HeadlessContext;
    nb::enum_<GLProfile>(module, "GLProfile", "The kind of GL that a HeadlessContext has.")
        .value("core", GLProfile::core)
        .value("compatibility", GLProfile::compatibility)
        .value("es", GLProfile::es);
    nb::class_<HeadlessContext>(
        module, "HeadlessContext",
        "A GL context with no window. It is current once made, and lasts while it is referred to.")
        .def(
            "__init__",
            [](HeadlessContext* self, std::optional<int> device, GLProfile profile) {
                new (self) HeadlessContext{device ? HeadlessContext{*device, profile}
                                                  : HeadlessContext{profile}};
            },
            "cuda_device"_a = nb::none(), "profile"_a = GLProfile::core)
        .def("make_current", &HeadlessContext::make_current, "Makes it current on this thread.")
        .def("release", &HeadlessContext::release,
             "Leaves this thread with no context, if this one is current.")
        .def("create_shared", &HeadlessContext::create_shared,
             "Makes a context that shares objects with this one, for another thread.")
        .def(
            "to_moderngl", [](nb::handle self) { return call(hooks.moderngl_context, self); },
            nb::sig("def to_moderngl(self) -> typing.Any"),
            "A moderngl context that draws with this one, and keeps it alive.")
        .def_static(
            "get_proc_address",
            [](const char* name) {
                return reinterpret_cast<std::uintptr_t>(HeadlessContext::get_proc_address(name));
            },
            "name"_a, "The address of a GL function, for a loader.");

    nb::enum_<Diagnosis::Verdict>(module, "Verdict",
                                  "What a Diagnosis says that this machine can do.")
        .value("zero_copy", Diagnosis::Verdict::zero_copy)
        .value("fallback_only", Diagnosis::Verdict::fallback_only)
        .value("unusable", Diagnosis::Verdict::unusable);
    nb::class_<Diagnosis> diagnosis{module, "Diagnosis",
                                    "What `diagnose` has found. Print it for a report."};
    nb::class_<Diagnosis::Workaround>(diagnosis, "Workaround",
                                      "One of the driver's faults that glcuda steers round.")
        .def_ro("name", &Diagnosis::Workaround::name)
        .def_ro("symptom", &Diagnosis::Workaround::symptom)
        .def_ro("seen_on", &Diagnosis::Workaround::seen_on)
        .def_ro("enabled", &Diagnosis::Workaround::enabled);
    diagnosis.def_ro("workarounds", &Diagnosis::workarounds)
        .def_ro("driver", &Diagnosis::driver)
        .def_ro("devices", &Diagnosis::devices)
        .def_ro("gl_vendor", &Diagnosis::gl_vendor)
        .def_ro("gl_renderer", &Diagnosis::gl_renderer)
        .def_ro("gl_version", &Diagnosis::gl_version)
        .def_ro("gl_device", &Diagnosis::gl_device)
        .def_ro("round_trip", &Diagnosis::round_trip)
        .def_ro("verdict", &Diagnosis::verdict)
        .def_ro("advice", &Diagnosis::advice)
        .def("__str__", [](const Diagnosis& self) { return to_string(self); });
    module.def(
        "diagnose", glcuda::diagnose, nb::call_guard<Unlocked>(),
        "Examines the driver and the current GL context, and tries a round trip between them.");
    module.def("collect", glcuda::collect, nb::call_guard<Unlocked>());
}

/// For `python -m glcuda --self-test`. Returns the report, and whether the test passed.
std::pair<std::string, bool> self_test(const std::string& program, const std::string& arguments,
                                       bool json, bool reproduces_faults) {
    const auto results = doctor::run_self_test(program, arguments, reproduces_faults);
    return {json ? doctor::as_json(results) : doctor::as_text(results),
            doctor::has_passed(results)};
}

} // namespace
} // namespace binding

NB_MODULE(_core, module) {
    // Frameworks keep tensors, and so views, until the very end.
    nanobind::set_leak_warnings(false);

    module.attr("version") = glcuda::detail::text("%d.%d.%d", GLCUDA_VERSION / 10000,
                                                  GLCUDA_VERSION / 100 % 100, GLCUDA_VERSION % 100)
                                 .c_str();
    binding::bind_hooks(module);
    binding::bind_errors(module);
    binding::bind_options(module);
    binding::bind_machine(module);
    binding::bind_view(module);
    binding::bind_loans(module);
    binding::bind_resources(module);
    binding::bind_mappings(module);
    binding::bind_copy(module);
    binding::bind_arrays(module);
    binding::bind_queue(module);
    binding::bind_snapshot_memory(module);
    module.def("self_test", binding::self_test, nanobind::call_guard<binding::Unlocked>());
    module.def("self_test_part", doctor::run_part);
    module.def("current_share_group", binding::current_share_group);
    module.def("allocate", [](std::size_t bytes, int device) {
        return reinterpret_cast<std::uintptr_t>(glcuda::allocate_shareable(bytes, device));
    });
    module.def("free", [](std::uintptr_t address) {
        glcuda::free_shareable(reinterpret_cast<void*>(address));
    });
}

// For torch.cuda.memory.CUDAPluggableAllocator, which takes null to mean out of memory.
extern "C" NB_EXPORT void* glcuda_allocate(std::size_t bytes, int device, void*) {
    try {
        return glcuda::allocate_shareable(bytes, device);
    } catch (const glcuda::Error& error) {
        if (error.reason() != glcuda::Reason::out_of_memory)
            std::fprintf(stderr, "%s\n", error.what());
        return nullptr;
    }
}

extern "C" NB_EXPORT void glcuda_free(void* pointer, std::size_t, int, void*) {
    glcuda::free_shareable(pointer);
}
