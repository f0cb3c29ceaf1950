// 4K frames between device memory and a texture. Each frame carries a byte of its stamp.
#include "compare.hpp"

#include <glcuda/copy.hpp>

#include <cmath>
#include <cstring>

using namespace bench;
using namespace test;
using glcuda::DeviceArray;

namespace {

constexpr unsigned width = 3840, height = 2160;
constexpr std::size_t row = std::size_t{4} * width, rgba_bytes = row * height;
constexpr Shape frame{GL_TEXTURE_2D, width, height};

/// Frames that end with the image and the array agreeing on a level of grey. Painting the source
/// is no part of the job, so it happens while the last result is being checked.
class Job {
public:
    Job(const PixelFormat& format, bool to_image, bool of_floats, bool video = false)
        : image{format, frame}, upload_{to_image}, floats_{of_floats}, video_{video} {
        paint();
    }

    Variant variant(const char* name, const std::function<void()>& transfer, unsigned frames = 50) {
        const auto run = each_frame([this, transfer](unsigned stamp) {
            transfer();
            gl_reads(token_);
            stamp_ = stamp;
        });
        return {name, run, [this] { return arrived() ? stamp_ : 0; }, frames};
    }

    Image image;
    DeviceMemory memory{3 * rgba_bytes};

private:
    void paint() {
        grey_ = (grey_ + 37) % 256;
        const float value = static_cast<float>(grey_) / 255;
        unsigned word = grey_ * 0x01010101U;
        if (floats_) std::memcpy(&word, &value, 4);
        const float colour[4] = {value, value, value, value};
        if (upload_) fill_words(memory.address, 3 * rgba_bytes / 4, word, stream());
        else glClearTexImage(image, 0, image.format.format, GL_FLOAT, colour);
        if (video_) fill_words(memory.address + rgba_bytes, rgba_bytes / 32, 0x80808080, stream());
    }

    /// Looks at the last texel.
    bool arrived() {
        float value = 0;
        if (upload_) {
            glGetTextureSubImage(image, 0, width - 1, height - 1, 0, 1, 1, 1, GL_RED, GL_FLOAT, 4,
                                 &value);
        } else {
            const Bytes last = read_device(memory.address + rgba_bytes - 4, 4, stream());
            value = static_cast<float>(last[0]) / 255;
            if (floats_) std::memcpy(&value, last.data(), 4);
        }
        const bool right = std::lround(value * 255) == grey_;
        paint();
        return right;
    }

    bool upload_, floats_, video_;
    unsigned grey_ = 0, stamp_ = 0;
    Buffer token_{4};
};

void against_pinned(benchmark::State& state, glcuda::Fallback fallback, unsigned frames) {
    Job ours{rgba8, true, false}, theirs{rgba8, true, false};
    const glcuda::RegisteredImage<> registered{ours.image, GL_TEXTURE_2D,
                                               glcuda::Access::write_discard, fallback};
    const PinnedMemory host{rgba_bytes};
    const auto mapped = [&] {
        const auto mapping = registered.map(stream());
        copy_rgba8(mapping.view().array(), ours.memory.address, {width, height}, true);
    };
    const auto pinned = [&] {
        cuMemcpyDtoHAsync(host.data, theirs.memory.address, rgba_bytes, stream());
        cuStreamSynchronize(stream());
        glTextureSubImage2D(theirs.image, 0, 0, 0, width, height, GL_RGBA, GL_UNSIGNED_BYTE,
                            host.data);
    };
    compare(state, {ours.variant("glcuda", mapped, frames), theirs.variant("pinned", pinned, 8)});
}

/// glcuda::copy of `layout`, against the raw RGBA8 array copy in the same direction.
void against_raw(benchmark::State& state, const PixelFormat& format, bool upload,
                 DeviceArray layout) {
    const bool floats = layout.type == glcuda::ElementType::float32,
               video = layout.chroma.data != nullptr;
    Job as_it_is{format, upload, floats, video}, to_register{format, upload, floats, video},
        theirs{rgba8, upload, false};
    const auto copies = [&](const Job& job, const auto& image) {
        DeviceArray array = layout;
        array.data = job.memory.as<char>() + reinterpret_cast<std::uintptr_t>(layout.data);
        if (video) array.chroma.data = job.memory.as<char>() + rgba_bytes;
        return
            [list = std::vector{upload ? glcuda::Copy{array, image} : glcuda::Copy{image, array}}] {
                glcuda::copy(stream(), list);
            };
    };
    Raw raw{theirs.image, 0};
    const auto raw_copy = [&] {
        raw.map();
        copy_rgba8(raw.array(), theirs.memory.address, {width, height}, upload);
        raw.unmap();
    };
    std::vector variants{
        theirs.variant("raw", raw_copy),
        as_it_is.variant("gl_image",
                         copies(as_it_is, glcuda::GLImage{as_it_is.image, GL_TEXTURE_2D}))};
    if (format.format != GL_DEPTH_COMPONENT)
        variants.push_back(to_register.variant(
            "registered",
            copies(to_register, glcuda::RegisteredImage<>{to_register.image, GL_TEXTURE_2D})));
    compare_with_first(state, variants);
}

DeviceArray bytes(unsigned channels) {
    return DeviceArray::interleaved<void>(nullptr, glcuda::ElementType::uint8, {width, height},
                                          channels);
}
DeviceArray planes(unsigned channels) {
    return DeviceArray::planar<void>(nullptr, glcuda::ElementType::float32, {width, height},
                                     channels);
}

/// `x[..., :3]` of four channels.
DeviceArray three_of_four() {
    DeviceArray array = bytes(4);
    array.channels = 3;
    return array;
}

/// `x[:, ::2, ::2]` of planes of bytes.
DeviceArray every_other() {
    DeviceArray array = DeviceArray::planar<void>(nullptr, glcuda::ElementType::uint8,
                                                  glcuda::Extent{2 * width, 2 * height}, 3);
    array.extent = {width, height};
    array.strides.x *= 2, array.strides.y *= 2;
    return array;
}

/// Its luma ends where `Job` looks, and its chroma follows.
DeviceArray nv12() {
    return DeviceArray::yuv(reinterpret_cast<unsigned char*>(rgba_bytes / 4 * 3), nullptr,
                            {width, height}, 0, glcuda::YuvMatrix::bt709, glcuda::YuvRange::full);
}

constexpr PixelFormat rgb8{GL_RGB8, GL_RGB, GL_UNSIGNED_BYTE, 3, 1},
    depth32f{GL_DEPTH_COMPONENT32F, GL_DEPTH_COMPONENT, GL_FLOAT, 1, 4};

} // namespace

