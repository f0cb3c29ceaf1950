#include "device.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <stdexcept>

namespace test {
namespace {

CUDA_MEMCPY3D whole(CUarray array) {
    CUDA_ARRAY3D_DESCRIPTOR desc{};
    ok(cuArray3DGetDescriptor(&desc, array));
    CUDA_MEMCPY3D copy{};
    copy.WidthInBytes = desc.Width; // In texels, until `run` knows their size.
    copy.Height = copy.srcHeight = copy.dstHeight = desc.Height;
    copy.Depth = std::max<std::size_t>(desc.Depth, 1);
    return copy;
}

void run(CUDA_MEMCPY3D& copy, std::size_t bytes, CUstream stream) {
    copy.WidthInBytes = copy.srcPitch = copy.dstPitch = bytes / copy.Height / copy.Depth;
    ok(cuMemcpy3DAsync(&copy, stream));
    ok(cuStreamSynchronize(stream));
}

} // namespace

void ok(CUresult result, const char* file, int line) {
    if (result != CUDA_SUCCESS)
        throw std::runtime_error{"CUresult " + std::to_string(result) + " at " + file + ":" +
                                 std::to_string(line)};
}

OwnContext::OwnContext(CUdevice device) {
    ok(cuInit(0));
#if CUDA_VERSION >= 13000
    ok(cuCtxCreate(&context, nullptr, 0, device));
#else
    ok(cuCtxCreate(&context, 0, device));
#endif
}

bool Capture::replay(int times) const {
    CUgraph graph = nullptr;
    if (cuStreamEndCapture(stream.get(), &graph) != CUDA_SUCCESS) return false;
    CUgraphExec runnable = nullptr;
    ok(cuGraphInstantiate(&runnable, graph, 0));
    for (int i = 0; i < times; ++i) ok(cuGraphLaunch(runnable, stream.get()));
    ok(cuStreamSynchronize(stream.get()));
    ok(cuGraphExecDestroy(runnable));
    ok(cuGraphDestroy(graph));
    return true;
}

CUcontext current_cuda_context() {
    CUcontext context = nullptr;
    ok(cuCtxGetCurrent(&context));
    return context;
}

std::size_t free_device_memory() {
    std::size_t available = 0, total = 0;
    ok(cuMemGetInfo(&available, &total));
    return available;
}

Bytes read_device(CUdeviceptr address, std::size_t size, CUstream stream) {
    Bytes bytes(size);
    if (size > 0) ok(cuMemcpyDtoHAsync(bytes.data(), address, size, stream));
    ok(cuStreamSynchronize(stream));
    return bytes;
}

void write_device(CUdeviceptr address, const Bytes& bytes, CUstream stream) {
    if (!bytes.empty()) ok(cuMemcpyHtoDAsync(address, bytes.data(), bytes.size(), stream));
    ok(cuStreamSynchronize(stream));
}

Bytes read_array(CUarray array, std::size_t texel_size, CUstream stream) {
    CUDA_MEMCPY3D copy = whole(array);
    Bytes texels(copy.WidthInBytes * copy.Height * copy.Depth * texel_size);
    copy.srcMemoryType = CU_MEMORYTYPE_ARRAY;
    copy.srcArray = array;
    copy.dstMemoryType = CU_MEMORYTYPE_HOST;
    copy.dstHost = texels.data();
    run(copy, texels.size(), stream);
    return texels;
}

void write_array(CUarray array, const Bytes& texels, CUstream stream) {
    CUDA_MEMCPY3D copy = whole(array);
    copy.srcMemoryType = CU_MEMORYTYPE_HOST;
    copy.srcHost = texels.data();
    copy.dstMemoryType = CU_MEMORYTYPE_ARRAY;
    copy.dstArray = array;
    run(copy, texels.size(), stream);
}

void fill_words(CUdeviceptr address, std::size_t count, unsigned word, CUstream stream) {
    if (count > 0) ok(cuMemsetD32Async(address, word, count, stream));
}

Bytes filled(std::size_t size, unsigned word) {
    Bytes bytes(size);
    for (std::size_t i = 0; i + 4 <= size; i += 4) std::memcpy(&bytes[i], &word, 4);
    return bytes;
}

void stall(CUstream stream, unsigned microseconds) {
    const auto pause = [](void* time) {
        usleep(static_cast<useconds_t>(reinterpret_cast<std::uintptr_t>(time)));
    };
    ok(cuLaunchHostFunc(stream, pause, reinterpret_cast<void*>(std::uintptr_t{microseconds})));
}

} // namespace test
