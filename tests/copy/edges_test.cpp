// Arrays and objects that are unusual, and that programs have all the same.
#include "helpers.hpp"

#include <glcuda/shared_image.hpp>

#include <numeric>

#include <random>
#include <set>

using namespace test;
using glcuda::DeviceArray;

TEST_SUITE_BEGIN("copy");

TEST_CASE("an array that shares bytes with its buffer is refused, and one round it is not") {
    Words counting(16);
    std::iota(counting.begin(), counting.end(), 0U);
    const Values<unsigned> memory{counting};
    const glcuda::MappedSpan<unsigned> span{memory.data(), 16};
    CHECK_ERROR(invalid_argument, ("same bytes"),
                glcuda::copy(stream(), DeviceArray::linear(span.data(), 8), span.subspan(4)));
    CHECK_ERROR(
        invalid_argument, ("same bytes"),
        glcuda::copy(stream(), span, DeviceArray::interleaved(span.data(), {2, 4}, 1).flipped()));
    glcuda::copy(stream(), DeviceArray::linear(span.data(), 16), span);
    const DeviceArray ends = DeviceArray::interleaved(span.data(), {2, 2}, 1, 56);
    glcuda::copy(stream(), ends, span.subspan(2));
    CHECK(memory.values() == Words{0, 1, 0, 1, 14, 15, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15});
    CHECK_ERROR(invalid_argument, ("same bytes"), glcuda::copy(stream(), ends, span.subspan(11)));

    const Image image{r32ui, {GL_TEXTURE_2D, 2, 2}};
    const glcuda::GLImage handle = handle_of(image);
    CHECK_ERROR(invalid_argument, ("same array"),
                glcuda::copy(stream(), {{handle, ends}, {handle, ends}}));
}

TEST_CASE("a const array is no target, however it is described") {
    const Memory memory{Bytes(140)};
    const unsigned char* constant = memory.data();
    const Image image;
    const int width = 7;
    for (const DeviceArray& array :
         {DeviceArray::interleaved(constant, glcuda::ElementType::uint8, glcuda::Extent{7, 5}, 4),
          DeviceArray::planar(constant, glcuda::ElementType::uint8, {width, 5}, 4)})
        CHECK_ERROR(wrong_access, ("read-only"), glcuda::copy(stream(), handle_of(image), array));
}

TEST_CASE("pinned host memory is an array, both ways") {
    void* pinned = nullptr;
    ok(cuMemHostAlloc(&pinned, 280, 0));
    auto* bytes = static_cast<unsigned char*>(pinned);
    const Bytes texels = pattern(140, 3);
    std::copy(texels.begin(), texels.end(), bytes);
    const Image image;
    const Buffer buffer{140};
    glcuda::copy(stream(), {{DeviceArray::interleaved(bytes, {7, 5}, 4), handle_of(image)},
                            {DeviceArray::linear(bytes, 140),
                             glcuda::RegisteredBuffer<>{buffer, transports()[0]}}});
    glcuda::copy(stream(), handle_of(image), DeviceArray::interleaved(bytes + 140, {7, 5}, 4));
    ok(cuStreamSynchronize(stream()));
    CHECK(Bytes(bytes + 140, bytes + 280) == texels);
    CHECK(read_buffer(buffer) == texels);
    ok(cuMemFreeHost(pinned));
}

TEST_CASE("a wide range gives the integers that double precision gives") {
    const Memory codes{{0, 1, 254, 255}};
    const glcuda::SharedImage<> image{{4, 1}, GL_R8, transports()[0]};
    glcuda::copy(stream(), codes.image({4, 1}), image);
    const Values<std::int64_t> wide{std::vector<std::int64_t>(4)};
    glcuda::CopyOptions options;
    options.range = {0, 0x1p40F};
    glcuda::copy(stream(), image, wide.image({4, 1}), options);
    CHECK(wide.values() == std::vector<std::int64_t>{0, 4311810305, 1095199817471, 1099511627776});
}

TEST_CASE("a framebuffer that was given another texture can be batched with that texture") {
    const Image first, second;
    const Framebuffer attached{first, GL_TEXTURE_2D};
    const glcuda::GLImage colour = glcuda::GLFramebuffer{attached, transports()[0]}.color();
    glNamedFramebufferTexture(attached, GL_COLOR_ATTACHMENT0, second, 0);
    second.write(pattern(140, 1));
    const Memory a{Bytes(140)}, b{Bytes(140)};
    glcuda::copy(stream(), {{handle_of(second), a.image({7, 5}, 4)}, {colour, b.image({7, 5}, 4)}});
    CHECK(a.bytes() == pattern(140, 1));
    CHECK(b.bytes() == pattern(140, 1));
}

