// A random image on GL's side of a copy, behind each kind of handle that `copy` takes.
#pragma once

#include "gl_side.hpp"

#include <glcuda/copy.hpp>
#include <glcuda/shared_image.hpp>

namespace property {

/// The driver's formats, and those of them that each kind of handle takes.
struct Formats {
    Formats() {
        for (const GLFormat& format : all) {
            INFO("format ", format.name);
            any.push_back(&format);
            GLuint texture = 0, renderbuffer = 0;
            glGenTextures(1, &texture);
            Dice dice{1};
            Level{&format, GL_TEXTURE_2D, texture, 0, 4, 4}.fill(dice, false);
            glTextureParameteri(texture, GL_TEXTURE_MAX_LEVEL, 0);
            const glcuda::Fallback fallback = test::transports()[0];
            // CUDA refuses a texture that was made as GL_BGRA, which GL does not tell from GL_RGBA.
            if (format.name != GL_BGRA && takes([&] {
                    return glcuda::RegisteredImage<>{texture, GL_TEXTURE_2D, fallback};
                }))
                registrable.push_back(&format);
            if (!format.is_legacy && format.name >= GL_RGB8 && takes([&] {
                    return glcuda::SharedImage<>{{4, 4}, format.name, fallback};
                }))
                shareable.push_back(&format);

            glCreateRenderbuffers(1, &renderbuffer);
            glNamedRenderbufferStorage(renderbuffer, format.name, 4, 4);
            glTextureParameteri(texture, GL_TEXTURE_MIN_FILTER, GL_NEAREST);
            glTextureParameteri(texture, GL_TEXTURE_MAG_FILTER, GL_NEAREST);
            const test::Framebuffer attached{renderbuffer, GL_RENDERBUFFER,
                                             format.is_colour() ? GLenum{GL_COLOR_ATTACHMENT0}
                                                                : GL_DEPTH_ATTACHMENT};
            if (glCheckFramebufferStatus(GL_FRAMEBUFFER) == GL_FRAMEBUFFER_COMPLETE &&
                glGetError() == GL_NO_ERROR && !format.is_legacy) {
                glCopyImageSubData(texture, GL_TEXTURE_2D, 0, 0, 0, 0, renderbuffer,
                                   GL_RENDERBUFFER, 0, 0, 0, 0, 4, 4, 1);
                if (glGetError() == GL_NO_ERROR) renderable.push_back(&format);
            }
            glGetError();
            glDeleteRenderbuffers(1, &renderbuffer);
            glDeleteTextures(1, &texture);
        }
    }

    template <class Make> static bool takes(Make make) {
        try {
            make();
            return true;
        } catch (const glcuda::Error& error) {
            CHECK_MESSAGE(error.reason() == glcuda::Reason::unsupported_format,
                          std::string{error.what()});
            return false;
        }
    }

    const std::vector<GLFormat> all = all_formats();
    std::vector<const GLFormat*> any, registrable, shareable, renderable;
};

class ImageEnd {
public:
    enum Kind {
        gl_image,
        renderbuffer,
        attachment,
        registered,
        registered_view,
        shared,
        shared_view,
        gl_image_view
    };

    ImageEnd(Dice& dice, const Formats& formats, Kind of, glcuda::Fallback fallback) : kind{of} {
        const bool is_shared = kind == shared || kind == shared_view,
                   is_registered = kind == registered || kind == registered_view;
        level.format = dice.pick(is_shared                                    ? formats.shareable
                                 : is_registered                              ? formats.registrable
                                 : kind == renderbuffer || kind == attachment ? formats.renderable
                                                                              : formats.any);
        choose_shape(dice, is_shared, is_registered);
        const unsigned levels = static_cast<unsigned>(level.number) + 1;
        if (is_shared) {
            const glcuda::Extent extent{static_cast<unsigned>(level.width),
                                        static_cast<unsigned>(level.height),
                                        static_cast<unsigned>(level.depth)};
            shared_ = {extent, level.format->name, {level.target, levels}, fallback};
            level.texture = shared_.gl_handle();
        } else {
            glGenTextures(1, &level.texture);
            own_texture_ = level.texture;
        }
        for (level.number = 0;; ++level.number) {
            level.fill(dice, is_shared);
            if (static_cast<unsigned>(level.number) + 1 == levels) break;
            level.width /= 2;
            level.height = std::max(level.height / 2, 1);
            if (level.target == GL_TEXTURE_3D) level.depth = std::max(level.depth / 2, 1);
        }
        // Otherwise the chain may be incomplete, which only a framebuffer minds.
        if (!is_shared && level.target != GL_TEXTURE_RECTANGLE &&
            (kind == attachment || dice.one_in(2)))
            glTextureParameteri(level.texture, GL_TEXTURE_MAX_LEVEL, level.number);
        before = level.read();
        exists = glGetError() == GL_NO_ERROR;
        if (!exists) return;

        if (kind == renderbuffer) make_renderbuffer();
        else level.disturb(dice);
        // Nor does it take every parameter with every target.
        exists = glGetError() == GL_NO_ERROR || kind != renderbuffer;
        if (kind == renderbuffer && exists) image_ = {renderbuffer_, GL_RENDERBUFFER, fallback};
        if (kind == attachment) attach(fallback);
        if (is_registered) registered_ = {level.texture, level.target, fallback};
        if (kind == gl_image || kind == gl_image_view)
            image_ = {level.texture, level.target, fallback};
    }

    ImageEnd(const ImageEnd&) = delete;

