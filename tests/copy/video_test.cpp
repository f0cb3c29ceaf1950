// Video of every layout, against the equations of BT.709.
#include "helpers.hpp"

#include <glcuda/shared_image.hpp>

#include <cmath>
#include <random>

using namespace test;
using glcuda::BitAlignment;
using glcuda::DeviceArray;

namespace {

/// Where the samples of a frame of 6x4 lie, counted in samples.
struct VideoLayout {
    const char* name;
    glcuda::Extent chroma;
    std::ptrdiff_t y, y_step, u, v, chroma_step, chroma_pitch, size;
};

const VideoLayout video_layouts[] = {
    {"NV12", {3, 2}, 0, 1, 24, 25, 2, 6, 36}, {"NV21", {3, 2}, 0, 1, 25, 24, 2, 6, 36},
    {"I420", {3, 2}, 0, 1, 24, 30, 1, 3, 36}, {"YV12", {3, 2}, 0, 1, 30, 24, 1, 3, 36},
    {"NV16", {3, 4}, 0, 1, 24, 25, 2, 6, 48}, {"I422", {3, 4}, 0, 1, 24, 36, 1, 3, 48},
    {"YUYV", {3, 4}, 0, 2, 1, 3, 4, 12, 48},  {"UYVY", {3, 4}, 1, 2, 0, 2, 4, 12, 48},
    {"I444", {6, 4}, 0, 1, 24, 48, 1, 6, 72}, {"packed 4:4:4", {6, 4}, 0, 3, 1, 2, 3, 18, 72}};

template <class T> DeviceArray describe_video(const VideoLayout& layout, T* start) {
    const auto plane = [&](std::ptrdiff_t first, const glcuda::Extent& extent, std::ptrdiff_t step,
                           std::ptrdiff_t pitch) {
        DeviceArray array = DeviceArray::interleaved(start + first, extent, 1,
                                                     static_cast<std::size_t>(pitch) * sizeof(T));
        array.strides.x *= step;
        return array;
    };
    return DeviceArray::yuv(
        plane(layout.y, {6, 4}, layout.y_step, 6 * layout.y_step),
        plane(layout.u, layout.chroma, layout.chroma_step, layout.chroma_pitch),
        plane(layout.v, layout.chroma, layout.chroma_step, layout.chroma_pitch));
}

/// Two frames, which go to the two layers of an image and come back.
template <class T>
void check_video(const VideoLayout& layout, unsigned bits, BitAlignment alignment) {
    INFO(std::string{layout.name}, ", ", bits, " bits");
    const double step = std::ldexp(1, static_cast<int>(bits) - 8);
    const unsigned shift =
        alignment == BitAlignment::high ? 8 * static_cast<unsigned>(sizeof(T)) - bits : 0;
    std::mt19937 random{bits};
    std::vector<T> samples(static_cast<std::size_t>(2 * layout.size));
    for (T& sample : samples)
        sample = static_cast<T>(
            (static_cast<unsigned>(100 * step) + random() % static_cast<unsigned>(50 * step))
            << shift);

    Floats expected;
    for (std::ptrdiff_t i = 0; i < 48; ++i) {
        const std::ptrdiff_t x = i % 6, y = i / 6 % 4, frame = i / 24 * layout.size;
        const std::ptrdiff_t chroma = frame + x * layout.chroma.width / 6 * layout.chroma_step +
                                      y * layout.chroma.height / 4 * layout.chroma_pitch;
        const auto at = [&](std::ptrdiff_t index) {
            return (samples[static_cast<std::size_t>(index)] >> shift) / step;
        };
        const double luma = (at(frame + layout.y + i % 24 * layout.y_step) - 16) / 219;
        const double red = luma + 1.5748 * (at(chroma + layout.v) - 128) / 224,
                     blue = luma + 1.8556 * (at(chroma + layout.u) - 128) / 224;
        for (const double value : {red, (luma - 0.2126 * red - 0.0722 * blue) / 0.7152, blue})
            expected.push_back(static_cast<float>(value));
    }

    const Values<T> given{samples}, back{std::vector<T>(samples.size())};
    const glcuda::SharedImage<> image{
        {6, 4, 2}, GL_RGBA32F, {GL_TEXTURE_2D_ARRAY}, transports()[0]};
    glcuda::copy(stream(), describe_video(layout, given.data()).with_bits(bits, alignment).batch(2),
                 image);
    const Bytes texels = read_texture(image.gl_handle(), {GL_RGBA32F, GL_RGB, GL_FLOAT, 3, 4},
                                      std::size_t{48} * 12, GL_TEXTURE_2D_ARRAY);
    Floats found(expected.size());
    std::memcpy(found.data(), texels.data(), texels.size());
    CHECK(near(found, expected, 2e-6F));
    glcuda::copy(stream(), image,
                 describe_video(layout, back.data()).with_bits(bits, alignment).batch(2));
    CHECK(back.values() == samples);
}

} // namespace

TEST_SUITE_BEGIN("copy");

TEST_CASE(
    "video of every layout and depth gives BT.709's colours, and comes back sample for sample") {
    for (const VideoLayout& layout : video_layouts) {
        check_video<unsigned char>(layout, 8, BitAlignment::high);
        for (const unsigned bits : {10U, 12U, 16U})
            for (const BitAlignment alignment : {BitAlignment::high, BitAlignment::low})
                check_video<unsigned short>(layout, bits, alignment);
    }
}

