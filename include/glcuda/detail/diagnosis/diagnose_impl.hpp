// Defines the function of api.hpp that examines the machine.
#pragma once

#include <glcuda/detail/api.hpp>
#include <glcuda/detail/core/mapping_impl.hpp>
#include <glcuda/detail/resource/registration.hpp>
#include <glcuda/detail/shared/sharing.hpp>
#include <glcuda/detail/resource/views.hpp>
#include <glcuda/diagnosis.hpp>

// NOLINTBEGIN(misc-definitions-in-headers): GLCUDA_API is `inline`, or this is included once.
GLCUDA_BEGIN_API

/// GL writes a word, CUDA copies it to the next, and GL reads that back. With `by_kernel`, one of
/// glcuda's kernels makes the copy.
inline void try_round_trip(const ResourcePtr& resource, bool by_kernel) {
    const Attempt attempt{"make a round trip"};
    const GL& api = resource->group().gl();
    const unsigned words[2] = {0x61C0DA, 0}, name = resource->object().name;
    const GLName relay = make_buffer(api, sizeof words, words, gl::dynamic_copy);
    copy_bytes(api, relay.get(), name, sizeof words);

    const ContextPtr cuda = resource->cuda();
    const ContextScope context{*cuda, attempt};
    const auto stream = make_stream(cuda, attempt);
    ResourcePtr mapped = resource;
    const std::unique_ptr<Mapping, void (*)(Mapping*)> mapping{
        begin_mapping(stream.get(), &mapped, 1), dispose_of};
    kernel::Gather job{};
    job.strided = view_of_resource(*resource).address;
    job.dense = job.strided + 4;
    job.count = job.sizes[0] = job.axes = 1;
    job.unit = 4;
    job.to_dense = true;
    if (by_kernel)
        launch(Kernels::load(*cuda, Kernels::gather, attempt), 1, job, stream.get(), attempt);
    else driver().copy_on_device.checked(attempt, job.dense, job.strided, 4, stream.get());
    mapping->end(stream.get());

    copy_bytes(api, name, relay.get(), sizeof words);
    GLScope scope{api};
    scope.bind_buffer(gl::copy_read_buffer, relay.get());
    const void* second = api.map_buffer_range(gl::copy_read_buffer, 4, 4, gl::map_read_bit);
    const bool arrived = second != nullptr && std::memcmp(second, words, 4) == 0;
    if (second != nullptr) api.unmap_buffer(gl::copy_read_buffer);
    if (!arrived)
        fail(Reason::cuda_failure, attempt,
             "GL did not see what CUDA wrote. Check that the GL and CUDA libraries come from one "
             "driver version.");
}

inline void try_registered_buffer(Fallback fallback, bool by_kernel) {
    const GLName buffer =
        make_buffer(ShareGroup::current({"make a round trip"}).gl(), 8, nullptr, gl::dynamic_copy);
    try_round_trip(
        register_object({buffer.get(), gl::buffer},
                        {element_of<unsigned>(), Access::read_write, fallback, Workarounds::all}),
        by_kernel);
}

inline void try_shared_buffer() {
    const Attempt attempt{"make a shared buffer"};
    const Placement placement = place(Fallback::never, attempt);
    try_round_trip(share_buffer(placement, SharedMemory::allocate(placement.cuda, 8, attempt),
                                element_of<unsigned>(), Access::read_write, attempt),
                   false);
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
        const Attempt attempt{"examine GL"};
        const GL& api = ShareGroup::current(attempt).gl();
        found.gl_vendor = api.string(gl::vendor);
        found.gl_renderer = api.string(gl::renderer);
        found.gl_version = api.string(gl::version);
    });
    if (!has_cuda || !has_gl) return;

    if (const auto on = GLDevice::query(); on.is(on.device)) found.gl_device = on.device;
    GLScope scope{ShareGroup::current({"examine GL"}).gl()};
    scope.silence_debug_output();
    if (succeeds([] { try_registered_buffer(Fallback::never, false); })) {
        const bool shares = succeeds([] { try_shared_buffer(); });
        found.round_trip = shares ? "passed with no copy"
                                  : "passed with no copy for GL's memory, and failed for CUDA's";
        found.verdict = shares ? Diagnosis::Verdict::zero_copy : Diagnosis::Verdict::fallback_only;
    } else if (succeeds([] { try_registered_buffer(Fallback::always, false); })) {
        found.round_trip = "passed through host memory";
        found.verdict = Diagnosis::Verdict::fallback_only;
    } else {
        found.round_trip = "failed";
        return;
    }
    if (succeeds([] { try_registered_buffer(Fallback::if_needed, /*by_kernel=*/true); })) return;
    found.round_trip += "; copy's kernel failed";
    found.verdict = Diagnosis::Verdict::unusable;
}

GLCUDA_END_API
// NOLINTEND(misc-definitions-in-headers)
