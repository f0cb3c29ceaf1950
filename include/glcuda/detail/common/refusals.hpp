#pragma once

#include <glcuda/detail/core/driver.hpp>

GLCUDA_BEGIN_DETAIL

/// Whether the driver would not do something, so that a slower way may still work.
inline bool is_refusal(const Error& error) noexcept {
    return error.result() != CUDA_SUCCESS ? !is_kernel_fault(error.result())
                                          : error.reason() == Reason::gl_failure;
}

/// Runs `action`, and returns true. If the driver refuses it and `may_refuse`, returns false.
inline bool unless_refused(bool may_refuse, Action action) {
    const std::optional<Error> error = error_from(action);
    if (error && !(may_refuse && is_refusal(*error))) raise(*error);
    return !error;
}

GLCUDA_END_DETAIL