TEST_CASE("an EGL pbuffer is the window, both ways") {
    EGLint alpha_bits = 8;
    SUBCASE("with alpha") {}
    SUBCASE("without") { alpha_bits = 0; }
    EGLDisplay display = gl_context().display();
    const EGLint wanted[] = {EGL_SURFACE_TYPE, EGL_PBUFFER_BIT, EGL_RENDERABLE_TYPE,
                             EGL_OPENGL_BIT,   EGL_RED_SIZE,    8,
                             EGL_ALPHA_SIZE,   alpha_bits,      EGL_NONE};
    const EGLint size[] = {EGL_WIDTH, 4, EGL_HEIGHT, 2, EGL_NONE};
    EGLConfig config = nullptr;
    EGLint count = 0;
    eglChooseConfig(display, wanted, &config, 1, &count);
    REQUIRE(count == 1);
    EGLSurface surface = eglCreatePbufferSurface(display, config, size);
    EGLContext context = eglCreateContext(display, config, EGL_NO_CONTEXT, nullptr);
    REQUIRE(eglMakeCurrent(display, surface, surface, context) == EGL_TRUE);
    {
        const glcuda::GLFramebuffer window{0, transports()[0]};
        glClearColor(0.2F, 0, 0, 1);
        glClear(GL_COLOR_BUFFER_BIT);
        const Memory texels{pattern(32, 1)}, cleared{Bytes(32)};
        glcuda::copy(stream(), {{window.color(), cleared.image({4, 2}, 4)},
                                {texels.image({4, 2}, 4), window.color()}});
        CHECK(cleared.bytes() == filled(32, 0xFF000033));
        Bytes shown(32);
        glReadPixels(0, 0, 4, 2, GL_RGBA, GL_UNSIGNED_BYTE, shown.data());
        Bytes expected = pattern(32, 1);
        for (std::size_t i = 3; i < 32 && alpha_bits == 0; i += 4) expected[i] = 255;
        CHECK(shown == expected);
        CHECK(glGetError() == GL_NO_ERROR);
    }
    restore_gl();
    eglDestroyContext(display, context);
    eglDestroySurface(display, surface);
}

TEST_CASE("a persistent pointer under GLES sees what a copy wrote, or is refused") {
    const OtherGL es{glcuda::GLProfile::es};
    const auto buffer_storage =
        reinterpret_cast<PFNGLBUFFERSTORAGEPROC>(eglGetProcAddress("glBufferStorageEXT"));
    const Buffer buffer{0};
    const GLbitfield flags =
        GL_MAP_READ_BIT | GL_MAP_WRITE_BIT | GL_MAP_PERSISTENT_BIT | GL_MAP_COHERENT_BIT;
    buffer_storage(GL_ARRAY_BUFFER, 16, nullptr, flags);
    const auto* host = static_cast<unsigned char*>(glMapBufferRange(GL_ARRAY_BUFFER, 0, 16, flags));
    REQUIRE(host != nullptr);
    if (transports().size() > 1)
        CHECK_ERROR(wrong_access, ("persistently mapped"), glcuda::RegisteredBuffer<>{buffer});
    const Memory bytes{pattern(16, 2)};
    glcuda::copy(stream(), DeviceArray::linear(bytes.data(), 16),
                 glcuda::RegisteredBuffer<>{buffer, glcuda::Fallback::if_needed});
    glFinish();
    CHECK(Bytes(host, host + 16) == pattern(16, 2));
}

GPU_TEST_CASE("a texture with a bindless handle is copied to and from, and leaves no GL error") {
    const auto get_handle =
        reinterpret_cast<GLuint64 (*)(GLuint)>(eglGetProcAddress("glGetTextureHandleARB"));
    const Memory texels{pattern(64, 5)};
    const auto check = [&](const auto& handle) {
        const Memory back{Bytes(64)};
        glcuda::copy(stream(), texels.image({4, 4}, 4), handle);
        glcuda::copy(stream(), handle, back.image({4, 4}, 4));
        CHECK(back.bytes() == texels.bytes());
        CHECK(glGetError() == GL_NO_ERROR);
    };
    const Image image{rgba8, {GL_TEXTURE_2D, 4, 4, 1, 3}};
    glTextureParameteri(image, GL_TEXTURE_SWIZZLE_A, GL_ONE);
    glTextureParameteri(image, GL_TEXTURE_MIN_FILTER, GL_LINEAR_MIPMAP_LINEAR);
    REQUIRE(get_handle(image) != 0);
    check(handle_of(image));
    CHECK(image.read() == texels.bytes());
    CHECK_ERROR(cuda_failure, ("bindless"), glcuda::RegisteredImage<>{image, GL_TEXTURE_2D});
    check(glcuda::RegisteredImage<>{image, GL_TEXTURE_2D, glcuda::Fallback::if_needed});

    const glcuda::SharedImage<> integers{{4, 4}, GL_RGBA8UI};
    REQUIRE(get_handle(integers.gl_handle()) != 0);
    check(integers);
}

