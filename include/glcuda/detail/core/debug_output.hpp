#pragma once

#include <glcuda/detail/core/gl_scope.hpp>

GLCUDA_BEGIN_DETAIL

/// NVIDIA's GL tells some things only in its debug output, which works in every context. This runs
/// `action`, and returns a set of bits. Bit i says that a message held `phrases[i]`. The list ends
/// with null. Where it cannot listen, it runs nothing and returns 0.
GLCUDA_OUTLINE inline unsigned listen_for(const GL& api, const char* const* phrases,
                                          Action action) {
    if (!api.has_labels || api.is_recording_list() ||
        api.integer(gl::debug_group_stack_depth) == api.integer(gl::max_debug_group_stack_depth))
        return 0;
    struct Listener {
        const char* const* phrases;
        unsigned heard;
    };
    Listener listener{phrases, 0};
    void *callback = nullptr, *argument = nullptr;
    api.get_pointer(gl::debug_callback_function, &callback);
    api.get_pointer(gl::debug_callback_user_param, &argument);
    GLScope scope{api};
    scope.enable(gl::debug_output_synchronous, true);
    // GL tells the callback of a push or a pop even while its debug output is off.
    api.debug_callback(
        [](unsigned, unsigned, unsigned, unsigned, int, const char* message, void* context) {
            Listener& self = *static_cast<Listener*>(context);
            for (unsigned i = 0; self.phrases[i] != nullptr; ++i)
                if (std::strstr(message, self.phrases[i]) != nullptr) self.heard |= 1U << i;
        },
        &listener);
    // The group keeps the application's choice of messages.
    api.push_debug_group(gl::debug_source_third_party, 0, -1, "");
    api.debug_control(gl::dont_care, gl::dont_care, gl::dont_care, 0, nullptr, 1);
    scope.on_exit([callback, argument](const GL& gl) {
        gl.pop_debug_group();
        gl.debug_callback(reinterpret_cast<GL::DebugCallback>(callback), argument);
    });
    scope.enable(gl::debug_output, true);
    action();
    return listener.heard;
}

GLCUDA_END_DETAIL
