// copy() against the CPU reference, with seeded random layouts.
#include "../support/reference.hpp"
#include "../support/test.hpp"

#include <glcuda/copy.hpp>

#include <cmath>

using namespace test;
using glcuda::Extent;
using glcuda::GLImage;
using Type = glcuda::ElementType;

namespace {

/// A format, and how the test moves its texels through plain GL.
struct Kind {
    PixelFormat pixels;
    Type type;
    double precision = 0; ///< For formats that hold less than `type` does.
    double least = -9;

    [[nodiscard]] bool integer() const {
        return pixels.format == GL_RED_INTEGER || pixels.format == GL_RG_INTEGER ||
               pixels.format == GL_RGB_INTEGER || pixels.format == GL_RGBA_INTEGER;
    }
};

const Kind renderable[] = {
    {rgba8, Type::uint8},
    {{GL_R8, GL_RED, GL_UNSIGNED_BYTE, 1, 1}, Type::uint8},
    {{GL_RGB8, GL_RGB, GL_UNSIGNED_BYTE, 3, 1}, Type::uint8},
    {{GL_RGBA, GL_RGBA, GL_UNSIGNED_BYTE, 4, 1}, Type::uint8},
    {{GL_SRGB8_ALPHA8, GL_RGBA, GL_UNSIGNED_BYTE, 4, 1}, Type::uint8},
    {{GL_RG16, GL_RG, GL_UNSIGNED_SHORT, 2, 2}, Type::uint16},
    {{GL_RGBA16F, GL_RGBA, GL_HALF_FLOAT, 4, 2}, Type::float16},
    {{GL_R32F, GL_RED, GL_FLOAT, 1, 4}, Type::float32},
    {rgba32f, Type::float32},
    {{GL_RGBA8UI, GL_RGBA_INTEGER, GL_UNSIGNED_BYTE, 4, 1}, Type::uint8},
    {{GL_RG16I, GL_RG_INTEGER, GL_SHORT, 2, 2}, Type::int16},
    {r32ui, Type::uint32},
};

const Kind textures_only[] = {
    {{GL_RGB32F, GL_RGB, GL_FLOAT, 3, 4}, Type::float32},
    {{GL_RGB16F, GL_RGB, GL_HALF_FLOAT, 3, 2}, Type::float16},
    {{GL_LUMINANCE8_ALPHA8, GL_LUMINANCE_ALPHA, GL_UNSIGNED_BYTE, 2, 1}, Type::uint8},
    {{GL_RGB10_A2, GL_RGB, GL_FLOAT, 3, 4}, Type::float32, 1e-3, 0},
    {{GL_RGB565, GL_RGB, GL_FLOAT, 3, 4}, Type::float32, 0.033, 0},
    {{GL_R11F_G11F_B10F, GL_RGB, GL_FLOAT, 3, 4}, Type::float32, 0.033, 0},
    {{GL_RGB9_E5, GL_RGB, GL_FLOAT, 3, 4}, Type::float32, 5e-3, 0},
    // Half a step, and as much again where GL reads it by the rule of before 4.2.
    {{GL_RGBA8_SNORM, GL_RGBA, GL_FLOAT, 4, 4}, Type::float32, 1.2e-2, -1},
    {{GL_DEPTH_COMPONENT32F, GL_DEPTH_COMPONENT, GL_FLOAT, 1, 4}, Type::float32, 1e-6, 0},
    {{GL_DEPTH_COMPONENT16, GL_DEPTH_COMPONENT, GL_FLOAT, 1, 4}, Type::float32, 2e-5, 0},
    {{GL_DEPTH24_STENCIL8, GL_DEPTH_COMPONENT, GL_FLOAT, 1, 4}, Type::float32, 1e-6, 0},
};

/// An image of random texels, and a region of it.
class Trial {
public:
    Trial(std::mt19937& random, const Kind& kind, const Shape& shape, glcuda::Fallback fallback)
        : random_{random}, kind_{kind}, image_{kind.pixels, shape}, level_{below(shape.levels)},
          size_{shape.at(level_)}, extent_{size_.width, size_.height, size_.depth} {
        Bytes texels(image_.bytes(level_));
        for (std::size_t i = 0; i < texels.size(); i += size_of(kind.type))
            encode(&texels[i], static_cast<double>(random()) / (kind.integer() ? 1 : 4.3e9),
                   kind.type, kind.integer());
        image_.write(texels, level_);
        if (below(2) == 0) {
            origin_ = {below(size_.width), below(size_.height), below(size_.depth)};
            extent_ = {1 + below(size_.width - origin_.x), 1 + below(size_.height - origin_.y),
                       1 + below(size_.depth - origin_.z)};
        }
        const bool registrable = kind.precision == 0 && kind.pixels.channels != 3 &&
                                 kind.pixels.format != GL_LUMINANCE_ALPHA;
        if (registrable && below(2) == 0) registered_ = {image_, shape.target, fallback};
        else handle_ = GLImage{image_, shape.target, fallback};
    }

