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

/// The report, a line for each finding.
inline std::string to_string(const Diagnosis& found) {
    const auto line = [](const char* label, const std::string& value) {
        return detail::text(label, value.empty() ? "none" : value, "\n");
    };
    std::string report = line("CUDA driver:  ", found.driver);
    if (found.devices.empty()) report += line("CUDA device:  ", "");
    for (std::size_t i = 0; i < found.devices.size(); ++i)
        report += line("CUDA device:  ", detail::text(i, ", ", found.devices[i]));
    const char* const verdicts[] = {"zero-copy works", "some or all resources need the fallback",
                                    "glcuda does not work here"};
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

GLCUDA_END_NAMESPACE
