// Drivers and GPUs that behave otherwise than those that glcuda has run on, as the double plays
// them.
#include "../copy/helpers.hpp"
#include "../driver/control.hpp"

#include <glcuda/diagnose.hpp>
#include <glcuda/frame_queue.hpp>
#include <glcuda/shared_image.hpp>

using namespace test;
using glcuda::Fallback;
using glcuda::Transport;

namespace {

/// A new share group, of which glcuda has checked nothing yet. Puts the double right afterwards.
struct OddDriver {
    OddDriver() = default;
    OddDriver(const OddDriver&) = delete;
    ~OddDriver() {
        control.refusals.clear();
        control.tiles_differ.clear();
        control.gl_refuses_imports = control.gl_context_lost = false;
    }

    test_double::Control& control = *test_double::control();
    OtherGL context;
};

/// Returns how a shared buffer's and a shared image's bytes travelled.
std::pair<Transport, Transport> check_every_resource() {
    const Memory bytes{pattern(140, 7)};
    const Buffer buffer{140};
    const Image texture, other;
    const glcuda::SharedBuffer<> shared{140, Fallback::if_needed};
    const glcuda::SharedImage<> image{{7, 5}, GL_RGBA8, Fallback::if_needed};
    glcuda::copy(
        stream(),
        {{bytes.image({140}), glcuda::RegisteredBuffer<>{buffer, Fallback::if_needed}},
         {bytes.image({140}), shared},
         {bytes.image({7, 5}, 4), image},
         {bytes.image({7, 5}, 4),
          glcuda::RegisteredImage<>{texture, GL_TEXTURE_2D, Fallback::if_needed}},
         {bytes.image({7, 5}, 4), glcuda::GLImage{other, GL_TEXTURE_2D, Fallback::if_needed}}});
    for (const GLuint name : {buffer.name, shared.gl_handle()})
        CHECK(read_buffer(name) == bytes.bytes());
    for (const GLuint name : {texture.name, other.name, image.gl_handle()})
        CHECK(read_texture(name, rgba8, 140) == bytes.bytes());

    glcuda::QueueOptions options;
    options.fallback = Fallback::if_needed;
    glcuda::FrameQueue<glcuda::SharedImage<>> queue{{7, 5}, GL_RGBA8, options};
    auto producer = queue.cuda_producer(stream());
    auto consumer = queue.gl_consumer();
    auto frame = producer.acquire();
    glcuda::copy(stream(), bytes.image({7, 5}, 4), frame);
    frame.publish();
    const auto shown = consumer.acquire();
    CHECK(read_texture(shown.gl_handle(), rgba8, 140) == bytes.bytes());
    return {shared.transport(), image.transport()};
}

} // namespace

TEST_SUITE_BEGIN("double");

TEST_CASE("only a buffer that GL cannot move keeps GL's mark, unless the resource opts out") {
    OddDriver odd;
    const auto is_marked = [&](const glcuda::RegisteredBuffer<>& resource) {
        resource.map(stream()).unmap();
        return odd.control.was_marked;
    };
    const Buffer plain{16}, mappable{16}, fixed{16};
    glNamedBufferStorage(mappable, 16, nullptr, GL_MAP_READ_BIT);
    glNamedBufferStorage(fixed, 16, nullptr, GL_DYNAMIC_STORAGE_BIT);
    CHECK(!is_marked(glcuda::RegisteredBuffer<>{plain}));
    CHECK(!is_marked(glcuda::RegisteredBuffer<>{mappable}));
    CHECK(is_marked(glcuda::RegisteredBuffer<>{plain, glcuda::Workarounds::costless}));
    glcuda::RegisteredBuffer<> registered{fixed};
    CHECK(is_marked(registered));
    registered = glcuda::RegisteredBuffer<>{fixed}; // The old one ends after the new is made.
    CHECK(is_marked(registered));
}

TEST_CASE("a queue makes none of the calls that tie CUDA to one of EGL and GLX") {
    OddDriver odd;
    const auto interop_calls = [&] {
        return odd.control.calls["cuGLGetDevices_v2"] +
               odd.control.calls["cuGraphicsGLRegisterBuffer"];
    };
    const long before = interop_calls();
    glcuda::QueueOptions options;
    options.fallback = Fallback::if_needed;
    glcuda::FrameQueue<glcuda::SharedBuffer<>> queue{16, options};
    auto producer = queue.cuda_producer(stream());
    auto consumer = queue.gl_consumer();
    auto frame = producer.acquire();
    fill(frame.view(), 7, stream());
    frame.publish();
    const auto shown = consumer.acquire();
    CHECK(read_buffer(shown.gl_handle()) == filled(16, 7));
    CHECK(interop_calls() == before);
    glcuda::SharedBuffer<>{16}.map(stream()).unmap();
    CHECK(interop_calls() > before);
}

