// What a copy does to values: ranges, curves, integers, scaling and video.
#include "helpers.hpp"

#include <random>

using namespace test;
using glcuda::CopyOptions;
using glcuda::DeviceArray;

namespace {

struct Target {
    explicit Target(unsigned width, unsigned height = 1, const PixelFormat& format = rgba32f)
        : image{format, {GL_TEXTURE_2D, width, height}}, handle{handle_of(image)} {}

    Floats after(const DeviceArray& array, const CopyOptions& options,
                 unsigned channels = 4) const {
        glcuda::copy(stream(), array, handle, options);
        return read_floats(handle, {image.shape.width, image.shape.height}, channels);
    }

    Image image;
    glcuda::GLImage handle;
};

template <class T>
void check_video(glcuda::YuvMatrix matrix, double red, double blue, glcuda::YuvRange range) {
    constexpr unsigned width = 6, height = 4, pitch = 8, shift = sizeof(T) == 2 ? 6 : 0;
    const double unit = sizeof(T) == 2 ? 4 : 1, most = 256 * unit - 1;
    const bool limited = range == glcuda::YuvRange::limited;
    std::mt19937 random{sizeof(T)};
    Floats colours(std::size_t{3} * width * height);
    std::vector<T> frame(pitch * height * 3 / 2);
    for (unsigned block = 0; block < width * height / 4; ++block) {
        const unsigned x = block % 3 * 2, y = block / 3 * 2;
        double rgb[3];
        for (double& value : rgb) value = static_cast<double>(random() % 1000) / 999;
        // The equations of BT.601, BT.709 and BT.2020, which differ only in two weights.
        const double luma = red * rgb[0] + (1 - red - blue) * rgb[1] + blue * rgb[2];
        const auto code = [&](double value) { return static_cast<T>(std::lround(value) << shift); };
        const auto difference = [&](double value, double weight) {
            return code(128 * unit +
                        (limited ? 224 * unit : most) * (value - luma) / (2 - 2 * weight));
        };
        frame[(height + y / 2) * pitch + x] = difference(rgb[2], blue);
        frame[(height + y / 2) * pitch + x + 1] = difference(rgb[0], red);
        for (unsigned i = 0; i < 4; ++i) {
            frame[(y + i / 2) * pitch + x + i % 2] =
                code(limited ? (16 + 219 * luma) * unit : luma * most);
            for (unsigned c = 0; c < 3; ++c)
                colours[((y + i / 2) * width + x + i % 2) * 3 + c] = static_cast<float>(rgb[c]);
        }
    }
    const Target target{width, height};
    const Values<T> source{frame}, back{std::vector<T>(frame.size())};
    const auto video = [&](T* data) {
        return DeviceArray::yuv(data, nullptr, {width, height}, pitch * sizeof(T), matrix, range);
    };
    CHECK(near(target.after(video(source.data()), {}, 3), colours, static_cast<float>(1.7 / most)));
    glcuda::copy(stream(), Values<float>{colours}.image({width, height}, 3), target.handle);
    glcuda::copy(stream(), target.handle, video(back.data()));
    CHECK(back.values() == frame);
}

} // namespace

TEST_SUITE_BEGIN("copy");

TEST_CASE("a range, a scale and grey map values on the way in, and a range on the way out") {
    const Target target{2};
    const Values<short> heights{{-100, 300}};
    CopyOptions options;
    CHECK_ERROR(wrong_type, ("int16", "range"), target.after(heights.image({2}), options));
    options.range = {{-100, 700}};
    options.grey = true;
    options.scale = {1, 2, 1, 1};
    options.offset = {0, 0, 0.25, 0};
    CHECK(near(target.after(heights.image({2}), options), {0, 0, 0.25, 1, 0.5, 1, 0.75, 1}));
    glcuda::copy(stream(), target.handle, heights.image({2}), {{{10, 20}}});
    CHECK(heights.values() == std::vector<short>{10, 15});
    CHECK_ERROR(invalid_argument, ("empty"), target.after(heights.image({2}), {{{1, 1}}}));
}

TEST_CASE("the sRGB curve is applied on request, and not to alpha") {
    const Target target{1};
    const Values<float> colour{{0.001F, 0.21404F, 1, 0.5F}};
    CopyOptions options;
    options.srgb = glcuda::Srgb::encode;
    CHECK(near(target.after(colour.image({1}, 4), options), {0.01292F, 0.5F, 1, 0.5F}));
    options.srgb = glcuda::Srgb::decode;
    glcuda::copy(stream(), target.handle, colour.image({1}, 4), options);
    CHECK(near(colour.values(), {0.001F, 0.21404F, 1, 0.5F}));
}

TEST_CASE("integers are clamped when they narrow, and bool is 0 or 1") {
    const Target target{4, 1, {GL_R16I, GL_RED_INTEGER, GL_SHORT, 1, 2}};
    const Values<std::int64_t> wide{{-(1LL << 40), -5, 0, 1LL << 32}};
    const Memory bytes{Bytes(4)};
    glcuda::copy(stream(), wide.image({4}), target.handle);
    glcuda::copy(stream(), target.handle, wide.image({4}));
    CHECK(wide.values() == std::vector<std::int64_t>{-32768, -5, 0, 32767});
    glcuda::copy(stream(), target.handle, bytes.image({4}));
    CHECK(bytes.values() == Bytes{0, 0, 0, 255});
    const auto mask = DeviceArray::interleaved(bytes.as<bool>(), {4}, 1);
    glcuda::copy(stream(), target.handle, mask);
    CHECK(bytes.values() == Bytes{1, 1, 0, 1});
    CHECK(Target{4, 1, rgba8}.after(mask, {}, 1) == Floats{1, 1, 0, 1});
}

