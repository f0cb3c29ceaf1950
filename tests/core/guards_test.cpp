// What the driver accepts silently or explains badly either works or gets a clear error.
#include "../support/test.hpp"

#include <glcuda/diagnose.hpp>
#include <glcuda/mapping.hpp>

#include <optional>
#include <sstream>

using namespace test;
using glcuda::Access;
using glcuda::Reason;
using glcuda::RegisteredBuffer;
using glcuda::RegisteredImage;

namespace {

void check_usable(const RegisteredBuffer<>& registered, unsigned word) {
    std::size_t size = 0;
    if (const auto mapping = registered.map(stream())) {
        size = mapping.view().size();
        fill(mapping.view(), word, stream());
    }
    CHECK(read_buffer(registered.gl_handle()) == filled(size, word));
}

GLuint create_texture(GLenum target) {
    GLuint name = 0;
    glGenTextures(1, &name);
    glBindTexture(target, name);
    return name;
}

} // namespace

TEST_SUITE_BEGIN("guards");

TEST_CASE("a buffer that GL shrank, grew or emptied maps at its new size") {
    for (const auto fallback : transports()) {
        const Buffer buffer{4096};
        const RegisteredBuffer<> registered{buffer, fallback};
        for (const unsigned size : {64U, 100000U, 0U, 128U, 128U}) {
            buffer.assign(pattern(size, size));
            if (const auto mapping = registered.map(stream()))
                CHECK(read(mapping.view(), stream()) == pattern(size, size));
            check_usable(registered, size);
        }
    }
}

TEST_CASE("a resized image maps at its new size") {
    for (const auto fallback : transports())
        for (const GLenum target : {GLenum{GL_TEXTURE_2D}, GLenum{GL_RENDERBUFFER}}) {
            Image image{rgba8, {target}};
            RegisteredImage<uchar4> registered{image, target, fallback};
            for (const unsigned width : {40U, 3U, 3U}) {
                if (target == GL_TEXTURE_2D) registered.allow_resize();
                image.allocate({target, width, 9});
                image.write(pattern(image.bytes(), width));
                const auto mapping = registered.map(stream());
                CHECK(mapping.view().extent() == glcuda::Extent{width, 9});
                CHECK(read_array(mapping.view().array(), 4, stream()) ==
                      pattern(image.bytes(), width));
                CHECK(mapping.view().surface() != 0);
                CHECK_ERROR(already_mapped, (), registered.allow_resize());
            }
        }
}

TEST_CASE("without allow_resize, the view has whatever size GL really kept") {
    for (const auto fallback : transports()) {
        Image image;
        const RegisteredImage<uchar4> registered{image, GL_TEXTURE_2D, fallback};
        image.allocate({GL_TEXTURE_2D, 20, 20});
        const bool refused = glGetError() == GL_INVALID_OPERATION;
        CHECK(refused == (fallback == glcuda::Fallback::never));
        const auto mapping = registered.map(stream());
        CHECK(mapping.view().extent().width == (refused ? 7 : 20));
    }
}

TEST_CASE("mip levels generated after registering are mapped") {
    const Image image{rgba8, {GL_TEXTURE_2D, 8, 8}};
    image.write(filled(256, 0x11223344));
    const RegisteredImage<uchar4> registered{image, GL_TEXTURE_2D};
    glGenerateMipmap(GL_TEXTURE_2D);
    const auto mapping = registered.map(stream());
    CHECK(read_array(mapping.view().array(0, 3), 4, stream()) == filled(4, 0x11223344));
}

TEST_CASE("storage that no longer fits the type is an error until it does again") {
    Image image{rgba8, {GL_RENDERBUFFER}};
    const RegisteredImage<uchar4> texels{image, GL_RENDERBUFFER};
    image.format = rgba32f;
    image.allocate(image.shape);
    CHECK_ERROR(wrong_type, ("GL_RGBA32F", "float4"), texels.map(stream()));
}

