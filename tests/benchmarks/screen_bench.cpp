// The ways of a 1080p frame to the screen, each beside the fastest one in raw calls.
#include "compare.hpp"

#include <glcuda/copy.hpp>

#include <EGL/egl.h>

using namespace bench;
using namespace test;

namespace {

constexpr int width = 1920, height = 1080;

/// A context whose window is a pbuffer. It is current while this lives.
class Window {
public:
    explicit Window(bool es, EGLint alpha_bits = 8) {
        const EGLint wanted[] = {EGL_SURFACE_TYPE,
                                 EGL_PBUFFER_BIT,
                                 EGL_RENDERABLE_TYPE,
                                 es ? EGL_OPENGL_ES3_BIT : EGL_OPENGL_BIT,
                                 EGL_RED_SIZE,
                                 8,
                                 EGL_ALPHA_SIZE,
                                 alpha_bits,
                                 EGL_NONE};
        const EGLint size[] = {EGL_WIDTH, width, EGL_HEIGHT, height, EGL_NONE};
        const EGLint version[] = {EGL_CONTEXT_MAJOR_VERSION, es ? 3 : 4, EGL_NONE};
        EGLConfig config = nullptr;
        EGLint count = 0;
        eglChooseConfig(display_, wanted, &config, 1, &count);
        eglBindAPI(es ? EGL_OPENGL_ES_API : EGL_OPENGL_API);
        surface_ = eglCreatePbufferSurface(display_, config, size);
        context_ = eglCreateContext(display_, config, EGL_NO_CONTEXT, version);
        if (eglMakeCurrent(display_, surface_, surface_, context_) == EGL_FALSE)
            throw std::runtime_error{"EGL makes no pbuffer."};
    }
    Window(const Window&) = delete;
    ~Window() {
        glcuda::collect();
        eglMakeCurrent(display_, nullptr, nullptr, nullptr);
        eglDestroyContext(display_, context_);
        eglDestroySurface(display_, surface_);
        eglBindAPI(EGL_OPENGL_API);
        eglMakeCurrent(display_, nullptr, nullptr, gl_context().get());
    }

private:
    EGLDisplay display_ = gl_context().display();
    EGLSurface surface_;
    EGLContext context_;
};

/// A texture, and a framebuffer to read it by. They go with their context.
struct Picture {
    explicit Picture(bool immutable = true) {
        glGenTextures(1, &texture);
        glBindTexture(GL_TEXTURE_2D, texture);
        glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, GL_LINEAR);
        if (immutable) glTexStorage2D(GL_TEXTURE_2D, 1, GL_RGBA8, width, height);
        else
            glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA8, width, height, 0, GL_RGBA, GL_UNSIGNED_BYTE,
                         nullptr);
        glGenFramebuffers(1, &framebuffer);
        glBindFramebuffer(GL_READ_FRAMEBUFFER, framebuffer);
        glFramebufferTexture2D(GL_READ_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_TEXTURE_2D, texture,
                               0);
    }

    /// Blits so many texels of its first corner to the window.
    void show(int across, int up) const {
        glBindFramebuffer(GL_READ_FRAMEBUFFER, framebuffer);
        glBlitFramebuffer(0, 0, across, up, 0, 0, across, up, GL_COLOR_BUFFER_BIT, GL_NEAREST);
    }

    GLuint texture = 0, framebuffer = 0;
};

/// Frames of device memory, whose first texel is their stamp.
class Frames {
public:
    [[nodiscard]] glcuda::DeviceArray array() const {
        return glcuda::DeviceArray::interleaved(memory_.as<unsigned char>(), {width, height}, 4);
    }

    void write_to(Raw& texture) const {
        texture.map();
        copy_texels(texture.surface(), memory_.address, width, height);
        texture.unmap();
    }

    /// `frame` must get the first texel to the window. Only the last frame has a new stamp, since
    /// CUDA's work outside a mapping costs a further hand-over.
    [[nodiscard]] Variant variant(const char* name, const std::function<void()>& frame) const {
        const auto run = [this, frame](unsigned frames, unsigned stamp) {
            for (unsigned i = 1; i <= frames; ++i) {
                if (i == frames) write_word(memory_.address, stamp, stream());
                frame();
            }
        };
        const auto first_pixel = [] {
            unsigned word = 0;
            glBindFramebuffer(GL_READ_FRAMEBUFFER, 0);
            glReadPixels(0, 0, 1, 1, GL_RGBA, GL_UNSIGNED_BYTE, &word);
            return word & 0xFFFFFFU;
        };
        return {name, run, first_pixel, 50};
    }

private:
    DeviceMemory memory_{std::size_t{4} * width * height};
};

void to_a_texture(benchmark::State& state, bool es, bool immutable, bool anew) {
    const Window window{es};
    const Frames frames;
    const Picture ours{immutable}, theirs{immutable};
    Raw raw{theirs.texture, CU_GRAPHICS_REGISTER_FLAGS_SURFACE_LDST};
    const glcuda::GLImage kept{ours.texture, GL_TEXTURE_2D};
    const auto by_copy = [&] {
        if (anew)
            glcuda::copy(stream(), frames.array(), glcuda::GLImage{ours.texture, GL_TEXTURE_2D});
        else glcuda::copy(stream(), frames.array(), kept);
        ours.show(1, 1);
    };
    const auto by_hand = [&] {
        frames.write_to(raw);
        theirs.show(1, 1);
    };
    compare(state, {frames.variant("glcuda", by_copy), frames.variant("raw", by_hand)});
}

void to_the_window(benchmark::State& state, EGLint alpha_bits) {
    const Window window{false, alpha_bits};
    const Frames frames;
    const Picture picture;
    Raw raw{picture.texture, CU_GRAPHICS_REGISTER_FLAGS_SURFACE_LDST};
    const glcuda::GLImage screen = glcuda::GLFramebuffer{0}.color();
    const auto by_copy = [&] { glcuda::copy(stream(), frames.array(), screen); };
    const auto by_hand = [&] {
        frames.write_to(raw);
        picture.show(width, height);
    };
    compare(state, {frames.variant("glcuda", by_copy), frames.variant("raw", by_hand)});
}

} // namespace

COMPARISON(screen_window_rgba) { to_the_window(state, 8); }
COMPARISON(screen_window_rgb) { to_the_window(state, 0); }
COMPARISON(screen_texture) { to_a_texture(state, false, false, false); }
COMPARISON(screen_texture_anew) { to_a_texture(state, false, false, true); }
COMPARISON(screen_gles_immutable) { to_a_texture(state, true, true, false); }
COMPARISON(screen_gles_mutable) { to_a_texture(state, true, false, false); }
