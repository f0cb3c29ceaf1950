// Every format that the driver has, as GL itself describes it, and plain GL to fill and read them.
#pragma once

#include "../../support/test.hpp"
#include "numbers.hpp"

#include <array>

namespace property {

using Texel = std::array<double, 4>;

struct GLFormat {
    GLenum name = 0, type = 0; ///< The type is GL_FLOAT, GL_INT, GL_UNSIGNED_NORMALIZED and so on.
    GLenum transfer = GL_RGBA;
    std::vector<unsigned> components; ///< Where each of its channels is in a transfer.
    std::vector<int> bits;
    bool is_legacy = false; ///< Alpha, luminance or intensity.
    bool compressed = false, shared_exponent = false;

    [[nodiscard]] bool is_integer() const { return type == GL_INT || type == GL_UNSIGNED_INT; }
    [[nodiscard]] bool is_colour() const {
        return transfer != GL_DEPTH_COMPONENT && transfer != GL_STENCIL_INDEX;
    }
    [[nodiscard]] GLenum transfer_type() const { return is_integer() ? type : GL_FLOAT; }
    [[nodiscard]] std::size_t transferred() const { return is_colour() ? 4 : 1; }
};

/// Empty `bits` if GL makes no texture of that format from ordinary pixels.
inline GLFormat ask_about(GLenum name) {
    GLFormat format;
    format.name = name;
    GLuint texture = 0;
    glGenTextures(1, &texture);
    glBindTexture(GL_TEXTURE_2D, texture);
    const unsigned zeros[64] = {};
    const GLenum transfers[] = {GL_RGBA, GL_RGBA_INTEGER, GL_DEPTH_COMPONENT, GL_STENCIL_INDEX};
    for (const GLenum transfer : transfers) {
        glTexImage2D(GL_TEXTURE_2D, 0, static_cast<GLint>(name), 4, 4, 0,
                     format.transfer = transfer, GL_UNSIGNED_INT, zeros);
        if (glGetError() == GL_NO_ERROR) break;
    }
    const auto ask = [](GLenum what) {
        GLint value = 0;
        glGetTexLevelParameteriv(GL_TEXTURE_2D, 0, what, &value);
        return value;
    };
    const auto add = [&](GLenum size, GLenum type, unsigned component) {
        if (ask(size) == 0) return false;
        format.type = type != 0 ? static_cast<GLenum>(ask(type)) : GL_UNSIGNED_INT;
        format.bits.push_back(ask(size));
        format.components.push_back(component);
        return true;
    };
    if (!add(GL_TEXTURE_DEPTH_SIZE, GL_TEXTURE_DEPTH_TYPE, 0) &&
        !add(GL_TEXTURE_STENCIL_SIZE, 0, 0) &&
        !add(GL_TEXTURE_INTENSITY_SIZE, GL_TEXTURE_INTENSITY_TYPE, 0)) {
        add(GL_TEXTURE_LUMINANCE_SIZE, GL_TEXTURE_LUMINANCE_TYPE, 0);
        for (unsigned c = 0; c < 4; ++c) add(GL_TEXTURE_RED_SIZE + c, GL_TEXTURE_RED_TYPE + c, c);
    }
    format.is_legacy = format.is_colour() && ask(GL_TEXTURE_RED_SIZE) == 0;
    format.compressed = ask(GL_TEXTURE_COMPRESSED) != 0;
    // NVIDIA's GL does not say that the two signed LATC formats are signed.
    if (name == 0x8C71 || name == 0x8C73) format.type = GL_SIGNED_NORMALIZED;
    format.shared_exponent = ask(GL_TEXTURE_SHARED_SIZE) != 0;
    glDeleteTextures(1, &texture);
    return format;
}

inline std::vector<GLFormat> all_formats() {
    std::vector<GLFormat> formats;
    for (GLenum name = 0x1900; name < 0x9400; ++name) {
        GLint supported = 0;
        glGetInternalformativ(GL_TEXTURE_2D, name, GL_INTERNALFORMAT_SUPPORTED, 1, &supported);
        // GL reports the signed channels of GL_NV_texture_shader's formats as unsigned, so there is
        // nothing to make a reference from.
        if (supported == 0 || (name >= 0x86DA && name <= 0x870F)) continue;
        if (GLFormat format = ask_about(name); !format.bits.empty()) formats.push_back(format);
    }
    glGetError();
    return formats;
}

/// One level of a texture. Its depth counts layers and faces too.
struct Level {
    const GLFormat* format = nullptr;
    GLenum target = GL_TEXTURE_2D;
    GLuint texture = 0;
    int number = 0, width = 1, height = 1, depth = 1;

    [[nodiscard]] std::size_t texels() const {
        return static_cast<std::size_t>(width) * static_cast<std::size_t>(height * depth);
    }

