// copy() in the cases that people meet, with the expected bytes spelt out.
#include "helpers.hpp"

#include <glcuda/copy.hpp>
#include <glcuda/shared_buffer.hpp>

#include <algorithm>
#include <cstring>
#include <optional>

using namespace test;
using glcuda::DeviceArray;
using glcuda::GLImage;

TEST_SUITE_BEGIN("copy");

TEST_CASE("top-down BGR with padded rows becomes opaque RGBA, and comes back") {
    const Image image{rgba8, {GL_TEXTURE_2D, 1, 2}};
    const GLImage handle = handle_of(image);
    const Memory source{{1, 2, 3, 99, 99, 4, 5, 6}}, target{Bytes(8, 7)};
    const auto layout = [](const Memory& memory) {
        return DeviceArray::interleaved(memory.data(), {1, 2}, 3, 5).flipped().as_bgr();
    };
    glcuda::copy(stream(), layout(source), handle);
    CHECK(image.read() == Bytes{6, 5, 4, 255, 3, 2, 1, 255});
    glcuda::copy(stream(), handle, layout(target));
    CHECK(target.bytes() == Bytes{1, 2, 3, 7, 7, 4, 5, 6});
}

TEST_CASE("planar channels are interleaved, and a stride of zero repeats one") {
    const Image image{rgba8, {GL_TEXTURE_2D, 2, 1}};
    const glcuda::RegisteredImage<uchar4> registered{image, GL_TEXTURE_2D, transports()[0]};
    const Memory source{{1, 2, 3, 4, 5, 6}};
    DeviceArray planes = DeviceArray::planar(source.data(), {2, 1}, 3);
    glcuda::copy(stream(), planes, registered);
    CHECK(image.read() == Bytes{1, 3, 5, 255, 2, 4, 6, 255});
    planes.strides.channel = 0;
    glcuda::copy(stream(), planes, registered);
    CHECK(image.read() == Bytes{1, 1, 1, 255, 2, 2, 2, 255});
}

TEST_CASE("depth and multisampled targets are read as they were drawn") {
    for (const GLenum format : {GLenum{GL_DEPTH_COMPONENT32F}, GLenum{GL_DEPTH24_STENCIL8},
                                GLenum{GL_DEPTH_COMPONENT}, GLenum{GL_RGBA16F}, GLenum{GL_RGBA}})
        for (const GLenum target : {GLenum{GL_RENDERBUFFER}, GLenum{GL_TEXTURE_2D_MULTISAMPLE}})
            for (const int samples : {0, 4}) {
                if (samples == 0 && target != GL_RENDERBUFFER) continue;
                INFO("format ", format, ", target ", target, ", samples ", samples);
                GLuint name = 0;
                (target == GL_RENDERBUFFER ? glGenRenderbuffers : glGenTextures)(1, &name);
                (target == GL_RENDERBUFFER ? glBindRenderbuffer : glBindTexture)(target, name);
                if (target == GL_RENDERBUFFER)
                    glRenderbufferStorageMultisample(target, samples, format, 3, 2);
                else glTexImage2DMultisample(target, samples, format, 3, 2, GL_TRUE);
                {
                    const bool colour = format == GL_RGBA16F || format == GL_RGBA;
                    const Framebuffer framebuffer{name, target,
                                                  colour ? GLenum{GL_COLOR_ATTACHMENT0}
                                                         : GLenum{GL_DEPTH_ATTACHMENT}};
                    const float far[4] = {0.8F}, near[4] = {0.2F};
                    glClearBufferfv(colour ? GL_COLOR : GL_DEPTH, 0, far);
                    glEnable(GL_SCISSOR_TEST);
                    glScissor(2, 0, 1, 1);
                    glClearBufferfv(colour ? GL_COLOR : GL_DEPTH, 0, near);
                    glDisable(GL_SCISSOR_TEST);
                }
                const auto values = read_floats(handle_of(name, target), {3, 2});
                for (std::size_t i = 0; i < 6; ++i)
                    CHECK(values[i] == doctest::Approx(i == 2 ? 0.2 : 0.8).epsilon(1e-3));
                (target == GL_RENDERBUFFER ? glDeleteRenderbuffers : glDeleteTextures)(1, &name);
            }
}

