// Two GL contexts that share, with the shaders and objects that the operations of a sequence need.
#pragma once

#include "../../support/test.hpp"

namespace sequences {

class Stage {
public:
    static constexpr GLsizei row_texels = 4096;

    explicit Stage(glcuda::GLProfile profile)
        : context{profile}, second{context.create_shared()}, es{profile == glcuda::GLProfile::es} {
        const std::string words = "layout(local_size_x = 64) in;"
                                  "layout(location = 0) uniform uvec4 job;"
                                  "layout(std430, binding = 0) ";
        const std::string each = "void main() { uint i = gl_GlobalInvocationID.x; if (i < job.y) ";
        change_words =
            link(GL_COMPUTE_SHADER, words + "buffer A { uint a[]; };" + each +
                                        "a[job.x + i] = a[job.x + i] & job.z ^ job.w; }");
        read_words =
            link(GL_COMPUTE_SHADER, words + "readonly buffer A { uint a[]; };" +
                                        "layout(std430, binding = 1) buffer B { uint b[]; };" +
                                        each + "b[i] = a[job.x + i]; }");
        const std::string feed = "flat out uint fed; void main() { gl_Position = vec4(0); fed = ";
        feed_vertices =
            link(GL_VERTEX_SHADER, "layout(location = 0) in uint word;" + feed + "word; }");
        feed_constant =
            link(GL_VERTEX_SHADER, "layout(location = 0) uniform uvec4 job;" + feed + "job.x; }");

        glGenBuffers(1, &spare_word_); // Every object goes with the contexts.
        glBindBuffer(GL_ARRAY_BUFFER, spare_word_);
        glBufferData(GL_ARRAY_BUFFER, 4, nullptr, GL_STATIC_COPY);
        GLuint row = 0;
        glGenTextures(1, &row);
        glBindTexture(GL_TEXTURE_2D, row);
        glTexStorage2D(GL_TEXTURE_2D, 1, GL_RGBA8, row_texels, 1);
        for (int i = 0; i < 2; ++i) {
            GLuint framebuffer = 0, vertex_array = 0;
            glBindTexture(GL_TEXTURE_2D, row);
            glGenFramebuffers(1, &framebuffer);
            glBindFramebuffer(GL_FRAMEBUFFER, framebuffer);
            glFramebufferTexture2D(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_TEXTURE_2D, row, 0);
            glGenVertexArrays(1, &vertex_array);
            glBindVertexArray(vertex_array);
            glDisable(GL_DITHER);
            switch_context();
        }
    }

    /// It leaves no buffer bound, since the other context may delete that.
    void switch_context() const {
        for (const GLenum target :
             test::Words{GL_ARRAY_BUFFER, GL_COPY_READ_BUFFER, GL_COPY_WRITE_BUFFER})
            glBindBuffer(target, 0);
        glFinish();
        (eglGetCurrentContext() == context.get() ? second : context).make_current();
    }

    /// The caller owns it.
    [[nodiscard]] GLuint buffer_in_heap() const {
        GLuint buffer = 0;
        glGenBuffers(1, &buffer);
        glBindBuffer(GL_COPY_READ_BUFFER, buffer);
        glBufferData(GL_COPY_READ_BUFFER, 48, nullptr, GL_DYNAMIC_DRAW);
        *static_cast<GLuint*>(glMapBufferRange(GL_COPY_READ_BUFFER, 0, 4, GL_MAP_WRITE_BIT)) = 0;
        glUnmapBuffer(GL_COPY_READ_BUFFER);
        glBindBuffer(GL_COPY_WRITE_BUFFER, spare_word_);
        glCopyBufferSubData(GL_COPY_READ_BUFFER, GL_COPY_WRITE_BUFFER, 0, 0, 4);
        return buffer;
    }

    void begin_idle_feedback() const {
        glUseProgram(feed_constant);
        glBindBufferBase(GL_TRANSFORM_FEEDBACK_BUFFER, 0, spare_word_);
        glBeginTransformFeedback(GL_POINTS);
    }

    glcuda::HeadlessContext context, second;
    bool es;
    GLuint change_words, read_words, feed_vertices, feed_constant;

private:
    [[nodiscard]] GLuint link(GLenum stage, const std::string& body) const {
        const GLuint program = glCreateProgram();
        const auto add = [&](GLenum kind, const std::string& text) {
            const char* parts[] = {
                es ? "#version 310 es\nprecision highp int;\n" : "#version 430\n", text.c_str()};
            const GLuint shader = glCreateShader(kind);
            glShaderSource(shader, 2, parts, nullptr);
            glCompileShader(shader);
            glAttachShader(program, shader);
        };
        add(stage, body);
        if (stage == GL_VERTEX_SHADER) {
            add(GL_FRAGMENT_SHADER, "void main() {}");
            const char* captured = "fed";
            glTransformFeedbackVaryings(program, 1, &captured, GL_INTERLEAVED_ATTRIBS);
        }
        glLinkProgram(program);
        GLint linked = 0;
        glGetProgramiv(program, GL_LINK_STATUS, &linked);
        REQUIRE_MESSAGE(linked != 0, body);
        return program;
    }

    GLuint spare_word_ = 0;
};

} // namespace sequences
