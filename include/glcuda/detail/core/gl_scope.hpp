#pragma once

#include <glcuda/detail/core/gl.hpp>

#include <array>
#include <new>

GLCUDA_BEGIN_DETAIL

/// Whether a texture's filters are known to leave it complete.
inline bool is_complete(const GL& api, const GLObject& texture, bool integer,
                        bool past_base_level) noexcept {
    if (!api.has_dsa || past_base_level) return false;
    const auto filter = [&](unsigned name) {
        int value = 0;
        api.get_named_tex(texture.name, name, &value);
        return static_cast<unsigned>(value);
    };
    const unsigned minifying = filter(gl::texture_min_filter);
    return integer ? minifying == gl::nearest && filter(gl::texture_mag_filter) == gl::nearest
                   : minifying == gl::nearest || minifying == gl::linear;
}

/// Changes GL state and puts it back, in reverse order, at the end of the scope. Never allocates.
///
/// An object that another context deleted stays bound here until it is unbound, and cannot be bound
/// again. So this works in the last texture unit and the last binding points, which programs
/// seldom use, and leaves 0 in place of a name that is gone.
class GLScope : Immovable {
public:
    explicit GLScope(const GL& api) noexcept : gl_{api} {}

    ~GLScope() {
        while (count_ > 0) {
            const Undo& step = undo_[--count_];
            step.run(gl_, step.closure);
        }
    }

    void bind_buffer(unsigned target, unsigned name) {
        unsigned binding = target; // The copy targets also name their bindings.
        if (target == gl::pixel_pack_buffer) binding = gl::pixel_pack_buffer_binding;
        if (target == gl::pixel_unpack_buffer) binding = gl::pixel_unpack_buffer_binding;
        if (target == gl::shader_storage_buffer) binding = gl::shader_storage_buffer_binding;
        bind(gl_.bind_buffer, gl_.is_buffer, target, binding, name);
    }

    void bind_image(const GLObject& image) {
        if (image.target == gl::renderbuffer)
            return bind(gl_.bind_renderbuffer, gl_.is_renderbuffer, image.target,
                        gl::renderbuffer_binding, image.name);
        use_last_unit();
        bind(gl_.bind_texture, gl_.is_texture, image.target,
             gl::describe_target(image.target).binding, image.name);
    }

    void bind_sampler(unsigned name) {
        bind(gl_.bind_sampler, gl_.is_sampler, use_last_unit(), gl::sampler_binding, name);
    }

    void bind_framebuffer(unsigned target, unsigned name) {
        bind(gl_.bind_framebuffer, gl_.is_framebuffer, target,
             target == gl::read_framebuffer ? gl::read_framebuffer_binding
                                            : gl::draw_framebuffer_binding,
             name);
    }

    void use_program(unsigned program) {
        on_exit([old = gl_.name(gl::current_program)](const GL& api) { api.use_program(old); });
        gl_.use_program(program);
    }

    /// Lets the caller change one indexed binding of GL_UNIFORM_BUFFER or GL_SHADER_STORAGE_BUFFER.
    /// Doing that changes the target's general binding too.
    void keep_indexed_buffer(unsigned target, unsigned index) {
        const unsigned binding = target == gl::uniform_buffer ? gl::uniform_buffer_binding
                                                              : gl::shader_storage_buffer_binding;
        on_exit([target, old = gl_.name(binding)](const GL& api) {
            api.bind_buffer(target, alive(api.is_buffer, old));
        });

        // For both targets, the enumerants of the start and the size follow that of the binding.
        const unsigned buffer = alive(gl_.is_buffer, at(binding, index));
        std::int64_t start = 0, size = 0;
        if (buffer != 0) gl_.get_integer64_at(binding + 1, index, &start);
        if (buffer != 0) gl_.get_integer64_at(binding + 2, index, &size);
        on_exit([start, size, target, index, buffer](const GL& api) {
            if (size == 0) api.bind_buffer_base(target, index, buffer);
            else api.bind_buffer_range(target, index, buffer, start, size);
        });
    }

    /// Keeps what glcuda does out of the application's debug callback and log.
    void silence_debug_output() {
        if (gl_.has_labels && gl_.is_enabled(gl::debug_output) != 0 && !gl_.is_recording_list())
            disable(gl::debug_output);
    }

    void pixel_store(unsigned name, int value) {
        const int old = gl_.integer(name);
        if (old == value) return;
        on_exit([=](const GL& api) { api.pixel_store(name, old); });
        gl_.pixel_store(name, value);
    }

    void keep_image_unit(unsigned unit) {
        const std::array old{alive(gl_.is_texture, at(gl::image_binding_name, unit)),
                             at(gl::image_binding_level, unit),
                             at(gl::image_binding_layered, unit),
                             at(gl::image_binding_layer, unit),
                             at(gl::image_binding_access, unit),
                             at(gl::image_binding_format, unit)};
        on_exit([=](const GL& api) {
            api.bind_image_texture(unit, old[0], as_int(old[1]), static_cast<GL::Flag>(old[2]),
                                   as_int(old[3]), old[4], old[5]);
        });
    }

