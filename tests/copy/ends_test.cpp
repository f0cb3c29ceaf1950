// What is at GL's end of a copy: buffers, framebuffers, views and batches.
#include "helpers.hpp"

#include <glcuda/shared_buffer.hpp>
#include <glcuda/shared_image.hpp>

#include <numeric>

using namespace test;
using glcuda::DeviceArray;

TEST_SUITE_BEGIN("copy");

TEST_CASE("an array of any strides goes to a buffer at an offset, and comes back") {
    for (const auto fallback : transports()) {
        const Buffer buffer{Bytes(32, 9)};
        const glcuda::RegisteredBuffer<> vertices{buffer, fallback};
        const Values<short> planes{{1, 2, 3, 4, 5, 6}}, back{std::vector<short>(16)};
        glcuda::copy(stream(), DeviceArray::planar(planes.data(), {3}, 2), {vertices, 2});
        glcuda::copy(stream(), vertices, DeviceArray::linear(back.data(), 8));
        CHECK(back.values() ==
              std::vector<short>{0x909, 1, 4, 2, 5, 3, 6, 0x909, 0, 0, 0, 0, 0, 0, 0, 0});
        CHECK(read_buffer(buffer)[4] == 4);
        CHECK_ERROR(out_of_range, ("32 bytes", "offset 2"),
                    glcuda::copy(stream(), DeviceArray::linear(back.data(), 16), {vertices, 2}));
    }
}

TEST_CASE("a buffer's element type and overlapping writes are checked") {
    const glcuda::SharedBuffer<float> buffer{4, transports()[0]};
    const Values<double> doubles{{1, 2}};
    const Values<float> floats{{1, 2}};
    const auto two = DeviceArray::linear(floats.data(), 2);
    CHECK_ERROR(wrong_type, ("float32", "float64"),
                glcuda::copy(stream(), DeviceArray::linear(doubles.data(), 2), buffer));
    CHECK_ERROR(invalid_argument, ("same"),
                glcuda::copy(stream(), {{two, buffer}, {two, {buffer, 4}}}));
}

TEST_CASE("a framebuffer's colour and depth are whatever is attached now") {
    Image colour{rgba8, {GL_RENDERBUFFER, 2, 1}};
    const Image depth{{GL_DEPTH_COMPONENT24, GL_DEPTH_COMPONENT, GL_FLOAT, 1, 4},
                      {GL_RENDERBUFFER, 2, 1}};
    const Image layers{rgba8, {GL_TEXTURE_2D_ARRAY, 4, 2, 3, 2}};
    const Framebuffer bound{colour, GL_RENDERBUFFER};
    const glcuda::GLFramebuffer framebuffer{bound, transports()[0]};
    const Memory texels{pattern(8, 1)}, back{Bytes(8)};
    CHECK_ERROR(no_storage, ("no depth"), framebuffer.depth());
    CHECK_ERROR(no_storage, ("attachment 1"), framebuffer.color(1));
    glFramebufferRenderbuffer(GL_FRAMEBUFFER, GL_DEPTH_ATTACHMENT, GL_RENDERBUFFER, depth);
    glClearColor(1, 0, 1, 0);
    glClearDepth(0.25);
    glClear(GL_COLOR_BUFFER_BIT | GL_DEPTH_BUFFER_BIT);
    const glcuda::GLImage first = framebuffer.color();
    glcuda::copy(stream(), first, back.image({2, 1}, 4));
    CHECK(back.bytes() == filled(8, 0x00FF00FF));
    glFramebufferTextureLayer(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, layers, 1, 2);
    glcuda::copy(stream(), texels.image({2, 1}, 4), first);
    const Bytes level = layers.read(1);
    CHECK(Bytes(level.begin() + 16, level.end()) == pattern(8, 1));
    CHECK(near(read_floats(framebuffer.depth(), {2, 1}), {0.25, 0.25}));
    glClearDepth(1);
    CHECK_ERROR(no_such_object, (), glcuda::GLFramebuffer{9999, transports()[0]}.color());
    CHECK_ERROR(no_storage, ("no window"), glcuda::GLFramebuffer{0, transports()[0]}.color());
}

TEST_CASE("depth is read and a surface written in one mapping") {
    for (const auto fallback : transports()) {
        const Image depth{{GL_DEPTH_COMPONENT32F, GL_DEPTH_COMPONENT, GL_FLOAT, 1, 4}}, colour;
        const glcuda::GLImage read_only{depth, GL_TEXTURE_2D, fallback};
        const glcuda::RegisteredImage<uchar4> written{colour, GL_TEXTURE_2D, fallback};
        for (const unsigned half_or_one : {0x3F000000U, 0x3F800000U}) {
            depth.write(filled(140, half_or_one));
            if (const auto mapping = glcuda::map(stream(), read_only, written)) {
                const auto [from, to] = mapping.views();
                write_array(to.array(), read_array(from.array(), 4, stream()), stream());
            }
            CHECK(colour.read() == filled(140, half_or_one));
        }
    }
}

