#include "compare.hpp"

#include "../driver/control.hpp"

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <iostream>

namespace bench {
namespace {

struct Environment {
    glcuda::HeadlessContext gl;
    int loaded = gladLoadGL(glcuda::HeadlessContext::get_proc_address);
    glcuda::Context cuda;
    test::Stream stream;
    test::Buffer seen{4};
    GLuint program = test::compute_program(R"(
        layout(local_size_x = 1) in;
        layout(std430, binding = 0) buffer From { uint from; };
        layout(std430, binding = 1) buffer To { uint to; };
        void main() { to = from; })");
    GLuint sampling = test::compute_program(R"(
        layout(local_size_x = 1) in;
        layout(binding = 0, r32ui) uniform uimage2D from;
        layout(std430, binding = 1) buffer To { uint to; };
        void main() { to = imageLoad(from, ivec2(0)).x; })");
};

Environment* environment = nullptr;
std::atomic<std::size_t> allocation_count{0};
bool failed = false;

} // namespace

glcuda::HeadlessContext& gl_context() { return environment->gl; }
CUstream stream() { return environment->stream.get(); }
std::size_t allocations() { return allocation_count; }

void drain() {
    glFinish();
    test::ok(cuCtxSynchronize());
}

void gl_reads(GLuint buffer) {
    glUseProgram(environment->program);
    glBindBufferRange(GL_SHADER_STORAGE_BUFFER, 0, buffer, 0, 4);
    glBindBufferBase(GL_SHADER_STORAGE_BUFFER, 1, environment->seen);
    glDispatchCompute(1, 1, 1);
}

void gl_samples(GLuint texture) {
    glUseProgram(environment->sampling);
    glBindImageTexture(0, texture, 0, GL_FALSE, 0, GL_READ_ONLY, GL_R32UI);
    glBindBufferBase(GL_SHADER_STORAGE_BUFFER, 1, environment->seen);
    glDispatchCompute(1, 1, 1);
}

unsigned seen_by_gl() {
    glMemoryBarrier(GL_ALL_BARRIER_BITS);
    const test::Buffer relay{4}; // Reading a buffer often makes GL move it to host memory.
    glCopyNamedBufferSubData(environment->seen, relay, 0, 0, 4);
    return test::first_word(test::read_buffer(relay));
}

void copy_rgba8(CUarray array, CUdeviceptr memory, const glcuda::Extent& size, bool upload) {
    CUDA_MEMCPY3D copy{};
    (upload ? copy.dstMemoryType : copy.srcMemoryType) = CU_MEMORYTYPE_ARRAY;
    (upload ? copy.dstArray : copy.srcArray) = array;
    (upload ? copy.srcMemoryType : copy.dstMemoryType) = CU_MEMORYTYPE_DEVICE;
    (upload ? copy.srcDevice : copy.dstDevice) = memory;
    copy.WidthInBytes = copy.srcPitch = copy.dstPitch = std::size_t{4} * size.width;
    copy.Height = copy.srcHeight = copy.dstHeight = size.height;
    copy.Depth = 1;
    test::ok(cuMemcpy3DAsync(&copy, stream()));
}

void fail(benchmark::State& state, const std::string& why) {
    failed = true;
    state.SkipWithError(why.c_str());
}

double microseconds(Clock::duration duration) {
    return std::chrono::duration<double, std::micro>{duration}.count();
}

double median(std::vector<double> values) {
    std::sort(values.begin(), values.end());
    return values.at(values.size() / 2);
}

void compare(benchmark::State& state, const std::vector<Variant>& variants) {
    std::vector<std::vector<double>> times(variants.size());
    unsigned stamp = 1'000'000;
    for (const Variant& variant : variants) variant.run(std::min(variant.frames, 20U), stamp);
    while (state.KeepRunning())
        for (std::size_t i = 0; i < variants.size(); ++i) {
            const Variant& variant = variants[i];
            drain();
            const auto start = Clock::now();
            variant.run(variant.frames, ++stamp);
            drain();
            times[i].push_back(microseconds(Clock::now() - start) / variant.frames);
            if (variant.result() != stamp || glGetError() != GL_NO_ERROR)
                return fail(state, variant.name + " gave a wrong result");
        }
    for (std::size_t i = 0; i < variants.size(); ++i) {
        state.counters[variants[i].name + "_us"] = median(times[i]);
        if (i > 0) state.counters["over_" + variants[i].name] = median(times[0]) / median(times[i]);
    }
}

void compare_with_first(benchmark::State& state, const std::vector<Variant>& variants) {
    compare(state, variants);
    for (const Variant& variant : variants)
        if (auto ratio = state.counters.extract("over_" + variant.name))
            state.counters[variant.name] = 1 / ratio.mapped();
}

} // namespace bench

[[gnu::noinline]] void* operator new(std::size_t size) {
    ++bench::allocation_count;
    if (void* memory = std::malloc(std::max<std::size_t>(size, 1))) return memory;
    throw std::bad_alloc{};
}

[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, std::size_t) noexcept { std::free(memory); }

int main(int argc, char** argv) try {
    if (test_double::control() != nullptr)
        throw std::runtime_error{"The benchmarks need a real GPU."};
    bench::Environment environment;
    bench::environment = &environment;
    benchmark::Initialize(&argc, argv);
    benchmark::AddCustomContext("GL", reinterpret_cast<const char*>(glGetString(GL_RENDERER)));
    benchmark::AddCustomContext("driver", reinterpret_cast<const char*>(glGetString(GL_VERSION)));
    benchmark::RunSpecifiedBenchmarks();
    return bench::failed ? 1 : 0;
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