GPU_TEST_CASE("[dispatch_after_pixels] a batch reads by shaders and pixel transfers in turn") {
    constexpr std::size_t pairs = 4;
    unsigned seed = 0;
    const auto check = [&](GLuint other, GLenum target, unsigned height) {
        const std::size_t bytes = std::size_t{256} * height;
        const Bytes texels = pattern(bytes, ++seed);
        const Image plane{rgba8, {GL_TEXTURE_2D, 64, height}};
        plane.write(texels);
        const Memory planes{Bytes(pairs * bytes)}, others{Bytes(pairs * 256)};
        std::vector<glcuda::Copy> batch;
        Bytes expected;
        for (std::size_t pair = 0; pair < pairs; ++pair) {
            batch.emplace_back(
                handle_of(plane),
                DeviceArray::interleaved(planes.data() + pair * bytes, {64, height}, 4));
            auto* floats = reinterpret_cast<float*>(others.data() + pair * 256);
            batch.emplace_back(glcuda::ImageRegion{handle_of(other, target), {}, {8, 1, 1}},
                               DeviceArray::interleaved(floats, {8, 1}, 1));
            expected.insert(expected.end(), texels.begin(), texels.end());
        }
        glcuda::copy(stream(), batch);
        CHECK(planes.bytes() == expected);
    };
    // These targets are read by pixel transfers, which GL makes in several ways, by format.
    for (const GLenum target : {GLenum{GL_TEXTURE_1D}, GLenum{GL_TEXTURE_CUBE_MAP_ARRAY}})
        for (const GLenum format : std::initializer_list<GLenum>{
                 GL_RGBA8, GL_RGB8, GL_RGB16F, GL_RGB565, GL_RGB5_A1, GL_RGB9_E5, GL_R11F_G11F_B10F,
                 GL_RGBA8_SNORM, GL_LUMINANCE8, GL_DEPTH_COMPONENT24})
            for (const unsigned height : {1U, 1024U}) {
                INFO("target ", target, ", format ", format, ", height ", height);
                GLuint other = 0;
                glCreateTextures(target, 1, &other);
                if (target == GL_TEXTURE_1D) glTextureStorage1D(other, 1, format, 8);
                else glTextureStorage3D(other, 1, format, 8, 8, 6);
                check(other, target, height);
                glDeleteTextures(1, &other);
            }
}

TEST_CASE("target arrays are refused exactly when two have an element in common") {
    const glcuda::SharedBuffer<unsigned char> source{64, transports()[0]};
    const auto mapping = source.map(stream());
    const DeviceMemory memory{1024};
    std::mt19937 random{setting("GLCUDA_SEED", 1)};
    const auto below = [&](unsigned end) { return static_cast<unsigned>(random() % end); };
    int refused = 0;
    for (int round = 0; round < 1000; ++round) {
        std::vector<glcuda::Copy> copies;
        std::multiset<std::ptrdiff_t> bytes;
        const bool are_tiles = round % 2 == 0; // Of one image, and so with one pitch.
        for (int i = 0; i < (are_tiles ? 4 : 2); ++i) {
            const std::ptrdiff_t start = 512 + below(are_tiles ? 300 : 12);
            auto array = glcuda::DeviceArray::interleaved(
                memory.as<unsigned char>() + start, {1 + below(4), 1 + below(4)}, 1 + below(2));
            array.strides.x = array.channels + below(3);
            array.strides.y =
                (array.strides.x * array.extent.width + below(8)) * (below(4) == 0 ? -1 : 1);
            if (are_tiles) array.strides.y = 32;
            for (unsigned y = 0; y < array.extent.height; ++y)
                for (unsigned x = 0; x < array.extent.width; ++x)
                    for (unsigned c = 0; c < array.channels; ++c)
                        bytes.insert(start + y * array.strides.y + x * array.strides.x + c);
            copies.emplace_back(mapping.view(), array);
        }
        CAPTURE(round);
        if (std::adjacent_find(bytes.begin(), bytes.end()) == bytes.end()) {
            CHECK_NOTHROW(glcuda::copy(stream(), copies));
        } else {
            CHECK_ERROR(invalid_argument, ("same array"), glcuda::copy(stream(), copies));
            ++refused;
        }
    }
    CHECK((refused > 200 && refused < 800));
}

TEST_CASE("a broadcast array past the limit is refused at once") {
    const Image image;
    const Memory memory{Bytes(4)};
    glcuda::DeviceArray array = memory.image({1'000'000, 1'000'000});
    array.strides = {};
    glcuda::CopyOptions shrink;
    shrink.resize = glcuda::Filter::area;
    CHECK_ERROR(out_of_range, ("549755813888", "limit"),
                glcuda::copy(stream(), array, handle_of(image), shrink));
}

TEST_SUITE_END();