    /// Of the texture that is bound to `target` from now until the end of the scope. Returns false
    /// if GL refuses, as it does for a texture with a bindless handle. The caller has a
    /// GLErrorTrap.
    bool tex_parameter(unsigned target, unsigned name, unsigned value) {
        int old = 0, now = 0;
        gl_.get_tex(target, name, &old);
        if (old == as_int(value)) return true;
        gl_.tex_parameter(target, name, as_int(value));
        gl_.get_tex(target, name, &now);
        if (now != old) on_exit([=](const GL& api) { api.tex_parameter(target, name, old); });
        else gl_.get_error();
        return now != old;
    }

    /// Stores and image copies fail on a texture that its filters leave incomplete. Returns false
    /// if the filters cannot be changed.
    bool make_complete(const GLObject& texture, bool integer, bool past_base_level) {
        if (is_complete(gl_, texture, integer, past_base_level)) return true;
        bind_image(texture);
        return tex_parameter(texture.target, gl::texture_min_filter,
                             past_base_level ? gl::nearest_mipmap_nearest : gl::nearest) &&
               (!integer || tex_parameter(texture.target, gl::texture_mag_filter, gl::nearest));
    }

    void disable(unsigned capability) {
        if (gl_.is_enabled(capability) == 0) return;
        // glDisable would lose the scissor tests of the other viewports.
        if (capability == gl::scissor_test && gl_.at_least(41, 99)) {
            on_exit([=](const GL& api) { api.enable_at(capability, 0); });
            gl_.disable_at(capability, 0);
        } else {
            on_exit([=](const GL& api) { api.enable(capability); });
            gl_.disable(capability);
        }
    }

    /// Makes pixel transfers exact, with rows of that alignment in `buffer`, or in client memory.
    void plain_pixels(unsigned buffer, int alignment) {
        bind_buffer(gl::pixel_pack_buffer, buffer);
        bind_buffer(gl::pixel_unpack_buffer, buffer);
        for (const unsigned name : {0x0D05U, 0x0CF5U}) pixel_store(name, alignment);
        // Row length, skipped rows and skipped pixels, both ways; skipped images and image height.
        for (const unsigned name :
             {0x0D02U, 0x0D03U, 0x0D04U, 0x0CF2U, 0x0CF3U, 0x0CF4U, 0x806DU, 0x806EU})
            pixel_store(name, 0);
        if (gl_.es) return;
        // Byte swapping, and the last two above for packing.
        for (const unsigned name : {0x0D00U, 0x0CF0U, 0x806BU, 0x806CU}) pixel_store(name, 0);
        on_exit([old = gl_.name(gl::clamp_read_color)](const GL& api) {
            api.clamp_color(gl::clamp_read_color, old);
        });
        gl_.clamp_color(gl::clamp_read_color, 0);
        if (!gl_.is_compatibility()) return;
        // The scale and the bias of red, green, blue, alpha and depth; then the colour map.
        for (const unsigned scale : {0x0D14U, 0x0D18U, 0x0D1AU, 0x0D1CU, 0x0D1EU}) {
            pixel_transfer(scale, 1);
            pixel_transfer(scale + 1, 0);
        }
        pixel_transfer(0x0D10, 0);
    }

    /// Runs `action(gl)` at the end of the scope.
    template <class Action> void on_exit(Action action) {
        static_assert(sizeof action <= sizeof(Undo::closure) &&
                      std::is_trivially_copyable_v<Action>);
        Undo& step = undo_.at(count_);
        new (step.closure) Action{action};
        step.run = [](const GL& api, const void* closure) {
            (*static_cast<const Action*>(closure))(api);
        };
        ++count_;
    }

private:
    using Exists = GL::Flag (*)(unsigned);

    struct Undo {
        void (*run)(const GL&, const void*);
        alignas(8) unsigned char closure[32];
    };

    static unsigned alive(Exists is, unsigned name) noexcept {
        return name != 0 && is(name) != 0 ? name : 0;
    }

    [[nodiscard]] unsigned at(unsigned name, unsigned index) const noexcept {
        int value = 0;
        gl_.get_integer_at(name, index, &value);
        return static_cast<unsigned>(value);
    }

    unsigned use_last_unit() {
        const unsigned last = gl_.name(gl::max_texture_units) - 1,
                       old = gl_.name(gl::active_texture);
        if (old == gl::texture0 + last) return last;
        on_exit([=](const GL& api) { api.active_texture(old); });
        gl_.active_texture(gl::texture0 + last);
        return last;
    }

    void bind(void (*function)(unsigned, unsigned), Exists is, unsigned target, unsigned binding,
              unsigned name) {
        const unsigned old = gl_.name(binding);
        if (old == 0 && name == 0) return;
        on_exit([=](const GL&) { function(target, alive(is, old)); });
        function(target, name);
    }

    void pixel_transfer(unsigned name, float value) {
        float old = 0;
        gl_.get_float(name, &old);
        if (old == value) return;
        on_exit([=](const GL& api) { api.pixel_transfer(name, old); });
        gl_.pixel_transfer(name, value);
    }

    const GL& gl_;
    std::size_t count_ = 0;
    std::array<Undo, 40> undo_;
};

GLCUDA_END_DETAIL
