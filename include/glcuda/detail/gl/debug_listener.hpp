#pragma once

#include <glcuda/detail/gl/error_trap.hpp>

GLCUDA_BEGIN_DETAIL

/// Has GL's debug output to itself while it lives, if there is any. The application's callback and
/// log hear nothing meanwhile, and its settings stay as they are.
template <class Matches> class DebugListener : Immovable {
public:
    // Messages may come late and from another thread, so it waits for GL at both ends.
    DebugListener(const GL& api, Matches matches)
        : gl_{api}, matches_{matches}, trap_{(api.finish(), api)} {
        if (!gl_.has_labels) return;
        gl_.push_debug_group(gl::debug_source_third_party, 0, -1, ""); // It has its own filter.
        listening_ = trap_.take() == 0;
        if (!listening_) return;
        gl_.debug_message_control(gl::dont_care, gl::dont_care, gl::dont_care, 0, nullptr, 1);
        gl_.get_pointer(gl::debug_callback_function, &callback_);
        gl_.get_pointer(gl::debug_callback_user_param, &argument_);
        gl_.debug_message_callback(reinterpret_cast<void*>(&hear), this);
        gl_.enable(gl::debug_output);
    }

    ~DebugListener() { static_cast<void>(stop()); }

    /// Whether a message has matched.
    [[nodiscard]] bool stop() noexcept {
        if (!std::exchange(listening_, false)) return heard_;
        gl_.finish();
        gl_.disable(gl::debug_output);
        gl_.debug_message_callback(callback_, argument_);
        gl_.pop_debug_group();
        return heard_;
    }

private:
    static void hear(unsigned, unsigned, unsigned, unsigned, int, const char* message,
                     void* self) noexcept {
        auto* listener = static_cast<DebugListener*>(self);
        if (listener->matches_(message)) listener->heard_ = true;
    }

    const GL& gl_;
    Matches matches_;
    GLErrorTrap trap_;
    void *callback_ = nullptr, *argument_ = nullptr;
    bool listening_ = false;
    std::atomic<bool> heard_{false};
};

GLCUDA_END_DETAIL