TEST_CASE(
    "if the driver refuses to register, export or import, the fallback still gives right data") {
    using Calls = std::vector<std::string>;
    const std::pair<Calls, std::pair<Transport, Transport>> cases[] = {
        {{"cuGraphicsGLRegisterBuffer", "cuGraphicsGLRegisterImage"},
         {Transport::staged, Transport::staged}},
        {{"cuGraphicsGLRegisterImage"}, {Transport::shared, Transport::shared}},
        {{"cuMemExportToShareableHandle"}, {Transport::mirrored, Transport::mirrored}},
        {{"cuImportExternalMemory"}, {Transport::shared, Transport::mirrored}},
        {{"cuExternalMemoryGetMappedMipmappedArray"}, {Transport::shared, Transport::mirrored}},
        {{}, {Transport::mirrored, Transport::mirrored}}}; // Here it is GL that refuses.
    for (const auto& [calls, transports] : cases)
        for (const CUresult error : {CUDA_ERROR_NOT_SUPPORTED, CUDA_ERROR_NOT_PERMITTED,
                                     CUDA_ERROR_OPERATING_SYSTEM, CUDA_ERROR_INVALID_HANDLE})
            for (const bool from_the_start : {true, false}) {
                const OddDriver driver;
                const std::string call = calls.empty() ? "GL's import" : calls[0];
                INFO(call, " ", error);
                if (!from_the_start) check_every_resource();
                for (const std::string& name : calls) driver.control.refusals[name] = error;
                driver.control.gl_refuses_imports = calls.empty();
                CHECK(check_every_resource() == transports);
            }
}

TEST_CASE("the diagnosis tries what it claims") {
    using Verdict = glcuda::Diagnosis::Verdict;
    const std::pair<const char*, Verdict> cases[] = {
        {"cuGraphicsGLRegisterBuffer", Verdict::fallback_only},
        {"cuMemExportToShareableHandle", Verdict::fallback_only},
        {"cuLaunchKernel", Verdict::unusable}};
    for (const auto& [call, verdict] : cases) {
        const OddDriver driver;
        driver.control.refusals[call] = CUDA_ERROR_NOT_SUPPORTED;
        const glcuda::Diagnosis found = glcuda::diagnose();
        CHECK(found.verdict == verdict);
        CHECK(found.advice.at(0).find(call) != std::string::npos);
    }
}

TEST_CASE("images are mirrored for just the texel sizes that GL tiles otherwise") {
    const OddDriver driver;
    driver.control.tiles_differ = {1, 2};
    for (const PixelFormat& format : {PixelFormat{GL_R8, GL_RED, GL_UNSIGNED_BYTE, 1, 1},
                                      PixelFormat{GL_RG8, GL_RG, GL_UNSIGNED_BYTE, 2, 1}, rgba8})
        for (const GLenum target :
             std::vector<GLenum>{GL_TEXTURE_2D, GL_TEXTURE_2D_ARRAY, GL_TEXTURE_3D}) {
            const glcuda::Extent extent{8, 6, target == GL_TEXTURE_2D ? 1U : 2U};
            const glcuda::SharedImage<> image{extent, format.internal, {target, 2}};
            CHECK(image.transport() ==
                  (format.size() < 4 ? Transport::mirrored : Transport::shared));
            const Memory texels{pattern(format.size() * 48 * extent.depth, 1)};
            glcuda::copy(stream(), texels.image(extent, format.channels), image);
            CHECK(read_texture(image.gl_handle(), format, texels.size, target) == texels.bytes());
        }
}

TEST_CASE("a lost context is named as such") {
    const OddDriver driver;
    const Image texture;
    const glcuda::RegisteredImage<> image{texture, GL_TEXTURE_2D};
    driver.control.gl_context_lost = true;
    CHECK_ERROR(gl_failure, ("GL_CONTEXT_LOST"), image.map(stream()));
    CHECK_ERROR(gl_failure, ("GL_CONTEXT_LOST"), glcuda::SharedBuffer<>{4});
    driver.control.gl_context_lost = false;
}

TEST_CASE("job tables of every size are used again") {
    const Image atlas{rgba8, {GL_TEXTURE_2D, 512, 1}};
    const glcuda::RegisteredImage<> image{atlas, GL_TEXTURE_2D};
    const Memory texel{Bytes(4)};
    long live = 0;
    for (unsigned round = 0; round < 21; ++round) {
        const unsigned count = 8U << round % 7;
        std::vector<glcuda::Copy> copies;
        for (unsigned x = 0; x < count; ++x)
            copies.emplace_back(texel.image({1}, 4),
                                glcuda::ImageRegion{image, glcuda::Offset{x}, glcuda::Extent{1}});
        glcuda::copy(stream(), copies);
        ok(cuStreamSynchronize(stream()));
        if (round == 6) live = test_double::control()->live;
    }
    CHECK(test_double::control()->live == live);
}

TEST_SUITE_END();
