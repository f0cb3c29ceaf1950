// Instantiates the templates, for `compile` to put before each compiler. It is not run.
#include "everything.hpp"

#if defined(_WIN32) && !defined(_WINDOWS_)
#include <windows.h>
#endif

namespace {

template <class Queue> void pass_frames(const Queue& queue) {
    queue.resize(queue.size());
    auto written = queue.cuda_producer(nullptr).acquire_for(std::chrono::seconds{1});
    static_cast<void>(written.view());
    written.publish();
    const auto read = queue.gl_consumer().acquire();
    std::printf("%u %llu\n", read.gl_handle(), read.number());
}

} // namespace

// NOLINTNEXTLINE(bugprone-exception-escape): it is also compiled without exceptions, and never run.
int main() {
    const glcuda::HeadlessContext gl;
    const glcuda::Context cuda;
    std::puts(to_string(glcuda::diagnose()).c_str());

    const glcuda::RegisteredImage<> image{1, 0x0DE1};
    const std::array buffers{glcuda::RegisteredBuffer<const int>{1}};
    const auto shared =
        glcuda::SharedBuffer<float>::adopt(glcuda::ShareableAllocator<float>{}.allocate(4), 4);
    const auto several = glcuda::map(nullptr, image, shared);
    const auto [texels, floats] = several.views();
    std::printf("%llu %llu %zu\n", texels.surface(), texels.texture(), floats.subspan(1).size());
    for (const auto view : glcuda::map(nullptr, buffers)) std::printf("%zu\n", view.size());

    const auto mixed = glcuda::map(nullptr, buffers, image);
    std::printf("%zu\n", std::get<0>(mixed.views())[0].as<const char>().size());
    const glcuda::ScopedMapping deduced{nullptr, image, shared};

    glcuda::copy(nullptr, glcuda::DeviceArray::planar(shared.data(), {2, 2}, 1).flipped(), image);
    const int width = 2, height = std::rand(); // Not a constant, which would never narrow.
    const glcuda::SharedImage<> target{{width, height}, 0x8058};
    glcuda::copy(nullptr, {glcuda::GLFramebuffer{0}.depth(), {0, height}, {width, height}},
                 glcuda::DeviceArray::planar(shared.data(), {width, height}, 1));
    glcuda::copy(nullptr, glcuda::DeviceArray::linear(shared.data(), 4), buffers[0]);
    pass_frames(glcuda::FrameQueue<glcuda::SharedImage<>>{{width, height}, 0x8058});
    pass_frames(glcuda::FrameQueue<std::tuple<glcuda::SharedBuffer<>, glcuda::SharedImage<>>>{
        {4, {{width, height}, 0x8058}}});
    pass_frames(glcuda::FrameQueue<glcuda::SharedBuffer<int>>{4});
}
