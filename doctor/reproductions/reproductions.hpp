// Each driver fault that glcuda works around, shown with raw GL and CUDA calls alone.
// `transfer_past_4gib` has no reproduction, because that fault raises an exception on the GPU.
#pragma once

#include "../raw.hpp"

namespace doctor {

struct Reproduction {
    const char* name; ///< That of the workaround.

    /// Returns whether this driver has the fault. Throws if it cannot tell on this machine.
    bool (*shows_fault)();
};

std::vector<Reproduction> buffer_reproductions();
std::vector<Reproduction> image_reproductions();
std::vector<Reproduction> import_reproductions();
std::vector<Reproduction> process_reproductions();

/// Says that from here on, a crash of this process is the fault that is being looked for.
void expect_crash();

/// Puts a GL buffer on memory that CUDA allocated.
void import_some_memory();

} // namespace doctor
