#pragma once

#include <glcuda/copy.hpp>
#include <glcuda/detail/common/driver.hpp>
#include <glcuda/detail/core/resource.hpp>
#include <glcuda/diagnose.hpp>
#include <glcuda/shared_buffer.hpp>

// NOLINTBEGIN(misc-definitions-in-headers)
GLCUDA_BEGIN_NAMESPACE

namespace detail {

/// GL writes a word, CUDA copies it to the next, and GL reads that back. With `by_kernel`, one of
/// the kernels of `copy` does so. The buffer holds three words.
template <class Buffer> void try_round_trip(const Buffer& buffer, bool by_kernel) {
    const Attempt attempt{"make a round trip"};
    const Resource& resource = *Internals::of(buffer);
    const GL& api = resource.group().gl();
    const unsigned words[3] = {0x61C0DA, 0, 0};
    const GLName relay = make_buffer(api, sizeof words, words, gl::dynamic_copy);
    copy_bytes(api, relay.get(), buffer.gl_handle(), sizeof words);

    const ContextScope context{*resource.cuda(), attempt};
    const auto stream = make_stream(resource.cuda(), attempt);
    auto mapping = buffer.map(stream.get());
    const MappedSpan<unsigned> span = mapping.view();
    DeviceArray first = DeviceArray::linear(span.data(), by_kernel ? 2 : 1);
    first.batch_stride = 0; // Only a kernel can repeat an element.
    copy(stream.get(), first, span.subspan(1));
    mapping.unmap();

    copy_bytes(api, buffer.gl_handle(), relay.get(), sizeof words);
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
        make_buffer(ShareGroup::current({"make a round trip"}).gl(), 12, nullptr, gl::dynamic_copy);
    try_round_trip(RegisteredBuffer<unsigned>{buffer.get(), fallback}, by_kernel);
}

inline void list_workarounds(Diagnosis& found) {
    if (const Text complaint = read_workaround_switches(); *complaint.c_str() != '\0')
        found.advice.emplace_back(complaint.c_str());
    struct Row {
        Fault fault;
        const char *name, *seen_on, *symptom;
    };
#define GLCUDA_X(name, seen_on, symptom) {Fault::name, #name, seen_on, symptom},
    static constexpr Row rows[] = {GLCUDA_DRIVER_FAULTS(GLCUDA_X)};
#undef GLCUDA_X
    for (const Row& row : rows)
        found.workarounds.push_back({row.name, row.symptom, row.seen_on, works_around(row.fault)});
}

inline void examine_cuda(Diagnosis& found) {
    require_not_forked({"examine CUDA"});
    const CommonDriver& cu = common_driver();
    const int version = driver_version(cuda_library());
    found.driver = text("%d.%d", version / 1000, version % 1000 / 10).c_str();
    CUdevice device = 0;
    for (int i = 0; cu.device_get(&device, i) == CUDA_SUCCESS; ++i) {
        char name[128] = "unknown";
        cu.device_name(name, sizeof name, device);
        found.devices.emplace_back(name);
    }
}

inline void examine_gl(Diagnosis& found) {
    const Attempt attempt{"examine GL"};
    const GL& api = ShareGroup::current(attempt).gl();
    found.gl_vendor = api.string(gl::vendor);
    found.gl_renderer = api.string(gl::renderer);
    found.gl_version = api.string(gl::version);
}

} // namespace detail

GLCUDA_DEFINE Diagnosis diagnose() {
    using namespace detail;
    keep_module_loaded();
    Diagnosis found;
    list_workarounds(found);
    const auto succeeds = [&found](Action step) {
        const std::optional<Error> error = error_from(step);
        if (error) found.advice.emplace_back(error->what());
        return !error;
    };
    const bool has_cuda = succeeds([&] { examine_cuda(found); }),
               has_gl = succeeds([&] { examine_gl(found); });
    if (!has_cuda || !has_gl) return found;
    if (const auto on = GLDevice::query(); on.is(on.device)) found.gl_device = on.device;

    GLScope scope{ShareGroup::current({"examine GL"}).gl()};
    scope.silence_debug_output();
    if (succeeds([] { try_registered_buffer(Fallback::never, false); })) {
        const bool shares = succeeds([] { try_round_trip(SharedBuffer<unsigned>{3}, false); });
        found.round_trip = shares ? "passed with no copy"
                                  : "passed with no copy for GL's memory, and failed for CUDA's";
        found.verdict = shares ? Diagnosis::Verdict::zero_copy : Diagnosis::Verdict::fallback_only;
    } else if (succeeds([] { try_registered_buffer(Fallback::always, false); })) {
        found.round_trip = "passed through host memory";
        found.verdict = Diagnosis::Verdict::fallback_only;
    } else {
        found.round_trip = "failed";
        return found;
    }
    if (!succeeds([] { try_registered_buffer(Fallback::if_needed, /*by_kernel=*/true); })) {
        found.round_trip += "; copy's kernel failed";
        found.verdict = Diagnosis::Verdict::unusable;
    }
    return found;
}

GLCUDA_END_NAMESPACE
// NOLINTEND(misc-definitions-in-headers)
