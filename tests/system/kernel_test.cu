// Views in real kernels, beside the runtime API.
#include "../support/test.hpp"

#include <glcuda/shared_buffer.hpp>

#include <cub/device/device_reduce.cuh>
#include <thrust/device_vector.h>
#include <thrust/execution_policy.h>
#include <thrust/sequence.h>

#include <cstring>

using namespace test;
using glcuda::MappedSpan;
using glcuda::RegisteredBuffer;
using glcuda::RegisteredImage;

namespace {

template <class Function> __global__ void for_each(Function function) { function(threadIdx.x); }

/// Runs `function(i)` for each i below `count`.
template <class Function> void launch(unsigned count, Function function) {
    for_each<<<1, count, 0, stream()>>>(function);
    REQUIRE(cudaGetLastError() == cudaSuccess);
}

/// The float4 that a kernel computes.
template <class Function> std::vector<float> evaluate(Function function) {
    const DeviceMemory memory{sizeof(float4)};
    launch(1, [function, out = memory.as<float4>()] __device__(unsigned) { *out = function(); });
    std::vector<float> values(4);
    std::memcpy(values.data(), read_device(memory.address, 16, stream()).data(), 16);
    return values;
}

template <class T> Bytes bytes_of(const std::vector<T>& values) {
    const auto* first = reinterpret_cast<const unsigned char*>(values.data());
    return {first, first + values.size() * sizeof(T)};
}

__global__ void increment(int* value) { ++*value; }

__device__ float4 four(float value) { return {value, value, value, value}; }

constexpr PixelFormat r32f{GL_R32F, GL_RED, GL_FLOAT, 1, 4};

} // namespace

