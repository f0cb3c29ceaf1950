// Each driver fault that glcuda works around, shown with raw GL and CUDA calls alone.
#pragma once

#include "../raw.hpp"

namespace doctor {

struct Reproduction {
    const char* name; ///< That of the workaround.

    /// Returns whether this driver has the fault. Throws if it cannot tell on this machine.
    bool (*shows_fault)();

    /// Whether it makes the GPU itself raise an exception, which Linux logs as an Xid. That can
    /// harm other programs, so the self-test leaves such a reproduction out. To run one on a GPU
    /// that you can afford to reset, use `doctor --self-test-part NAME`.
    bool faults_gpu = false;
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
