#pragma once

#include <glcuda/detail/core/gl.hpp>

#include <array>
#include <new>

GLCUDA_BEGIN_DETAIL

/// Changes GL state and puts it back, in reverse order, at the end of the scope. Never allocates.
///
/// An object that another context deleted stays bound here until it is unbound, and cannot be bound
/// again. So this works in the last texture unit and the last binding points, which programs
/// seldom use, and leaves 0 in place of a name that is gone.
class GLScope : Immovable {
public:
    using Exists = GL::Flag (*)(unsigned);

    explicit GLScope(const GL& api) noexcept : gl_{api} {}

    GLCUDA_OUTLINE ~GLScope() {
        while (count_ > 0) {
            const Undo& step = undo_[--count_];
            step.run(gl_, step.closure);
        }
    }

    /// Runs `action(gl)` at the end of the scope.
    template <class Undoing> void on_exit(Undoing action) {
        static_assert(sizeof action <= sizeof(Undo::closure) &&
                      std::is_trivially_copyable_v<Undoing>);
        Undo& step = undo_.at(count_);
        new (step.closure) Undoing{action};
        step.run = [](const GL& api, const void* closure) {
            (*static_cast<const Undoing*>(closure))(api);
        };
        ++count_;
    }

    /// Calls `function(target, name)`. `binding` is the query for what is bound now.
    GLCUDA_OUTLINE void bind(void (*function)(unsigned, unsigned), Exists is, unsigned target,
                             unsigned binding, unsigned name) {
        const unsigned old = gl_.name(binding);
        if (old == 0 && name == 0) return;
        on_exit([=](const GL&) { function(target, alive(is, old)); });
        function(target, name);
    }

    GLCUDA_OUTLINE void bind_buffer(unsigned target, unsigned name) {
        unsigned binding = target; // The copy targets also name their bindings.
        if (target == gl::pixel_pack_buffer) binding = gl::pixel_pack_buffer_binding;
        if (target == gl::pixel_unpack_buffer) binding = gl::pixel_unpack_buffer_binding;
        bind(gl_.bind_buffer, gl_.is_buffer, target, binding, name);
    }

    GLCUDA_OUTLINE void bind_image(const GLObject& image) {
        if (image.target == gl::renderbuffer)
            return bind(gl_.bind_renderbuffer, gl_.is_renderbuffer, image.target,
                        gl::renderbuffer_binding, image.name);
        use_last_unit();
        bind(gl_.bind_texture, gl_.is_texture, image.target,
             gl::describe_target(image.target).binding, image.name);
    }

    void bind_framebuffer(unsigned target, unsigned name) {
        bind(gl_.bind_framebuffer, gl_.is_framebuffer, target,
             target == gl::read_framebuffer ? gl::read_framebuffer_binding
                                            : gl::draw_framebuffer_binding,
             name);
    }

    /// Makes the last texture unit the active one, and returns its number.
    unsigned use_last_unit() {
        const unsigned last = gl_.name(gl::max_texture_units) - 1,
                       old = gl_.name(gl::active_texture);
        if (old == gl::texture0 + last) return last;
        on_exit([=](const GL& api) { api.active_texture(old); });
        gl_.active_texture(gl::texture0 + last);
        return last;
    }

    /// Turns one of GL's switches on or off. No display list may be open.
    GLCUDA_OUTLINE void enable(unsigned which, bool on) {
        if ((gl_.is_enabled(which) != 0) == on) return;
        on_exit([which, undo = on ? gl_.disable : gl_.enable](const GL&) { undo(which); });
        (on ? gl_.enable : gl_.disable)(which);
    }

    /// Keeps what glcuda does out of the application's debug callback and log.
    GLCUDA_OUTLINE void silence_debug_output() {
        if (gl_.has_labels && gl_.is_enabled(gl::debug_output) != 0 && !gl_.is_recording_list())
            enable(gl::debug_output, false);
    }

    /// Of the texture that is bound to `target` from now until the end of the scope. Returns false
    /// if GL refuses, as it does for a texture with a bindless handle. The caller has a
    /// GLErrorTrap.
    GLCUDA_OUTLINE bool tex_parameter(unsigned target, unsigned name, unsigned value) {
        int old = 0, now = 0;
        gl_.get_tex(target, name, &old);
        if (old == as_int(value)) return true;
        gl_.tex_parameter(target, name, as_int(value));
        gl_.get_tex(target, name, &now);
        if (now != old) on_exit([=](const GL& api) { api.tex_parameter(target, name, old); });
        else gl_.get_error();
        return now != old;
    }

    static unsigned alive(Exists is, unsigned name) noexcept {
        return name != 0 && is(name) != 0 ? name : 0;
    }

private:
    struct Undo {
        void (*run)(const GL&, const void*);
        alignas(8) unsigned char closure[32];
    };

    const GL& gl_;
    std::size_t count_ = 0;
    std::array<Undo, 40> undo_;
};

GLCUDA_END_DETAIL