// An extended lambda cannot stand in doctest's own, static, test functions.
namespace kernels {

void index_a_span(glcuda::Fallback fallback) {
    const Buffer from{bytes_of<int>({1, 2, 3, 4})}, to{16};
    if (const auto mapping = glcuda::map(stream(), RegisteredBuffer<const int>{from, fallback},
                                         RegisteredBuffer<int>{to, fallback})) {
        const MappedSpan<const int> in = std::get<0>(mapping.views());
        const MappedSpan<int> out = std::get<1>(mapping.views());
        launch(3, [=] __device__(unsigned i) { out[i] = 10 * in.subspan(1)[i]; });
    }
    CHECK(read_buffer(to) == bytes_of<int>({20, 30, 40, 0}));
}

enum Way { whole, normalized, by_layer };

/// A surface write, then a texture read, of every texel of one level.
void use_objects(const Shape& shape, unsigned level, Way way, glcuda::Fallback fallback) {
    const Image image{r32ui, shape};
    Shape size = shape.at(level);
    Words expected(size.texels());
    for (unsigned i = 0; i < expected.size(); ++i) expected[i] = 1000 + i;
    const Buffer seen{image.bytes(level)};
    const unsigned parts = way == by_layer ? std::exchange(size.depth, 1) : 1;
    const GLenum target = way == by_layer ? GL_TEXTURE_2D : shape.target;
    const auto count = static_cast<unsigned>(size.texels());

    if (const auto mapping = RegisteredImage<unsigned>{image, shape.target, fallback}.map(stream()))
        for (unsigned part = 0; part < parts; ++part) {
            const auto view = mapping.view();
            const cudaSurfaceObject_t surface =
                way == by_layer ? view.layer_surface(part, level) : view.surface(level);
            launch(count, [=] __device__(unsigned i) {
                const int x = 4 * int(i % size.width), y = int(i / size.width % size.height);
                const int z = int(i / size.width / size.height);
                const unsigned word = 1000 + part * count + i;
                if (target == GL_TEXTURE_3D) surf3Dwrite(word, surface, x, y, z);
                else if (target == GL_TEXTURE_2D_ARRAY) surf2DLayeredwrite(word, surface, x, y, z);
                else surf2Dwrite(word, surface, x, y);
            });
        }
    CHECK(image.read(level) == bytes_of(expected));

    glcuda::Sampler sampler;
    sampler.normalized_coordinates = way == normalized;
    const Shape unit = way == normalized ? size : Shape{target, 1, 1, 1};
    if (const auto mapping =
            glcuda::map(stream(), RegisteredImage<const unsigned>{image, shape.target, fallback},
                        RegisteredBuffer<unsigned>{seen, fallback}))
        for (unsigned part = 0; part < parts; ++part) {
            const auto view = std::get<0>(mapping.views());
            const cudaTextureObject_t texture = way == by_layer
                                                    ? view.layer_texture(part, sampler, level)
                                                    : view.texture(sampler, level);
            const MappedSpan<unsigned> out =
                std::get<1>(mapping.views()).subspan(std::size_t{part} * count);
            launch(count, [=] __device__(unsigned i) {
                const float x = (float(i % size.width) + 0.5F) / float(unit.width),
                            y = (float(i / size.width % size.height) + 0.5F) / float(unit.height);
                const int z = int(i / size.width / size.height);
                if (target == GL_TEXTURE_3D)
                    out[i] = tex3D<unsigned>(texture, x, y, (float(z) + 0.5F) / float(unit.depth));
                else if (target == GL_TEXTURE_2D_ARRAY)
                    out[i] = tex2DLayered<unsigned>(texture, x, y, z);
                else out[i] = tex2D<unsigned>(texture, x, y);
            });
        }
    CHECK(read_buffer(seen) == bytes_of(expected));
}

void sample(glcuda::Fallback fallback) {
    const Image image{r32f, {GL_TEXTURE_2D, 2, 2, 1, 2}}, colour{rgba8, {GL_TEXTURE_2D, 1, 1}};
    image.write(bytes_of<float>({1, 2, 3, 4}));
    image.write(bytes_of<float>({9}), 1);
    colour.write({255, 0, 188, 255});
    const auto mapping =
        glcuda::map(stream(), RegisteredImage<const float>{image, GL_TEXTURE_2D, fallback},
                    RegisteredImage<const uchar4>{colour, GL_TEXTURE_2D, fallback});
    const auto floats = std::get<0>(mapping.views());
    const auto at = [&](const glcuda::Sampler& sampler, float x, float y, float lod = 0) {
        const cudaTextureObject_t texture = floats.texture(sampler);
        return evaluate([=] __device__ { return four(tex2DLod<float>(texture, x, y, lod)); })[0];
    };
    using glcuda::AddressMode;
    using glcuda::Filter;
    CHECK(at({Filter::linear}, 1, 0.5F) == 1.5F);
    CHECK(at({Filter::nearest, AddressMode::clamp}, 5, 0.5F) == 2);
    CHECK(at({Filter::nearest, AddressMode::border}, 5, 0.5F) == 0);
    CHECK(at({Filter::nearest, AddressMode::wrap, true}, 1.25F, 0.25F) == 1);
    CHECK(at({Filter::nearest, AddressMode::mirror, true}, 1.25F, 0.25F) == 2);
    glcuda::Sampler levels{Filter::nearest, AddressMode::clamp, true};
    levels.mipmaps = true;
    CHECK(at(levels, 0.25F, 0.25F, 1) == 9);
    levels.mipmap_filter = Filter::linear;
    CHECK(at(levels, 0.25F, 0.25F, 0.5F) == doctest::Approx(5).epsilon(0.02));

    const cudaTextureObject_t plain = floats.texture();
    CHECK(evaluate([=] __device__ { return tex2Dgather<float4>(plain, 1, 1); }) ==
          std::vector<float>{3, 4, 2, 1});

    glcuda::Sampler as_float;
    as_float.read_as_float = true;
    for (const bool srgb : {false, true}) {
        as_float.decode_srgb = srgb;
        const cudaTextureObject_t texture = std::get<1>(mapping.views()).texture(as_float);
        CHECK(evaluate([=] __device__ { return tex2D<float4>(texture, 0.5F, 0.5F); })[2] ==
              doctest::Approx(srgb ? 0.503 : 0.737).epsilon(0.005));
    }
}

} // namespace kernels

TEST_SUITE_BEGIN("kernels");

GPU_TEST_CASE("a kernel indexes spans") {
    for (const auto fallback : transports()) kernels::index_a_span(fallback);
}

