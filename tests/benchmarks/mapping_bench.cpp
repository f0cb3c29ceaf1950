// Registered and shared resources, beside the driver's own calls.
#include "compare.hpp"

#include <glcuda/shared_buffer.hpp>
#include <glcuda/shared_image.hpp>

#include <deque>

using namespace bench;
using namespace test;
using glcuda::RegisteredBuffer;
using glcuda::SharedBuffer;

namespace {

constexpr std::size_t many = 64;

template <class Resource> auto one_at_a_time(const Resource& buffer) {
    return each_frame([&buffer](unsigned stamp) {
        if (const auto mapping = buffer.map(stream()))
            write_word(mapping.view().device_ptr(), stamp, stream());
        gl_reads(buffer.gl_handle());
    });
}

template <class Resource> auto in_one_batch(const std::vector<Resource>& buffers) {
    return each_frame([&buffers](unsigned stamp) {
        if (const auto mapping = glcuda::map(stream(), buffers))
            for (const auto view : mapping) write_word(view.device_ptr(), stamp, stream());
        gl_reads(buffers.back().gl_handle());
    });
}

/// Maps them all at once or one by one, and calls `use(index)` on each.
void map_raw(std::vector<CUgraphicsResource>& handles, bool batched,
             const std::function<void(std::size_t)>& use) {
    const auto count = static_cast<unsigned>(batched ? handles.size() : 1);
    for (std::size_t first = 0; first < handles.size(); first += count) {
        cuGraphicsMapResources(count, &handles[first], stream());
        for (std::size_t i = first; i < first + count; ++i) use(i);
        cuGraphicsUnmapResources(count, &handles[first], stream());
    }
}

struct RawBuffers {
    RawBuffers() {
        for (std::size_t i = 0; i < many; ++i)
            handles.push_back(raw.emplace_back(buffers.emplace_back(4096)).handle);
    }

    auto frames(bool batched) {
        return each_frame([this, batched](unsigned stamp) {
            map_raw(handles, batched,
                    [&](std::size_t i) { write_word(raw[i].pointer(), stamp, stream()); });
            gl_reads(buffers.back());
        });
    }

    std::vector<Buffer> buffers;
    std::deque<Raw> raw;
    std::vector<CUgraphicsResource> handles;
};

void fallback_buffer(benchmark::State& state, bool reads) {
    constexpr GLsizeiptr size = 64 << 20;
    const Buffer ours{size}, theirs{size};
    const RegisteredBuffer<> staged{
        ours, reads ? glcuda::Access::read_write : glcuda::Access::write_discard,
        glcuda::Fallback::always};
    const DeviceMemory device{size};
    const PinnedMemory host{size};
    const auto by_hand = each_frame([&](unsigned stamp) {
        if (reads) {
            glGetNamedBufferSubData(theirs, 0, size, host.data);
            cuMemcpyHtoDAsync(device.address, host.data, size, stream());
        }
        write_word(device.address, stamp, stream());
        cuMemcpyDtoHAsync(host.data, device.address, size, stream());
        cuStreamSynchronize(stream());
        glNamedBufferSubData(theirs, 0, size, host.data);
        gl_reads(theirs);
    });
    compare(state, {{"glcuda", one_at_a_time(staged), seen_by_gl, 4},
                    {"by_hand", by_hand, seen_by_gl, 4}});
}

} // namespace

COMPARISON(one_buffer) {
    const Buffer ours{4096}, theirs{4096};
    const RegisteredBuffer<> registered{ours};
    Raw raw{theirs};
    const auto raw_frames = each_frame([&](unsigned stamp) {
        raw.map();
        write_word(raw.pointer(), stamp, stream());
        raw.unmap();
        gl_reads(theirs);
    });
    compare(state, {{"glcuda", one_at_a_time(registered), seen_by_gl, 300},
                    {"raw", raw_frames, seen_by_gl, 300}});
}

// Map, view and unmap alone, in bursts too short to fill the driver's queues.
COMPARISON(one_buffer_host_time) {
    const Buffer ours{4096}, theirs{4096};
    const RegisteredBuffer<> registered{ours};
    Raw raw{theirs};
    std::vector<double> our_times, raw_times;
    std::size_t allocated = 0;
    while (state.KeepRunning())
        for (int i = 0; i < 400; ++i) {
            if (i % 4 == 0) drain();
            const std::size_t before = allocations();
            const auto start = Clock::now();
            CUdeviceptr address = 0;
            const bool use_raw = (i + i / 4) % 2 == 0;
            if (use_raw) {
                raw.map();
                address = raw.pointer();
                raw.unmap();
            } else if (const auto mapping = registered.map(stream())) {
                address = mapping.view().device_ptr();
            }
            const double time = microseconds(Clock::now() - start);
            allocated += use_raw ? 0 : allocations() - before;
            (use_raw ? raw_times : our_times).push_back(time);
            if (address == 0) return fail(state, "no pointer");
        }
    state.counters = {{"glcuda_us", median(our_times)},
                      {"raw_us", median(raw_times)},
                      {"allocations", static_cast<double>(allocated)}};
}

