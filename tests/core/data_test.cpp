// Bytes cross in both directions, for every kind of object and format, over both transports.
#include "../support/test.hpp"

#include <glcuda/mapping.hpp>

using namespace test;
using glcuda::Access;
using glcuda::RegisteredBuffer;
using glcuda::RegisteredImage;

namespace {

/// Every format that cudaGL.h lists.
std::vector<PixelFormat> listed_formats() {
    std::vector<PixelFormat> formats;
    const auto add = [&](unsigned channels, GLenum format, GLenum integer_format,
                         const std::vector<GLenum>& internal) {
        const GLenum types[] = {GL_UNSIGNED_BYTE,
                                GL_UNSIGNED_BYTE,
                                GL_UNSIGNED_SHORT,
                                GL_HALF_FLOAT,
                                GL_FLOAT,
                                GL_UNSIGNED_BYTE,
                                GL_UNSIGNED_SHORT,
                                GL_UNSIGNED_INT,
                                GL_BYTE,
                                GL_SHORT,
                                GL_INT};
        const unsigned sizes[] = {1, 1, 2, 2, 4, 1, 2, 4, 1, 2, 4};
        for (std::size_t i = 0; i < internal.size(); ++i)
            formats.push_back(
                {internal[i], i < 5 ? format : integer_format, types[i], channels, sizes[i]});
    };
#define SIZES(name, ARB, EXT)                                                                      \
    name##16F##ARB, name##32F##ARB, name##8UI##EXT, name##16UI##EXT, name##32UI##EXT,              \
        name##8I##EXT, name##16I##EXT, name##32I##EXT
    add(1, GL_RED, GL_RED_INTEGER, {GL_RED, GL_R8, GL_R16, SIZES(GL_R, , )});
    add(2, GL_RG, GL_RG_INTEGER, {GL_RG, GL_RG8, GL_RG16, SIZES(GL_RG, , )});
    add(4, GL_RGBA, GL_RGBA_INTEGER, {GL_RGBA, GL_RGBA8, GL_RGBA16, SIZES(GL_RGBA, , )});
    add(1, GL_ALPHA, GL_ALPHA_INTEGER,
        {GL_ALPHA, GL_ALPHA8, GL_ALPHA16, SIZES(GL_ALPHA, _ARB, _EXT)});
    add(1, GL_RED, GL_RED_INTEGER,
        {GL_LUMINANCE, GL_LUMINANCE8, GL_LUMINANCE16, SIZES(GL_LUMINANCE, _ARB, _EXT)});
    add(1, GL_RED, GL_RED_INTEGER,
        {GL_INTENSITY, GL_INTENSITY8, GL_INTENSITY16, SIZES(GL_INTENSITY, _ARB, _EXT)});
    add(2, GL_LUMINANCE_ALPHA, GL_LUMINANCE_ALPHA_INTEGER_EXT,
        {GL_LUMINANCE_ALPHA, GL_LUMINANCE8_ALPHA8, GL_LUMINANCE16_ALPHA16,
         SIZES(GL_LUMINANCE_ALPHA, _ARB, _EXT)});
    return formats;
}

const Shape every_target[] = {{GL_TEXTURE_2D, 13, 6, 1, 4},      {GL_TEXTURE_RECTANGLE, 7, 5},
                              {GL_TEXTURE_CUBE_MAP, 4, 4, 6, 3}, {GL_TEXTURE_3D, 9, 4, 5, 3},
                              {GL_TEXTURE_2D_ARRAY, 6, 3, 4, 2}, {GL_RENDERBUFFER, 7, 5}};

Bytes part(const Bytes& whole, unsigned index, unsigned parts) {
    const auto size = static_cast<std::ptrdiff_t>(whole.size() / parts);
    return {whole.begin() + size * index, whole.begin() + size * (index + 1)};
}

void check_both_ways(const PixelFormat& format, const Shape& shape, glcuda::Fallback fallback) {
    INFO("format ", format.internal, ", target ", shape.target, ", staged ",
         fallback == glcuda::Fallback::always);
    const Image image{format, shape};
    for (unsigned level = 0; level < shape.levels; ++level)
        image.write(pattern(image.bytes(level), level), level);
    const RegisteredImage<> registered{image, shape.target, fallback};
    {
        const auto mapping = registered.map(stream());
        const auto view = mapping.view();
        const unsigned layers = shape.target == GL_TEXTURE_3D ? 1 : shape.depth;
        REQUIRE(view.levels() == shape.levels);
        REQUIRE(view.layers() == layers);
        REQUIRE(view.format().channels == format.channels);
        REQUIRE(view.format().channel_size == format.channel_size);
        for (unsigned level = 0; level < shape.levels; ++level) {
            const Shape size = shape.at(level);
            CHECK(view.extent(level) ==
                  glcuda::Extent{size.width, size.height, size.depth / layers});
            for (unsigned layer = 0; layer < layers; ++layer) {
                CUarray array = view.array(layer, level);
                CHECK(read_array(array, format.size(), stream()) ==
                      part(pattern(image.bytes(level), level), layer, layers));
                write_array(array, part(pattern(image.bytes(level), 100 + level), layer, layers),
                            stream());
            }
        }
    }
    for (unsigned level = 0; level < shape.levels; ++level)
        CHECK(image.read(level) == pattern(image.bytes(level), 100 + level));
}

} // namespace