    void download(Type type, unsigned channels, bool tight) {
        Array array{random_, type, extent_, channels, kind_.integer(), tight};
        const Bytes texels = image_.read(level_);
        in_hostile_state([&] { glcuda::copy(stream(), region(), array.described); });
        REQUIRE(array.refresh(stream()));
        int wrong = 0;
        for_each_texel(extent_, [&](unsigned x, unsigned y, unsigned z) {
            for (unsigned c = 0;
                 c < std::min(channels, kind_.precision > 0 ? kind_.pixels.channels : 4); ++c) {
                const double stored =
                    channel(texels, origin_.x + x, origin_.y + y, origin_.z + z, c);
                wrong += close(array.colour(x, y, z).at(c), stored, type, kind_.precision) ? 0 : 1;
            }
        });
        REQUIRE(wrong == 0);
    }

    void upload(Type type, unsigned channels, bool tight) {
        const Array array{random_, type, extent_, channels, kind_.integer(), tight};
        const Bytes before = image_.read(level_);
        in_hostile_state([&] { glcuda::copy(stream(), array.described, region()); });
        const Bytes after = image_.read(level_);
        int wrong = 0;
        for_each_texel({size_.width, size_.height, size_.depth}, [&](unsigned x, unsigned y,
                                                                     unsigned z) {
            const unsigned i = x - origin_.x, j = y - origin_.y, k = z - origin_.z;
            const bool inside = i < extent_.width && j < extent_.height && k < extent_.depth;
            for (unsigned c = 0; c < kind_.pixels.channels; ++c) {
                const double expected =
                    inside ? array.colour(i, j, k).at(c) : channel(before, x, y, z, c);
                // Small formats differ in what they do outside their range.
                if (kind_.precision > 0 && (expected < kind_.least || expected > 1)) continue;
                wrong += close(channel(after, x, y, z, c), expected, kind_.type, kind_.precision)
                             ? 0
                             : 1;
            }
        });
        REQUIRE(wrong == 0);
    }

private:
    unsigned below(unsigned limit) { return static_cast<unsigned>(random_() % limit); }
    [[nodiscard]] glcuda::ImageRegion region() const {
        if (registered_) return {registered_, origin_, extent_, level_};
        return {handle_, origin_, extent_, level_};
    }

    static void in_hostile_state(const std::function<void()>& action) {
        const HostileState hostile;
        const auto before = gl_state();
        action();
        REQUIRE(gl_state() == before);
        REQUIRE(glGetError() == GL_NO_ERROR);
    }

    [[nodiscard]] double channel(const Bytes& texels, unsigned x, unsigned y, unsigned z,
                                 unsigned c) const {
        if (c >= kind_.pixels.channels) return c == 3 ? 1 : 0;
        const std::size_t texel = (std::size_t{z} * size_.height + y) * size_.width + x;
        return decode(&texels[(texel * kind_.pixels.channels + c) * size_of(kind_.type)],
                      kind_.type, kind_.integer());
    }

