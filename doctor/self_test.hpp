// The self-test of the doctor program and of `python -m glcuda`. Each part runs in a child process,
// so that a driver that crashes or hangs takes only that part with it.
#pragma once

#include <string>
#include <vector>

namespace doctor {

/// One line of the report.
struct Result {
    std::string section; ///< "machine", "checks", "workarounds" or "timings".
    std::string name, outcome, detail;
};

/// Runs every part, each as `program arguments NAME`. That program must pass NAME to `run_part`.
/// Without `reproduces_faults`, every part is a correct program.
std::vector<Result> run_self_test(const std::string& program, const std::string& arguments,
                                  bool reproduces_faults);

/// Runs one part in this process, writes its results to stdout, and ends the process.
[[noreturn]] void run_part(const std::string& name);

/// False if glcuda gave wrong data, or if a check could not finish.
bool has_passed(const std::vector<Result>& results);

std::string as_text(const std::vector<Result>& results);
std::string as_json(const std::vector<Result>& results);

} // namespace doctor
