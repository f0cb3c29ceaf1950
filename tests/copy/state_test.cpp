// A copy neither heeds nor changes the application's GL state.
#include "helpers.hpp"

#include <deque>
#include <thread>

using namespace test;

namespace {

/// Flips three channels of floats through a texture, which takes a pass each way.
void check_round_trip(glcuda::Fallback fallback = transports()[0]) {
    const Image image{rgba8, {GL_TEXTURE_2D, 1, 2}};
    const glcuda::GLImage handle{image, GL_TEXTURE_2D, fallback};
    const Memory back{Bytes(8)};
    glcuda::copy(stream(), Values<float>{{0, 0.2F, 1, 1, 0.4F, 0}}.image({1, 2}, 3).flipped(),
                 handle);
    glcuda::copy(stream(), handle, back.image({1, 2}, 4));
    CHECK(back.bytes() == Bytes{255, 102, 0, 255, 0, 51, 255, 255});
}

/// Two copies that each take a blit. Both are refused if GL would discard it.
void check_blits(bool discarded) {
    const Image image{{GL_RGBA, GL_RGBA, GL_UNSIGNED_BYTE, 4, 1}, {GL_RENDERBUFFER, 1, 1}};
    const glcuda::RegisteredImage<> staged{image, GL_RENDERBUFFER, glcuda::Fallback::always};
    GLuint multisampled = 0;
    glCreateRenderbuffers(1, &multisampled);
    glNamedRenderbufferStorageMultisample(multisampled, 4, GL_RGBA8, 1, 1);
    const Memory source{filled(4, 5)}, back{Bytes(4)};
    const auto copy = [&] {
        const glcuda::GLImage handle = handle_of(multisampled, GL_RENDERBUFFER);
        glcuda::copy(stream(), source.image({1, 1}, 4), handle);
        glcuda::copy(stream(), handle, back.image({1, 1}, 4));
    };
    const auto stage = [&] { glcuda::copy(stream(), source.image({1, 1}, 4), staged); };
    if (discarded) {
        CHECK_ERROR(gl_failure, ("glEndConditionalRender"), copy());
        CHECK_ERROR(gl_failure, ("glEndConditionalRender"), stage());
    } else {
        copy();
        stage();
        CHECK(back.bytes() == filled(4, 5));
        CHECK(image.read() == filled(4, 5));
    }
    glDeleteRenderbuffers(1, &multisampled);
}

unsigned colour_drawn() {
    const Image target{rgba8, {GL_TEXTURE_2D, 1, 1}};
    const Framebuffer bound{target, GL_TEXTURE_2D};
    glViewport(0, 0, 1, 1);
    draw_everywhere();
    return first_word(target.read());
}

} // namespace

TEST_SUITE_BEGIN("copy");

TEST_CASE("GLES converts too") {
    const OtherGL es{glcuda::GLProfile::es};
    for (const auto fallback : transports()) check_round_trip(fallback);
}

TEST_CASE("the next draw is unchanged, whatever state its program is in") {
    const Memory source{filled(16, 5)};
    const auto copy_to_texture_and_buffer = [&] {
        check_round_trip();
        const Buffer buffer{16};
        glcuda::copy(stream(), glcuda::DeviceArray::linear(source.as<unsigned>(), 4),
                     glcuda::RegisteredBuffer<unsigned>{buffer, transports()[0]});
        CHECK(read_buffer(buffer) == filled(16, 5));
    };
    const GLuint program = fragment_program(R"(
        subroutine vec4 Shade();
        subroutine(Shade) vec4 red() { return vec4(1, 0, 0, 0); }
        subroutine(Shade) vec4 green() { return vec4(0, 1, 0, 0); }
        subroutine uniform Shade shade;
        out vec4 colour;
        void main() { colour = shade(); })");
    glUseProgram(program);
    for (const auto& [name, colour] : {std::pair{"red", 0xFFU}, {"green", 0xFF00U}}) {
        const GLuint index = glGetSubroutineIndex(program, GL_FRAGMENT_SHADER, name);
        glUniformSubroutinesuiv(GL_FRAGMENT_SHADER, 1, &index);
        copy_to_texture_and_buffer();
        CHECK(colour_drawn() == colour);
    }
    glDeleteProgram(program);
    for (const bool deleted : {true, false}) {
        const GLuint plain =
            fragment_program("out vec4 colour; void main() { colour = vec4(0, 0, 1, 0); }");
        glUseProgram(plain);
        if (deleted) {
            glDeleteProgram(plain);
        } else {
            const GLuint uncompiled = glCreateShader(GL_FRAGMENT_SHADER);
            glAttachShader(plain, uncompiled);
            glDeleteShader(uncompiled);
            glLinkProgram(plain);
        }
        copy_to_texture_and_buffer();
        GLint current = 0;
        glGetIntegerv(GL_CURRENT_PROGRAM, &current);
        CHECK(current == plain);
        if (deleted || on_real_driver()) CHECK(colour_drawn() == 0xFF0000);
        glUseProgram(0);
        if (!deleted) glDeleteProgram(plain);
    }
}

