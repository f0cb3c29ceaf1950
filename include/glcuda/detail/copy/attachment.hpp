#pragma once

#include <glcuda/detail/copy/gl.hpp>

GLCUDA_BEGIN_DETAIL

template <class Result, class... Args>
Result call_in(const Library& library, const char* name, Args... args) noexcept {
    Result (*function)(Args...) = library.find(name);
    return function != nullptr ? function(args...) : Result{};
}

/// Of what the current context draws to, which GL itself does not tell. 0x0 for nothing.
inline Extent drawable_size(const WindowSystem& system) noexcept {
    const Library& library = system.library;
#ifdef _WIN32
    const Library user = Library::if_loaded("user32.dll");
    long box[4] = {};
    call_in<int>(user, "GetClientRect",
                 call_in<void*>(user, "WindowFromDC", call_in<void*>(library, "wglGetCurrentDC")),
                 &box[0]);
    return {static_cast<unsigned>(box[2]), static_cast<unsigned>(box[3])};
#else
    static constexpr int egl_draw = 0x3059, egl_width = 0x3057, egl_height = 0x3056,
                         glx_width = 0x801D, glx_height = 0x801E;
    const bool egl = system.is_egl;
    void* drawable = egl ? call_in<void*>(library, "eglGetCurrentSurface", egl_draw)
                         : call_in<void*>(library, "glXGetCurrentDrawable");
    Extent size{0, 0};
    if (drawable == nullptr) return size;
    void* display = call_in<void*>(library, egl ? "eglGetCurrentDisplay" : "glXGetCurrentDisplay");
    const char* query = egl ? "eglQuerySurface" : "glXQueryDrawable";
    call_in<int>(library, query, display, drawable, egl ? egl_width : glx_width, &size.width);
    call_in<int>(library, query, display, drawable, egl ? egl_height : glx_height, &size.height);
    return size;
#endif
}

/// An attachment point of a framebuffer, which holds whichever image is attached at the time.
class AttachmentPoint {
public:
    AttachmentPoint(void* context, unsigned framebuffer, unsigned point) noexcept
        : context_{context}, framebuffer_{framebuffer}, point_{point} {}

    /// What is attached now, narrowed to its level and layer.
    [[nodiscard]] std::pair<GLObject, Storage> query(const CopyGL& api) const {
        const Attempt attempt{point_ == gl::depth_attachment ? "use the depth of"
                                                             : "use the colour of",
                              {"framebuffer", framebuffer_}};
        if (api.system.current_context() != context_)
            fail(Reason::wrong_gl_context, attempt,
                 "a framebuffer belongs to one context, even in a share group. Make that one "
                 "current.");
        if (framebuffer_ != 0 && api.is_framebuffer(framebuffer_) == 0)
            fail(Reason::no_such_object, attempt,
                 "the current GL context has no such framebuffer. Create and bind it first, and "
                 "keep it while it is used.");
        if (framebuffer_ == 0) return {{point_, gl::window}, query_window(api, attempt)};

        GLScope scope{api};
        scope.bind_framebuffer(gl::read_framebuffer, framebuffer_);
        const auto get = [&](unsigned name) {
            return parameter(api, gl::read_framebuffer, point_, name);
        };
        const bool possible = point_ == gl::depth_attachment ||
                              point_ - gl::color_attachment0 < api.name(gl::max_color_attachments);
        const unsigned kind = possible ? get(gl::attachment_type) : 0;
        GLObject image{kind != 0 ? get(gl::attachment_name) : 0,
                       kind == gl::renderbuffer ? kind : gl::texture_2d};
        if (image.name == 0 || !exists(api, image)) fail_as_empty(attempt);
        if (kind == gl::renderbuffer) return {image, query_renderbuffer(api, image, attempt)};

        image.target = target_of(api, image.name, gl::texture_2d);
        if (gl::describe_target(image.target).binding == 0)
            fail(Reason::unsupported_target, attempt,
                 "it is a %s. Attach a 2D, cube map, 3D or 2D array texture.",
                 gl::describe_target(image.target).name);
        Storage storage = query_texture(api, image, attempt);
        const unsigned level = storage.checked_level(get(gl::attachment_level), attempt);
        storage.base_extent = storage.extent(level);
        storage.skipped_levels = level - std::exchange(storage.first_level, level);
        storage.levels = 1;
        if (api.at_least(33, 32) && get(gl::attachment_layered) != 0) return {image, storage};
        storage.skipped_layers = image.target == gl::texture_cube_map
                                     ? get(gl::attachment_face) - gl::texture_cube_map_positive_x
                                     : get(gl::attachment_layer);
        storage.layers = storage.base_extent.depth = 1;
        return {image, storage};
    }

private:
    static unsigned parameter(const CopyGL& api, unsigned binding, unsigned point,
                              unsigned name) noexcept {
        int value = 0;
        api.get_attachment(binding, point, name, &value);
        return static_cast<unsigned>(value);
    }

    [[noreturn]] void fail_as_empty(const Attempt& attempt) const {
        fail(Reason::no_storage, attempt, "it has no %s%s",
             point_ == gl::depth_attachment
                 ? "depth"
                 : text("colour attachment %u", point_ - gl::color_attachment0).c_str(),
             framebuffer_ == 0 ? ", or the context has no window. Ask for one when you create it."
                               : ". Attach an image first.");
    }

    /// A window has no internal format. This finds the one that can be blitted to and from it.
    [[nodiscard]] Storage query_window(const CopyGL& api, const Attempt& attempt) const {
        Storage storage;
        storage.base_extent = drawable_size(api.system);
        const bool depth = point_ == gl::depth_attachment;
        if (storage.base_extent.width == 0 || storage.base_extent.height == 0 ||
            (!depth && point_ != gl::color_attachment0))
            fail_as_empty(attempt);
        GLScope scope{api};
        scope.bind_framebuffer(gl::draw_framebuffer, 0);
        const unsigned buffer = depth ? gl::depth : window_color_buffer(api);
        const auto get = [&](unsigned name, unsigned of) {
            return parameter(api, gl::draw_framebuffer, of, gl::attachment_type) != 0
                       ? parameter(api, gl::draw_framebuffer, of, name)
                       : 0;
        };
        const unsigned bits =
            get(depth ? gl::attachment_depth_size : gl::attachment_red_size, buffer);
        if (bits == 0) fail_as_empty(attempt);
        const bool floating = get(gl::attachment_component_type, buffer) == gl::float_type;
        unsigned format = 0;
        if (depth && get(gl::attachment_stencil_size, gl::stencil) != 0)
            format = floating ? 0x8CAD : 0x88F0;
        else if (depth)
            format = floating ? 0x8CAC : bits == 16 ? 0x81A5 : bits == 24 ? 0x81A6 : 0x81A7;
        else if (bits == 10 || bits == 5) format = bits == 10 ? 0x8059 : 0x8D62;
        else if (api.es && get(gl::attachment_encoding, buffer) == gl::srgb) format = 0x8C43;
        else
            format = layouts[get(gl::attachment_alpha_size, buffer) != 0 ? rgba : rgb]
                         .sized[bits > 16  ? 3
                                : floating ? 2
                                : bits > 8 ? 1
                                           : 0];
        storage.format = describe_format(format);
        storage.samples = api.name(gl::samples);
        return storage;
    }

    void* context_;
    unsigned framebuffer_, point_;
};

GLCUDA_END_DETAIL
