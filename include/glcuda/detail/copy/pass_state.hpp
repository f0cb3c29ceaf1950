// What the application's GL state allows a pass to do.
#pragma once

#include <glcuda/detail/copy/debug_output.hpp>

GLCUDA_BEGIN_DETAIL

enum class Conditional { off, on, unknown };

/// Whether conditional rendering is on, which may discard a dispatch or a blit. GL has no query for
/// that, but it then refuses to begin again with GL_INVALID_OPERATION, and not GL_INVALID_VALUE.
inline Conditional conditional_rendering(const CopyGL& api, const GLErrorTrap& trap) {
    if (!api.has_conditional_rendering) return Conditional::off;
    const auto begin = [&] { api.begin_conditional_render(0, gl::query_wait); };
    if (api.reports_errors()) {
        begin();
        return trap.take() == gl::invalid_operation ? Conditional::on : Conditional::off;
    }
    // In a no-error context, NVIDIA's GL still refuses, and says so in its debug output.
    const char* const errors[] = {"GL_INVALID_VALUE", "GL_INVALID_OPERATION", nullptr};
    const char* heard = api.nvidia ? listen_for(api, errors, begin) : nullptr;
    if (heard == nullptr) return Conditional::unknown;
    return heard == errors[0] ? Conditional::off : Conditional::on;
}

GLCUDA_END_DETAIL
