// hard_times NAME
// Situations that upset a whole process, so that each needs its own.
#include "../support/device.hpp"

#include <glcuda/copy.hpp>
#include <glcuda/egl.hpp>
#include <glcuda/shared_buffer.hpp>
#include <glcuda/shared_image.hpp>

#include <EGL/egl.h>
#include <dlfcn.h>
#include <sys/resource.h>

#include <deque>
#include <functional>
#include <iostream>
#include <map>

using namespace test;

namespace {

void require(bool fact, const std::string& what) {
    if (!fact) throw std::runtime_error{"It is false that " + what};
}

/// The message of what `action` throws, or nothing.
std::string refusal_of(const std::function<void()>& action) {
    try {
        action();
        return {};
    } catch (const glcuda::Error& error) {
        std::cout << error.what() << '\n';
        return error.what();
    }
}

bool says(const std::string& message, const char* words) {
    return message.find(words) != std::string::npos;
}

void require_copy_works(const glcuda::ImageRegion& region, GLuint texture,
                        CUstream stream = nullptr) {
    static unsigned seed = 0;
    const DeviceMemory texels{140};
    write_device(texels.address, pattern(140, ++seed), stream);
    glcuda::copy(stream, glcuda::DeviceArray::interleaved(texels.as<unsigned char>(), {7, 5}, 4),
                 region);
    require(read_texture(texture, rgba8, 140) == pattern(140, seed), "GL has the texels");
}

void require_everything_works() {
    const Image texture;
    require_copy_works(glcuda::GLImage{texture, GL_TEXTURE_2D}, texture);
    const glcuda::SharedImage<> image{{7, 5}, GL_RGBA8};
    require(image.transport() == glcuda::Transport::shared, "the image is shared");
    require_copy_works(image, image.gl_handle());
    const glcuda::SharedBuffer<> buffer{std::size_t{4} << 20U};
    if (const auto mapping = buffer.map(nullptr)) fill(mapping.view(), 7, nullptr);
    require(first_word(read_buffer(buffer.gl_handle())) == 7, "GL has the word");
}

void terminated_display(std::optional<glcuda::HeadlessContext>& old) {
    EGLDisplay display = old->display();
    eglMakeCurrent(display, EGL_NO_SURFACE, EGL_NO_SURFACE, EGL_NO_CONTEXT);
    eglTerminate(display);
    const glcuda::HeadlessContext fresh;
    require(says(refusal_of([&] { old->make_current(); }), "eglTerminate"),
            "the dead context says why");
    old.reset();
    require(eglGetCurrentContext() == fresh.get(), "the new context is still current");
    fresh.release();
    fresh.make_current();
    require_everything_works();
}

void no_descriptors(std::optional<glcuda::HeadlessContext>&) {
    rlimit limit{};
    getrlimit(RLIMIT_NOFILE, &limit);
    const rlimit none{0, limit.rlim_max};
    setrlimit(RLIMIT_NOFILE, &none);
    const std::string buffer = refusal_of([] { glcuda::SharedBuffer<>{16}; });
    setrlimit(RLIMIT_NOFILE, &limit);
    require(says(buffer, "ulimit -n"), "the cause is named");
    require_everything_works();
}

void threaded_gl(std::optional<glcuda::HeadlessContext>&) {
    const std::string message = refusal_of([] {
        const glcuda::Context cuda;
        require_everything_works();
    });
    require(message.empty() || says(message, "__GL_THREADED_OPTIMIZATIONS"),
            "it works, or the cause is named");
}

void full_device(std::optional<glcuda::HeadlessContext>&) {
    const Image texture;
    {
        std::deque<DeviceMemory> hoard;
        for (std::size_t size = std::size_t{1} << 36U; size >= std::size_t{2} << 20U;) {
            try {
                hoard.emplace_back(size);
            } catch (const std::runtime_error&) {
                size /= 2;
            }
        }
        int refused = 0;
        for (int round = 0; round < 3; ++round) { // Each leaves a little more room.
            refused += !refusal_of([] { glcuda::SharedBuffer<>{16}; }).empty();
            refused += !refusal_of([] { glcuda::SharedBuffer<>{std::size_t{1} << 30U}; }).empty();
            refused += !refusal_of([] { glcuda::SharedImage<>{{2048, 2048}, GL_RGBA8}; }).empty();
            refused += !refusal_of([&] {
                            glcuda::GLImage{texture, GL_TEXTURE_2D}.map(nullptr).unmap();
                        }).empty();
            if (round == 0) hoard.pop_back();
        }
        require(refused > 0, "something ran out of memory");
    }
    require_everything_works();
}

template <class Function> Function* driver_function(const char* name) {
    return reinterpret_cast<Function*>(dlsym(RTLD_DEFAULT, name));
}

#define DRIVER(name) driver_function<decltype(name)>(#name) // The test double has none of these.

void green_context(std::optional<glcuda::HeadlessContext>&) {
    CUdevResource all{}, part{};
    unsigned groups = 1;
    CUdevResourceDesc description = nullptr;
    CUgreenCtx green = nullptr;
    CUcontext context = nullptr;
    CUstream stream = nullptr;
    ok(DRIVER(cuDeviceGetDevResource)(0, &all, CU_DEV_RESOURCE_TYPE_SM));
    ok(DRIVER(cuDevSmResourceSplitByCount)(&part, &groups, &all, nullptr, 0, 16));
    ok(DRIVER(cuDevResourceGenerateDesc)(&description, &part, 1));
    ok(DRIVER(cuGreenCtxCreate)(&green, description, 0, CU_GREEN_CTX_DEFAULT_STREAM));
    ok(DRIVER(cuCtxFromGreenCtx)(&context, green));
    ok(DRIVER(cuGreenCtxStreamCreate)(&stream, green, CU_STREAM_NON_BLOCKING, 0));

    const Image texture;
    ok(cuCtxPushCurrent(context));
    const glcuda::GLImage image{texture, GL_TEXTURE_2D};
    require_copy_works(image, texture);
    require_copy_works(image, texture, stream);
    ok(cuCtxPopCurrent(&context));
    require_copy_works(image, texture, stream);
    ok(cuStreamDestroy(stream));
    ok(DRIVER(cuGreenCtxDestroy)(green));
    require_copy_works(image, texture, Stream{}.get());
}

} // namespace

int main(int argc, char** argv) try {
    require(argc == 2, "a situation is named");
    const std::string name = argv[1];
    const bool needs_gpu =
        name == "threaded_gl" || name == "full_device" || name == "green_context";
    if (needs_gpu && std::getenv("GLCUDA_TEST_DOUBLE") != nullptr) return 77;
    std::optional<glcuda::HeadlessContext> gl{std::in_place};
    gladLoadGL(glcuda::HeadlessContext::get_proc_address);
    std::optional<glcuda::Context> cuda;
    if (name != "threaded_gl") cuda.emplace(); // There, this is the first call that may fail.
    const std::map<std::string, void (*)(std::optional<glcuda::HeadlessContext>&)> situations{
        {"terminated_display", terminated_display},
        {"no_descriptors", no_descriptors},
        {"threaded_gl", threaded_gl},
        {"full_device", full_device},
        {"green_context", green_context}};
    situations.at(name)(gl);
    return 0;
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