TEST_CASE("signed fractions go to the nearest step") {
    const Target target{4, 1, {GL_R8_SNORM, GL_RED, GL_BYTE, 1, 1}};
    CHECK(near(target.after(Values<float>{{-2, -0.2F, 0.003F, 0.6F}}.image({4}), {}, 1),
               {-1, -25 / 127.0F, 0, 76 / 127.0F}, 2e-5F));
    CHECK(target.image.read() == Bytes{256 - 127, 256 - 25, 0, 76});
}

TEST_CASE("sizes may differ only on request") {
    const Values<float> source{{0, 4, 8, 12}};
    CopyOptions options;
    CHECK_ERROR(out_of_range, ("2x2", "4x1"), Target{4}.after(source.image({2, 2}), options));
    options.resize = glcuda::Filter::nearest;
    CHECK(Target{4, 2}.after(source.image({2, 2}), options, 1) == Floats{0, 0, 4, 4, 8, 8, 12, 12});
    options.resize = glcuda::Filter::linear;
    CHECK(near(Target{4}.after(source.image({2, 2}), options, 1), {4, 5, 7, 8}));
}

TEST_CASE("a registered texture that was not allowed to resize says so") {
    const Image image;
    const glcuda::RegisteredImage<> registered{image, GL_TEXTURE_2D};
    CHECK_ERROR(out_of_range, ("allow_resize"),
                glcuda::copy(stream(), Memory{Bytes(16)}.image({2, 2}, 4), registered));
}

TEST_CASE("NV12 and P010 follow each standard, in both ranges and both ways") {
    using glcuda::YuvMatrix;
    for (const auto range : {glcuda::YuvRange::limited, glcuda::YuvRange::full})
        for (const auto& [matrix, red, blue] : {std::tuple{YuvMatrix::bt601, 0.299, 0.114},
                                                {YuvMatrix::bt709, 0.2126, 0.0722},
                                                {YuvMatrix::bt2020, 0.2627, 0.0593}}) {
            check_video<std::uint8_t>(matrix, red, blue, range);
            check_video<std::uint16_t>(matrix, red, blue, range);
        }
}

TEST_CASE("RGB10_A2 travels as packed words, or as channels") {
    const Target target{1, 1, {GL_RGB10_A2, GL_RGBA, GL_UNSIGNED_INT_2_10_10_10_REV, 1, 4}};
    const Values<unsigned> word{{1023U | 341U << 10U | 1U << 30U}}, back{{0}};
    CHECK(near(target.after(word.image({1}), {}), {1, 1 / 3.0F, 0, 1 / 3.0F}));
    CHECK(target.image.read() == word.bytes());
    glcuda::copy(stream(), target.handle, back.image({1}));
    CHECK(back.values() == word.values());
}

TEST_CASE("wide images of halves are exact, at any alignment, and NaN stays NaN") {
    constexpr PixelFormat r16f{GL_R16F, GL_RED, GL_HALF_FLOAT, 1, 2};
    GLint widest = 0;
    glGetIntegerv(GL_MAX_TEXTURE_SIZE, &widest);
    const unsigned width = widest > 20001 ? 20001 : 16001;
    for (const auto fallback : transports()) {
        const Image image{r16f, {GL_TEXTURE_2D, width, 4}}, small{r16f, {GL_RENDERBUFFER, 1, 1}};
        image.write(pattern(image.bytes(), 1));
        const Memory memory{Bytes(image.bytes() + 2)};
        glcuda::copy(stream(), glcuda::GLImage{image, GL_TEXTURE_2D, fallback},
                     DeviceArray::interleaved(memory.data() + 2, glcuda::ElementType::float16,
                                              {width, 4}, 1));
        CHECK(read_device(memory.address + 2, image.bytes(), stream()) == image.read());
        const glcuda::GLImage handle{small, GL_RENDERBUFFER, fallback};
        glcuda::copy(stream(), Values<float>{{NAN}}.image({1}), handle);
        CHECK(std::isnan(read_floats(handle, {1})[0]));
    }
}

TEST_CASE("RGB bytes fill their region and no more, at heights around the kernel's blocks") {
    constexpr unsigned width = 33, tallest = 131;
    for (const unsigned height : {30U, 33U, 63U, 64U, 65U, 98U, 130U})
        for (const auto fallback : transports()) {
            const Image image{rgba8, {GL_TEXTURE_2D, width, tallest}};
            Bytes expected = pattern(std::size_t{4} * width * tallest, 1);
            image.write(expected);
            const Bytes bgr = pattern(std::size_t{3} * width * height, height);
            for (std::size_t i = 0; i < bgr.size() / 3; ++i)
                for (std::size_t c = 0; c < 4; ++c)
                    expected[4 * i + c] = c < 3 ? bgr[3 * i + 2 - c] : 255;
            const glcuda::RegisteredImage<> registered{image, GL_TEXTURE_2D, fallback};
            const Memory from{bgr}, back{expected};
            glcuda::DeviceArray array = from.image({width, height}, 3);
            array.bgr = true;
            const glcuda::ImageRegion region{registered, glcuda::Offset{0, 0}, {width, height}};
            glcuda::copy(stream(), array, region);
            CHECK(image.read() == expected);
            fill_words(back.address, std::size_t{width} * height, 0, stream());
            glcuda::copy(stream(), region, back.image({width, height}, 4));
            CHECK(back.bytes() == expected);
        }
}

TEST_SUITE_END();
