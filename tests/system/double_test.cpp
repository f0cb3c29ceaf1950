// What only the test double can show: call counts, other machines, and failing calls.
#include "../driver/control.hpp"
#include "../support/test.hpp"

#include <glcuda/copy.hpp>
#include <glcuda/diagnose.hpp>
#include <glcuda/frame_queue.hpp>

using namespace test;
using glcuda::Fallback;
using glcuda::RegisteredBuffer;
using glcuda::RegisteredImage;
using test_double::Control;

namespace {

Control& control() { return *test_double::control(); }

struct Machine {
    explicit Machine(int gl_device, const char* renderer = nullptr) {
        control().gl_device = gl_device;
        control().renderer = renderer;
    }
    Machine(const Machine&) = delete;
    ~Machine() {
        control().gl_device = 0;
        control().renderer = nullptr;
        control().exports_memory = true;
        control().tiles_differ.clear();

        control().reported_scale = 1;
    }
};

long calls_in(const char* function, const std::function<void()>& action) {
    const long before = control().calls[function];
    action();
    return control().calls[function] - before;
}

/// Fails the first driver call of `work`, then the second, and so on until it runs clean.
/// `work` returns whether its data was right.
void fail_each_call(const std::function<bool()>& work) {
    REQUIRE(work()); // Loads the kernels, which stay for as long as their context.
    glcuda::collect();
    const long live = control().live, imports = control().gl_memory_objects;
    const std::size_t files = open_files();
    for (long call = 0;; ++call) {
        control().failed_call.clear();
        control().fail_in = call;
        bool right = false, thrown = false;
        try {
            right = work();
        } catch (const std::runtime_error&) { // The library's, or a test helper's.
            thrown = true;
        }
        control().fail_in = -1;
        const bool reported = !reports().empty();
        glcuda::collect();
        INFO("call ", call, ": ", control().failed_call);
        REQUIRE((right || thrown || reported));
        REQUIRE(control().mapped == 0);
        REQUIRE(control().live == live);
        REQUIRE(control().gl_memory_objects == imports);
        REQUIRE(open_files() == files);
        if (!control().failed_call.empty()) continue;
        CHECK(right);
        CHECK(call > 10);
        return;
    }
}

} // namespace

TEST_SUITE_BEGIN("double");

TEST_CASE("mixed resources take one driver call each way") {
    const Buffer one{16}, two{16};
    const Image image;
    const RegisteredBuffer<float> first{one};
    const RegisteredBuffer<const int> second{two};
    const RegisteredImage<> third{image, GL_TEXTURE_2D};
    const auto frame = [&] { static_cast<void>(glcuda::map(stream(), first, second, third)); };
    CHECK(calls_in("cuGraphicsMapResources", frame) == 1);
    CHECK(calls_in("cuGraphicsUnmapResources", frame) == 1);
    for (const char* slow : {"cuStreamSynchronize", "cuCtxSynchronize", "cuEventSynchronize",
                             "cuGraphicsGLRegisterBuffer", "cuGraphicsGLRegisterImage"})
        CHECK(calls_in(slow, frame) == 0);
}

TEST_CASE(
    "many shared buffers, or many copies, take one hand-over; a queue of buffers takes none") {
    std::vector<glcuda::SharedBuffer<>> buffers;
    std::vector<Image> images(8);
    std::vector<glcuda::GLImage> handles;
    std::vector<glcuda::Copy> copies;
    for (unsigned i = 0; i < images.size(); ++i) {
        auto* data = reinterpret_cast<unsigned char*>(buffers.emplace_back(140).data());
        const auto array = glcuda::DeviceArray::interleaved(data, {7, 5}, 3 + i % 2);
        handles.emplace_back(images[i], GL_TEXTURE_2D);
        copies.push_back(i < 4 ? glcuda::Copy{array, handles[i]} : glcuda::Copy{handles[i], array});
    }
    CHECK(calls_in("cuGraphicsMapResources",
                   [&] { static_cast<void>(glcuda::map(stream(), buffers)); }) == 1);
    CHECK(calls_in("cuGraphicsMapResources", [&] { glcuda::copy(stream(), copies); }) == 1);
    CHECK(calls_in("cuGraphicsGLRegisterBuffer", [&] { glcuda::copy(stream(), copies); }) == 0);
    CHECK(calls_in("cuGraphicsMapResources", [&] {
              const glcuda::FrameQueue<glcuda::SharedBuffer<>> queue{16};
              auto consumer = queue.gl_consumer();
              queue.cuda_producer(stream()).acquire().publish();
              consumer.acquire().release();
          }) == 0);
}

