// Runs a compute shader of glcuda's own, and leaves the application's program and bindings alone.
#pragma once

#include <glcuda/detail/core/gl_scope.hpp>

GLCUDA_BEGIN_DETAIL

/// Whether another program can be used for a moment, and the present one put back as it is. That
/// would finish off a deleted one, fail for one whose last link failed, and reset subroutines.
/// The context must have compute shaders.
inline bool can_change_program(const GL& api) noexcept {
    if (api.integer(gl::transform_feedback_active) != 0 &&
        api.integer(gl::transform_feedback_paused) == 0)
        return false;
    const unsigned program = api.name(gl::current_program);
    if (program != 0 && (api.program_value(program, gl::delete_status) != 0 ||
                         api.program_value(program, gl::link_status) == 0))
        return false;
    const unsigned pipeline = program == 0 ? api.name(gl::program_pipeline_binding) : 0;
    if (!api.has_subroutines || (program == 0 && pipeline == 0)) return true;
    for (const unsigned stage : {0x8B31U, 0x8B30U, 0x8DD9U, 0x8E87U, 0x8E88U, 0x91B9U}) {
        int used = as_int(program), subroutines = 0;
        if (pipeline != 0) api.get_pipeline(pipeline, stage, &used);
        if (used != 0)
            api.get_program_stage(static_cast<unsigned>(used), stage,
                                  gl::active_subroutine_uniforms, &subroutines);
        if (subroutines != 0) return false;
    }
    return true;
}

/// Uses `program` until the end of the scope.
inline void use_program(const GL& api, GLScope& scope, unsigned program) {
    scope.on_exit([old = api.name(gl::current_program)](const GL& gl) { gl.use_program(old); });
    api.use_program(program);
}

/// Puts one binding of GL_SHADER_STORAGE_BUFFER back at the end of the scope. Changing it changes
/// the target's general binding too, so that is put back as well.
inline void keep_storage_binding(const GL& api, GLScope& scope, unsigned index) {
    static constexpr unsigned target = gl::shader_storage_buffer,
                              binding = gl::shader_storage_buffer_binding;
    const unsigned general = api.name(binding),
                   buffer = GLScope::alive(api.is_buffer, api.name_at(binding, index));
    // The enumerants of the start and the size follow that of the binding.
    std::int64_t start = 0, size = 0;
    if (buffer != 0) api.get_integer64_at(binding + 1, index, &start);
    if (buffer != 0) api.get_integer64_at(binding + 2, index, &size);
    scope.on_exit([start, size, index, buffer, general](const GL& gl) {
        if (size == 0) gl.bind_buffer_base(target, index, buffer);
        else gl.bind_buffer_range(target, index, buffer, start, size);
        if (general != buffer) gl.bind_buffer(target, GLScope::alive(gl.is_buffer, general));
    });
}

GLCUDA_END_DETAIL
