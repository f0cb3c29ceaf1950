#pragma once

#include <glcuda/detail/copy/gl.hpp>

GLCUDA_BEGIN_DETAIL

/// Moves texels, unchanged, from a sampler or a buffer to an image or a buffer. It is a compute
/// shader because data-centre GPUs run GL's other stages, and its pixel transfers, on a small part
/// of the chip. `move_shader_definitions` gives the macros.
inline constexpr const char* move_shader = R"(
layout(local_size_x = COLUMNS, local_size_y = GROUP_ROWS) in;

// With several targets, each has its own job and its own layer of work groups.
layout(location = 0) uniform ivec4 jobs[4 * TARGETS];
#define JOB (TARGETS > 1 ? int(gl_WorkGroupID.z) : 0)
#define extent jobs[4 * JOB].xyz
#define from jobs[4 * JOB + 1]   // in the texture; w is the level, from the base level
#define to jobs[4 * JOB + 2].xyz // in the image
#define rows jobs[4 * JOB + 3]   // in words: the start, and the steps to the next row and slice

const int texel_bits = BITS == 10 ? 32 : BITS * CHANNELS;
const int words_per_texel = max(texel_bits / 32, 1);

#ifdef BUFFER
layout(std430, binding = BUFFER) buffer Words { uint words[]; };
int first_word(ivec3 p) { return rows.x + p.y * rows.y + p.z * rows.z + p.x * words_per_texel / max(32 / texel_bits, 1); }
const int texels_per_word = max(32 / texel_bits, 1);
#endif

#ifdef SAMPLER
layout(binding = UNIT) uniform highp SAMPLER source;

// FETCH samples the centre of texel p, since texelFetch lacks cube maps and always decodes sRGB.
#define CENTRE (vec3(p) + 0.5)
#define SIZE textureSize(source, from.w)
#define LOD float(from.w)

vec3 towards(ivec3 p, int size) {
    vec2 c = CENTRE.xy * 2.0 / float(size) - 1.0;
    float side = p.z % 2 == 0 ? 1.0 : -1.0;
    return p.z < 2 ? vec3(side, -c.y, -side * c.x)
         : p.z < 4 ? vec3(c.x, side, side * c.y) : vec3(side * c.x, -c.y, side);
}

VALUE load(ivec3 p) {
    p += from.xyz;
    return (FETCH).ORDER;
}
#else
#define HALF(bits) unpackHalf2x16(bits).x
#define SIGNED(b) bitfieldExtract(ivec4(b), 0, BITS)

VALUE load(ivec3 p) {
    uvec4 b = uvec4(0u);
    for (int c = 0; c < CHANNELS; ++c) {
        int bit = p.x % texels_per_word * texel_bits + c * BITS;
        b[c] = words[first_word(p) + bit / 32] >> (bit % 32) & MASK;
    }
    return DECODE;
}
#endif

#ifdef IMAGE
layout(IMAGE_FORMAT binding = IMAGE_UNIT) writeonly uniform highp IMAGE targets[TARGETS];

// Several rows for each invocation, so that their loads are in flight together.
void main() {
    ivec3 first = ivec3(gl_GlobalInvocationID) * ivec3(1, ROWS, TARGETS > 1 ? 0 : 1);
    if (any(greaterThanEqual(first, extent))) return;
    VALUE v[ROWS];
    for (int i = 0; i < ROWS; ++i) v[i] = load(ivec3(first.x, min(first.y + i, extent.y - 1), first.z));
    for (int i = 0; i < ROWS; ++i) {
        ivec3 p = first + ivec3(0, i, 0) + to;
        if (first.y + i < extent.y) imageStore(TARGET, STORE_AT, v[i]);
    }
}
#else
#define HALF(value) packHalf2x16(vec2(value, 0.0))

// A whole word of each row for each invocation, since GLSL cannot store less.
void main() {
    ivec3 p = ivec3(gl_GlobalInvocationID) * ivec3(texels_per_word, ROWS, 1);
    if (any(greaterThanEqual(p, extent))) return;
    uvec4 result[ROWS];
    for (int row = 0; row < ROWS; ++row) {
        result[row] = uvec4(0u);
        for (int i = 0; i < texels_per_word; ++i) {
            VALUE v = load(min(p + ivec3(i, row, 0), extent - 1));
            uvec4 b = ENCODE;
            for (int c = 0; c < CHANNELS; ++c) {
                int bit = i * texel_bits + c * BITS;
                result[row][bit / 32] |= (b[c] & MASK) << (bit % 32);
            }
        }
    }
    for (int row = 0; row < ROWS; ++row)
        for (int i = 0; i < words_per_texel; ++i)
            if (p.y + row < extent.y) words[first_word(p + ivec3(0, row, 0)) + i] = result[row][i];
}
#endif
)";

/// The most images that one dispatch writes: as many as every GL has units for.
inline constexpr unsigned move_targets = 8;

/// The texels that a work group of 256 invocations covers. Wide texels are stored fastest in narrow
/// groups, which stay within few of a texture's tiles.
struct GroupShape {
    unsigned columns, rows_each;