TEST_CASE("memory on another GPU is refused") {
    const Image image;
    const glcuda::GLImage handle{image, GL_TEXTURE_2D};
    const OwnContext other{1};
    auto* memory = static_cast<unsigned char*>(glcuda::allocate_shareable(140));
    CHECK_FALSE(glcuda::can_adopt(memory, 140));
    CHECK_ERROR(wrong_gpu, ("test double 0", "test double 1"),
                glcuda::SharedBuffer<unsigned char>::adopt(memory, 140));
    CHECK_ERROR(wrong_gpu, ("test double 0", "test double 1"),
                glcuda::copy(nullptr, glcuda::DeviceArray::interleaved(memory, {7, 5}, 4), handle));
    glcuda::free_shareable(memory);
}

TEST_CASE("the fallback copies only in the directions that the access needs") {
    const Buffer buffer{16};
    const auto copies = [](const auto& resource) {
        const auto frame = [&] { static_cast<void>(resource.map(stream())); };
        return std::vector{calls_in("cuMemcpyHtoDAsync_v2", frame),
                           calls_in("cuMemcpyDtoHAsync_v2", frame)};
    };
    CHECK(copies(RegisteredBuffer<int>{buffer, Fallback::always}) == std::vector<long>{1, 1});
    CHECK(copies(RegisteredBuffer<const int>{buffer, Fallback::always}) == std::vector<long>{1, 0});
    CHECK(copies(RegisteredBuffer<int>{buffer, glcuda::Access::write_discard, Fallback::always}) ==
          std::vector<long>{0, 1});
    CHECK(copies(RegisteredBuffer<int>{buffer, Fallback::if_needed}) == std::vector<long>{0, 0});
}

TEST_CASE("another vendor's GL is named, with the fix that applies to it") {
    const Buffer buffer{16};
    for (const auto& known : {std::pair{"llvmpipe (LLVM 15)", "NVIDIA_DRIVER_CAPABILITIES"},
                              std::pair{"Mesa Intel(R) Xe Graphics", "__NV_PRIME_RENDER_OFFLOAD=1"},
                              std::pair{"D3D12 (NVIDIA GeForce RTX 4070)", "WSL2"}}) {
        const Machine machine{Control::foreign_gl, known.first};
        CHECK_ERROR(gl_not_nvidia,
                    (known.first, known.second, "test double 0", "Fallback::if_needed"),
                    RegisteredBuffer<>{buffer});
        CHECK_ERROR(gl_not_nvidia, (), glcuda::Context{});
        CHECK(RegisteredBuffer<>{buffer, Fallback::if_needed}.transport() ==
              glcuda::Transport::staged);
        CHECK(glcuda::diagnose().verdict == glcuda::Diagnosis::Verdict::fallback_only);
    }
}

TEST_CASE("GL on another GPU is an error naming both, unless glcuda is left to choose") {
    const Buffer buffer{16};
    const Machine machine{1};
    CHECK_ERROR(wrong_gpu, ("test double 0", "test double 1", "cudaSetDevice(1)"),
                RegisteredBuffer<>{buffer});
    CHECK(glcuda::Context{}.device() == 1);
    CHECK_ERROR(no_device, ("test double 0"), glcuda::HeadlessContext{0});
    CHECK(glcuda::HeadlessContext{1}.get() != nullptr);
    gl_context().make_current();
    {
        const NoCudaContext none;
        CHECK(RegisteredBuffer<>{buffer}.transport() == glcuda::Transport::registered);
    }
    const Machine hidden{Control::hidden_gpu};
    CHECK_ERROR(wrong_gpu, ("CUDA_VISIBLE_DEVICES"), RegisteredBuffer<>{buffer});
}

TEST_CASE("a device that exports no memory serves the fallback") {
    const Machine wsl{Control::foreign_gl};
    control().exports_memory = false;
    const OwnContext fresh;
    const glcuda::SharedBuffer<unsigned> buffer{4, Fallback::if_needed};
    const glcuda::SharedImage<unsigned> image{{2, 2}, GL_R32UI, Fallback::if_needed};
    if (const auto mapping = buffer.map(nullptr)) fill(buffer, 9, nullptr);
    CHECK(read_buffer(buffer.gl_handle()) == filled(16, 9));
    glcuda::copy(nullptr, glcuda::DeviceArray::interleaved(buffer.data(), {2, 2}, 1), image);
    CHECK(read_texture(image.gl_handle(), r32ui, 16) == filled(16, 9));
}

