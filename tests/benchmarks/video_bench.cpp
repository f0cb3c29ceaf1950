// 4K video frames of each layout, to and from a registered texture, over a raw RGBA8 copy.
#include "compare.hpp"

#include <glcuda/copy.hpp>

using namespace bench;
using namespace test;
using glcuda::DeviceArray;

namespace {

constexpr unsigned width = 3840, height = 2160;
constexpr Shape frame{GL_TEXTURE_2D, width, height};
constexpr std::size_t luma = std::size_t{width} * height;

/// Offsets and steps count samples.
struct Layout {
    unsigned bits;
    glcuda::Extent chroma;
    std::size_t y_at, y_step, u_at, v_at, chroma_step;

    [[nodiscard]] DeviceArray in(const DeviceMemory& memory) const {
        const auto type = bits > 8 ? glcuda::ElementType::uint16 : glcuda::ElementType::uint8;
        const auto plane = [&](std::size_t at, std::size_t step, const glcuda::Extent& size) {
            DeviceArray array = DeviceArray::interleaved(memory.as<char>() + at * size_of(type),
                                                         type, size, static_cast<unsigned>(step));
            array.channels = 1;
            return array;
        };
        return DeviceArray::yuv(plane(y_at, y_step, {width, height}),
                                plane(u_at, chroma_step, chroma), plane(v_at, chroma_step, chroma),
                                glcuda::YuvMatrix::bt709, glcuda::YuvRange::full)
            .with_bits(bits);
    }
};

/// A level of grey goes from one texture to the video and on to another. One of the two is timed.
void video(benchmark::State& state, const Layout& layout) {
    const Image first{rgba8, frame}, second{rgba8, frame}, theirs{rgba8, frame};
    const glcuda::RegisteredImage<> from{first, GL_TEXTURE_2D}, to{second, GL_TEXTURE_2D};
    const DeviceMemory memory{6 * luma}, rgba{4 * luma};
    const DeviceArray array = layout.in(memory);
    const Buffer token{4};
    Raw raw{theirs, 0};
    unsigned grey = 0, stamp = 0;
    const auto paint = [&] {
        const unsigned word = (grey = (grey + 37) % 256) * 0x01010101U;
        glClearTexImage(first, 0, GL_RGBA, GL_UNSIGNED_BYTE, &word);
        fill_words(rgba.address, luma, word, stream());
    };
    const auto verdict = [&](const Image& image) {
        unsigned char found[4] = {};
        glGetTextureSubImage(image, 0, width - 1, height - 1, 0, 1, 1, 1, GL_RGBA, GL_UNSIGNED_BYTE,
                             4, found);
        const bool right = found[0] == grey && found[2] == grey;
        paint();
        return right ? stamp : 0;
    };
    const auto timed = [&](const std::function<void()>& transfer) {
        return each_frame([&, transfer](unsigned number) {
            transfer();
            gl_reads(token);
            stamp = number;
        });
    };
    const auto down = [&] { glcuda::copy(stream(), from, array); };
    const auto up = [&] { glcuda::copy(stream(), array, to); };
    const auto by_hand = [&] {
        raw.map();
        copy_rgba8(raw.array(), rgba.address, {width, height}, true);
        raw.unmap();
    };
    const auto after_down = [&] {
        up();
        const unsigned result = verdict(second);
        down();
        return result;
    };
    paint();
    compare_with_first(state, {{"raw", timed(by_hand), [&] { return verdict(theirs); }, 30},
                               {"down", timed(down), after_down, 30},
                               {"up", timed(up), [&] { return verdict(second); }, 30}});
}

constexpr glcuda::Extent quarter{width / 2, height / 2}, half{width / 2, height},
    whole{width, height};

} // namespace

COMPARISON(video_nv12) { video(state, {8, quarter, 0, 1, luma, luma + 1, 2}); }
COMPARISON(video_nv21) { video(state, {8, quarter, 0, 1, luma + 1, luma, 2}); }
COMPARISON(video_i420) { video(state, {8, quarter, 0, 1, luma, luma / 4 * 5, 1}); }
COMPARISON(video_yv12) { video(state, {8, quarter, 0, 1, luma / 4 * 5, luma, 1}); }
COMPARISON(video_yuyv) { video(state, {8, half, 0, 2, 1, 3, 4}); }
COMPARISON(video_uyvy) { video(state, {8, half, 1, 2, 0, 2, 4}); }
COMPARISON(video_444) { video(state, {8, whole, 0, 1, luma, 2 * luma, 1}); }
COMPARISON(video_p010) { video(state, {10, quarter, 0, 1, luma, luma + 1, 2}); }
COMPARISON(video_422_12_bits) { video(state, {12, half, 0, 1, luma, luma / 2 * 3, 1}); }
COMPARISON(video_444_16_bits) { video(state, {16, whole, 0, 1, luma, 2 * luma, 1}); }
