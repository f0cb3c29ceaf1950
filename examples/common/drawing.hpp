// The plain GL that the examples share. Nothing here knows of CUDA.
#pragma once

#include <glad/gl.h>

#include <stdexcept>
#include <string>

namespace example {

/// Compiles, links and uses a GLSL 3.30 program.
inline GLuint use_program(const std::string& vertex, const std::string& fragment) {
    const GLuint program = glCreateProgram();
    const auto attach = [program](GLenum stage, const std::string& body) {
        const char* parts[] = {"#version 330 core\n", body.c_str()};
        const GLuint shader = glCreateShader(stage);
        glShaderSource(shader, 2, parts, nullptr);
        glCompileShader(shader);
        glAttachShader(program, shader);
    };
    attach(GL_VERTEX_SHADER, vertex);
    attach(GL_FRAGMENT_SHADER, fragment);
    glLinkProgram(program);
    GLint linked = 0;
    char log[1024] = "";
    glGetProgramiv(program, GL_LINK_STATUS, &linked);
    glGetProgramInfoLog(program, sizeof log, nullptr, log);
    if (linked == 0) throw std::runtime_error{log};
    glUseProgram(program);
    return program;
}

inline GLuint make_buffer(std::size_t bytes) {
    GLuint buffer = 0;
    glGenBuffers(1, &buffer);
    glBindBuffer(GL_ARRAY_BUFFER, buffer);
    glBufferData(GL_ARRAY_BUFFER, static_cast<GLsizeiptr>(bytes), nullptr, GL_DYNAMIC_DRAW);
    return buffer;
}

/// Feeds attribute 0 with a buffer of `vec4`.
inline void use_vertices(GLuint buffer) {
    GLint array = 0;
    glGetIntegerv(GL_VERTEX_ARRAY_BINDING, &array);
    if (array == 0) {
        GLuint made = 0;
        glGenVertexArrays(1, &made);
        glBindVertexArray(made);
    }
    glBindBuffer(GL_ARRAY_BUFFER, buffer);
    glVertexAttribPointer(0, 4, GL_FLOAT, GL_FALSE, 0, nullptr);
    glEnableVertexAttribArray(0);
}

/// Draws into a texture from now on. An example has only one GL context.
inline void draw_over(GLuint texture, unsigned width, unsigned height) {
    static GLuint framebuffer = 0;
    if (framebuffer == 0) glGenFramebuffers(1, &framebuffer);
    glBindFramebuffer(GL_FRAMEBUFFER, framebuffer);
    glFramebufferTexture2D(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_TEXTURE_2D, texture, 0);
    glViewport(0, 0, static_cast<GLsizei>(width), static_cast<GLsizei>(height));
}

/// The same, after clearing it.
inline void draw_into(GLuint texture, unsigned width, unsigned height) {
    draw_over(texture, width, height);
    glClear(GL_COLOR_BUFFER_BIT);
}

/// Of the texture that is bound.
inline void size_texture(GLint format, unsigned width, unsigned height) {
    glTexImage2D(GL_TEXTURE_2D, 0, format, static_cast<GLsizei>(width),
                 static_cast<GLsizei>(height), 0, GL_RGBA, GL_UNSIGNED_BYTE, nullptr);
}

inline GLuint make_texture(GLint format, unsigned width, unsigned height) {
    GLuint texture = 0;
    glGenTextures(1, &texture);
    glBindTexture(GL_TEXTURE_2D, texture);
    glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, GL_NEAREST);
    size_texture(format, width, height);
    return texture;
}

} // namespace example
