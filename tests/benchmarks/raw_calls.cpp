// What `compile-time` compares with: the frame of four_types.cpp, as programs write it by hand.
#include <cuda.h>
#include <cudaGL.h>

#include <stdexcept>
#include <string>

void work(CUdeviceptr points, std::size_t count, CUsurfObject surface);

namespace {

void check(CUresult result) {
    if (result != CUDA_SUCCESS) throw std::runtime_error{"CUDA error " + std::to_string(result)};
}

} // namespace

void frame(CUstream stream, unsigned buffer, unsigned texture) {
    CUgraphicsResource resources[2] = {};
    check(cuGraphicsGLRegisterBuffer(&resources[0], buffer, 0));
    check(cuGraphicsGLRegisterImage(&resources[1], texture, GL_TEXTURE_2D,
                                    CU_GRAPHICS_REGISTER_FLAGS_SURFACE_LDST));
    check(cuGraphicsMapResources(2, resources, stream));
    CUdeviceptr points = 0;
    std::size_t bytes = 0;
    check(cuGraphicsResourceGetMappedPointer(&points, &bytes, resources[0]));
    CUDA_RESOURCE_DESC description{};
    check(cuGraphicsSubResourceGetMappedArray(&description.res.array.hArray, resources[1], 0, 0));
    CUsurfObject surface = 0;
    check(cuSurfObjectCreate(&surface, &description));
    work(points, bytes / sizeof(float), surface);
    check(cuGraphicsUnmapResources(2, resources, stream));
    check(cuSurfObjectDestroy(surface));
    for (CUgraphicsResource resource : resources) check(cuGraphicsUnregisterResource(resource));
}