TEST_CASE("conditional rendering and pixel transfer scales do not touch a copy") {
    GLuint query = 0;
    glGenQueries(1, &query);
    glBeginQuery(GL_SAMPLES_PASSED, query);
    glEndQuery(GL_SAMPLES_PASSED);
    glBeginConditionalRender(query, GL_QUERY_WAIT);
    glPixelTransferf(GL_RED_SCALE, 0.5F);
    for (const auto fallback : transports()) check_round_trip(fallback);
    glPixelTransferf(GL_RED_SCALE, 1);
    check_blits(true);
    glEndConditionalRender();
    check_blits(false);
    glDeleteQueries(1, &query);
}

TEST_CASE("nor does conditional rendering under GLES") {
    const OtherGL es{glcuda::GLProfile::es};
    const auto find = glcuda::HeadlessContext::get_proc_address;
    GLuint query = 0;
    glGenQueries(1, &query);
    glBeginQuery(GL_ANY_SAMPLES_PASSED, query);
    glEndQuery(GL_ANY_SAMPLES_PASSED);
    reinterpret_cast<PFNGLBEGINCONDITIONALRENDERPROC>(find("glBeginConditionalRenderNV"))(
        query, GL_QUERY_WAIT);
    REQUIRE(glGetError() == GL_NO_ERROR);
    for (const auto fallback : transports()) check_round_trip(fallback);
    reinterpret_cast<PFNGLENDCONDITIONALRENDERPROC>(find("glEndConditionalRenderNV"))();
    CHECK(glGetError() == GL_NO_ERROR);
}

TEST_CASE("nor does it in a no-error context, where it also stays on") {
    void* display = gl_context().display();
    constexpr int major = 0x3098, minor = 0x30FB, no_error = 0x31B3, end = 0x3038;
    const int attributes[] = {major, 4, minor, 5, no_error, 1, end};
    void* context = eglCreateContext(display, nullptr, nullptr, attributes);
    REQUIRE(eglMakeCurrent(display, nullptr, nullptr, context) != 0);
    GLuint query = 0;
    glGenQueries(1, &query);
    glBeginQuery(GL_SAMPLES_PASSED, query);
    glEndQuery(GL_SAMPLES_PASSED);
    for (const bool conditional : {true, false}) {
        if (conditional) glBeginConditionalRender(query, GL_QUERY_WAIT);
        for (const auto fallback : transports()) check_round_trip(fallback);
        check_blits(conditional);
        const Image target{rgba8, {GL_TEXTURE_2D, 1, 1}};
        target.write(filled(4, 1));
        const Framebuffer bound{target, GL_TEXTURE_2D};
        glClear(GL_COLOR_BUFFER_BIT);
        CHECK(first_word(target.read()) == (conditional ? 1 : 0));
        if (conditional) glEndConditionalRender();
    }
    glcuda::collect();
    restore_gl();
    eglDestroyContext(display, context);
}