    ~ImageEnd() {
        registered_ = {};
        image_ = {};
        glDeleteTextures(1, &own_texture_);
        glDeleteRenderbuffers(1, &renderbuffer_);
        glDeleteFramebuffers(1, &framebuffer_);
    }

    /// Adds the resource to the mapping of a round, if the copy is to be made with its view.
    void add_to(std::vector<const glcuda::RegisteredImage<>*>& a,
                std::vector<const glcuda::SharedImage<>*>& b,
                std::vector<const glcuda::GLImage*>& c) {
        index_ = kind == registered_view ? a.size() : kind == shared_view ? b.size() : c.size();
        if (kind == registered_view) a.push_back(&registered_);
        if (kind == shared_view) b.push_back(&shared_);
        if (kind == gl_image_view) c.push_back(&image_);
    }

    template <class Views>
    [[nodiscard]] glcuda::ImageRegion region(const Views& views, const glcuda::Offset& origin,
                                             const glcuda::Extent& extent) const {
        const auto number = static_cast<unsigned>(level.number);
        switch (kind) {
        case registered: return {registered_, origin, extent, number};
        case shared: return {shared_, origin, extent, number};
        case registered_view: return {std::get<0>(views)[index_], origin, extent, number};
        case shared_view: return {std::get<1>(views)[index_], origin, extent, number};
        case gl_image_view: return {std::get<2>(views)[index_], origin, extent, number};
        default: return {image_, origin, extent, number};
        }
    }

    [[nodiscard]] std::vector<Texel> read() const {
        if (kind == renderbuffer)
            copy_texels(renderbuffer_, GL_RENDERBUFFER, level.texture, GL_TEXTURE_2D);
        return level.read();
    }

    const Kind kind;
    bool exists = false; ///< GL does not have every format with every target.
    Level level;
    std::vector<Texel> before;

private:
    /// Of level 0. `level.number` becomes the last level, which is the one to copy with.
    void choose_shape(Dice& dice, bool is_shared, bool is_registered) {
        if (is_shared)
            level.target = dice.pick<GLenum>({GL_TEXTURE_2D, GL_TEXTURE_2D_ARRAY, GL_TEXTURE_3D});
        else if (kind != renderbuffer && kind != attachment && !level.format->compressed &&
                 dice.one_in(2))
            level.target = is_registered || dice.one_in(2)
                               ? dice.pick<GLenum>({GL_TEXTURE_RECTANGLE, GL_TEXTURE_2D_ARRAY,
                                                    GL_TEXTURE_3D, GL_TEXTURE_CUBE_MAP})
                               : dice.pick<GLenum>({GL_TEXTURE_1D, GL_TEXTURE_1D_ARRAY,
                                                    GL_TEXTURE_CUBE_MAP_ARRAY});
        if (level.target == GL_TEXTURE_3D && !level.format->is_colour())
            level.target = GL_TEXTURE_2D_ARRAY;
        const bool is_cube =
            level.target == GL_TEXTURE_CUBE_MAP || level.target == GL_TEXTURE_CUBE_MAP_ARRAY;
        const bool is_line = level.target == GL_TEXTURE_1D || level.target == GL_TEXTURE_1D_ARRAY;
        const auto size = [&](unsigned most) { return static_cast<int>(1 + dice.below(most)); };
        level.width = 1 + size(is_cube || !dice.one_in(8) ? 9 : 70);
        level.height = is_line ? 1 : is_cube ? level.width : size(dice.one_in(8) ? 70 : 9);
        if (is_cube) level.depth = 6;
        else if (level.target == GL_TEXTURE_3D || level.target == GL_TEXTURE_2D_ARRAY ||
                 level.target == GL_TEXTURE_1D_ARRAY)
            level.depth = size(3);
        level.number =
            kind != renderbuffer && level.target != GL_TEXTURE_RECTANGLE && dice.one_in(3) ? 1 : 0;
    }

    void copy_texels(GLuint from, GLenum from_target, GLuint to, GLenum to_target) const {
        glCopyImageSubData(from, from_target, 0, 0, 0, 0, to, to_target, 0, 0, 0, 0, level.width,
                           level.height, 1);
    }

    /// The texture then only serves to fill and read it.
    void make_renderbuffer() {
        glTextureParameteri(level.texture, GL_TEXTURE_MIN_FILTER, GL_NEAREST);
        glTextureParameteri(level.texture, GL_TEXTURE_MAG_FILTER, GL_NEAREST);
        glCreateRenderbuffers(1, &renderbuffer_);
        glNamedRenderbufferStorage(renderbuffer_, level.format->name, level.width, level.height);
        copy_texels(level.texture, GL_TEXTURE_2D, renderbuffer_, GL_RENDERBUFFER);
    }

    void attach(glcuda::Fallback fallback) {
        glCreateFramebuffers(1, &framebuffer_);
        glNamedFramebufferTexture(
            framebuffer_, level.format->is_colour() ? GL_COLOR_ATTACHMENT1 : GL_DEPTH_ATTACHMENT,
            level.texture, level.number);
        const glcuda::GLFramebuffer framebuffer{framebuffer_, fallback};
        image_ = level.format->is_colour() ? framebuffer.color(1) : framebuffer.depth();
    }

    GLuint own_texture_ = 0, renderbuffer_ = 0, framebuffer_ = 0;
    glcuda::GLImage image_;
    glcuda::RegisteredImage<> registered_;
    glcuda::SharedImage<> shared_;
    std::size_t index_ = 0;
};

} // namespace property