GPU_TEST_CASE("surface and texture objects reach every texel of every target") {
    using namespace kernels;
    const std::pair<Shape, Way> cases[] = {{{GL_TEXTURE_2D, 13, 6, 1, 2}, whole},
                                           {{GL_TEXTURE_2D, 13, 6, 1, 2}, by_layer},
                                           {{GL_TEXTURE_RECTANGLE}, whole},
                                           {{GL_RENDERBUFFER}, whole},
                                           {{GL_TEXTURE_3D, 9, 4, 5, 2}, whole},
                                           {{GL_TEXTURE_3D, 9, 4, 5, 2}, normalized},
                                           {{GL_TEXTURE_CUBE_MAP, 4, 4, 6, 2}, by_layer},
                                           {{GL_TEXTURE_2D_ARRAY, 6, 3, 4}, whole},
                                           {{GL_TEXTURE_2D_ARRAY, 6, 3, 4, 3}, normalized},
                                           {{GL_TEXTURE_2D_ARRAY, 6, 3, 4, 2}, by_layer}};
    for (const auto fallback : transports())
        for (const auto& one : cases)
            for (unsigned level = 0; level < one.first.levels; ++level) {
                INFO("case ", &one - cases, ", level ", level, ", staged ",
                     fallback == glcuda::Fallback::always);
                use_objects(one.first, level, one.second, fallback);
            }
}

GPU_TEST_CASE("samplers filter, address, pick levels, gather and decode") {
    for (const auto fallback : transports()) kernels::sample(fallback);
}

GPU_TEST_CASE("Thrust and CUB work on spans") {
    const Buffer values{400}, total{4};
    const auto fallback = transports()[0];
    if (const auto mapping = glcuda::map(stream(), RegisteredBuffer<int>{values, fallback},
                                         RegisteredBuffer<int>{total, fallback})) {
        const auto [in, out] = mapping.views();
        thrust::sequence(thrust::cuda::par.on(stream()), in.begin(), in.end(), 1);
        std::size_t size = 1U << 16U;
        const DeviceMemory scratch{size};
        CHECK(cub::DeviceReduce::Sum(scratch.as<void>(), size, in.data(), out.data(), in.size(),
                                     stream()) == cudaSuccess);
    }
    CHECK(first_word(read_buffer(total)) == 5050);
}

GPU_TEST_CASE("a Thrust vector becomes a GL buffer") {
    thrust::device_vector<int, glcuda::ShareableAllocator<int, thrust::device_ptr>> values(2, 7);
    values.push_back(8);
    const auto shared =
        glcuda::SharedBuffer<int>::adopt(values.data().get(), values.size(), transports()[0]);
    static_cast<void>(shared.map(nullptr));
    CHECK(read_buffer(shared.gl_handle()) == bytes_of<int>({7, 7, 8}));
}

GPU_TEST_CASE("a shared buffer sits in a captured graph") {
    const glcuda::SharedBuffer<int> shared{1, transports()[0]};
    CUgraph graph = nullptr;
    CUgraphExec launchable = nullptr;
    ok(cuStreamBeginCapture(stream(), CU_STREAM_CAPTURE_MODE_GLOBAL));
    increment<<<1, 1, 0, stream()>>>(shared.data());
    ok(cuStreamEndCapture(stream(), &graph));
    REQUIRE(cudaGraphInstantiate(&launchable, graph) == cudaSuccess);
    for (unsigned start = 10; start < 40; start += 10) {
        write_buffer(shared.gl_handle(), filled(4, start));
        if (const auto mapping = shared.map(stream()))
            CHECK(cudaGraphLaunch(launchable, stream()) == cudaSuccess);
        CHECK(first_word(read_buffer(shared.gl_handle())) == start + 1);
    }
    cudaGraphExecDestroy(launchable);
    cudaGraphDestroy(graph);
}

GPU_TEST_CASE("neither mapping nor unmapping waits for the stream") {
    const Buffer buffer{16};
    const RegisteredBuffer<> registered{buffer};
    static_cast<void>(registered.map(stream()));
    stall(stream(), 500'000);
    static_cast<void>(registered.map(stream()));
    CHECK(cuStreamQuery(stream()) == CUDA_ERROR_NOT_READY);
}

TEST_SUITE_END();
