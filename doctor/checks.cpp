#include "checks.hpp"

#include "raw.hpp"

#include <glcuda/copy.hpp>
#include <glcuda/frame_queue.hpp>

#include <algorithm>
#include <chrono>
#include <functional>

namespace doctor {
namespace {

using glcuda::DeviceArray;
using glcuda::Fallback;
using glcuda::Transport;

constexpr int side = 84;
constexpr std::size_t texels_in_layer = std::size_t{side} * side;

/// Different at every call and at every index.
Words new_words(std::size_t count) {
    static unsigned next = 1;
    Words words(count);
    for (unsigned& word : words) word = next++ * 2654435761U;
    return words;
}

void require_same(const Words& found, const Words& expected, const char* direction) {
    if (found != expected) throw WrongData{direction};
}

CUdeviceptr allocate(std::size_t count) {
    CUdeviceptr address = 0;
    CU(cuMemAlloc, &address, 4 * count);
    return address;
}

Words read_buffer(U buffer, std::size_t count) {
    Words words(count);
    glGetNamedBufferSubData(buffer, 0, static_cast<Size>(4 * count), words.data());
    return words;
}

template <class Buffer> Transport exchange_words(const Buffer& resource) {
    for (int frame = 0; frame < 3; ++frame) {
        const Words from_gl = new_words(texels_in_layer), from_cuda = new_words(texels_in_layer);
        const U source = make_buffer(4);
        glNamedBufferData(source, 4 * texels_in_layer, from_gl.data(), GL_DYNAMIC_DRAW);
        glCopyNamedBufferSubData(source, resource.gl_handle(), 0, 0, 4 * texels_in_layer);
        if (const auto mapping = resource.map(stream())) {
            require_same(read_device(mapping.view().device_ptr(), texels_in_layer), from_gl,
                         "GL to CUDA");
            write_device(mapping.view().device_ptr(), from_cuda);
        }
        require_same(read_buffer(resource.gl_handle(), texels_in_layer), from_cuda, "CUDA to GL");
    }
    return resource.transport();
}

DeviceArray rgba_array(CUdeviceptr address, int layers) {
    return DeviceArray::interleaved(reinterpret_cast<unsigned char*>(address), {side, side, layers},
                                    4);
}

/// GL reaches the image through `glCopyImageSubData`, which serves every kind of image.
template <class Image> Transport exchange_texels(const Image& image, U target, int layers) {
    const std::size_t count = texels_in_layer * static_cast<std::size_t>(layers);
    const CUdeviceptr memory = allocate(count);
    const U relay = make_texture(GL_TEXTURE_2D_ARRAY, side, side, layers), name = image.gl_handle();
    for (int frame = 0; frame < 3; ++frame) {
        const Words from_gl = new_words(count), from_cuda = new_words(count);
        glTextureSubImage3D(relay, 0, 0, 0, 0, side, side, layers, GL_RGBA, GL_UNSIGNED_BYTE,
                            from_gl.data());
        glCopyImageSubData(relay, GL_TEXTURE_2D_ARRAY, 0, 0, 0, 0, name, target, 0, 0, 0, 0, side,
                           side, layers);
        glcuda::copy(stream(), image, rgba_array(memory, layers));
        require_same(read_device(memory, count), from_gl, "GL to CUDA");
        write_device(memory, from_cuda);
        glcuda::copy(stream(), rgba_array(memory, layers), image);
        glCopyImageSubData(name, target, 0, 0, 0, 0, relay, GL_TEXTURE_2D_ARRAY, 0, 0, 0, 0, side,
                           side, layers);
        require_same(read_texture(relay, count), from_cuda, "CUDA to GL");
    }
    return image.transport();
}

int layers_of(U target) { return target == GL_TEXTURE_2D ? 1 : 6; }

template <class Image> Transport exchange_textures(Fallback fallback) {
    Transport transport{};
    for (const U target : {GL_TEXTURE_2D, GL_TEXTURE_2D_ARRAY, GL_TEXTURE_3D, GL_TEXTURE_CUBE_MAP})
        transport = exchange_texels(
            Image{make_texture(target, side, side, layers_of(target)), target, fallback}, target,
            layers_of(target));
    return transport;
}

U make_renderbuffer() {
    U renderbuffer = 0;
    glCreateRenderbuffers(1, &renderbuffer);
    glNamedRenderbufferStorage(renderbuffer, GL_RGBA8, side, side);
    return renderbuffer;
}

Transport registered_buffer(Fallback fallback) {
    return exchange_words(glcuda::RegisteredBuffer<>{make_buffer(4 * texels_in_layer), fallback});
}

Transport shared_buffer(Fallback fallback) {
    return exchange_words(glcuda::SharedBuffer<unsigned>{texels_in_layer, fallback});
}

Transport adopted_memory(Fallback fallback) {
    auto* memory = reinterpret_cast<unsigned*>(allocate(texels_in_layer));
    return exchange_words(glcuda::SharedBuffer<unsigned>::adopt(memory, texels_in_layer, fallback));
}

Transport registered_renderbuffer(Fallback fallback) {
    return exchange_texels(
        glcuda::RegisteredImage<>{make_renderbuffer(), GL_RENDERBUFFER, fallback}, GL_RENDERBUFFER,
        1);
}

Transport framebuffer(Fallback fallback) {
    U name = 0;
    glCreateFramebuffers(1, &name);
    glNamedFramebufferRenderbuffer(name, GL_COLOR_ATTACHMENT0, GL_RENDERBUFFER,
                                   make_renderbuffer());
    return exchange_texels(glcuda::GLFramebuffer{name, fallback}.color(), GL_RENDERBUFFER, 1);
}

Transport shared_images(Fallback fallback) {
    Transport transport{};
    for (const U target : {GL_TEXTURE_2D_ARRAY, GL_TEXTURE_3D, GL_TEXTURE_2D})
        transport = exchange_texels(
            glcuda::SharedImage<>{{side, side, layers_of(target)}, GL_RGBA8, {target, 2}, fallback},
            target, layers_of(target));
    return transport;
}

Transport frame_queue(Fallback fallback) {
    using Parts = std::tuple<glcuda::SharedBuffer<unsigned>, glcuda::SharedImage<>>;
    const glcuda::FrameQueue<Parts> queue{{texels_in_layer, {{side, side}, GL_RGBA8}},
                                          {glcuda::QueuePolicy::in_order, 2, fallback}};
    auto producer = queue.cuda_producer(stream());
    auto consumer = queue.gl_consumer();
    for (int i = 0; i < 5; ++i) {
        const Words words = new_words(texels_in_layer);
        auto written = producer.acquire();
        write_device(written.view<0>().device_ptr(), words);
        glcuda::copy(stream(), rgba_array(written.view<0>().device_ptr(), 1), written.view<1>());
        written.publish();
        const auto read = consumer.acquire();
        require_same(read_buffer(read.gl_handle<0>(), texels_in_layer), words,
                     "a buffer, CUDA to GL");
        require_same(read_texture(read.gl_handle<1>(), texels_in_layer), words,
                     "an image, CUDA to GL");
    }
    return glcuda::SharedBuffer<>{4, fallback}.transport();
}

double microseconds_for_each(const std::function<void()>& frame) {
    constexpr int frames = 40;
    std::vector<double> times;
    for (int run = 0; run < 5; ++run) {
        wait_for_both_apis();
        const auto start = std::chrono::steady_clock::now();
        for (int i = 0; i < frames; ++i) frame();
        wait_for_both_apis();
        times.push_back(
            std::chrono::duration<double, std::micro>{std::chrono::steady_clock::now() - start}
                .count());
    }
    std::sort(times.begin(), times.end());
    return times[2] / frames;
}

} // namespace

std::vector<Check> checks() {
    return {{"registered_buffer", registered_buffer},
            {"registered_textures", exchange_textures<glcuda::RegisteredImage<>>},
            {"registered_renderbuffer", registered_renderbuffer},
            {"gl_images", exchange_textures<glcuda::GLImage>},
            {"framebuffer", framebuffer},
            {"shared_buffer", shared_buffer},
            {"adopted_memory", adopted_memory},
            {"shared_images", shared_images},
            {"frame_queue", frame_queue}};
}

HandOverTimes time_hand_over() {
    const U ours = make_buffer(4096), theirs = make_buffer(4096), target = make_buffer(4);
    const glcuda::RegisteredBuffer<> registered{ours};
    CUgraphicsResource resource = register_buffer(theirs);
    const auto with_glcuda = [&] {
        if (const auto mapping = registered.map(stream()))
            CU(cuMemsetD32Async, mapping.view().device_ptr(), 1, 1, stream());
        glCopyNamedBufferSubData(ours, target, 0, 0, 4);
    };
    const auto with_raw_calls = [&] {
        write_in_cuda(resource, 1);
        glCopyNamedBufferSubData(theirs, target, 0, 0, 4);
    };
    return {microseconds_for_each(with_glcuda), microseconds_for_each(with_raw_calls)};
}

} // namespace doctor