TEST_SUITE_BEGIN("data");

TEST_CASE("a buffer's bytes cross both ways, frame after frame") {
    for (const auto fallback : transports()) {
        const Buffer buffer{4000};
        const RegisteredBuffer<float4> registered{buffer, fallback};
        CHECK(registered.gl_handle() == buffer.name);
        CHECK((registered.transport() == glcuda::Transport::staged) ==
              (fallback != glcuda::Fallback::never));
        CHECK((registered.get() != nullptr) == (fallback == glcuda::Fallback::never));
        for (unsigned frame = 0; frame < 3; ++frame) {
            write_buffer(buffer, pattern(4000, frame));
            auto mapping = registered.map(stream());
            CHECK(registered.is_mapped());
            CHECK(mapping.view().size() == 250);
            CHECK(read(mapping.view(), stream()) == pattern(4000, frame));
            fill(mapping.view(), frame, stream());
            mapping.unmap();
            CHECK_FALSE(registered.is_mapped());
            CHECK(read_buffer(buffer) == filled(4000, frame));
        }
    }
}

TEST_CASE("a read-only buffer reaches CUDA, and a discarding one reaches GL") {
    for (const auto fallback : transports()) {
        const Buffer from{pattern(64, 1)}, to{64};
        const RegisteredBuffer<const int> source{from, fallback};
        const RegisteredBuffer<int> target{to, Access::write_discard, fallback};
        {
            const auto mapping = glcuda::map(stream(), source, target);
            const auto [in, out] = mapping.views();
            ok(cuMemcpyDtoDAsync(out.device_ptr(), in.device_ptr(), 64, stream()));
        }
        CHECK(read_buffer(to) == pattern(64, 1));
        CHECK(read_buffer(from) == pattern(64, 1));
    }
}

TEST_CASE("immutable buffer storage is written too") {
    for (const auto fallback : transports()) {
        const Buffer buffer{0};
        glBufferStorage(GL_ARRAY_BUFFER, 64, nullptr, 0);
        const RegisteredBuffer<> registered{buffer, fallback};
        if (const auto mapping = registered.map(stream())) fill(mapping.view(), 5, stream());
        CHECK(read_buffer(buffer) == filled(64, 5));
    }
}

TEST_CASE("a subspan covers its part of the buffer and no more") {
    const Buffer buffer{16};
    const RegisteredBuffer<unsigned> registered{buffer, transports()[0]};
    {
        const auto mapping = registered.map(stream());
        const glcuda::MappedSpan<const unsigned> whole = mapping.view();
        CHECK(whole.subspan(3).size() == 1);
        CHECK(whole.subspan(4).empty());
        CHECK_ERROR(out_of_range, ("4"), whole.subspan(5));
        CHECK_ERROR(out_of_range, (), whole.subspan(2, SIZE_MAX));
        fill(mapping.view().subspan(1, 2), 0x01010101, stream());
    }
    CHECK(read_buffer(buffer) == Bytes{0, 0, 0, 0, 1, 1, 1, 1, 1, 1, 1, 1, 0, 0, 0, 0});
}

TEST_CASE("every listed format crosses both ways in every layer, face and level of every target") {
    const std::vector<PixelFormat> formats = listed_formats();
    REQUIRE(formats.size() == 77);
    for (const auto fallback : transports())
        for (std::size_t i = 0; i < formats.size(); ++i)
            for (const Shape& shape : every_target)
                // The legacy formats, from the 33rd on, are for textures.
                if (i < 33 || shape.target != GL_RENDERBUFFER)
                    check_both_ways(formats[i], shape, fallback);
}