TEST_CASE("RGBA bytes give the same video in one pass as floats do in two, at odd sizes too") {
    const auto check = [](const glcuda::Extent& size, const glcuda::Extent& chroma, auto sample,
                          unsigned bits) {
        using Sample = decltype(sample);
        INFO(size.width, "x", size.height, ", chroma ", chroma.width, "x", chroma.height);
        const std::size_t luma = std::size_t{size.width} * size.height,
                          all = luma + std::size_t{2} * chroma.width * chroma.height;
        const Memory texels{pattern(8 * luma, size.width)};
        const auto video_of = [&](GLenum format) {
            const glcuda::Extent layers{size.width, size.height, 2};
            const glcuda::SharedImage<> image{
                layers, format, {GL_TEXTURE_2D_ARRAY}, transports()[0]};
            const Values<Sample> frames{std::vector<Sample>(2 * all + 1)};
            const DeviceArray video =
                DeviceArray::yuv(DeviceArray::planar(frames.data(), size, 1),
                                 DeviceArray::planar(frames.data() + luma, chroma, 2))
                    .with_bits(bits)
                    .batch(2, static_cast<std::ptrdiff_t>(all * sizeof(Sample)));
            glcuda::copy(stream(), texels.image(layers, 4), image);
            glcuda::copy(stream(), image, video);
            Floats codes;
            for (const Sample word : frames.values())
                codes.push_back(static_cast<float>(word >> (8 * sizeof(Sample) - bits)));
            return codes;
        };
        CHECK(near(video_of(GL_RGBA8), video_of(GL_RGBA32F), 1.01F));
    };
    for (const glcuda::Extent size : {glcuda::Extent{1, 1}, {7, 5}, {64, 32}, {131, 34}}) {
        const unsigned across = (size.width + 1) / 2, up = (size.height + 1) / 2;
        for (const glcuda::Extent chroma :
             {size, {across, size.height}, {across, up}, {size.width, up}}) {
            check(size, chroma, std::uint8_t{}, 8);
            check(size, chroma, std::uint16_t{}, 12);
        }
    }
}

TEST_CASE("deeper video than P010 keeps every bit, even if its depth is not given") {
    const Values<unsigned short> frame{{0x8000, 0x8001, 0x8010, 0x8000, 0x8000, 0x8000}};
    const glcuda::SharedImage<> image{{2, 2}, GL_R32F, transports()[0]};
    glcuda::copy(stream(), DeviceArray::yuv(frame.data(), nullptr, {2, 2}), image);
    const Floats grey = read_floats(image, {2, 2});
    CHECK(near({(grey[1] - grey[0]) * 219 * 256, (grey[2] - grey[0]) * 219 * 256}, {1, 16}, 0.01F));
}

TEST_CASE("NV12 of odd width has whole pairs in each row of chroma") {
    Bytes red(20, 63);
    for (int i = 0; i < 6; ++i) red.insert(red.end(), {102, 240});
    const Memory frame{red};
    const glcuda::SharedImage<> image{{5, 4}, GL_R8, transports()[0]};
    glcuda::copy(stream(), DeviceArray::yuv(frame.data(), nullptr, {5, 4}), image);
    CHECK(near(read_floats(image, {5, 4}), Floats(20, 1), 0.01F));
}

TEST_CASE("4:2:2 of odd height can be flipped, and its chroma is the mean of two texels") {
    const Values<float> colours{{1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 1, 1}};
    const glcuda::SharedImage<> image{{2, 3}, GL_RGBA8, transports()[0]};
    glcuda::copy(stream(), colours.image({2, 3}, 3), image);
    const Memory y{Bytes(6)}, uv{Bytes(6)};
    glcuda::copy(stream(), image, DeviceArray::yuv(y.image({2, 3}), uv.image({1, 3}, 2)).flipped());
    CHECK(y.values() == Bytes{235, 235, 16, 16, 63, 32});
    CHECK(uv.values() == Bytes{128, 128, 128, 128, 171, 179});
}

TEST_CASE("planes that make no video frame are refused") {
    const Memory y{Bytes(24)}, uv{Bytes(48)};
    const glcuda::SharedImage<> image{{6, 4}, GL_RGBA8, transports()[0]};
    CHECK_ERROR(invalid_argument, ("6x4", "2x2"),
                DeviceArray::yuv(y.image({6, 4}), uv.image({2, 2}, 2)));
    CHECK_ERROR(invalid_argument, ("same type, size"),
                DeviceArray::yuv(y.image({6, 4}), uv.image({3, 2}), uv.image({3, 4})));
    const DeviceArray aliased =
        DeviceArray::yuv(y.image({6, 4}), uv.image({3, 2}), uv.image({3, 2}));
    CHECK_ERROR(invalid_argument, ("same address"), glcuda::copy(stream(), image, aliased));
    CHECK_ERROR(invalid_argument, ("10 bits", "uint8"),
                glcuda::copy(stream(), aliased.with_bits(10), image));
}

TEST_SUITE_END();
