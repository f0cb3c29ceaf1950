#pragma once

#include <functional>
#include <string>
#include <vector>

namespace doctor {

/// What one child process does. It writes lines of `marker`, a name, an outcome and a detail, with
/// tabs between them.
struct Part {
    std::string section, name;
    bool is_timed; ///< Such a part has the GPU to itself.
    std::function<void()> run;
};

std::vector<Part> parts();

constexpr const char* marker = "glcuda-self-test";

/// The outcome by which a part announces that a crash would be the fault that it looks for.
constexpr const char* crash_expected = "crash expected";

} // namespace doctor
