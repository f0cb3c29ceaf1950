// The constants of Fallback that allow copies through the host.
#pragma once

#include <glcuda/options.hpp>

GLCUDA_BEGIN_NAMESPACE

namespace detail {
GLCUDA_API Link* register_or_stage(const LinkSpec& spec, Backing& backing, const Attempt& attempt);
}

inline constexpr Fallback Fallback::if_needed{detail::register_or_stage, 1};
inline constexpr Fallback Fallback::always{detail::register_or_stage, 2};

GLCUDA_END_NAMESPACE

#ifndef GLCUDA_SEPARATE_COMPILATION
#include <glcuda/detail/fallback/fallback_impl.hpp>
#endif