TEST_CASE("a deleted object is an error, even when its name is reused") {
    const Buffer buffer{16};
    const Image image;
    const RegisteredBuffer<> bytes{buffer};
    const RegisteredImage<> texels{image, GL_TEXTURE_2D};
    glDeleteBuffers(1, &buffer.name);
    glDeleteTextures(1, &image.name);
    CHECK_ERROR(object_deleted, ("buffer " + std::to_string(buffer)), bytes.map(stream()));
    CHECK_ERROR(object_deleted, ("texture " + std::to_string(image)), texels.map(stream()));

    buffer.assign(Bytes(16)); // In a compatibility context, binding a free name creates an object.
    CHECK_ERROR(object_deleted, (), bytes.map(stream()));
    const RegisteredBuffer<> successor{buffer};
    CHECK_ERROR(object_deleted, (), bytes.map(stream()));
    check_usable(successor, 1);
}

TEST_CASE("the application's debug labels are kept, with a suffix, and may change") {
    const Buffer buffer{16};
    glObjectLabel(GL_BUFFER, buffer, -1, "particles");
    const RegisteredBuffer<> registered{buffer};
    char label[20] = "";
    glGetObjectLabel(GL_BUFFER, buffer, sizeof label, nullptr, label);
    CHECK(std::string{label} == "particles (glcuda #");
    glObjectLabel(GL_BUFFER, buffer, -1, "sparks");
    check_usable(registered, 2);
}

TEST_CASE("nothing there is called that") {
    CHECK_ERROR(no_such_object, ("buffer 0"), RegisteredBuffer<>{0});
    CHECK_ERROR(no_such_object, ("buffer 987654"), RegisteredBuffer<>{987654});
    CHECK_ERROR(no_such_object, ("texture 0"), RegisteredImage<>{0, GL_TEXTURE_2D});
    CHECK_ERROR(no_such_object, ("renderbuffer 987654"),
                RegisteredImage<>{987654, GL_RENDERBUFFER});
    GLuint bare = 0;
    glCreateBuffers(1, &bare);
    CHECK_ERROR(no_storage, ("glBufferData"), RegisteredBuffer<>{bare});
    glDeleteBuffers(1, &bare);
    CHECK_ERROR(no_storage, ("glTexStorage"),
                RegisteredImage<>{create_texture(GL_TEXTURE_2D), GL_TEXTURE_2D});
    CHECK_ERROR(
        no_storage, (),
        RegisteredImage<>{Image{rgba8, {GL_TEXTURE_CUBE_MAP, 4, 4, 5}}, GL_TEXTURE_CUBE_MAP});
    CHECK_ERROR(no_storage, (),
                RegisteredImage<>{Image{rgba8, {GL_RENDERBUFFER, 0, 0}}, GL_RENDERBUFFER});

    const Buffer empty{0};
    const auto mapping = RegisteredBuffer<float>{empty}.map(stream());
    CHECK(mapping.view().empty());
}

TEST_CASE("a type that does not match the storage is refused, naming the real one") {
    const Image unsized{{GL_RGBA, GL_RGBA, GL_UNSIGNED_BYTE, 4, 1}};
    const Image rgb{{GL_RGB8, GL_RGB, GL_UNSIGNED_BYTE, 3, 1}};
    CHECK_ERROR(wrong_type, ("GL_RGBA8", "uchar4"),
                RegisteredImage<float4>{unsized, GL_TEXTURE_2D});
    CHECK_ERROR(wrong_type, ("GL_RGBA8"), RegisteredImage<float>{unsized, GL_TEXTURE_2D});
    CHECK_ERROR(unsupported_target, ("GL_TEXTURE_EXTERNAL_OES"),
                RegisteredImage<>{unsized, 0x8D65});
    CHECK_ERROR(wrong_type, ("GL_RGBA8"), RegisteredImage<char4>{unsized, GL_TEXTURE_2D});
    CHECK_ERROR(wrong_type, ("GL_RGB8", "4 channels", "3-byte"),
                RegisteredImage<uchar3>{rgb, GL_TEXTURE_2D});
    CHECK_ERROR(wrong_target, ("GL_TEXTURE_2D", "GL_TEXTURE_3D"),
                RegisteredImage<>{rgb, GL_TEXTURE_3D});

    struct Colour {
        unsigned char red, green, blue, alpha;
    };
    CHECK(static_cast<bool>(RegisteredImage<Colour>{rgb, GL_TEXTURE_2D}));
}