    [[nodiscard]] bool close(double found, double source, Type type, double slack) const {
        const bool clamps = !kind_.integer() && (type == Type::uint8 || type == Type::uint16);
        const double expected = clamps ? std::clamp(source, 0.0, 1.0) : source;
        return std::abs(found - expected) <= tolerance(type, kind_.integer(), expected) + slack;
    }

    std::mt19937& random_;
    Kind kind_;
    Image image_;
    unsigned level_;
    Shape size_;
    glcuda::Offset origin_;
    Extent extent_;
    GLImage handle_;
    glcuda::RegisteredImage<> registered_;
};

std::vector<Type> types_for(const Kind& kind) {
    if (kind.integer()) return {kind.type};
    return {Type::uint8, Type::uint16, Type::float16, Type::bfloat16, Type::float64, Type::float32};
}

/// Keeps the compiled shaders from one trial to the next.
struct KeepWarm {
    explicit KeepWarm(glcuda::Fallback fallback) : handle{image, GL_TEXTURE_2D, fallback} {
        const DeviceMemory memory{140};
        glcuda::copy(stream(), handle, glcuda::DeviceArray::planar(memory.as<uchar1>(), {7, 5}, 4));
    }
    Image image;
    GLImage handle;
};

} // namespace

// Two suites, to run side by side: a software renderer takes long to compile the shaders.
TEST_SUITE_BEGIN("copy_formats");

TEST_CASE("every format, element type and channel count converts both ways") {
    std::mt19937 random{1};
    for (const auto fallback : transports()) {
        const KeepWarm warm{fallback};
        std::vector<Kind> kinds{std::begin(renderable), std::end(renderable)};
        kinds.insert(kinds.end(), std::begin(textures_only), std::end(textures_only));
        for (const Kind& kind : kinds)
            for (const Shape& shape : {Shape{GL_TEXTURE_2D, 13, 7}, Shape{GL_TEXTURE_2D, 1, 1}}) {
                Trial trial{random, kind, shape, fallback};
                for (const Type type : types_for(kind))
                    for (unsigned channels = 1; channels <= 4; ++channels)
                        for (const bool tight : {true, false}) {
                            INFO("format ", kind.pixels.internal, ", type ", int(type),
                                 ", channels ", channels, ", tight ", tight, ", staged ",
                                 fallback == glcuda::Fallback::always);
                            trial.download(type, channels, tight);
                            trial.upload(type, channels, tight);
                        }
            }
    }
}

TEST_SUITE_END();
TEST_SUITE_BEGIN("copy_regions");

TEST_CASE("regions of every level, layer and face of every target convert both ways") {
    std::mt19937 random{2};
    for (const auto fallback : transports()) {
        const KeepWarm warm{fallback};
        for (const Shape& shape :
             {Shape{GL_TEXTURE_2D, 301, 6, 1, 3}, Shape{GL_TEXTURE_RECTANGLE, 9, 5},
              Shape{GL_TEXTURE_CUBE_MAP, 7, 7, 6, 2}, Shape{GL_TEXTURE_3D, 9, 4, 5, 2},
              Shape{GL_TEXTURE_2D_ARRAY, 6, 11, 4, 3}, Shape{GL_RENDERBUFFER, 11, 5}})
            for (const Kind& kind : renderable)
                for (unsigned round = 0; round < 4; ++round) {
                    INFO("target ", shape.target, ", format ", kind.pixels.internal, ", round ",
                         round, ", staged ", fallback == glcuda::Fallback::always);
                    Trial trial{random, kind, shape, fallback};
                    const Type type = round == 3 ? types_for(kind).back() : kind.type;
                    const auto channels =
                        round < 2 ? kind.pixels.channels : static_cast<unsigned>(1 + random() % 4);
                    trial.download(type, channels, round == 0);
                    trial.upload(type, channels, round == 0);
                }
    }
}

TEST_SUITE_END();
