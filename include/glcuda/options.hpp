#pragma once

#include <glcuda/detail/core/config.hpp>

GLCUDA_BEGIN_NAMESPACE

/// What CUDA does with a resource during its turn.
enum class Access {
    read_write,
    read_only,     ///< Goes with a `const` element type, and only with one.
    write_discard, ///< CUDA writes everything and reads nothing that GL wrote.
};

namespace detail {
class Link;
struct Attempt;
struct Backing;
struct LinkSpec;
struct Placement;
} // namespace detail

/// Whether bytes may be copied, which through host memory is slow and blocks the host.
///
/// It is used as an enumeration is. Its constants carry the code that copies, so that only a
/// program which names `if_needed` or `always` is built with that code.
class Fallback {
public:
    static const Fallback never;     ///< Zero-copy or an error.
    static const Fallback if_needed; ///< Copy only where the two cannot share the memory.
    static const Fallback
        always; ///< Copy through the host even where zero-copy works, to test that path.

    /// The same as `never`.
    constexpr Fallback() noexcept = default;

    friend constexpr bool operator==(Fallback a, Fallback b) noexcept { return a.rank_ == b.rank_; }
    friend constexpr bool operator!=(Fallback a, Fallback b) noexcept { return a.rank_ != b.rank_; }

private:
    friend detail::Placement;
    using MakeLink = detail::Link* (*)(const detail::LinkSpec&, detail::Backing&,
                                       const detail::Attempt&);

    constexpr Fallback(MakeLink make_link, int rank) noexcept
        : rank_{rank}, make_link_{make_link} {}

    int rank_ = 0;
    MakeLink make_link_ = nullptr;
};

inline constexpr Fallback Fallback::never{};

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