TEST_CASE("sRGB bytes cross as they are stored") {
    for (const auto fallback : transports())
        for (const Shape& shape : every_target)
            check_both_ways({GL_SRGB8_ALPHA8, GL_RGBA, GL_UNSIGNED_BYTE, 4, 1}, shape, fallback);
}

TEST_CASE("RGB formats have a fourth channel of padding") {
    for (const auto fallback : transports())
        for (const PixelFormat format :
             {PixelFormat{GL_RGB8, GL_RGB, GL_UNSIGNED_BYTE, 3, 1},
              PixelFormat{GL_SRGB8, GL_RGB, GL_UNSIGNED_BYTE, 3, 1},
              PixelFormat{GL_RGB32F, GL_RGB, GL_FLOAT, 3, 4},
              PixelFormat{GL_RGB32UI, GL_RGB_INTEGER, GL_UNSIGNED_INT, 3, 4}}) {
            const Image image{format};
            const RegisteredImage<> registered{image, GL_TEXTURE_2D, fallback};
            const Bytes padded = pattern(image.bytes() / 3 * 4, 1);
            if (const auto mapping = registered.map(stream()))
                write_array(mapping.view().array(), padded, stream());
            Bytes expected;
            for (std::size_t i = 0; i < padded.size(); ++i)
                if (i / format.channel_size % 4 != 3) expected.push_back(padded[i]);
            CHECK(image.read() == expected);
        }
}

TEST_CASE("[cube_faces] GL reads back what CUDA wrote to an image that GL never wrote") {
    for (const PixelFormat& format :
         {rgba8, r32ui, PixelFormat{GL_LUMINANCE8, GL_RED, GL_UNSIGNED_BYTE, 1, 1}})
        for (const Shape& shape : every_target) {
            INFO("format ", format.internal, ", target ", shape.target);
            if (shape.target == GL_RENDERBUFFER && format.internal == GL_LUMINANCE8) continue;
            const Image image{format, shape};
            const unsigned level = shape.levels - 1;
            const Bytes texels = pattern(image.bytes(level), 1);
            const RegisteredImage<> registered{image, shape.target, transports()[0]};
            if (const auto mapping = registered.map(stream()))
                for (unsigned i = 0, layers = mapping.view().layers(); i < layers; ++i)
                    write_array(mapping.view().array(i, level), part(texels, i, layers), stream());
            CHECK(image.read(level) == texels);
        }
}

TEST_CASE("the mipmapped array holds every level with all its layers") {
    for (const auto fallback : transports()) {
        const Image image{rgba8, {GL_TEXTURE_2D_ARRAY, 8, 4, 3, 2}};
        image.write(pattern(image.bytes(1), 1), 1);
        const RegisteredImage<const uchar4> registered{image, GL_TEXTURE_2D_ARRAY, fallback};
        const auto mapping = registered.map(stream());
        CUarray level = nullptr;
        ok(cuMipmappedArrayGetLevel(&level, mapping.view().mipmapped_array(), 1));
        CHECK(read_array(level, 4, stream()) == pattern(image.bytes(1), 1));
    }
}

TEST_CASE("[base_level] with a raised base level, levels keep GL's numbers") {
    for (const auto fallback : transports())
        for (const Shape& shape :
             {Shape{GL_TEXTURE_2D, 16, 8, 1, 3}, Shape{GL_TEXTURE_3D, 16, 8, 4, 3}}) {
            const Image image{rgba8, shape};
            for (const unsigned level : {1U, 2U})
                image.write(pattern(image.bytes(level), level), level);
            glTexParameteri(shape.target, GL_TEXTURE_BASE_LEVEL, 1);
            const RegisteredImage<uchar4> registered{image, shape.target, fallback};
            const auto mapping = registered.map(stream());
            const auto view = mapping.view();
            CHECK(view.extent() == glcuda::Extent{8, 4, shape.at(1).depth});
            CHECK(read_array(view.array(), 4, stream()) == pattern(image.bytes(1), 1));
            CHECK(read_array(view.array(0, 2), 4, stream()) == pattern(image.bytes(2), 2));
            CHECK_ERROR(out_of_range, ("level 0", "1 to 2", "GL_TEXTURE_BASE_LEVEL"),
                        view.array(0, 0));
        }
}

