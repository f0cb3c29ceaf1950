#include "../support/test.hpp"

#include <glcuda/copy.hpp>
#include <glcuda/shared_image.hpp>

#include <map>
#include <random>

using namespace test;
using glcuda::SharedImage;

namespace {

/// A format, and the unsigned one of its size through which GL's shaders see its bits.
struct Bits {
    GLenum format;
    PixelFormat view;
};

constexpr PixelFormat bits8{GL_R8UI, GL_RED_INTEGER, GL_UNSIGNED_BYTE, 1, 1},
    bits16{GL_R16UI, GL_RED_INTEGER, GL_UNSIGNED_SHORT, 1, 2},
    bits64{GL_RG32UI, GL_RG_INTEGER, GL_UNSIGNED_INT, 2, 4},
    bits128{GL_RGBA32UI, GL_RGBA_INTEGER, GL_UNSIGNED_INT, 4, 4};

constexpr Bits formats[] = {
    {GL_R8, bits8},          {GL_R8_SNORM, bits8},       {GL_R8I, bits8},
    {GL_RG8, bits16},        {GL_R16, bits16},           {GL_R16F, bits16},
    {GL_R16I, bits16},       {GL_RGBA8, r32ui},          {GL_SRGB8_ALPHA8, r32ui},
    {GL_RGBA8_SNORM, r32ui}, {GL_RGBA8UI, r32ui},        {GL_RG16F, r32ui},
    {GL_R32F, r32ui},        {GL_R32UI, r32ui},          {GL_RGB10_A2, r32ui},
    {GL_RGB10_A2UI, r32ui},  {GL_R11F_G11F_B10F, r32ui}, {GL_RGB9_E5, r32ui},
    {GL_RGBA16, bits64},     {GL_RGBA16F, bits64},       {GL_RG32F, bits64},
    {GL_RG32I, bits64},      {GL_RGBA32F, bits128},      {GL_RGBA32UI, bits128}};

/// Copies one slice of a level to another by sampling it and drawing.
class Painter {
public:
    Painter() = default;
    Painter(const Painter&) = delete;
    ~Painter() {
        glUseProgram(0);
        for (const auto& entry : programs_) glDeleteProgram(entry.second);
    }

    void paint(GLuint from, GLuint to, const Shape& shape, unsigned level) {
        const bool flat = shape.target == GL_TEXTURE_2D;
        GLuint& program = programs_[shape.target];
        if (program == 0)
            program = fragment_program(
                std::string{"uniform usampler"} +
                (flat                            ? "2D"
                 : shape.target == GL_TEXTURE_3D ? "3D"
                                                 : "2DArray") +
                " from; layout(location = 1) uniform ivec2 at; out uvec4 bits;"
                "void main() { bits = texelFetch(from, ivec3(gl_FragCoord.xy, at.x)" +
                (flat ? ".xy" : "") + ", at.y); }");
        glUseProgram(program);
        glBindTexture(shape.target, from);
        glTexParameteri(shape.target, GL_TEXTURE_MIN_FILTER, GL_NEAREST_MIPMAP_NEAREST);
        glTexParameteri(shape.target, GL_TEXTURE_MAG_FILTER, GL_NEAREST);
        glTexParameteri(shape.target, GL_TEXTURE_MAX_LEVEL, static_cast<int>(shape.levels) - 1);
        GLuint framebuffer = 0;
        glGenFramebuffers(1, &framebuffer);
        glBindFramebuffer(GL_FRAMEBUFFER, framebuffer);
        const Shape size = shape.at(level);
        glViewport(0, 0, static_cast<int>(size.width), static_cast<int>(size.height));
        for (int z = 0, at = static_cast<int>(level); z < static_cast<int>(size.depth); ++z) {
            if (flat) glFramebufferTexture(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, to, at);
            else glFramebufferTextureLayer(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, to, at, z);
            glUniform2i(1, z, at);
            draw_everywhere();
        }
        glDeleteFramebuffers(1, &framebuffer);
    }

private:
    std::map<GLenum, GLuint> programs_;
};

CUarray level_of(const glcuda::MappedImage<>& view, unsigned level) {
    CUarray array = nullptr;
    ok(cuMipmappedArrayGetLevel(&array, view.mipmapped_array(), level));
    return array;
}

/// GL cannot draw to that format.
void upload_shared_exponents(GLuint texture, const Shape& size, int level, const Bytes& texels) {
    const auto width = static_cast<int>(size.width), height = static_cast<int>(size.height);
    if (size.target == GL_TEXTURE_2D)
        return glTextureSubImage2D(texture, level, 0, 0, width, height, GL_RGB,
                                   GL_UNSIGNED_INT_5_9_9_9_REV, texels.data());
    glTextureSubImage3D(texture, level, 0, 0, 0, width, height, static_cast<int>(size.depth),
                        GL_RGB, GL_UNSIGNED_INT_5_9_9_9_REV, texels.data());
}

void check_layout(Painter& painter, const Bits& bits, Shape shape, unsigned seed) {
    const SharedImage<> image{glcuda::Extent{shape.width, shape.height, shape.depth},
                              bits.format,
                              {shape.target, shape.levels}};
    REQUIRE(image.transport() == glcuda::Transport::shared);
    shape.levels = image.view().levels();
    const Image plain{bits.view, shape};
    GLuint view = 0;
    glGenTextures(1, &view);
    glTextureView(view, shape.target, image.gl_handle(), bits.view.internal, 0, shape.levels, 0,
                  shape.target == GL_TEXTURE_2D_ARRAY ? shape.depth : 1);
    const auto texels = [&](unsigned level, unsigned round) {
        return pattern(plain.bytes(level), seed + 20 * round + level);
    };
    if (const auto mapping = image.map(stream()))
        for (unsigned level = 0; level < shape.levels; ++level)
            write_array(level_of(mapping.view(), level), texels(level, 0), stream());
    for (unsigned level = 0; level < shape.levels; ++level) {
        painter.paint(view, plain, shape, level);
        CHECK(plain.read(level) == texels(level, 0));
        plain.write(texels(level, 1), level);
        if (bits.format != GL_RGB9_E5) painter.paint(plain, view, shape, level);
        else
            upload_shared_exponents(image.gl_handle(), shape.at(level), static_cast<int>(level),
                                    texels(level, 1));
    }
    glDeleteTextures(1, &view);
    const auto mapping = image.map(stream());
    for (unsigned level = 0; level < shape.levels; ++level)
        CHECK(read_array(level_of(mapping.view(), level), bits.view.size(), stream()) ==
              texels(level, 1));
}

} // namespace

