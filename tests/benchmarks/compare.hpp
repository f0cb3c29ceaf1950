// Times several ways of doing one job, interleaved in one run, and checks what each produced.
#pragma once

#include "../support/device.hpp"

#include <glcuda/egl.hpp>
#include <glcuda/format.hpp>

#include <benchmark/benchmark.h>

#include <chrono>
#include <functional>
#include <string>

namespace bench {

using Clock = std::chrono::steady_clock;

struct Variant {
    std::string name;

    /// Does `frames` frames. The last must leave `stamp` where `result` finds it.
    std::function<void(unsigned frames, unsigned stamp)> run;
    std::function<unsigned()> result;
    unsigned frames = 100;
};

/// Makes `Variant::run` of a function that does one frame.
template <class Frame> auto each_frame(Frame frame) {
    return [frame](unsigned frames, unsigned stamp) {
        for (unsigned i = 1; i <= frames; ++i) frame(stamp - frames + i);
    };
}

/// Reports each variant's median µs a frame, with the GPU drained, and the first's over each
/// other's.
void compare(benchmark::State& state, const std::vector<Variant>& variants);

/// The same, but reports each of the others over the first.
void compare_with_first(benchmark::State& state, const std::vector<Variant>& variants);

void fail(benchmark::State& state, const std::string& why);
double microseconds(Clock::duration duration);
double median(std::vector<double> values);

glcuda::HeadlessContext& gl_context();
CUstream stream();
void drain();

/// How often this process has called operator new.
std::size_t allocations();

/// GL's share of a frame: a one-thread shader that copies a buffer's first word to `seen_by_gl`.
void gl_reads(GLuint buffer);
void gl_samples(GLuint texture); ///< The same for the first texel of a GL_R32UI texture.
unsigned seen_by_gl();

/// The driver's own copy between device memory and an array.
void copy_rgba8(CUarray array, CUdeviceptr memory, const glcuda::Extent& size, bool upload);

// In kernels.cu. Each is one launch.
void write_word(CUdeviceptr address, unsigned word, CUstream in);
void write_texel(CUsurfObject surface, unsigned word);
/// Writes every texel: the word, plus the depth there if there is a texture.
void shade(CUsurfObject to, CUtexObject depth, unsigned width, unsigned height, unsigned word);
void copy_word(CUdeviceptr to, CUdeviceptr from);
void copy_texel(CUdeviceptr to, CUtexObject from);
/// Texels of four bytes, in rows of a multiple of four.
void copy_texels(CUsurfObject to, CUdeviceptr from, unsigned width, unsigned height);

/// Takes 100 µs, then writes the word.
void simulate(CUdeviceptr address, unsigned word, CUstream in);

struct PinnedMemory {
    explicit PinnedMemory(std::size_t size) { test::ok(cuMemHostAlloc(&data, size, 0)); }
    PinnedMemory(const PinnedMemory&) = delete;
    ~PinnedMemory() { cuMemFreeHost(data); }

    void* data = nullptr;
};

/// A registration made and mapped with the driver's own calls.
class Raw {
public:
    explicit Raw(GLuint buffer) { test::ok(cuGraphicsGLRegisterBuffer(&handle, buffer, 0)); }
    Raw(GLuint texture, unsigned flags) {
        test::ok(cuGraphicsGLRegisterImage(&handle, texture, GL_TEXTURE_2D, flags));
    }
    Raw(const Raw&) = delete;
    ~Raw() {
        cuGraphicsUnregisterResource(handle);
        if (surface_ != 0) cuSurfObjectDestroy(surface_);
    }

    void map() { cuGraphicsMapResources(1, &handle, stream()); }
    void unmap() { cuGraphicsUnmapResources(1, &handle, stream()); }

    [[nodiscard]] CUdeviceptr pointer() const {
        CUdeviceptr address = 0;
        std::size_t size = 0;
        cuGraphicsResourceGetMappedPointer(&address, &size, handle);
        return address;
    }

    [[nodiscard]] CUarray array() const {
        CUarray found = nullptr;
        cuGraphicsSubResourceGetMappedArray(&found, handle, 0, 0);
        return found;
    }

    /// Made once, since this driver gives the same array at each map.
    CUsurfObject surface() {
        CUDA_RESOURCE_DESC source{};
        source.res.array.hArray = array();
        if (surface_ == 0) test::ok(cuSurfObjectCreate(&surface_, &source));
        return surface_;
    }

    CUgraphicsResource handle = nullptr;

private:
    CUsurfObject surface_ = 0;
};

} // namespace bench

#define COMPARISON(name)                                                                           \
    static void name(benchmark::State& state);                                                     \
    BENCHMARK(name)->Iterations(9)->UseRealTime()->Unit(benchmark::kMillisecond);                  \
    static void name(benchmark::State& state)