TEST_CASE("formats and targets that CUDA lacks are named, with a way forward") {
#define NAMED(format) std::pair<GLenum, const char*>(format, #format)
    for (const auto& format :
         {NAMED(GL_DEPTH_COMPONENT32F), NAMED(GL_DEPTH24_STENCIL8), NAMED(GL_RGB16F),
          NAMED(GL_RGBA8_SNORM), NAMED(GL_RGB10_A2), NAMED(GL_R11F_G11F_B10F), NAMED(GL_RGB9_E5),
          NAMED(GL_RGB565),
          std::pair<GLenum, const char*>{GL_COMPRESSED_RED_RGTC1, "compressed"}}) {
        const GLuint name = create_texture(GL_TEXTURE_2D);
        glTexStorage2D(GL_TEXTURE_2D, 1, format.first, 8, 8);
        CHECK_ERROR(unsupported_format, (format.second, "glcuda::copy"),
                    RegisteredImage<>{name, GL_TEXTURE_2D});
        glDeleteTextures(1, &name);
    }
    for (const auto& target : {NAMED(GL_TEXTURE_1D), NAMED(GL_TEXTURE_CUBE_MAP_ARRAY)})
        CHECK_ERROR(unsupported_target, (target.second),
                    RegisteredImage<>{create_texture(target.first), target.first});
    const GLuint samples = create_texture(GL_TEXTURE_2D_MULTISAMPLE);
    glTexStorage2DMultisample(GL_TEXTURE_2D_MULTISAMPLE, 4, GL_RGBA8, 8, 8, GL_TRUE);
    CHECK_ERROR(unsupported_target, ("multisampled", "glcuda::copy"),
                RegisteredImage<>{samples, GL_TEXTURE_2D_MULTISAMPLE});
}

TEST_CASE("a level or layer past the end is an error") {
    const GLuint name = create_texture(GL_TEXTURE_2D_ARRAY);
    glTexStorage3D(GL_TEXTURE_2D_ARRAY, 3, GL_RGBA8, 64, 32, 2);
    const auto mapping = RegisteredImage<uchar4>{name, GL_TEXTURE_2D_ARRAY}.map(stream());
    CHECK_ERROR(out_of_range, ("level 3", "0 to 2"), mapping.view().array(0, 3));
    CHECK_ERROR(out_of_range, ("level 3"), mapping.view().surface(3));
    CHECK_ERROR(out_of_range, ("layer 2", "0 to 1"), mapping.view().array(2, 0));
}

TEST_CASE("read-only access and a const type go together") {
    const Buffer buffer{16};
    const Image image;
    CHECK_ERROR(wrong_access, ("const"), RegisteredBuffer<float>{buffer, Access::read_only});
    CHECK_ERROR(wrong_access, ("const"), RegisteredBuffer<const float>{buffer, Access::read_write});
    CHECK_ERROR(wrong_access, ("const"),
                RegisteredImage<uchar4>{image, GL_TEXTURE_2D, Access::read_only});
}

TEST_CASE("sampler options that CUDA would ignore are refused") {
    const Image image;
    const auto mapping = RegisteredImage<uchar4>{image, GL_TEXTURE_2D}.map(stream());
    CHECK_ERROR(invalid_argument, ("read_as_float"),
                mapping.view().texture({glcuda::Filter::linear}));
    CHECK_ERROR(invalid_argument, ("normalized_coordinates"),
                mapping.view().texture({glcuda::Filter::nearest, glcuda::AddressMode::wrap}));
}

TEST_CASE("with the fallback, a layer and its whole level cannot be written in one mapping") {
    const Image image{rgba8, {GL_TEXTURE_2D_ARRAY, 4, 4, 2}};
    const auto mapping =
        RegisteredImage<>{image, GL_TEXTURE_2D_ARRAY, glcuda::Fallback::always}.map(stream());
    CHECK(mapping.view().array(1) != nullptr);
    CHECK_ERROR(invalid_argument, ("fallback"), mapping.view().surface());
}

TEST_CASE("two registrations of one buffer take turns") {
    const Buffer buffer{16};
    const RegisteredBuffer<> first{buffer}, second{buffer};
    if (const auto mapping = first.map(stream()))
        CHECK_ERROR(already_mapped, ("another registration"), second.map(stream()));
    check_usable(second, 3);
}

