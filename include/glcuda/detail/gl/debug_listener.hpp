#pragma once

#include <glcuda/detail/gl/error_trap.hpp>

GLCUDA_BEGIN_DETAIL

/// Whether GL's debug output gives a message that `matches` about the commands of `issue`. Waits
/// for GL. The application's callback and log hear nothing, and its settings stay as they are.
template <class Matches, class Issue>
bool debug_output_says(const GL& api, Matches matches, Issue issue) {
    if (!api.has_labels) return false;
    struct Listener {
        Matches matches;
        std::atomic<bool> heard{false};

        static void hear(unsigned, unsigned, unsigned, unsigned, int, const char* message,
                         void* self) noexcept {
            auto* listener = static_cast<Listener*>(self);
            if (listener->matches(message)) listener->heard = true;
        }
    } listener{matches};

    api.finish(); // Messages may come late, and from another thread.
    const GLErrorTrap trap{api};
    api.push_debug_group(gl::debug_source_third_party, 0, -1, ""); // It has its own filter.
    if (trap.take() != 0) return false;
    api.debug_message_control(gl::dont_care, gl::dont_care, gl::dont_care, 0, nullptr, 1);
    void *callback = nullptr, *argument = nullptr;
    api.get_pointer(gl::debug_callback_function, &callback);
    api.get_pointer(gl::debug_callback_user_param, &argument);
    api.debug_message_callback(reinterpret_cast<void*>(&Listener::hear), &listener);
    api.enable(gl::debug_output);
    issue();
    api.finish();
    api.disable(gl::debug_output);
    api.debug_message_callback(callback, argument);
    api.pop_debug_group();
    return listener.heard;
}

GLCUDA_END_DETAIL