TEST_CASE("samples are averaged, in every layer") {
    GLuint name = 0, framebuffer = 0;
    glCreateTextures(GL_TEXTURE_2D_MULTISAMPLE_ARRAY, 1, &name);
    glTextureStorage3DMultisample(name, 4, GL_RGBA8, 1, 1, 2, GL_TRUE);
    glClearTexImage(name, 0, GL_RGBA, GL_FLOAT, nullptr);
    glGenFramebuffers(1, &framebuffer);
    glBindFramebuffer(GL_FRAMEBUFFER, framebuffer);
    glFramebufferTextureLayer(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, name, 0, 1);
    glViewport(0, 0, 1, 1);
    glEnable(GL_SAMPLE_MASK);
    glSampleMaski(0, 1);
    glRectf(-1, -1, 1, 1); // White, on one sample of four.
    glDisable(GL_SAMPLE_MASK);
    glDeleteFramebuffers(1, &framebuffer);
    const Memory target{Bytes(2, 9)};
    glcuda::copy(stream(), handle_of(name, GL_TEXTURE_2D_MULTISAMPLE_ARRAY),
                 DeviceArray::interleaved(target.data(), {1, 1, 2}, 1));
    CHECK(target.bytes()[0] == 0);
    CHECK(std::abs(target.bytes()[1] - 64) <= 1);
    glDeleteTextures(1, &name);
}

TEST_CASE("a texture's swizzle and comparison neither matter nor change") {
    const Image depth{{GL_DEPTH_COMPONENT32F, GL_DEPTH_COMPONENT, GL_FLOAT, 1, 4},
                      {GL_TEXTURE_2D, 1, 1}};
    depth.write(filled(4, 0x3E800000));
    glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_SWIZZLE_R, GL_ONE);
    glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_COMPARE_MODE, GL_COMPARE_REF_TO_TEXTURE);
    CHECK(read_floats(handle_of(depth), {1, 1}) == std::vector{0.25F});
    GLint swizzle = 0, filter = 0;
    glGetTextureParameteriv(depth, GL_TEXTURE_SWIZZLE_R, &swizzle);
    glGetTextureParameteriv(depth, GL_TEXTURE_MIN_FILTER, &filter);
    CHECK(swizzle == GL_ONE);
    CHECK(filter == GL_NEAREST_MIPMAP_LINEAR);
}

TEST_CASE("a compressed texture is read, but not written") {
    const Image image{{GL_COMPRESSED_RED_RGTC1, GL_RED, GL_UNSIGNED_BYTE, 1, 1},
                      {GL_TEXTURE_2D, 4, 4}};
    image.write(Bytes(16, 255));
    CHECK(read_floats(handle_of(image), {4, 4}) == std::vector(16, 1.0F));
    const Memory memory{Bytes(16)};
    CHECK_ERROR(unsupported_format, ("compressed"),
                glcuda::copy(stream(), DeviceArray::interleaved(memory.data(), {4, 4}, 1),
                             handle_of(image)));
}

TEST_CASE("a batch reads images before it writes them, and follows slow work in the stream") {
    const Image one{rgba8, {GL_TEXTURE_2D, 2, 1}}, two{rgba8, {GL_TEXTURE_2D, 2, 1}};
    one.write({1, 2, 3, 4, 5, 6, 7, 8});
    const GLImage first = handle_of(one), second = handle_of(two);
    const Memory relay{Bytes(6)}, late{Bytes(4)};
    const auto rgb = DeviceArray::interleaved(relay.data(), {2, 1}, 3);
    const auto texel = DeviceArray::interleaved(late.as<uchar4>(), {1, 1}, 4);
    stall(stream());
    fill_words(late.address, 1, 0x09090909, stream());
    glcuda::copy(stream(), {{rgb, second},
                            {texel, {first, {0, 0}, {1, 1}}},
                            {texel.as_bgr(), {first, {1, 0}, {1, 1}}},
                            {first, rgb}});
    CHECK(one.read() == Bytes(8, 9));
    CHECK(two.read() == Bytes{1, 2, 3, 255, 5, 6, 7, 255});
}

