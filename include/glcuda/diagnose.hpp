#pragma once

#include <glcuda/detail/resource/mapping.hpp>
#include <glcuda/detail/resource/registration.hpp>

#include <ostream>
#include <string>
#include <vector>

GLCUDA_BEGIN_NAMESPACE

/// What `diagnose()` found. A part that is missing is empty.
struct Diagnosis {
    enum class Verdict {
        zero_copy,     ///< Everything works.
        fallback_only, ///< Resources work with `Fallback::if_needed`.
        unusable,
    };

    /// A driver fault that glcuda steers round, unless GLCUDA_DISABLE_WORKAROUNDS names it.
    struct Workaround {
        std::string name, symptom;
        std::string seen_on; ///< The drivers that are known to have the fault.
        bool enabled = true;
    };

    std::string driver;               ///< The CUDA version that the driver supports.
    std::vector<std::string> devices; ///< The names of the CUDA devices, by ordinal.
    std::string gl_vendor, gl_renderer, gl_version;
    int gl_device = -1; ///< The CUDA device that GL runs on, or -1.
    std::string round_trip;
    Verdict verdict = Verdict::unusable;
    std::vector<std::string> advice; ///< One entry for each problem, with its remedy.
    std::vector<Workaround> workarounds{};
};

/// The report, a line for each finding.
inline std::string to_string(const Diagnosis& found) {
    const auto line = [](const char* label, const std::string& value) {
        return detail::text(label, value.empty() ? "none" : value, "\n");
    };
    std::string report = line("CUDA driver:  ", found.driver);
    if (found.devices.empty()) report += line("CUDA device:  ", "");
    for (std::size_t i = 0; i < found.devices.size(); ++i)
        report += line("CUDA device:  ", detail::text(i, ", ", found.devices[i]));
    const char* const verdicts[] = {"zero-copy works", "only the host fallback works",
                                    "CUDA and GL cannot exchange data"};
    report += line("GL vendor:    ", found.gl_vendor) + line("GL renderer:  ", found.gl_renderer) +
              line("GL version:   ", found.gl_version) +
              line("GL's device:  ", found.gl_device < 0 ? "" : detail::text(found.gl_device));
    for (const Diagnosis::Workaround& one : found.workarounds)
        report += line("Workaround:   ",
                       detail::text(one.name, one.enabled ? " is on: " : " is off: ", one.symptom,
                                    " (seen on ", one.seen_on, ")"));
    report += line("Round trip:   ", found.round_trip) +
              line("Verdict:      ", verdicts[static_cast<int>(found.verdict)]);
    for (const std::string& advice : found.advice) report += line("Advice:       ", advice);
    return report;
}

inline std::ostream& operator<<(std::ostream& out, const Diagnosis& found) {
    return out << to_string(found);
}

namespace detail {

/// GL writes a word, CUDA copies it to the next, and GL reads that back.
inline void try_round_trip(Fallback fallback) {
    const Attempt attempt{"make a round trip"};
    const ShareGroup& group = ShareGroup::current(attempt);
    const GL& api = group.gl();
    const unsigned words[2] = {0x61C0DA, 0};
    const GLName buffer = make_buffer(api, sizeof words, words, gl::dynamic_copy);
    ResourcePtr resource = register_object({buffer.get(), gl::buffer}, element_of<unsigned>(),
                                           Access::read_write, fallback);
    const ContextScope context{*resource->cuda(), attempt};
    const auto stream = make_stream(resource->cuda(), attempt);
    Mapping mapping{stream.get(), &resource, 1};
    const CUdeviceptr first = mapping.view(0).address;
    driver().copy_on_device.checked(attempt, first + 4, first, 4, stream.get());
    mapping.end();

    GLScope scope{api};
    scope.bind_buffer(gl::copy_read_buffer, buffer.get());
    const void* second = api.map_buffer_range(gl::copy_read_buffer, 4, 4, gl::map_read_bit);
    const bool arrived = second != nullptr && std::memcmp(second, words, 4) == 0;
    if (second != nullptr) api.unmap_buffer(gl::copy_read_buffer);
    if (!arrived)
        fail(Reason::cuda_failure, attempt,
             "GL did not see what CUDA wrote. Check that the GL and ",
             "CUDA libraries come from one driver version.");
}

} // namespace detail

/// Examines the driver and the current GL context, and tries a round trip, which blocks briefly.
/// What is missing is reported, not thrown.
inline Diagnosis diagnose() {
    Diagnosis found;
    const auto& switches = detail::WorkaroundSwitches::get();
    for (const detail::FaultInfo& info : detail::driver_faults)
        found.workarounds.push_back(
            {info.name, info.symptom, info.seen_on, switches.is_on(info.fault)});
    if (!switches.complaint().empty()) found.advice.push_back(switches.complaint());
    const auto succeeds = [&found](auto step) {
        try {
            step();
            return true;
        } catch (const Error& error) {
            found.advice.emplace_back(error.what());
            return false;
        }
    };
    const bool has_cuda = succeeds([&] {
        detail::require_not_forked({"examine CUDA"});
        const detail::Driver& cu = detail::driver();
        found.driver = detail::version_text(cu.version);
        CUdevice device = 0;
        for (int i = 0; cu.device_get(&device, i) == CUDA_SUCCESS; ++i) {
            char name[128] = "unknown";
            cu.device_name(name, sizeof name, device);
            found.devices.emplace_back(name);
        }
    });
    const bool has_gl = succeeds([&] {
        const detail::Attempt attempt{"examine GL"};
        const detail::GL& api = detail::ShareGroup::current(attempt).gl();
        found.gl_vendor = api.string(detail::gl::vendor);
        found.gl_renderer = api.string(detail::gl::renderer);
        found.gl_version = api.string(detail::gl::version);
    });
    if (!has_cuda || !has_gl) return found;

    if (const auto on = detail::GLDevice::query(); on.is(on.device)) found.gl_device = on.device;
    found.round_trip = "failed";
    if (succeeds([] { detail::try_round_trip(Fallback::never); })) {
        found.round_trip = "passed with no copy";
        found.verdict = Diagnosis::Verdict::zero_copy;
    } else if (succeeds([] { detail::try_round_trip(Fallback::always); })) {
        found.round_trip = "passed through host memory";
        found.verdict = Diagnosis::Verdict::fallback_only;
    }
    return found;
}

GLCUDA_END_NAMESPACE
