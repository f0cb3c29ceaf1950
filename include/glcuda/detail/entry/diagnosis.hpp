// Defines the function of api.hpp that examines the machine.
#pragma once

#include <glcuda/detail/api.hpp>
#include <glcuda/detail/resource/mapping.hpp>
#include <glcuda/detail/resource/registration.hpp>
#include <glcuda/detail/resource/views.hpp>
#include <glcuda/diagnosis.hpp>

// NOLINTBEGIN(misc-definitions-in-headers): GLCUDA_API is `inline`, or this is included once.
GLCUDA_BEGIN_API

/// GL writes a word, CUDA copies it to the next, and GL reads that back.
inline void try_round_trip(Fallback fallback) {
    const Attempt attempt{"make a round trip"};
    const GL& api = ShareGroup::current(attempt).gl();
    GLScope scope{api};
    scope.silence_debug_output();
    const unsigned words[2] = {0x61C0DA, 0};
    const GLName buffer = make_buffer(api, sizeof words, words, gl::dynamic_copy);
    ResourcePtr resource =
        register_object({buffer.get(), gl::buffer},
                        {element_of<unsigned>(), Access::read_write, fallback, Workarounds::all});
    const ContextScope context{*resource->cuda(), attempt};
    const auto stream = make_stream(resource->cuda(), attempt);
    const std::unique_ptr<Mapping, void (*)(Mapping*)> mapping{
        begin_mapping(stream.get(), &resource, 1), dispose_of};
    const CUdeviceptr first = view_of_resource(*mapping->resources()[0]).address;
    driver().copy_on_device.checked(attempt, first + 4, first, 4, stream.get());
    mapping->end(stream.get());

    scope.bind_buffer(gl::copy_read_buffer, buffer.get());
    const void* second = api.map_buffer_range(gl::copy_read_buffer, 4, 4, gl::map_read_bit);
    const bool arrived = second != nullptr && std::memcmp(second, words, 4) == 0;
    if (second != nullptr) api.unmap_buffer(gl::copy_read_buffer);
    if (!arrived)
        fail(Reason::cuda_failure, attempt,
             "GL did not see what CUDA wrote. Check that the GL and CUDA libraries come from one "
             "driver version.");
}

GLCUDA_API void diagnose_into(Diagnosis& found) {
    keep_module_loaded();
    const WorkaroundSwitches& switches = WorkaroundSwitches::get();
    for (const FaultInfo& info : driver_faults)
        found.workarounds.push_back(
            {info.name, info.symptom, info.seen_on, switches.is_on(info.fault)});
    if (!switches.complaint().empty()) found.advice.push_back(switches.complaint());

    const auto succeeds = [&found](Action step) {
        const std::optional<Error> error = error_from(step);
        if (error) found.advice.emplace_back(error->what());
        return !error;
    };
    const bool has_cuda = succeeds([&] {
        require_not_forked({"examine CUDA"});
        const Driver& cu = driver();
        found.driver = version_text(cu.version);
        CUdevice device = 0;
        for (int i = 0; cu.device_get(&device, i) == CUDA_SUCCESS; ++i)
            found.devices.push_back(device_name(device));
    });
    const bool has_gl = succeeds([&] {
        const GL& api = ShareGroup::current({"examine GL"}).gl();
        found.gl_vendor = api.string(gl::vendor);
        found.gl_renderer = api.string(gl::renderer);
        found.gl_version = api.string(gl::version);
    });
    if (!has_cuda || !has_gl) return;

    if (const auto on = GLDevice::query(); on.is(on.device)) found.gl_device = on.device;
    found.round_trip = "failed";
    if (succeeds([] { try_round_trip(Fallback::never); })) {
        found.round_trip = "passed with no copy";
        found.verdict = Diagnosis::Verdict::zero_copy;
    } else if (succeeds([] { try_round_trip(Fallback::always); })) {
        found.round_trip = "passed through host memory";
        found.verdict = Diagnosis::Verdict::fallback_only;
    }
}

GLCUDA_END_API
// NOLINTEND(misc-definitions-in-headers)
