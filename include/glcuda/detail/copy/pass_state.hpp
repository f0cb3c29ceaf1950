// What the application's GL state allows a pass to do.
#pragma once

#include <glcuda/detail/copy/gl.hpp>

GLCUDA_BEGIN_DETAIL

/// GL has no query for this, but it refuses a bad query with another error while one is in use.
/// A context that reports no errors cannot be asked, and counts as not rendering conditionally.
inline bool renders_conditionally(const CopyGL& api, const GLErrorTrap& trap) noexcept {
    if (api.es || !api.reports_errors()) return false;
    api.begin_conditional_render(0, gl::query_wait);
    return trap.take() == gl::invalid_operation;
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