COMPARISON(many_buffers) {
    std::vector<Buffer> buffers;
    std::vector<RegisteredBuffer<>> registered;
    for (std::size_t i = 0; i < many; ++i) registered.emplace_back(buffers.emplace_back(4096));
    RawBuffers raw;
    compare(state, {{"glcuda", in_one_batch(registered), seen_by_gl},
                    {"raw_batch", raw.frames(true), seen_by_gl},
                    {"raw_each", raw.frames(false), seen_by_gl, 3}});
}

// GL cannot upload to these, so there is nothing to hold back.
COMPARISON(many_immutable_buffers) {
    std::vector<Buffer> buffers;
    std::vector<RegisteredBuffer<>> registered;
    for (std::size_t i = 0; i < many; ++i) {
        glNamedBufferStorage(buffers.emplace_back(0), 4096, nullptr, 0);
        registered.emplace_back(buffers.back());
    }
    RawBuffers raw;
    compare(state, {{"glcuda", in_one_batch(registered), seen_by_gl},
                    {"raw_batch", raw.frames(true), seen_by_gl}});
}

COMPARISON(many_textures) {
    const Buffer token{4};
    std::deque<Image> ours, theirs;
    std::vector<glcuda::RegisteredImage<unsigned>> registered;
    std::deque<Raw> raw;
    std::vector<CUgraphicsResource> handles;
    for (std::size_t i = 0; i < many; ++i) {
        const Shape shape{GL_TEXTURE_2D, 256, 256};
        registered.emplace_back(ours.emplace_back(r32ui, shape), GL_TEXTURE_2D);
        handles.push_back(raw.emplace_back(theirs.emplace_back(r32ui, shape),
                                           CU_GRAPHICS_REGISTER_FLAGS_SURFACE_LDST)
                              .handle);
    }
    std::vector<CUsurfObject> surfaces(many); // Made once, as the most careful raw code would.
    const auto raw_frames = [&](bool batched) {
        return each_frame([&, batched](unsigned stamp) {
            map_raw(handles, batched, [&](std::size_t i) {
                CUDA_RESOURCE_DESC desc{};
                desc.res.array.hArray = raw[i].array();
                if (surfaces[i] == 0) ok(cuSurfObjectCreate(&surfaces[i], &desc));
                write_texel(surfaces[i], stamp);
            });
            gl_reads(token);
        });
    };
    const auto our_frames = each_frame([&](unsigned stamp) {
        if (const auto mapping = glcuda::map(stream(), registered))
            for (const auto view : mapping) write_texel(view.surface(), stamp);
        gl_reads(token);
    });
    const auto raw_result = [&] { return first_word(theirs.back().read()); };
    compare(state, {{"glcuda", our_frames, [&] { return first_word(ours.back().read()); }},
                    {"raw_batch", raw_frames(true), raw_result},
                    {"raw_each", raw_frames(false), raw_result, 3}});
    for (const CUsurfObject surface : surfaces) cuSurfObjectDestroy(surface);
}

COMPARISON(many_shared_buffers) {
    std::vector<SharedBuffer<>> shared;
    for (std::size_t i = 0; i < many; ++i) shared.emplace_back(4096);
    RawBuffers raw;
    compare(state, {{"glcuda", in_one_batch(shared), seen_by_gl},
                    {"raw_batch", raw.frames(true), seen_by_gl}});
}