TEST_CASE("a batch goes to layers, to a list and to the tiles of an atlas") {
    constexpr PixelFormat r32f{GL_R32F, GL_RED, GL_FLOAT, 1, 4};
    const Values<float> source{{1, 2, 3, 4, 5, 6}}, back{Floats(6)};
    const DeviceArray three = source.image({2, 1}).batch(3);
    const Image layers{r32f, {GL_TEXTURE_2D_ARRAY, 2, 1, 3}}, atlas{r32f, {GL_TEXTURE_2D, 4, 2}};
    atlas.write(Bytes(32));
    std::vector<Image> images;
    std::vector<glcuda::GLImage> list(3);
    for (auto& handle : list)
        handle = handle_of(images.emplace_back(r32f, Shape{GL_TEXTURE_2D, 2, 1}));
    const glcuda::RegisteredImage<> tiles{atlas, GL_TEXTURE_2D, transports()[0]};
    glcuda::copy(stream(),
                 {{three, handle_of(layers, GL_TEXTURE_2D_ARRAY)}, {three, list}, {three, tiles}});
    CHECK(layers.read() == source.bytes());
    CHECK(read_floats(list[2], {2, 1}) == Floats{5, 6});
    CHECK(read_floats(tiles, {4, 2}) == Floats{1, 2, 3, 4, 5, 6, 0, 0});
    glcuda::copy(stream(), tiles, back.image({2, 1}).batch(3));
    CHECK(back.values() == source.values());
    list.pop_back();
    CHECK_ERROR(out_of_range, ("3 images", "list has 2"), glcuda::copy(stream(), three, list));
    CHECK_ERROR(out_of_range, ("grid"),
                glcuda::copy(stream(), source.image({3, 1}).batch(2), tiles));
}

TEST_CASE("a thousand separate tiles go in one batch, beside a graph of the same") {
    const glcuda::SharedImage<unsigned> atlas{{40, 25}, GL_R32UI, transports()[0]};
    Words numbers(1000);
    std::iota(numbers.begin(), numbers.end(), 1);
    const Values<unsigned> source{numbers}, back{Words(1000)};
    const auto mapping = atlas.map(stream());
    std::vector<glcuda::Copy> up, down;
    for (unsigned i = 0; i < 1000; ++i) {
        const glcuda::ImageRegion texel{atlas.view(), {i % 40, i / 40}, {1, 1}};
        up.emplace_back(DeviceArray::interleaved(source.data() + i, {1, 1}, 1), texel);
        down.emplace_back(texel, DeviceArray::interleaved(back.data() + i, {1, 1}, 1));
    }
    glcuda::copy(stream(), up);
    CHECK(read_array(mapping.view().array(), 4, stream()) == source.bytes());
    const Capture capture;
    glcuda::copy(capture.stream.get(), down);
    REQUIRE(capture.replay(2));
    CHECK(back.values() == numbers);
}

TEST_CASE("two handles to one image in a batch are one image") {
    const Image image{{GL_RGB8, GL_RGB, GL_UNSIGNED_BYTE, 3, 1}, {GL_TEXTURE_2D, 2, 1}};
    const Memory left{{1, 2, 3}}, right{{4, 5, 6}};
    glcuda::copy(stream(), {{left.image({1, 1}, 3), {handle_of(image), {0, 0}, {1, 1}}},
                            {right.image({1, 1}, 3), {handle_of(image), {1, 0}, {1, 1}}}});
    CHECK(image.read() == Bytes{1, 2, 3, 4, 5, 6});
}

TEST_CASE("sizes may be signed, and a negative one is refused") {
    const Image image;
    const Memory source{pattern(140, 1)};
    for (int width : {7, -7}) {
        const auto array = DeviceArray::interleaved(source.data(), {width, image.shape.height}, 4);
        if (width > 0) glcuda::copy(stream(), array, handle_of(image));
        else
            CHECK_ERROR(invalid_argument, ("negative"),
                        glcuda::copy(stream(), array, handle_of(image)));
    }
    CHECK(image.read() == source.bytes());
}

TEST_CASE("a span is the source of a copy to a buffer, or to an image that it covers") {
    const Memory source{pattern(140, 1)};
    const glcuda::MappedSpan<const unsigned char> span{source.data(), 140};
    const Buffer buffer{140};
    const Image image;
    glcuda::copy(stream(), span, glcuda::RegisteredBuffer<>{buffer, transports()[0]});
    CHECK(read_buffer(buffer) == source.bytes());
    glcuda::copy(stream(), DeviceArray::interleaved(span, {7, 5}, 4), handle_of(image));
    CHECK(image.read() == source.bytes());
    CHECK_ERROR(out_of_range, ("140 bytes", "139"),
                DeviceArray::planar(span.subspan(1), {7, 5}, 4));
}

TEST_SUITE_END();