TEST_CASE("many textures, alike or not, get their own texels and leave the image units alone") {
    const Image bound{rgba8, {GL_TEXTURE_2D, 1, 1}};
    GLint units = 0;
    glGetIntegerv(GL_MAX_IMAGE_UNITS, &units);
    const GLuint unit = static_cast<GLuint>(units) - 5;
    glBindImageTexture(unit, bound, 0, GL_FALSE, 0, GL_READ_ONLY, GL_R32UI);
    for (const PixelFormat& format : {rgba8, r32ui}) {
        std::deque<Image> images;
        std::deque<Memory> arrays;
        std::vector<Bytes> expected;
        std::vector<glcuda::Copy> copies;
        for (unsigned i = 0; i < 40; ++i) {
            const unsigned width = i == 17 ? 3 : 67, height = 19, y = i % 2;
            const Image& image =
                images.emplace_back(format, Shape{GL_TEXTURE_2D, width, height + y});
            if (i != 20)
                for (const GLenum filter :
                     {GLenum{GL_TEXTURE_MIN_FILTER}, GLenum{GL_TEXTURE_MAG_FILTER}})
                    glTextureParameteri(image, filter, GL_NEAREST);
            const std::size_t row = std::size_t{4} * width;
            Bytes& all = expected.emplace_back(pattern(row * (height + y), i));
            image.write(all);
            const Bytes part = pattern(row * height, 100 + i);
            std::copy(part.rbegin(), part.rend(), all.rbegin());
            copies.emplace_back(
                glcuda::DeviceArray::interleaved(arrays.emplace_back(part).data(),
                                                 format.channels == 4 ? glcuda::ElementType::uint8
                                                                      : glcuda::ElementType::uint32,
                                                 {width, height}, format.channels),
                glcuda::ImageRegion{handle_of(image), glcuda::Offset{0, y}, {width, height}});
        }
        glcuda::copy(stream(), copies);
        for (std::size_t i = 0; i < images.size(); ++i) CHECK(images[i].read() == expected[i]);
    }
    GLint name = 0, access = 0;
    glGetIntegeri_v(GL_IMAGE_BINDING_NAME, unit, &name);
    glGetIntegeri_v(GL_IMAGE_BINDING_ACCESS, unit, &access);
    CHECK(name == GLuint{bound});
    CHECK(access == GL_READ_ONLY);
}

TEST_CASE("what is kept for images that are made anew in each frame goes once they stop") {
    const OtherGL context;
    const Image image;
    const Memory texels{pattern(140, 3)};
    const auto buffers = [] {
        int count = 0;
        for (GLuint name = 1; name < 100; ++name) count += glIsBuffer(name);
        return count;
    };
    for (const bool collects : {true, false}) {
        for (int frame = 0; frame < 5; ++frame)
            glcuda::copy(stream(), texels.image({7, 5}, 4), handle_of(image));
        if (collects) glcuda::collect();
        else std::this_thread::sleep_for(std::chrono::milliseconds{150});
        static_cast<void>(handle_of(image));
        CHECK(buffers() == 0);
        CHECK(image.read() == texels.bytes());
    }
}

TEST_CASE("a GLImage can still be resized and given mipmaps") {
    Image image{rgba8, {GL_TEXTURE_2D, 2, 2}};
    const glcuda::GLImage handle = handle_of(image);
    glcuda::copy(stream(), Memory{filled(16, 0x04030201)}.image({2, 2}, 4), handle);
    glGenerateTextureMipmap(image);
    CHECK(read_texture(image, rgba8, 4, GL_TEXTURE_2D, 1) == Bytes{1, 2, 3, 4});
    image.allocate({GL_TEXTURE_2D, 3, 3});
    CHECK(glGetError() == GL_NO_ERROR);
}

TEST_CASE("writing depth keeps the stencil, in a texture and in a renderbuffer") {
    for (const GLenum target : {GLenum{GL_TEXTURE_2D}, GLenum{GL_RENDERBUFFER}}) {
        const Image image{{GL_DEPTH24_STENCIL8, GL_DEPTH_STENCIL, GL_UNSIGNED_INT_24_8, 1, 4},
                          {target, 2, 1}};
        const Framebuffer bound{image, target, GL_DEPTH_STENCIL_ATTACHMENT};
        glClearBufferfi(GL_DEPTH_STENCIL, 0, 0.5F, 42);
        glcuda::copy(stream(), Values<float>{{0, 1}}.image({2}), handle_of(image, target));
        Words found(2);
        glReadPixels(0, 0, 2, 1, GL_DEPTH_STENCIL, GL_UNSIGNED_INT_24_8, found.data());
        CHECK(found == Words{42, 0xFFFFFF00 + 42});
    }
}

TEST_SUITE_END();