COMPARISON(many_shared_images) {
    std::vector<glcuda::SharedImage<unsigned>> shared;
    std::vector<Image> images;
    std::deque<Raw> raw;
    std::vector<CUgraphicsResource> handles;
    std::vector<CUsurfObject> surfaces(many);
    for (std::size_t i = 0; i < many; ++i) {
        shared.emplace_back(glcuda::Extent{32, 32}, GL_R32UI);
        images.emplace_back(r32ui, Shape{GL_TEXTURE_2D, 32, 32});
        for (const GLenum filter : {GLenum{GL_TEXTURE_MIN_FILTER}, GLenum{GL_TEXTURE_MAG_FILTER}})
            glTextureParameteri(images[i], filter, GL_NEAREST);
        handles.push_back(
            raw.emplace_back(images[i], CU_GRAPHICS_REGISTER_FLAGS_SURFACE_LDST).handle);
    }
    map_raw(handles, true, [&](std::size_t i) {
        CUDA_RESOURCE_DESC desc{};
        desc.res.array.hArray = raw[i].array();
        ok(cuSurfObjectCreate(&surfaces[i], &desc));
    });
    const auto ours = each_frame([&](unsigned stamp) {
        if (const auto mapping = glcuda::map(stream(), shared))
            for (const auto view : mapping) write_texel(view.surface(), stamp);
        gl_samples(shared.back().gl_handle());
    });
    const auto theirs = each_frame([&](unsigned stamp) {
        map_raw(handles, true, [&](std::size_t i) { write_texel(surfaces[i], stamp); });
        gl_samples(images.back());
    });
    compare(state, {{"glcuda", ours, seen_by_gl}, {"raw_batch", theirs, seen_by_gl}});
    for (const CUsurfObject surface : surfaces) cuSurfObjectDestroy(surface);
}

// How long it takes to make buffers 80 to 119, and 980 to 1,019.
COMPARISON(making_shared_buffers) {
    std::vector<double> early, late;
    while (state.KeepRunning()) {
        if (!early.empty()) continue;
        std::vector<SharedBuffer<>> buffers;
        for (int i = 0; i < 1020; ++i) {
            const auto start = Clock::now();
            buffers.emplace_back(1'100'000);
            if (i >= 980 || (i >= 80 && i < 120))
                (i < 120 ? early : late).push_back(microseconds(Clock::now() - start));
        }
    }
    state.counters["100th_us"] = median(early);
    state.counters["1000th_over_100th"] = median(late) / median(early);
}

// Device memory taken, over the bytes of the texels.
// The first image of each texel size checks the tiling. Run this alone, or others have done that.
COMPARISON(first_shared_images) {
    const auto milliseconds = [](GLenum target, GLenum format) {
        const auto start = Clock::now();
        const glcuda::SharedImage<> image{
            {8, 8, target == GL_TEXTURE_2D ? 1 : 2}, format, {target, 1}};
        return microseconds(Clock::now() - start) / 1000;
    };
    glcuda::SharedBuffer<>{4}.map(stream()).unmap();
    std::vector<double> checks;
    for (const GLenum target :
         std::vector<GLenum>{GL_TEXTURE_2D, GL_TEXTURE_2D_ARRAY, GL_TEXTURE_3D})
        for (const GLenum format :
             std::vector<GLenum>{GL_R8, GL_RG8, GL_RGBA8, GL_RGBA16, GL_RGBA32F}) {
            const double first = milliseconds(target, format);
            checks.push_back(first - milliseconds(target, format));
        }
    while (state.KeepRunning())
        state.counters = {{"median_ms", median(checks)},
                          {"most_ms", *std::max_element(checks.begin(), checks.end())}};
}

COMPARISON(shared_image_overhead) {
    while (state.KeepRunning()) {
        if (!state.counters.empty()) continue;
        for (const auto& [width, height, count] : {std::array{32U, 32U, 4096U},
                                                   {640U, 480U, 64U},
                                                   {1920U, 1080U, 16U},
                                                   {3840U, 2160U, 4U}}) {
            const std::size_t before = free_device_memory();
            std::vector<glcuda::SharedImage<>> images;
            while (images.size() < count)
                images.emplace_back(glcuda::Extent{width, height}, GL_RGBA8);
            state.counters[std::to_string(height)] =
                static_cast<double>(before - free_device_memory()) / (4.0 * width * height * count);
        }
    }
}

COMPARISON(shared_gigabyte) {
    const std::size_t size = std::size_t{1} << 30U;
    auto* memory = static_cast<std::byte*>(glcuda::allocate_shareable(size));
    const SharedBuffer<> small{4096};
    const std::size_t free_before = free_device_memory();
    const auto start = Clock::now();
    const auto large = SharedBuffer<>::adopt(memory, size);
    state.counters["adopt_ms"] = microseconds(Clock::now() - start) / 1000;
    glcuda::free_shareable(memory);
    compare(state,
            {{"1GB", one_at_a_time(large), seen_by_gl}, {"4KB", one_at_a_time(small), seen_by_gl}});
    state.counters["extra_MB"] =
        (static_cast<double>(free_before) - static_cast<double>(free_device_memory())) / 1e6;
}

// 64 MB from CUDA to GL, and from GL to CUDA and back.
COMPARISON(fallback_buffer_up) { fallback_buffer(state, false); }
COMPARISON(fallback_buffer_both_ways) { fallback_buffer(state, true); }