    /// With glTexImage, or glTexSubImage if the texture has its storage.
    void upload(const void* data, bool has_storage) const {
        const auto internal = static_cast<GLint>(format->name);
        const GLenum layout = format->transfer, type = format->transfer_type();
        const int rows = target == GL_TEXTURE_1D_ARRAY ? depth : height;
        const bool is_3d = target == GL_TEXTURE_3D || target == GL_TEXTURE_2D_ARRAY ||
                           target == GL_TEXTURE_CUBE_MAP_ARRAY;
        glBindTexture(target, texture);
        if (has_storage && is_3d)
            return glTexSubImage3D(target, number, 0, 0, 0, width, height, depth, layout, type,
                                   data);
        if (has_storage)
            return glTexSubImage2D(target, number, 0, 0, width, height, layout, type, data);
        if (is_3d)
            return glTexImage3D(target, number, internal, width, height, depth, 0, layout, type,
                                data);
        if (target == GL_TEXTURE_1D)
            return glTexImage1D(target, number, internal, width, 0, layout, type, data);
        if (target != GL_TEXTURE_CUBE_MAP)
            return glTexImage2D(target, number, internal, width, rows, 0, layout, type, data);
        for (unsigned face = 0; face < 6; ++face)
            glTexImage2D(GL_TEXTURE_CUBE_MAP_POSITIVE_X + face, number, internal, width, height, 0,
                         layout, type,
                         static_cast<const unsigned*>(data) +
                             face * texels() / 6 * format->transferred());
    }

    void fill(Dice& dice, bool has_storage) const {
        std::vector<unsigned> words(texels() * format->transferred());
        const Type& type = types[format->type == GL_INT            ? 6
                                 : format->type == GL_UNSIGNED_INT ? 2
                                                                   : 11];
        const bool unbounded =
            format->type == GL_FLOAT && format->is_colour() && !format->compressed;
        const double reach = format->is_integer()
                                 ? std::ldexp(1, format->bits[0] - (format->type == GL_INT ? 1 : 0))
                                 : 1;
        const double least =
            format->type == GL_INT || format->type == GL_SIGNED_NORMALIZED || unbounded ? -reach
                                                                                        : 0;
        for (unsigned& word : words) {
            const double value =
                !dice.one_in(8) ? dice.between(least, reach)
                : unbounded ? dice.pick({0.0, 1.0, 60000.0, -3e38, 1e-5, HUGE_VAL, std::nan("")})
                            : dice.pick({least, 0.0, reach});
            store_near(reinterpret_cast<unsigned char*>(&word),
                       format->is_integer() ? std::min(value, reach - 1) : value, type);
        }
        upload(words.data(), has_storage);
    }

    /// The format's own channels come first in each texel. Missing colours are 0, and alpha 1.
    [[nodiscard]] std::vector<Texel> read() const {
        if (format->type == GL_SIGNED_NORMALIZED && !format->compressed && !format->is_legacy)
            return format->bits[0] == 8 ? read_signed<std::int8_t>(GL_BYTE)
                                        : read_signed<std::int16_t>(GL_SHORT);
        std::vector<unsigned> words(texels() * format->transferred());
        glGetTextureImage(texture, number, format->transfer, format->transfer_type(),
                          static_cast<GLsizei>(4 * words.size()), words.data());
        const Type& type = types[format->type == GL_INT            ? 6
                                 : format->type == GL_UNSIGNED_INT ? 2
                                                                   : 11];
        std::vector<Texel> found(texels(), {0, 0, 0, 1});
        for (std::size_t i = 0; i < found.size(); ++i)
            for (std::size_t c = 0; c < format->components.size(); ++c)
                found[i][c] = load(reinterpret_cast<const unsigned char*>(
                                       &words[i * format->transferred() + format->components[c]]),
                                   type);
        return found;
    }

    /// NVIDIA's read-backs make floats of these by the rule of before GL 4.2, and its shaders do
    /// not.
    template <class Word> [[nodiscard]] std::vector<Texel> read_signed(GLenum type) const {
        const GLenum layouts[] = {GL_RED, GL_RG, GL_RGB, GL_RGBA};
        const std::size_t channels = format->bits.size();
        std::vector<Word> words(texels() * channels);
        glPixelStorei(GL_PACK_ALIGNMENT, 1);
        glGetTextureImage(texture, number, layouts[channels - 1], type,
                          static_cast<GLsizei>(sizeof(Word) * words.size()), words.data());
        std::vector<Texel> found(texels(), {0, 0, 0, 1});
        for (std::size_t i = 0; i < words.size(); ++i)
            found[i / channels][i % channels] =
                std::max(-1.0, static_cast<double>(words[i]) / std::numeric_limits<Word>::max());
        return found;
    }

    /// Sets state that a shader would heed, and that a copy must not.
    void disturb(Dice& dice) const {
        const auto set = [&](GLenum name, std::initializer_list<GLint> values) {
            if (dice.one_in(3)) glTextureParameteri(texture, name, dice.pick(values));
        };
        for (unsigned c = 0; c < 4; ++c)
            set(GL_TEXTURE_SWIZZLE_R + c, {GL_ZERO, GL_ONE, GL_BLUE, GL_ALPHA});
        set(GL_TEXTURE_MIN_FILTER, {GL_NEAREST, GL_LINEAR});
        set(GL_TEXTURE_MAG_FILTER, {GL_NEAREST, GL_LINEAR});
        set(GL_TEXTURE_MIN_LOD, {3});
        if (format->transfer != GL_DEPTH_COMPONENT) return;
        set(GL_TEXTURE_COMPARE_MODE, {GL_COMPARE_REF_TO_TEXTURE});
        set(GL_DEPTH_TEXTURE_MODE, {GL_ALPHA, GL_INTENSITY});
        set(GL_DEPTH_STENCIL_TEXTURE_MODE, {GL_STENCIL_INDEX});
    }
};

} // namespace property
