#pragma once

#include <glcuda/detail/core/config.hpp>

GLCUDA_BEGIN_NAMESPACE

/// What CUDA does with a resource during its turn.
enum class Access {
    read_write,
    read_only,     ///< Goes with a `const` element type, and only with one.
    write_discard, ///< CUDA writes everything and reads nothing that GL wrote.
};

/// Whether bytes may be copied, which through host memory is slow and blocks the host.
enum class Fallback {
    never,     ///< Zero-copy or an error.
    if_needed, ///< Copy only where the two cannot share the memory.
    always,    ///< Copy through the host even where zero-copy works, to test that path.
};

/// Which of glcuda's workarounds for driver faults apply to one resource. The guide lists those
/// that cost time, and what happens without them.
enum class Workarounds {
    all,
    costless, ///< Leaves out those that cost time, so that those faults are as with raw calls.
};

/// How a resource's bytes get from one API to the other.
enum class Transport {
    registered, ///< GL's memory, mapped by CUDA. No copy.
    shared,     ///< CUDA's memory, imported by GL. No copy.
    staged,     ///< Copied through pinned host memory.
    mirrored,   ///< Copied on the GPU, between CUDA's memory and GL's.
};

GLCUDA_END_NAMESPACE
