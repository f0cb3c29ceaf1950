// What the application's GL state allows a pass to do.
#pragma once

#include <glcuda/detail/copy/gl.hpp>
#include <glcuda/detail/core/debug_output.hpp>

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

/// Whether another program can be used for a moment, and the present one put back as it is. That
/// would finish off a deleted one, fail for one whose last link failed, and reset subroutines.
inline bool can_change_program(const CopyGL& api, const GLErrorTrap& trap) noexcept {
    const auto status = [&](unsigned program, unsigned name) {
        int value = 0;
        api.get_program(program, name, &value);
        return value != 0;
    };
    // Before GL 4.0 these may be unknown, and then stay 0.
    bool can = api.integer(gl::transform_feedback_active) == 0 ||
               api.integer(gl::transform_feedback_paused) != 0;
    const unsigned program = api.name(gl::current_program);
    const unsigned pipeline = program == 0 ? api.name(gl::program_pipeline_binding) : 0;
    if (program != 0)
        can = can && !status(program, gl::delete_status) && status(program, gl::link_status);
    for (const unsigned stage : {0x8B31U, 0x8B30U, 0x8DD9U, 0x8E87U, 0x8E88U, 0x91B9U}) {
        int used = as_int(program), subroutines = 0;
        if (pipeline != 0 && api.has_subroutines) api.get_pipeline(pipeline, stage, &used);
        if (used != 0 && api.has_subroutines)
            api.get_program_stage(static_cast<unsigned>(used), stage,
                                  gl::active_subroutine_uniforms, &subroutines);
        can = can && subroutines == 0;
    }
    static_cast<void>(trap.take());
    return can;
}

GLCUDA_END_DETAIL
