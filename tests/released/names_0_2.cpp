// The public C++ names that release 0.2.0 added. Never change what is here. It is only compiled.
#include <glcuda/copy.hpp>
#include <glcuda/dlpack.hpp>
#include <glcuda/frame_queue.hpp>
#include <glcuda/shared_buffer.hpp>
#include <glcuda/shared_image.hpp>

#include <dlpack/dlpack.h>
#include <vector_types.h>

using namespace glcuda;

static_assert(GLCUDA_VERSION >= 200);
static_assert(static_cast<int>(Reason::forked) == 30 && static_cast<int>(Transport::mirrored) == 3);

void copies(unsigned char* bytes, const float* floats, const DLTensor& tensor, int width) {
    const GLImage image{1, 0x0DE1, Fallback::if_needed};
    const GLFramebuffer framebuffer{0, Fallback::never};
    const RegisteredBuffer<> buffer{framebuffer.gl_handle()};
    const CopyOptions options{ValueRange{0, 1}, {1, 1, 1, 1},  {}, false,
                              Srgb::encode,     Filter::linear};

    DeviceArray video =
        DeviceArray::yuv(bytes, nullptr, {width, 2}, 0, YuvMatrix::bt2020, YuvRange::full);
    video.chroma = Chroma{bytes, 4, 0, YuvMatrix::bt601, YuvRange::limited};
    video.count = 1;
    video.batch_stride = 0;
    copy(nullptr, video.flipped(), framebuffer.color(0), options);
    copy(nullptr, DeviceArray::linear(floats, 4), BufferRegion{buffer, 16});
    copy(nullptr, buffer, to_device_array(tensor, "*"));

    const DeviceArray batch =
        DeviceArray::planar(bytes, ElementType::boolean, {4, 4}, 1).batch(2, 16);
    const std::vector<const GLImage*> list{&image, &image};
    copy(nullptr, batch, list, options);
    copy(nullptr, {Copy{framebuffer.depth(), batch, options},
                   Copy{batch, ImageRegion{image}.tiles({4, 4})}});
    const auto mapping = image.map(nullptr);
    copy(nullptr, mapping.view(), batch);
}

void shared_images_and_frames() {
    const SharedImage<uchar4> flat{{4, 4}, 0x8058, Fallback::never};
    const SharedImage<> volume{{4, 4, 4}, 0x8058, ImageOptions{0x806F, 0}, Fallback::if_needed};
    static_cast<void>(flat.view().layer_surface(0) + volume.view().layer_texture(0));

    FrameQueue<SharedImage<uchar4>> images{{4, 4}, 0x8058};
    images.resize({8, 8});
    FrameQueue<std::tuple<SharedImage<uchar4>, SharedBuffer<float>>> parts{
        {ImagePart{{4, 4}, 0x8058}, 9}};
    auto producer = parts.cuda_producer(nullptr);
    auto frame = producer.acquire();
    frame.truncate<1>(3);
    static_cast<void>(std::get<1>(frame.views()).size() + frame.view<1>().size());
    auto consumer = parts.gl_consumer();
    const auto shown = consumer.acquire();
    static_cast<void>(shown.gl_handle<1>());
}
