#pragma once

#include <glcuda/detail/copy/gl.hpp>

GLCUDA_BEGIN_DETAIL

/// NVIDIA's GL tells some things only in its debug output, which works in every context. This runs
/// `action`, and returns the first of `phrases` that GL's last message holds. The list ends with
/// null, and that is returned if the message holds none. Where it cannot listen, it runs nothing.
GLCUDA_OUTLINE inline const char* listen_for(const CopyGL& api, const char* const* phrases,
                                             Action action) {
    if (!api.has_labels || api.is_recording_list() ||
        api.integer(gl::debug_group_stack_depth) == api.integer(gl::max_debug_group_stack_depth))
        return nullptr;
    struct Listener {
        const char* const* phrases;
        const char* heard;
    };
    Listener listener{phrases, nullptr};
    void *callback = nullptr, *argument = nullptr;
    api.get_pointer(gl::debug_callback_function, &callback);
    api.get_pointer(gl::debug_callback_user_param, &argument);
    GLScope scope{api};
    scope.enable(gl::debug_output_synchronous, true);
    // GL tells the callback of a push or a pop even while its debug output is off.
    api.debug_callback(
        [](unsigned, unsigned, unsigned, unsigned, int, const char* message, void* context) {
            Listener& self = *static_cast<Listener*>(context);
            const char* const* phrase = self.phrases;
            while (*phrase != nullptr && std::strstr(message, *phrase) == nullptr) ++phrase;
            self.heard = *phrase;
        },
        &listener);
    // The group keeps the application's choice of messages.
    api.push_debug_group(gl::debug_source_third_party, 0, -1, "");
    api.debug_control(gl::dont_care, gl::dont_care, gl::dont_care, 0, nullptr, 1);
    scope.on_exit([callback, argument](const GL& core) {
        const auto& gl = static_cast<const CopyGL&>(core);
        gl.pop_debug_group();
        gl.debug_callback(reinterpret_cast<CopyGL::DebugCallback>(callback), argument);
    });
    scope.enable(gl::debug_output, true);
    action();
    return listener.heard;
}

GLCUDA_END_DETAIL