TEST_CASE("GL's state and pending errors are untouched, and do not affect the bytes") {
    for (const auto fallback : transports())
        for (const GLenum error : {GLenum{GL_INVALID_ENUM}, GLenum{GL_INVALID_VALUE},
                                   GLenum{GL_INVALID_OPERATION}, GLenum{GL_NO_ERROR}})
            for (const Shape& shape : every_target) {
                const Buffer buffer{pattern(64, 1)};
                const Image image{r32ui, shape};
                image.write(pattern(image.bytes(), 2));
                {
                    const HostileState hostile;
                    const auto before = gl_state();
                    if (error == GL_INVALID_ENUM) glEnable(0);
                    if (error == GL_INVALID_VALUE) glLineWidth(-1);
                    if (error == GL_INVALID_OPERATION) glEnd();
                    RegisteredBuffer<> registered{buffer, fallback};
                    static_cast<void>(
                        glcuda::map(stream(), registered,
                                    RegisteredImage<unsigned>{image, shape.target, fallback}));
                    CHECK(gl_state() == before);
                    registered = {};
                    CHECK(glGetError() == error);
                    // The drop may borrow the last uniform buffer binding point, and no more.
                    GLint points = 0;
                    glGetIntegerv(GL_MAX_UNIFORM_BUFFER_BINDINGS, &points);
                    glBindBuffersBase(GL_UNIFORM_BUFFER, static_cast<GLuint>(points - 1), 1,
                                      nullptr);
                    CHECK(gl_state() == before);
                }
                CHECK(read_buffer(buffer) == pattern(64, 1));
                CHECK(image.read() == pattern(image.bytes(), 2));
            }
}

TEST_CASE("core, compatibility and ES contexts all work") {
    for (const auto fallback : transports())
        for (const auto profile :
             {glcuda::GLProfile::core, glcuda::GLProfile::compatibility, glcuda::GLProfile::es}) {
            const OtherGL other{profile};
            const Buffer buffer{pattern(140, 1)};
            const Image image;
            image.write(pattern(140, 2));
            const RegisteredBuffer<> first{buffer, fallback};
            const RegisteredImage<uchar4> second{image, GL_TEXTURE_2D, fallback};
            if (const auto mapping = glcuda::map(stream(), first, second)) {
                const auto [bytes, texels] = mapping.views();
                const Bytes from_image = read_array(texels.array(), 4, stream());
                write_array(texels.array(), read(bytes, stream()), stream());
                write_device(bytes.device_ptr(), from_image, stream());
            }
            const auto* mapped = static_cast<unsigned char*>(
                glMapBufferRange(GL_ARRAY_BUFFER, 0, 140, GL_MAP_READ_BIT));
            CHECK(Bytes(mapped, mapped + 140) == pattern(140, 2));
            glUnmapBuffer(GL_ARRAY_BUFFER);
            const Framebuffer framebuffer{image, GL_TEXTURE_2D};
            Bytes pixels(140);
            glReadPixels(0, 0, 7, 5, GL_RGBA, GL_UNSIGNED_BYTE, pixels.data());
            CHECK(pixels == pattern(140, 1));
            CHECK_ERROR(wrong_target, ("GL_TEXTURE_3D"),
                        RegisteredImage<>{image, GL_TEXTURE_3D, fallback});
            CHECK(glGetError() == GL_NO_ERROR);
        }
}

TEST_CASE("CUDA's turn begins after slow GL work") {
    for (const auto fallback : transports()) {
        const Buffer buffer{filled(16, 1)};
        const RegisteredBuffer<const unsigned> registered{buffer, fallback};
        slowly_copy_word(buffer, 1, 0, 41);
        const auto mapping = registered.map(stream());
        CHECK(first_word(read(mapping.view(), stream())) == 42);
    }
}

TEST_CASE("GL's turn begins after slow CUDA work") {
    for (const auto fallback : transports()) {
        const Buffer buffer{filled(16, 1)};
        const RegisteredBuffer<unsigned> registered{buffer, fallback};
        if (const auto mapping = registered.map(stream())) {
            stall(stream());
            fill(mapping.view(), 2, stream());
        }
        CHECK(read_buffer(buffer) == filled(16, 2));
    }
}

TEST_CASE("unmapping in another stream waits for both streams") {
    for (const auto fallback : transports())
        for (const bool first_is_slower : {true, false}) {
            const Buffer buffer{16};
            const RegisteredBuffer<unsigned> registered{buffer, fallback};
            const Stream other;
            auto mapping = registered.map(stream());
            ok(cuStreamSynchronize(stream()));
            stall(first_is_slower ? stream() : other.get());
            fill(mapping.view().subspan(0, 2), 2, stream());
            fill(mapping.view().subspan(2), 2, other.get());
            mapping.unmap(other.get());
            CHECK(read_buffer(buffer) == filled(16, 2));
        }
}

TEST_SUITE_END();
