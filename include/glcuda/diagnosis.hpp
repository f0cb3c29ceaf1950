#pragma once

#include <glcuda/detail/core/message.hpp>

#include <ostream>
#include <string>
#include <vector>

GLCUDA_BEGIN_NAMESPACE

/// What `diagnose()` found. A part that is missing is empty.
struct Diagnosis {
    enum class Verdict {
        zero_copy,     ///< Everything works.
        fallback_only, ///< Resources work with `Fallback::if_needed`.
        unusable,      ///< No data gets across, or `copy` cannot run its kernel.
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

/// The report, with the verdict first. It names only the workarounds that are turned off.
inline std::string to_string(const Diagnosis& found) {
    std::string report;
    const auto line = [&report](const char* label, const std::string& value) {
        report += label + (value.empty() ? "none" : value) + "\n";
    };
    const char* const verdicts[] = {"zero-copy works", "some or all resources need the fallback",
                                    "glcuda does not work here"};
    line("Verdict:      ", verdicts[static_cast<int>(found.verdict)]);
    for (const std::string& advice : found.advice) line("Advice:       ", advice);
    line("Round trip:   ", found.round_trip);
    line("CUDA driver:  ", found.driver);
    if (found.devices.empty()) line("CUDA device:  ", "");
    for (std::size_t i = 0; i < found.devices.size(); ++i)
        line("CUDA device:  ", detail::text("%zu, ", i).c_str() + found.devices[i]);
    line("GL vendor:    ", found.gl_vendor);
    line("GL renderer:  ", found.gl_renderer);
    line("GL version:   ", found.gl_version);
    line("GL's device:  ", found.gl_device < 0 ? "" : detail::text("%d", found.gl_device).c_str());
    for (const Diagnosis::Workaround& one : found.workarounds)
        if (!one.enabled) line("Workaround:   ", one.name + " is off: " + one.symptom);
    return report;
}

inline std::ostream& operator<<(std::ostream& out, const Diagnosis& found) {
    return out << to_string(found);
}

GLCUDA_END_NAMESPACE