COMPARISON(mapped_4k) { against_pinned(state, glcuda::Fallback::never, 50); }
COMPARISON(fallback_4k) { against_pinned(state, glcuda::Fallback::always, 8); }

COMPARISON(copy_rgba8_up) { against_raw(state, rgba8, true, bytes(4)); }
COMPARISON(copy_rgba8_down) { against_raw(state, rgba8, false, bytes(4)); }
COMPARISON(copy_rgb8_up) { against_raw(state, rgba8, true, bytes(3)); }
COMPARISON(copy_rgb8_flipped_up) { against_raw(state, rgba8, true, bytes(3).flipped()); }
COMPARISON(copy_planar_float_up) { against_raw(state, rgba8, true, planes(3)); }
COMPARISON(copy_planar_float_up_to_rgba32f) { against_raw(state, rgba32f, true, planes(3)); }

COMPARISON(copy_planar_float_down) { against_raw(state, rgba8, false, planes(3)); }
COMPARISON(copy_rgb8_up_to_rgb8) { against_raw(state, rgb8, true, bytes(3)); }
COMPARISON(copy_three_of_four_up) { against_raw(state, rgba8, true, three_of_four()); }
COMPARISON(copy_three_of_four_down) { against_raw(state, rgba8, false, three_of_four()); }
COMPARISON(copy_every_other_up) { against_raw(state, rgba8, true, every_other()); }
COMPARISON(copy_nv12_up) { against_raw(state, rgba8, true, nv12()); }
COMPARISON(copy_nv12_down) { against_raw(state, rgba8, false, nv12()); }
COMPARISON(copy_depth32f_down) { against_raw(state, depth32f, false, planes(1)); }

COMPARISON(depth_and_surface) {
    const Image depth{depth32f, frame}, colour{r32ui, frame};
    const glcuda::GLImage read{depth, GL_TEXTURE_2D};
    const glcuda::RegisteredImage<unsigned> written{colour, GL_TEXTURE_2D};
    const Buffer token{4};
    const auto corner = [&] {
        unsigned word = 0;
        glGetTextureSubImage(colour, 0, width - 1, height - 1, 0, 1, 1, 1, GL_RED_INTEGER,
                             GL_UNSIGNED_INT, 4, &word);
        return word;
    };
    const float zero = 0;
    glClearTexImage(depth, 0, GL_DEPTH_COMPONENT, GL_FLOAT, &zero);
    const auto both = each_frame([&](unsigned stamp) {
        if (const auto mapping = glcuda::map(stream(), read, written)) {
            const auto [from, to] = mapping.views();
            shade(to.surface(), from.texture(), width, height, stamp);
        }
        gl_reads(token);
    });
    const auto alone = each_frame([&](unsigned stamp) {
        if (const auto mapping = written.map(stream()))
            shade(mapping.view().surface(), 0, width, height, stamp);
        gl_reads(token);
    });
    compare(state, {{"both", both, corner}, {"surface", alone, corner}});
}

// In a new CUDA context, which loads the kernel anew. CUDA_CACHE_DISABLE=1 makes the JIT cache
// cold.
COMPARISON(first_copy) {
    while (state.KeepRunning()) {
        if (!state.counters.empty()) continue;
        const OwnContext fresh;
        const Image image;
        const DeviceMemory memory{140};
        const glcuda::RegisteredImage<> registered{image, GL_TEXTURE_2D};
        const auto start = Clock::now();
        glcuda::copy(nullptr, DeviceArray::planar(memory.as<unsigned char>(), {7, 5}, 4),
                     registered);
        state.counters["ms"] = microseconds(Clock::now() - start) / 1000;
    }
}

COMPARISON(copies_in_a_batch) {
    const Image atlas{r32ui, {GL_TEXTURE_2D, 1600, 1600}};
    const glcuda::RegisteredImage<> image{atlas, GL_TEXTURE_2D};
    const DeviceMemory memory{std::size_t{40'000} * 256};
    const auto tiles = [&](const char* name, unsigned count) {
        std::vector<glcuda::Copy> copies;
        for (unsigned i = 0; i < count; ++i)
            copies.emplace_back(
                DeviceArray::planar(memory.as<unsigned>() + std::size_t{64} * i, {8, 8}, 1),
                glcuda::ImageRegion{image, glcuda::Offset{i % 200 * 8, i / 200 * 8}, {8, 8}});
        const auto run = each_frame([&memory, copies](unsigned stamp) {
            fill_words(memory.address, 1, stamp, stream());
            glcuda::copy(stream(), copies);
        });
        return Variant{name, run, [&] { return first_word(atlas.read()); }, 3};
    };
    compare(state, {tiles("40000", 40'000), tiles("4000", 4000), tiles("400", 400)});
}
