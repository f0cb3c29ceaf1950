// Sends known data through glcuda both ways, and compares it on the other API's side.
#pragma once

#include <glcuda/options.hpp>

#include <stdexcept>
#include <vector>

namespace doctor {

/// What a check throws when glcuda reported success, and the data was wrong.
struct WrongData : std::runtime_error {
    using runtime_error::runtime_error;
};

struct Check {
    const char* name;

    /// Returns the transport that carried the data.
    glcuda::Transport (*run)(glcuda::Fallback);
};

std::vector<Check> checks();

/// The microseconds that one hand-over to CUDA and back takes.
struct HandOverTimes {
    double glcuda, raw;
};
HandOverTimes time_hand_over();

} // namespace doctor
