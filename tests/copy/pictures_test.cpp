// The options that make a true picture of an array.
#include "helpers.hpp"

#include <glcuda/shared_image.hpp>

#include <cmath>
#include <numeric>

using namespace test;
using glcuda::CopyOptions;

TEST_SUITE_BEGIN("copy");

TEST_CASE("peak keeps one outlier, and area the mean, however far they shrink") {
    constexpr unsigned width = 301, height = 211;
    Floats values(std::size_t{width} * height, 0.25F);
    values[std::size_t{width} * 200 + 7] = -9;
    const Values<float> array{values};
    for (const unsigned size : {1U, 2U, 40U}) {
        CAPTURE(size);
        const glcuda::SharedImage<> image{{size, size}, GL_R32F, transports()[0]};
        CopyOptions options;
        options.resize = glcuda::Filter::peak;
        glcuda::copy(stream(), array.image({width, height}), image, options);
        Floats expected(std::size_t{size} * size, 0.25F);
        expected[std::size_t{size} * (200 * size / height)] = -9;
        if (size == 40)
            expected[std::size_t{size} * 38] = expected[size * 38 + 1] = expected[size * 37 + 1] =
                -9;
        CHECK(read_floats(image, {size, size}) == expected);
    }
    const glcuda::SharedImage<> texel{{1, 1}, GL_R32F, transports()[0]};
    CopyOptions options;
    options.resize = glcuda::Filter::area;
    glcuda::copy(stream(), array.image({width, height}), texel, options);
    CHECK(near(read_floats(texel, {1, 1}), {0.25F - 9.25F / (width * height)}, 2e-6F));
}

TEST_CASE("a colour map shows NaN in magenta, and a graph keeps the colours that it captured") {
    const Values<float> array{{-5, 0.4F, 0.6F, std::nanf("")}};
    const glcuda::SharedImage<> image{{4, 1}, GL_RGBA8, transports()[0]};
    std::vector<glcuda::Color> colours{{0, 0, 1, 1}, {1, 1, 0, 1}};
    CopyOptions options;
    options.colormap = colours;
    glcuda::load_kernels();
    const Capture capture{CU_STREAM_CAPTURE_MODE_RELAXED};
    glcuda::copy(capture.stream.get(), array.image({4, 1}), image.view(), options);
    colours[0] = {0, 1, 0, 1};
    if (const auto mapping = image.map(stream())) {
        glcuda::copy(stream(), array.image({4, 1}), mapping, options);
        ok(cuStreamSynchronize(stream()));
        REQUIRE(capture.replay(2));
    }
    CHECK(read_texture(image.gl_handle(), rgba8, 16) ==
          Bytes{0, 0, 255, 255, 0, 0, 255, 255, 255, 255, 0, 255, 255, 0, 255, 255});
    CHECK_ERROR(invalid_argument, ("one channel"),
                glcuda::copy(stream(), array.image({2, 1}, 2), {image, {0, 0}, {2, 1}}, options));
}

TEST_CASE("mipmaps show the new picture, behind every kind of handle") {
    CopyOptions options;
    options.mipmaps = true;
    const auto check = [&](const auto& handle) {
        for (const unsigned word : {0x10203040U, 0x50607080U}) {
            const Memory texels{filled(64, word)};
            glcuda::copy(stream(), texels.image({4, 4}, 4), handle, options);
            CHECK(read_texture(handle.gl_handle(), rgba8, 4, GL_TEXTURE_2D, 2) == filled(4, word));
        }
    };
    for (const glcuda::Fallback fallback : transports()) {
        const Image without{rgba8, {GL_TEXTURE_2D, 4, 4}}, with{rgba8, {GL_TEXTURE_2D, 4, 4, 1, 3}};
        glTextureParameteri(without, GL_TEXTURE_MAX_LEVEL, 1000);
        check(glcuda::GLImage{without, GL_TEXTURE_2D, fallback});
        check(glcuda::RegisteredImage<>{with, GL_TEXTURE_2D, fallback});
        check(glcuda::SharedImage<>{{4, 4}, GL_RGBA8, {GL_TEXTURE_2D, 0}, fallback});
    }
    const glcuda::SharedImage<> image{{4, 4}, GL_RGBA8, {GL_TEXTURE_2D, 0}, transports()[0]};
    const Memory texels{Bytes(16)};
    CHECK_ERROR(invalid_argument, ("base level"),
                glcuda::copy(stream(), texels.image({2, 2}, 4), {image, 1}, options));
    CHECK_ERROR(invalid_argument, ("area and peak"), image.view().texture({glcuda::Filter::peak}));
}

TEST_SUITE_END();
