// The file that `compile-time` compiles: one frame with a context, a buffer, an image and a
// mapping.
#include <glcuda/mapping.hpp>

void work(CUdeviceptr points, std::size_t count, CUsurfObject surface);

void frame(CUstream stream, unsigned buffer, unsigned texture) {
    const glcuda::Context context;
    const glcuda::RegisteredBuffer<float> points{buffer};
    const glcuda::RegisteredImage<> image{texture, 0x0DE1};
    const auto mapping = glcuda::map(stream, points, image);
    const auto [span, texels] = mapping.views();
    work(span.device_ptr(), span.size(), texels.surface());
}