TEST_CASE("the tiles of one array go to their own images and back, but not to the same texels") {
    constexpr std::size_t tiles = 4, bytes = 256;
    const Bytes all = pattern(tiles * bytes, 1);
    const Memory from{all}, to{Bytes(all.size())};
    std::vector<Image> images;
    std::vector<glcuda::Copy> up, down;
    for (std::size_t i = 0; i < tiles; ++i) {
        const GLImage handle = handle_of(images.emplace_back(rgba8, Shape{GL_TEXTURE_2D, 32, 2}));
        up.emplace_back(DeviceArray::interleaved(from.data() + i * bytes, {32, 2}, 4).flipped(),
                        handle);
        down.emplace_back(handle,
                          DeviceArray::interleaved(to.data() + i * bytes, {32, 2}, 4).flipped());
    }
    glcuda::copy(stream(), up);
    for (std::size_t i = 0; i < tiles; ++i) {
        Bytes expected(&all[i * bytes], &all[i * bytes] + bytes);
        std::rotate(expected.begin(), expected.begin() + bytes / 2, expected.end());
        CHECK(images[i].read() == expected);
    }
    glcuda::copy(stream(), down);
    CHECK(to.bytes() == all);

    up.push_back(up[1]);
    CHECK_ERROR(invalid_argument, ("same texels"), glcuda::copy(stream(), up));
}

TEST_CASE("a copy follows an image that GL resized") {
    Image image{rgba8, {GL_TEXTURE_2D, 1, 1}};
    GLImage handle = handle_of(image);
    const Memory memory{pattern(16, 1)};
    glcuda::copy(stream(), DeviceArray::interleaved(memory.data(), {1, 1}, 4), handle);
    handle.allow_resize();
    image.allocate({GL_TEXTURE_2D, 2, 2});
    glcuda::copy(stream(), DeviceArray::interleaved(memory.data(), {2, 2}, 4), handle);
    CHECK(image.read() == pattern(16, 1));
}

TEST_CASE("a bad copy is an error before anything in its batch is written") {
    const Image image, integers{r32ui};
    image.write(pattern(140, 1));
    const GLImage handle = handle_of(image);
    const Memory memory{Bytes(140)};
    const DeviceArray good = DeviceArray::interleaved(memory.data(), {7, 5}, 4);
    const auto after_a_good_one = [&](const glcuda::Copy& bad) {
        glcuda::copy(stream(), {{good, handle}, bad});
    };
    const auto array = [&](auto* data, unsigned channels, std::size_t pitch = 0) {
        return DeviceArray::interleaved(data, {7, 5}, channels, pitch);
    };
    Bytes host(140);

    CHECK_ERROR(out_of_range, ("5x7", "7x5"),
                after_a_good_one({DeviceArray::interleaved(memory.data(), {5, 7}, 4), handle}));
    CHECK_ERROR(out_of_range, ("(1, 0, 0)"), after_a_good_one({good, {handle, {1, 0}, {7, 5}}}));
    CHECK_ERROR(out_of_range, ("level 1"), after_a_good_one({good, {handle, 1}}));
    CHECK_ERROR(out_of_range, ("allocation"),
                after_a_good_one({array(memory.data() + 4, 4), handle}));
    CHECK_ERROR(out_of_range, ("allocation"),
                after_a_good_one({handle, array(memory.as<float>(), 4)}));
    CHECK_ERROR(invalid_argument, ("host pointer"),
                after_a_good_one({array(host.data(), 4), handle}));
    CHECK_ERROR(invalid_argument, ("5 channels"),
                after_a_good_one({array(memory.data(), 5), handle}));
    CHECK_ERROR(invalid_argument, ("overlap"),
                after_a_good_one({handle, array(memory.data(), 4, 8)}));
    CHECK_ERROR(invalid_argument, ("multiples"),
                after_a_good_one({array(memory.as<short>(), 1, 15),
                                  handle_of(Image{{GL_R16I, GL_RED_INTEGER, GL_SHORT, 1, 2}})}));
    CHECK_ERROR(wrong_access, ("read-only"),
                after_a_good_one({handle, array(memory.as<const unsigned char>(), 4)}));
    CHECK_ERROR(wrong_type, ("GL_R32UI", "uint32"),
                after_a_good_one({array(memory.as<float>(), 1), handle_of(integers)}));
    CHECK_ERROR(not_registered, (), after_a_good_one({good, GLImage{}}));
    const glcuda::RegisteredImage<const uchar4> read_only{image, GL_TEXTURE_2D, transports()[0]};
    CHECK_ERROR(wrong_access, ("read-only"), after_a_good_one({good, read_only}));
    if (const auto mapping = read_only.map(stream()))
        CHECK_ERROR(already_mapped, (), glcuda::copy(stream(), good.flipped(), handle));
    CHECK(image.read() == pattern(140, 1));
}

TEST_SUITE_END();
