// The types that engines use with glcuda, from the real libraries. Compiling this file is the test.
#include <glcuda/copy.hpp>

#include <Eigen/Core>
#include <cuda/std/span>
#include <cuda/stream_ref>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <glm/vec3.hpp>
#include <thrust/execution_policy.h>
#include <thrust/for_each.h>
#include <thrust/iterator/counting_iterator.h>

#include <ranges>
#include <span>

struct Vertex {
    glm::vec3 position;
    Eigen::Vector3f normal;
    __half2 uv;
};

template <class... Elements> void map_buffers_of(CUstream stream) {
    const auto mapping = glcuda::map(stream, glcuda::RegisteredBuffer<Elements>{1}...);
    const auto bytes = std::get<0>(mapping.views());
    (static_cast<void>(bytes.template as<Elements>()), ...);
}

template void map_buffers_of<std::byte, __half2, __nv_bfloat162, glm::vec3, Eigen::Vector3f,
                             Eigen::Matrix4f, std::pair<int, float>, Vertex>(CUstream);

struct Double {
    glcuda::MappedSpan<float> values;
    __host__ __device__ void operator()(std::size_t i) const { values[i] *= 2; }
};

void take(std::span<float>, std::span<const float>, cuda::std::span<float>,
          cuda::std::span<const float>);

void use_a_span(cuda::stream_ref stream, const glcuda::RegisteredBuffer<float>& buffer) {
    const auto mapping = buffer.map(stream);
    const auto view = mapping.view();
    take(view, view, view, view);
    take(mapping.view(), mapping.view(), mapping.view(), mapping.view());
    thrust::for_each_n(thrust::cuda::par.on(stream.get()),
                       thrust::counting_iterator<std::size_t>{0}, view.size(), Double{view});
}

void use_an_array(cudaStream_t stream, const glcuda::RegisteredImage<__half2>& image,
                  const void* texels) {
    const auto mapping = image.map(stream);
    cudaMemcpy2DToArrayAsync(mapping.view().array<cudaArray_t>(), 0, 0, texels, 4, 4, 1,
                             cudaMemcpyDefault, stream);
    cudaArray_t level = nullptr;
    cudaGetMipmappedArrayLevel(&level, mapping.view().mipmapped_array<cudaMipmappedArray_t>(), 0);
}

void map_the_visible(CUstream stream, std::vector<glcuda::RegisteredBuffer<Vertex>>& meshes) {
    const auto is_visible = [](const glcuda::RegisteredBuffer<Vertex>& mesh) {
        return mesh.gl_handle() % 2 == 0;
    };
    const auto mapping = glcuda::map(stream, meshes | std::views::filter(is_visible));
}