TEST_CASE("with no GL context, or an unrelated one, nothing happens but an error") {
    const Buffer buffer{16};
    RegisteredBuffer<> registered{buffer};
    {
        const NoGL none;
        CHECK_ERROR(no_gl_context, ("buffer"), RegisteredBuffer<>{buffer});
        CHECK_ERROR(no_gl_context, (), glcuda::Context{});
        CHECK_ERROR(no_gl_context, ("buffer"), registered.map(stream()));
        CHECK_ERROR(no_gl_context, (), registered.unregister());
    }
    {
        const OtherGL unrelated;
        const Buffer theirs{16};
        const RegisteredBuffer<> foreign{theirs};
        CHECK_ERROR(wrong_gl_context, ("share"), registered.map(stream()));
        CHECK_ERROR(wrong_gl_context, (), glcuda::map(stream(), foreign, registered));
    }
    check_usable(registered, 4);
}

TEST_CASE("an unmap with no GL context fails and can be tried again") {
    const Buffer buffer{16};
    auto mapping = RegisteredBuffer<>{buffer}.map(stream());
    fill(mapping.view(), 5, stream());
    {
        const NoGL none;
        CHECK_ERROR(no_gl_context, ("unmap"), mapping.unmap());
    }
    mapping.unmap();
    CHECK(read_buffer(buffer) == filled(16, 5));
}

TEST_CASE("a capture survives an attempt to map or unmap in it") {
    const Buffer one{16}, two{16};
    const RegisteredBuffer<> first{one}, second{two};
    const Stream captured;
    auto before = first.map(captured.get());
    ok(cuStreamBeginCapture(captured.get(), CU_STREAM_CAPTURE_MODE_GLOBAL));
    CHECK_ERROR(stream_capturing, ("graph"), second.map(captured.get()));
    CHECK_ERROR(stream_capturing, (), before.unmap());
    CUgraph graph = nullptr;
    CHECK(cuStreamEndCapture(captured.get(), &graph) == CUDA_SUCCESS);
    ok(cuGraphDestroy(graph));
    before.unmap();
    check_usable(second, 6);
}

TEST_CASE("a resource destroyed without its context is released when that is "
          "next current") {
    Image image;
    std::optional<RegisteredImage<>> registered{std::in_place, image, GL_TEXTURE_2D};
    SUBCASE("on another thread") {
        on_another_thread([&] { registered.reset(); });
        CHECK(glcuda::collect() == 1);
    }
    SUBCASE("in an unrelated context") {
        const OtherGL unrelated;
        registered.reset();
        CHECK(glcuda::collect() == 0);
    }
    SUBCASE("by the next map") {
        const Buffer buffer{16};
        const RegisteredBuffer<> other{buffer};
        on_another_thread([&] { registered.reset(); });
        check_usable(other, 7);
    }
    image.allocate({GL_TEXTURE_2D, 3, 3}); // GL would refuse this if it were still registered.
    CHECK(glGetError() == GL_NO_ERROR);
}

TEST_CASE("a mapping destroyed without a GL context is reported, and ended later") {
    const Buffer buffer{16};
    const RegisteredBuffer<> registered{buffer};
    std::optional mapping{registered.map(stream())};
    stall(stream());
    fill(mapping->view(), 8, stream());
    on_another_thread([&] { mapping.reset(); });
    CHECK(reports() == std::vector{Reason::no_gl_context});
    CHECK(glcuda::collect() == 1);
    CHECK(read_buffer(buffer) == filled(16, 8));
    check_usable(registered, 9);
}

TEST_CASE("a resource outlives its CUDA context") {
    for (const auto fallback : transports()) {
        const Buffer buffer{16};
        std::optional<OwnContext> own{std::in_place};
        const RegisteredBuffer<> registered{buffer, fallback};
        own.reset();
        CHECK_ERROR(cuda_context_gone, ("buffer"), registered.map(nullptr));
    }
}

TEST_CASE("diagnose finds a working machine, and reports a missing context without throwing") {
    const glcuda::Diagnosis found = glcuda::diagnose();
    CHECK(found.verdict == glcuda::Diagnosis::Verdict::zero_copy);
    CHECK(found.gl_device == 0);
    CHECK(found.advice.empty());
    std::ostringstream printed;
    printed << found;
    CHECK(printed.str().find(found.devices.at(0)) != std::string::npos);

    const NoGL none;
    CHECK(glcuda::diagnose().verdict == glcuda::Diagnosis::Verdict::unusable);
    CHECK(glcuda::diagnose().advice.at(0).find("no GL context") != std::string::npos);
}

TEST_SUITE_END();