TEST_SUITE_BEGIN("shared_image");

GPU_TEST_CASE("GL samples and draws the texels that CUDA sees, in thousands of layouts") {
    std::mt19937 random{1};
    const auto up_to = [&](unsigned most) { return 1 + static_cast<unsigned>(random() % most); };
    Painter painter;
    for (unsigned trial = 0; trial < 3000; ++trial) {
        const GLenum target = trial % 3 == 0   ? GL_TEXTURE_2D
                              : trial % 3 == 1 ? GL_TEXTURE_2D_ARRAY
                                               : GL_TEXTURE_3D;
        const unsigned most = target == GL_TEXTURE_2D ? 1200 : 200;
        Shape shape{target, up_to(up_to(most)), up_to(up_to(most)),
                    target == GL_TEXTURE_2D ? 1 : up_to(up_to(target == GL_TEXTURE_3D ? 40 : 6))};
        shape.levels = std::max(shape.width, shape.height) < 8 ? up_to(2) - 1 : up_to(4) - 1;
        const Bits& bits = formats[up_to(std::size(formats)) - 1];
        INFO("format ", bits.format, ", target ", target, ", ", shape.width, "x", shape.height, "x",
             shape.depth, ", levels ", shape.levels);
        check_layout(painter, bits, shape, trial);
    }
}

TEST_CASE("[full_mip_chain] every level and layer crosses both ways") {
    for (const auto fallback : transports())
        for (const Shape& shape :
             {Shape{GL_TEXTURE_2D, 70, 33, 1, 3}, Shape{GL_TEXTURE_2D_ARRAY, 130, 140, 3, 2},
              Shape{GL_TEXTURE_3D, 9, 20, 5, 2}}) {
            const SharedImage<uchar4> image{glcuda::Extent{shape.width, shape.height, shape.depth},
                                            GL_RGBA8,
                                            {shape.target, shape.levels},
                                            fallback};
            CHECK((image.transport() == glcuda::Transport::shared) ==
                  (fallback == glcuda::Fallback::never));
            for (unsigned level = 0; level < shape.levels; ++level) {
                const Shape size = shape.at(level);
                const Bytes texels = pattern(4 * size.texels(), level);
                const DeviceMemory memory{texels.size()};
                const auto array = glcuda::DeviceArray::interleaved(
                    memory.as<uchar4>(), {size.width, size.height, size.depth}, 4);
                write_device(memory.address, texels, stream());
                glcuda::copy(stream(), array, {image, level});
                CHECK(read_texture(image.gl_handle(), rgba8, texels.size(), shape.target, level) ==
                      texels);
                const unsigned word = 0x01020304 + level;
                glClearTexImage(image.gl_handle(), static_cast<int>(level), GL_RGBA,
                                GL_UNSIGNED_BYTE, &word);
                glcuda::copy(stream(), {image, level}, array);
                CHECK(read_device(memory.address, texels.size(), stream()) ==
                      filled(texels.size(), word));
            }
        }
}

