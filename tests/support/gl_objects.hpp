// Plain GL, for the other side of every check. Uses nothing of glcuda.
#pragma once

#include <glad/gl.h>

#include <cstddef>
#include <string>
#include <utility>
#include <vector>

namespace test {

using Bytes = std::vector<unsigned char>;
using Words = std::vector<unsigned>;

/// Different for every seed. Read as halves or floats, the values are ordinary numbers.
Bytes pattern(std::size_t size, unsigned seed);

class Buffer {
public:
    explicit Buffer(const Bytes& contents);
    explicit Buffer(std::size_t size) : Buffer{Bytes(size)} {}
    Buffer(Buffer&& other) noexcept : name{std::exchange(other.name, 0)} {}
    ~Buffer();

    /// With glBufferData.
    void assign(const Bytes& contents, GLenum usage = GL_DYNAMIC_DRAW) const;
    operator GLuint() const { return name; }

    GLuint name = 0;
};

Bytes read_buffer(GLuint buffer);
void write_buffer(GLuint buffer, const Bytes& contents);

/// Gives GL a pending command that reads the first word.
void use_on_gpu(GLuint buffer);

unsigned first_word(const Bytes& bytes);

/// An internal format, and a pixel transfer that matches how CUDA stores it.
struct PixelFormat {
    GLenum internal, format, type;
    unsigned channels, channel_size;

    [[nodiscard]] std::size_t size() const { return std::size_t{channels} * channel_size; }
};

constexpr PixelFormat rgba8{GL_RGBA8, GL_RGBA, GL_UNSIGNED_BYTE, 4, 1};
constexpr PixelFormat r32ui{GL_R32UI, GL_RED_INTEGER, GL_UNSIGNED_INT, 1, 4};
constexpr PixelFormat rgba32f{GL_RGBA32F, GL_RGBA, GL_FLOAT, 4, 4};

struct Shape {
    GLenum target = GL_TEXTURE_2D;
    unsigned width = 7, height = 5, depth = 1, levels = 1; ///< `depth` counts layers and faces too.

    [[nodiscard]] Shape at(unsigned level) const;
    [[nodiscard]] std::size_t texels() const { return std::size_t{width} * height * depth; }
};

/// A texture or renderbuffer. A texture's storage is mutable.
class Image {
public:
    explicit Image(const PixelFormat& pixels = rgba8, const Shape& size = {});
    Image(Image&& other) noexcept
        : format{other.format}, shape{other.shape}, name{std::exchange(other.name, 0)} {}
    ~Image();

    void allocate(const Shape& size);
    void write(const Bytes& texels, unsigned level = 0) const;
    [[nodiscard]] Bytes read(unsigned level = 0) const;
    [[nodiscard]] std::size_t bytes(unsigned level = 0) const;
    operator GLuint() const { return name; }

    PixelFormat format;
    Shape shape;
    GLuint name = 0;
};

/// With glGetTexImage.
Bytes read_texture(GLuint texture, const PixelFormat& format, std::size_t bytes,
                   GLenum target = GL_TEXTURE_2D, unsigned level = 0);

/// Bound for its lifetime, with one attachment.
class Framebuffer {
public:
    Framebuffer(GLuint image, GLenum target, GLenum attachment = GL_COLOR_ATTACHMENT0);
    Framebuffer(const Framebuffer&) = delete;
    ~Framebuffer();

    operator GLuint() const { return name_; }

private:
    GLuint name_ = 0;
};

GLuint compute_program(const std::string& body);

/// A program that covers the viewport, and a draw with the current one.
GLuint fragment_program(const std::string& body);
void draw_everywhere();

/// Queues GL work that takes a long time on a GPU and then copies word `from` of a buffer to word
/// `to`, adding `plus`.
void slowly_copy_word(GLuint buffer, unsigned from, unsigned to, unsigned plus);

/// The bindings and pixel-store state that glcuda touches.
std::vector<GLint> gl_state();

/// Sets state that would spoil a careless transfer, and resets it when destroyed.
class HostileState {
public:
    HostileState();
    HostileState(const HostileState&) = delete;
    ~HostileState();

private:
    Buffer buffer_{1024};
    Image image_;
    Framebuffer framebuffer_{image_, GL_TEXTURE_2D};
};

} // namespace test
