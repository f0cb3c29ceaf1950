// A program for release 0.1.0 that uses each part and checks its data. It must go on working.
#include <glcuda/copy.hpp>
#include <glcuda/diagnose.hpp>
#include <glcuda/egl.hpp>
#include <glcuda/frame_queue.hpp>

#include <cstdio>

using namespace glcuda;

namespace {

template <class Result = void, class... Args> Result gl(const char* name, Args... args) {
    return reinterpret_cast<Result (*)(Args...)>(HeadlessContext::get_proc_address(name))(args...);
}

constexpr unsigned texture_2d = 0x0DE1, rgba = 0x1908, rgba8 = 0x8058, unsigned_byte = 0x1401;

unsigned first_word(unsigned buffer) {
    unsigned word = 0;
    gl("glGetNamedBufferSubData", buffer, 0L, 4L, &word);
    return word;
}

} // namespace

int main() try {
    const HeadlessContext context;
    const Context cuda;
    unsigned texture = 0, buffer = 0;
    const unsigned texel = 0x44332211;
    gl("glCreateTextures", texture_2d, 1, &texture);
    gl("glTextureStorage2D", texture, 1, rgba8, 1, 1);
    gl("glTextureSubImage2D", texture, 0, 0, 0, 1, 1, rgba, unsigned_byte, &texel);
    gl("glCreateBuffers", 1, &buffer);
    gl("glNamedBufferData", buffer, 4L, &texel, 0x88E8U);
    const auto as_array = [](auto* data) {
        return DeviceArray::interleaved(data, ElementType::uint8, {1, 1}, 4);
    };

    const GLImage image{texture, texture_2d};
    const RegisteredBuffer<unsigned> registered{buffer};
    const SharedBuffer<unsigned> shared{1};
    if (const auto mapping = map(nullptr, registered, shared)) {
        const auto [first, second] = mapping.views();
        copy(nullptr, {{image, as_array(first.data()).as_bgr()}, {image, as_array(second.data())}});
    }
    if (first_word(buffer) != 0x44112233 || first_word(shared.gl_handle()) != texel) return 2;

    const FrameQueue<SharedBuffer<unsigned>> queue{1, {QueuePolicy::newest_only}};
    auto producer = queue.cuda_producer(nullptr);
    auto consumer = queue.gl_consumer();
    auto written = producer.acquire();
    copy(nullptr, RegisteredImage<const void>{texture, texture_2d},
         as_array(written.view().data()));
    written.publish();
    const auto read = consumer.acquire();
    if (first_word(read.gl_handle()) != texel) return 3;
    return diagnose().verdict == Diagnosis::Verdict::zero_copy ? 0 : 4;
} catch (const std::exception& error) {
    std::puts(error.what());
    return 1;
}
