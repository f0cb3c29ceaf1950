#include "gl_objects.hpp"

#include <algorithm>
#include <cstring>
#include <random>
#include <stdexcept>

namespace test {
namespace {

GLsizei count(std::size_t value) { return static_cast<GLsizei>(value); }
bool is_deep(GLenum target) { return target == GL_TEXTURE_3D || target == GL_TEXTURE_2D_ARRAY; }

GLenum face(GLenum target, unsigned index) {
    return target == GL_TEXTURE_CUBE_MAP ? GL_TEXTURE_CUBE_MAP_POSITIVE_X + index : target;
}

void pack_tightly() {
    glPixelStorei(GL_PACK_ALIGNMENT, 1);
    glPixelStorei(GL_UNPACK_ALIGNMENT, 1);
}

constexpr GLenum pixel_store[] = {
    GL_PACK_ROW_LENGTH,    GL_PACK_SKIP_ROWS,     GL_PACK_SKIP_PIXELS,    GL_PACK_SKIP_IMAGES,
    GL_PACK_IMAGE_HEIGHT,  GL_PACK_SWAP_BYTES,    GL_UNPACK_ROW_LENGTH,   GL_UNPACK_SKIP_ROWS,
    GL_UNPACK_SKIP_PIXELS, GL_UNPACK_SKIP_IMAGES, GL_UNPACK_IMAGE_HEIGHT, GL_UNPACK_SWAP_BYTES};
constexpr GLenum capabilities[] = {GL_SCISSOR_TEST, GL_BLEND, GL_RASTERIZER_DISCARD,
                                   GL_FRAMEBUFFER_SRGB, GL_DEPTH_TEST};
constexpr GLenum buffer_targets[] = {GL_PIXEL_PACK_BUFFER, GL_PIXEL_UNPACK_BUFFER,
                                     GL_COPY_READ_BUFFER, GL_COPY_WRITE_BUFFER,
                                     GL_SHADER_STORAGE_BUFFER};

} // namespace

Bytes pattern(std::size_t size, unsigned seed) {
    std::mt19937 random{seed};
    Bytes bytes(size);
    for (std::size_t i = 0; i < size; ++i)
        bytes[i] = static_cast<unsigned char>(i % 2 == 0 ? random() : 0x24 + random() % 0x30);
    return bytes;
}

Buffer::Buffer(const Bytes& contents) {
    glGenBuffers(1, &name);
    assign(contents);
}

Buffer::~Buffer() { glDeleteBuffers(1, &name); }

void Buffer::assign(const Bytes& contents, GLenum usage) const {
    glBindBuffer(GL_ARRAY_BUFFER, name);
    glBufferData(GL_ARRAY_BUFFER, count(contents.size()), contents.data(), usage);
}

Bytes read_buffer(GLuint buffer) {
    GLint size = 0;
    glBindBuffer(GL_ARRAY_BUFFER, buffer);
    glGetBufferParameteriv(GL_ARRAY_BUFFER, GL_BUFFER_SIZE, &size);
    Bytes bytes(static_cast<std::size_t>(size));
    if (size > 0) glGetBufferSubData(GL_ARRAY_BUFFER, 0, size, bytes.data());
    return bytes;
}

void write_buffer(GLuint buffer, const Bytes& contents) {
    const Buffer source{contents}; // A copy also works on immutable storage.
    glCopyNamedBufferSubData(source, buffer, 0, 0, count(contents.size()));
}

void use_on_gpu(GLuint buffer) {
    const Buffer other{4};
    glCopyNamedBufferSubData(buffer, other, 0, 0, 4);
}

unsigned first_word(const Bytes& bytes) {
    unsigned word = 0;
    std::memcpy(&word, &bytes.at(3) - 3, sizeof word);
    return word;
}

Shape Shape::at(unsigned level) const {
    const auto shrink = [level](unsigned size) {
        return size == 0 ? 0 : std::max(size >> level, 1U);
    };
    return {target, shrink(width), shrink(height), target == GL_TEXTURE_3D ? shrink(depth) : depth};
}

Image::Image(const PixelFormat& pixels, const Shape& size) : format{pixels} {
    (size.target == GL_RENDERBUFFER ? glGenRenderbuffers : glGenTextures)(1, &name);
    allocate(size);
}

Image::~Image() {
    (shape.target == GL_RENDERBUFFER ? glDeleteRenderbuffers : glDeleteTextures)(1, &name);
}

void Image::allocate(const Shape& size) {
    shape = size;
    const GLenum target = shape.target;
    if (target == GL_RENDERBUFFER) {
        glBindRenderbuffer(target, name);
        return glRenderbufferStorage(target, format.internal, count(size.width),
                                     count(size.height));
    }
    glBindTexture(target, name);
    if (shape.levels > 1) glTexParameteri(target, GL_TEXTURE_MAX_LEVEL, count(shape.levels - 1));
    for (unsigned level = 0; level < shape.levels; ++level) {
        const Shape s = shape.at(level);
        if (is_deep(target))
            glTexImage3D(target, count(level), count(format.internal), count(s.width),
                         count(s.height), count(s.depth), 0, format.format, format.type, nullptr);
        else
            for (unsigned i = 0; i < s.depth; ++i)
                glTexImage2D(face(target, i), count(level), count(format.internal), count(s.width),
                             count(s.height), 0, format.format, format.type, nullptr);
    }
}

std::size_t Image::bytes(unsigned level) const { return shape.at(level).texels() * format.size(); }

void Image::write(const Bytes& texels, unsigned level) const {
    const Shape s = shape.at(level);
    if (texels.size() != bytes(level)) throw std::logic_error{"wrong number of texels"};
    if (s.target == GL_RENDERBUFFER) {
        const Image relay{format, {GL_TEXTURE_2D, s.width, s.height}};
        relay.write(texels);
        for (const GLenum filter : {GLenum{GL_TEXTURE_MIN_FILTER}, GLenum{GL_TEXTURE_MAG_FILTER}})
            glTexParameteri(GL_TEXTURE_2D, filter, GL_NEAREST);
        return glCopyImageSubData(relay, GL_TEXTURE_2D, 0, 0, 0, 0, name, GL_RENDERBUFFER, 0, 0, 0,
                                  0, count(s.width), count(s.height), 1);
    }
    pack_tightly();
    glBindTexture(s.target, name);
    if (is_deep(s.target))
        return glTexSubImage3D(s.target, count(level), 0, 0, 0, count(s.width), count(s.height),
                               count(s.depth), format.format, format.type, texels.data());
    for (unsigned i = 0; i < s.depth; ++i)
        glTexSubImage2D(face(s.target, i), count(level), 0, 0, count(s.width), count(s.height),
                        format.format, format.type, &texels[texels.size() / s.depth * i]);
}

Bytes Image::read(unsigned level) const {
    const Shape s = shape.at(level);
    Bytes texels(bytes(level));
    pack_tightly();
    if (s.target == GL_RENDERBUFFER) {
        const Framebuffer framebuffer{name, GL_RENDERBUFFER};
        glReadPixels(0, 0, count(s.width), count(s.height), format.format, format.type,
                     texels.data());
        return texels;
    }
    glBindTexture(s.target, name);
    for (unsigned i = 0; i < (is_deep(s.target) ? 1 : s.depth); ++i)
        glGetTexImage(face(s.target, i), count(level), format.format, format.type,
                      &texels[texels.size() / s.depth * i]);
    return texels;
}

Framebuffer::Framebuffer(GLuint image, GLenum target, GLenum attachment) {
    glGenFramebuffers(1, &name_);
    glBindFramebuffer(GL_FRAMEBUFFER, name_);
    if (target == GL_RENDERBUFFER)
        glFramebufferRenderbuffer(GL_FRAMEBUFFER, attachment, target, image);
    else glFramebufferTexture2D(GL_FRAMEBUFFER, attachment, target, image, 0);
}

Framebuffer::~Framebuffer() { glDeleteFramebuffers(1, &name_); }

Bytes read_texture(GLuint texture, const PixelFormat& format, std::size_t bytes, GLenum target,
                   unsigned level) {
    Bytes texels(bytes);
    glBindTexture(target, texture);
    glPixelStorei(GL_PACK_ALIGNMENT, 1);
    glGetTexImage(target, static_cast<GLint>(level), format.format, format.type, texels.data());
    glPixelStorei(GL_PACK_ALIGNMENT, 4);
    glBindTexture(target, 0);
    return texels;
}

GLuint fragment_program(const std::string& body) {
    const GLuint program = glCreateProgram();
    const auto add = [program](GLenum stage, const char* source) {
        const char* parts[] = {"#version 430\n", source};
        const GLuint shader = glCreateShader(stage);
        glShaderSource(shader, 2, parts, nullptr);
        glCompileShader(shader);
        glAttachShader(program, shader);
        glDeleteShader(shader);
    };
    add(GL_VERTEX_SHADER, "void main() { gl_Position = vec4(gl_VertexID % 2 * 4 - 1, gl_VertexID / "
                          "2 * 4 - 1, 0, 1); }");
    add(GL_FRAGMENT_SHADER, body.c_str());
    glLinkProgram(program);
    return program;
}

void draw_everywhere() {
    GLuint vertices = 0;
    glGenVertexArrays(1, &vertices);
    glBindVertexArray(vertices);
    glDrawArrays(GL_TRIANGLES, 0, 3);
    glDeleteVertexArrays(1, &vertices);
}

GLuint compute_program(const std::string& body) {
    const std::string source = "#version 430\n" + body;
    const char* text = source.c_str();
    const GLuint program = glCreateShaderProgramv(GL_COMPUTE_SHADER, 1, &text);
    GLint linked = 0;
    char log[1024] = "";
    glGetProgramiv(program, GL_LINK_STATUS, &linked);
    glGetProgramInfoLog(program, sizeof log, nullptr, log);
    if (linked == 0) throw std::runtime_error{log};
    return program;
}

void slowly_copy_word(GLuint buffer, unsigned from, unsigned to, unsigned plus) {
    static const GLuint program = compute_program(R"(
        layout(local_size_x = 1) in;
        layout(std430, binding = 0) buffer Words { uint words[]; };
        layout(location = 0) uniform uvec3 job;
        void main() {
            uint x = job.z | 1u;
            for (int i = 0; i < 2000000; ++i) x = x * x * x + 2u; // Stays odd.
            words[job.y] = words[job.x + (x == 0u ? 1u : 0u)] + job.z;
        })");
    glUseProgram(program);
    glUniform3ui(0, from, to, plus);
    glBindBufferBase(GL_SHADER_STORAGE_BUFFER, 0, buffer);
    glDispatchCompute(1, 1, 1);
    glMemoryBarrier(GL_ALL_BARRIER_BITS);
    glBindBufferBase(GL_SHADER_STORAGE_BUFFER, 0, 0);
    glUseProgram(0);
}

std::vector<GLint> gl_state() {
    std::vector<GLint> state;
    const auto add = [&](GLenum name) { glGetIntegerv(name, &state.emplace_back()); };
    const auto add_at = [&](int name, GLuint index) {
        glGetIntegeri_v(static_cast<GLenum>(name), index, &state.emplace_back());
    };
    for (const GLenum name : pixel_store) add(name);
    add(GL_MAX_UNIFORM_BUFFER_BINDINGS);
    const auto last_binding = static_cast<GLuint>(state.back() - 1);
    add(GL_UNIFORM_BUFFER_BINDING);
    for (const int name :
         {GL_UNIFORM_BUFFER_BINDING, GL_UNIFORM_BUFFER_START, GL_UNIFORM_BUFFER_SIZE})
        add_at(name, last_binding);
    for (const GLenum name : capabilities) add(name);
    for (const int name :
         {GL_PACK_ALIGNMENT, GL_UNPACK_ALIGNMENT, GL_PIXEL_PACK_BUFFER_BINDING,
          GL_PIXEL_UNPACK_BUFFER_BINDING, GL_COPY_READ_BUFFER, GL_COPY_WRITE_BUFFER,
          GL_SHADER_STORAGE_BUFFER_BINDING, GL_READ_FRAMEBUFFER_BINDING,
          GL_DRAW_FRAMEBUFFER_BINDING, GL_RENDERBUFFER_BINDING, GL_ACTIVE_TEXTURE,
          GL_TEXTURE_BINDING_2D, GL_TEXTURE_BINDING_3D, GL_TEXTURE_BINDING_CUBE_MAP,
          GL_TEXTURE_BINDING_2D_ARRAY, GL_SAMPLER_BINDING, GL_CURRENT_PROGRAM})
        add(static_cast<GLenum>(name));
    for (const GLuint index : {0U, 1U})
        for (const int name : {GL_SHADER_STORAGE_BUFFER_BINDING, GL_SHADER_STORAGE_BUFFER_START,
                               GL_SHADER_STORAGE_BUFFER_SIZE, GL_IMAGE_BINDING_NAME,
                               GL_IMAGE_BINDING_ACCESS, GL_IMAGE_BINDING_FORMAT})
            add_at(name, index);
    return state;
}

HostileState::HostileState() {
    for (const GLenum name : pixel_store) glPixelStorei(name, 3);
    for (const GLenum name : capabilities) glEnable(name);
    glPixelStorei(GL_PACK_ALIGNMENT, 8);
    glPixelStorei(GL_UNPACK_ALIGNMENT, 8);
    glScissor(0, 0, 1, 1);
    glBlendFunc(GL_ZERO, GL_ONE);
    glColorMask(GL_FALSE, GL_FALSE, GL_FALSE, GL_FALSE);
    glDepthMask(GL_FALSE);
    glBindBufferRange(GL_SHADER_STORAGE_BUFFER, 1, buffer_, 256, 128);
    for (const GLenum target : buffer_targets) glBindBuffer(target, buffer_);
    glBindImageTexture(0, image_, 0, GL_FALSE, 0, GL_READ_WRITE, GL_RGBA8);
    glActiveTexture(GL_TEXTURE3);
    glBindTexture(GL_TEXTURE_2D, image_);
}

HostileState::~HostileState() {
    for (const GLenum name : pixel_store) glPixelStorei(name, 0);
    for (const GLenum name : capabilities) glDisable(name);
    glColorMask(GL_TRUE, GL_TRUE, GL_TRUE, GL_TRUE);
    glDepthMask(GL_TRUE);
    glActiveTexture(GL_TEXTURE0);
}

} // namespace test