TEST_CASE("where GL tiles images otherwise, shared ones are mirrored") {
    const Machine machine{0};
    control().tiles_differ = {4};
    const OtherGL fresh;
    const glcuda::SharedImage<unsigned> image{{50, 150}, GL_R32UI};
    CHECK(image.transport() == glcuda::Transport::mirrored);
    if (const auto mapping = image.map(stream()))
        write_array(mapping.view().array(), pattern(30'000, 1), stream());
    CHECK(read_texture(image.gl_handle(), r32ui, 30'000) == pattern(30'000, 1));
}

TEST_CASE("[layers_past_4gib] a layer that the driver cannot address is refused") {
    const Machine machine{0};
    const Image image{rgba8, {GL_TEXTURE_2D_ARRAY, 8, 8, 300}};
    control().reported_scale = 256; // 16 MiB a layer.
    const RegisteredImage<> registered{image, GL_TEXTURE_2D_ARRAY};
    const auto mapping = registered.map(stream());
    CHECK(mapping.view().array(255) != nullptr);
    CHECK_ERROR(out_of_range, ("layer 256", "4 GiB"), mapping.view().array(256));
}

TEST_CASE("a copy of a batch makes one hand-over and one launch") {
    const Image atlas{rgba8, {GL_TEXTURE_2D, 16, 16}},
        layers{rgba8, {GL_TEXTURE_2D_ARRAY, 4, 4, 16}};
    const RegisteredImage<> registered{atlas, GL_TEXTURE_2D};
    const glcuda::GLImage other{layers, GL_TEXTURE_2D_ARRAY};
    const DeviceMemory memory{3072};
    const auto batch = glcuda::DeviceArray::planar(memory.as<float>(), {4, 4}, 3).batch(16);
    for (const char* function : {"cuGraphicsMapResources", "cuLaunchKernel"})
        CHECK(calls_in(function, [&] {
                  glcuda::copy(stream(), {{batch, registered}, {batch, other}});
              }) == 1);
}

TEST_CASE("whichever driver call fails, nothing leaks, stays mapped or is freed twice") {
    const Stream other;
    for (const auto fallback : transports())
        fail_each_call([&] {
            const Buffer buffer{16};
            const Image image{rgba8, {GL_TEXTURE_2D_ARRAY, 4, 4, 2, 2}};
            const RegisteredBuffer<> first{buffer, fallback};
            const RegisteredImage<> second{image, GL_TEXTURE_2D_ARRAY, fallback};
            if (const auto mapping = glcuda::map(stream(), first, second)) {
                const auto texels = std::get<1>(mapping.views());
                static_cast<void>(texels.surface() + texels.texture({{}, {}, true}));
            }
            buffer.assign(Bytes(32));
            auto mapping = glcuda::map(stream(), first, second);
            static_cast<void>(std::get<1>(mapping.views()).array(1, 1));
            fill(std::get<0>(mapping.views()), 1, stream());
            mapping.unmap(other.get());
            return read_buffer(buffer) == filled(32, 1);
        });
}

TEST_CASE("whichever driver call fails, shared buffers, copies and queues leak nothing") {
    for (const auto fallback : transports()) {
        fail_each_call([&] {
            const Image image{r32ui};
            const glcuda::SharedBuffer<unsigned> shared{35, fallback};
            if (const auto mapping = shared.map(stream())) fill(shared, 3, stream());
            glcuda::copy(stream(),
                         glcuda::DeviceArray::interleaved(shared.data(), {7, 5}, 1).flipped(),
                         glcuda::GLImage{image, GL_TEXTURE_2D, fallback});
            return image.read() == filled(140, 3);
        });
        fail_each_call([&] {
            const glcuda::FrameQueue<glcuda::SharedImage<>> queue{
                {2, 2}, GL_RGBA8, {glcuda::QueuePolicy::in_order, 3, fallback}};
            auto producer = queue.cuda_producer(stream());
            auto consumer = queue.cuda_consumer(stream());
            for (unsigned i = 0; i < 3; ++i) {
                auto frame = producer.acquire();
                write_array(frame.view().array(), pattern(16, i), stream());
                frame.publish();
            }
            const auto first = consumer.acquire();
            return first.number() == 0 &&
                   read_array(first.view().array(), 4, stream()) == pattern(16, 0);
        });
    }
}

TEST_CASE("whichever driver call fails, a context that glcuda switched to is left again") {
    const Buffer buffer{16};
    const NoCudaContext none;
    fail_each_call([&] {
        static_cast<void>(RegisteredBuffer<>{buffer}.map(nullptr));
        return true;
    });
    CHECK(current_cuda_context() == nullptr);
}

TEST_CASE("registering, mapping and following a resize never call glFinish") {
    const Buffer buffer{16};
    glcuda::collect();
    const long before = control().calls["glFinish"];
    const RegisteredBuffer<> registered{buffer};
    registered.map(stream()).unmap();
    buffer.assign(Bytes(32));
    registered.map(stream()).unmap();
    CHECK(control().calls["glFinish"] == before);
}

TEST_CASE("a buffer that does without the costly workarounds stays in GL's system heap") {
    for (const auto workarounds : {glcuda::Workarounds::all, glcuda::Workarounds::costless}) {
        const Buffer buffer{16};
        std::memset(glMapNamedBuffer(buffer, GL_WRITE_ONLY), 0, 16);
        glUnmapNamedBuffer(buffer);
        use_on_gpu(buffer);
        const RegisteredBuffer<> registered{buffer, workarounds};
        read_buffer(buffer); // As with raw calls, this costs the next mapping its writes.
        if (const auto mapping = registered.map(stream())) fill(mapping.view(), 5, stream());
        CHECK((read_buffer(buffer) == filled(16, 5)) == (workarounds == glcuda::Workarounds::all));
    }
}

TEST_CASE("a labelled buffer is not registered again, in another context or at later maps") {
    const Buffer buffer{16};
    glObjectLabel(GL_BUFFER, buffer, -1, "mesh");
    const RegisteredBuffer<> registered{buffer};
    CHECK(calls_in("cuGraphicsGLRegisterBuffer", [&] {
              const OtherGL renderer{OtherGL::shared};
              registered.map(stream()).unmap();
          }) == 0);
    glObjectLabel(GL_BUFFER, buffer, -1, "hull");
    registered.map(stream()).unmap();
    CHECK(calls_in("cuGraphicsGLRegisterBuffer", [&] { registered.map(stream()).unmap(); }) == 0);
}

TEST_CASE(
    "a batch that is larger than any before frees nothing, which would wait for every stream") {
    const OwnContext fresh;
    const Image atlas{rgba8, {GL_TEXTURE_2D, 512, 1}};
    const glcuda::RegisteredImage<> image{atlas, GL_TEXTURE_2D};
    const DeviceMemory memory{4};
    CHECK(calls_in("cuMemFree_v2", [&] {
              for (const unsigned count : {32U, 128U, 512U}) {
                  std::vector<glcuda::Copy> copies;
                  for (unsigned x = 0; x < count; ++x)
                      copies.push_back(
                          {glcuda::DeviceArray::interleaved(memory.as<uchar4>(), {1, 1}, 4),
                           {image, {x, 0}, {1, 1}}});
                  glcuda::copy(nullptr, copies);
                  ok(cuStreamSynchronize(nullptr));
              }
          }) == 0);
    CHECK(calls_in("cuMemFree_v2", [] { DeviceMemory{4}; }) == 1);
}

TEST_CASE("after load_kernels, no copy loads a module") {
    const OwnContext fresh;
    const Image image;
    const DeviceMemory memory{140};
    CHECK(calls_in("cuModuleLoadData", glcuda::load_kernels) > 0);
    glcuda::CopyOptions blending;
    blending.resize = glcuda::Filter::linear;
    CHECK(
        calls_in("cuModuleLoadData", [&] {
            const glcuda::GLImage target{image, GL_TEXTURE_2D};
            glcuda::copy(nullptr, glcuda::DeviceArray::interleaved(memory.as<uchar4>(), {7, 5}, 4),
                         target);
            glcuda::copy(nullptr, glcuda::DeviceArray::interleaved(memory.as<uchar4>(), {2, 2}, 4),
                         target, blending);
        }) == 0);
}

TEST_SUITE_END();