TEST_CASE("formats of three channels are padded, and GL sees their colours") {
    const DeviceMemory memory{420};
    for (const PixelFormat& format : {PixelFormat{GL_RGB8, GL_RGB, GL_UNSIGNED_BYTE, 3, 1},
                                      {GL_SRGB8, GL_RGB, GL_UNSIGNED_BYTE, 3, 1},
                                      {GL_RGB16F, GL_RGB, GL_HALF_FLOAT, 3, 2},
                                      {GL_RGB32F, GL_RGB, GL_FLOAT, 3, 4}}) {
        using Type = glcuda::ElementType;
        const SharedImage<> image{{7, 5}, format.internal, transports()[0]};
        const Bytes texels = pattern(35 * format.size(), 1);
        write_device(memory.address, texels, stream());
        const Type type = format.channel_size == 1   ? Type::uint8
                          : format.channel_size == 2 ? Type::float16
                                                     : Type::float32;
        glcuda::copy(stream(), glcuda::DeviceArray::interleaved(memory.as<void>(), type, {7, 5}, 3),
                     image);
        CHECK(read_texture(image.gl_handle(), format, texels.size()) == texels);
    }
}

TEST_CASE("[texture_read_back] GL reads back what CUDA wrote last, and not a copy that it kept") {
    const SharedImage<unsigned> image{{7, 5}, GL_R32UI, transports()[0]};
    for (unsigned round = 1; round <= 3; ++round) {
        read_texture(image.gl_handle(), r32ui, 140);
        glTextureSubImage2D(image.gl_handle(), 0, 0, 0, 7, 5, GL_RED_INTEGER, GL_UNSIGNED_INT,
                            Bytes(140).data());
        if (const auto mapping = image.map(stream()))
            write_array(mapping.view().array(), pattern(140, round), stream());
        CHECK(read_texture(image.gl_handle(), r32ui, 140) == pattern(140, round));
    }
}

TEST_CASE("its objects never change, so a graph can copy to its view") {
    const SharedImage<unsigned> image{{7, 5}, GL_R32UI, transports()[0]};
    const DeviceMemory memory{140};
    const CUsurfObject surface = image.view().surface();
    const Capture capture;
    fill_words(memory.address, 35, 6, capture.stream.get());
    glcuda::copy(capture.stream.get(),
                 glcuda::DeviceArray::planar(memory.as<unsigned>(), {7, 5}, 1), image.view());
    if (const auto mapping = image.map(stream())) {
        CHECK(mapping.view().surface() == surface);
        REQUIRE(capture.replay());
    }
    CHECK(read_texture(image.gl_handle(), r32ui, 140) == filled(140, 6));
}

TEST_CASE("what cannot be shared is refused by name") {
    const auto fallback = transports()[0];
    CHECK_ERROR(unsupported_format, ("GL_DEPTH_COMPONENT24"),
                SharedImage<>{{2, 2}, GL_DEPTH_COMPONENT24, fallback});
    CHECK_ERROR(unsupported_format, ("GL_RGBA4"), SharedImage<>{{2, 2}, GL_RGBA4, fallback});
    CHECK_ERROR(wrong_type, ("GL_RGBA8"), SharedImage<float>{{2, 2}, GL_RGBA8, fallback});
    CHECK_ERROR(invalid_argument, ("-2x2"), SharedImage<>{{-2, 2}, GL_RGBA8, fallback});
    CHECK_ERROR(out_of_range, ("2 levels"),
                SharedImage<>{{2, 2}, GL_RGBA8, {GL_TEXTURE_2D, 3}, fallback});
    CHECK_ERROR(unsupported_target, ("CUBE"),
                SharedImage<>{{2, 2}, GL_RGBA8, {GL_TEXTURE_CUBE_MAP}, fallback});
}

TEST_SUITE_END();