    explicit GroupShape(const Texels& texels) noexcept
        : columns{texels.size() > 8   ? 8U
                  : texels.size() > 4 ? 16U
                                      : 64U},
          rows_each{texels.size() > 8   ? 1U
                    : texels.size() > 4 ? 2U
                                        : 8U} {}

    [[nodiscard]] unsigned rows() const noexcept { return 256 / columns * rows_each; }
};

/// GLES stores only to the formats that its shaders can name.
inline bool has_gles_qualifier(const FormatInfo& format) noexcept {
    const std::size_t size = size_of(format.type);
    return format.group == FormatInfo::sized &&
           (format.layout == rgba ? !format.normalized || size == 1
                                  : format.layout == r && size == 4);
}

/// For texels of `format`, from and to a texture target or, for 0, the buffer.
GLCUDA_OUTLINE inline std::string move_shader_definitions(const GL& api, const FormatInfo& format,
                                                          unsigned from, unsigned to,
                                                          unsigned targets) {
    const Texels texels = format.transferred();
    const GroupShape group{texels};
    const bool is_signed = is_signed_integer(texels.type);
    const unsigned bits = texels.ten_bit ? 10 : 8 * static_cast<unsigned>(size_of(texels.type));
    const char* sign = !texels.integer() ? "" : is_signed ? "i" : "u";
    const auto shape = [](unsigned target) {
        return target == gl::texture_2d          ? "2D"
               : target == gl::texture_rectangle ? "2DRect"
               : target == gl::texture_3d        ? "3D"
               : target == gl::texture_cube_map  ? "Cube"
                                                 : "2DArray";
    };
    std::string lines = api.es ? "#version 310 es\nprecision highp float;\n" : "#version 430\n";
    const auto define = [&lines](const char* name, const char* value) {
        lines += text("#define %s %s\n", name, value).c_str();
    };
    const auto define_number = [&define](const char* name, unsigned value) {
        define(name, text("%u", value).c_str());
    };
    define_number("COLUMNS", group.columns);
    define_number("GROUP_ROWS", 256 / group.columns);
    define_number("ROWS", group.rows_each);
    define_number("TARGETS", targets);
    define_number("BITS", bits);
    define("MASK", text("0x%04llXu", (1ULL << bits) - 1).c_str());
    define_number("CHANNELS", texels.ten_bit ? 4 : texels.channels);
    define("VALUE", text("%svec4", sign).c_str());
    if (texels.normalized) {
        define("SCALE", texels.ten_bit
                            ? "vec4(1023, 1023, 1023, 3)"
                            : text("%lld.0", (1LL << (bits - (is_signed ? 1 : 0))) - 1).c_str());
        define("ENCODE", "uvec4(ivec4(round(v * SCALE)))");
        define("DECODE", is_signed ? "vec4(SIGNED(b)) / SCALE" : "vec4(b) / SCALE");
    } else if (texels.type == ElementType::float16) {
        define("ENCODE", "uvec4(HALF(v.x), HALF(v.y), HALF(v.z), HALF(v.w))");
        define("DECODE", "vec4(HALF(b.x), HALF(b.y), HALF(b.z), HALF(b.w))");
    } else {
        define("ENCODE", texels.integer() ? "uvec4(v)" : "floatBitsToUint(v)");
        define("DECODE", !texels.integer() ? "uintBitsToFloat(b)" : is_signed ? "SIGNED(b)" : "b");
    }
    if (from == 0 || to == 0) define_number("BUFFER", api.name(gl::max_storage_bindings) - 1);
    if (to != 0) {
        define("IMAGE", text("%simage%s", sign, shape(to)).c_str());
        const char* suffix = texels.integer()     ? (is_signed ? "i" : "ui")
                             : !texels.normalized ? "f"
                             : is_signed          ? "_snorm"
                                                  : "";
        define("IMAGE_FORMAT",
               api.es ? text("%s%u%s,", format.layout == r ? "r" : "rgba", bits, suffix).c_str()
                      : "");
        define("TARGET", targets > 1 ? "targets[JOB]" : "targets[0]");
        define_number("IMAGE_UNIT", api.name(gl::max_image_units) - targets);
        define("STORE_AT", to == gl::texture_2d || to == gl::texture_rectangle ? "p.xy" : "p");
    }
    if (from == 0) return lines;
    define("SAMPLER", text("%ssampler%s", sign, shape(from)).c_str());
    define_number("UNIT", api.name(gl::max_texture_units) - 1);
    define("ORDER", format.layout == alpha             ? "aaaa"
                    : format.layout == luminance_alpha ? "raaa"
                                                       : "rgba");
    define("FETCH", from == gl::texture_rectangle  ? "texture(source, CENTRE.xy)"
                    : from == gl::texture_cube_map ? "textureLod(source, towards(p, SIZE.x), LOD)"
                    : from == gl::texture_2d ? "textureLod(source, CENTRE.xy / vec2(SIZE), LOD)"
                    : from == gl::texture_3d
                        ? "textureLod(source, CENTRE / vec3(SIZE), LOD)"
                        : "textureLod(source, vec3(CENTRE.xy / vec2(SIZE.xy), p.z), LOD)");
    return lines;
}

GLCUDA_END_DETAIL
