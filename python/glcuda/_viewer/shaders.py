"""The compute shaders that find a snapshot's range and draw it. They read its raw bytes."""

_SOURCES = {
    "bool": "float(bits(i, 1u) != 0u)",
    "uint8": "float(bits(i, 1u))",
    "uint16": "float(bits(i, 2u))",
    "int8": "float(bitfieldExtract(int(bits(i, 1u)), 0, 8))",
    "int16": "float(bitfieldExtract(int(bits(i, 2u)), 0, 16))",
    "float8_e4m3fn": "from_e4m3(bits(i, 1u))",
    "float8_e5m2": "unpackHalf2x16(bits(i, 1u) << 8).x",
    "float16": "unpackHalf2x16(bits(i, 2u)).x",
    "bfloat16": "uintBitsToFloat(bits(i, 2u) << 16)",
    "float32": "uintBitsToFloat(word(i))",
}
_WIDE_SOURCES = {
    "uint32": "double(word(i))",
    "int32": "double(int(word(i)))",
    "uint64": "double(word(2u * i + 1u)) * 4294967296.0LF + double(word(2u * i))",
    "int64": "double(int(word(2u * i + 1u))) * 4294967296.0LF + double(word(2u * i))",
    "float64": "double_at(i)",
    "complex64": "size_of(uintBitsToFloat(word(2u * i)), uintBitsToFloat(word(2u * i + 1u)))",
    "complex128": "size_of(double_at(2u * i), double_at(2u * i + 1u))",
}

GROUPS = 256  # Of the first stage of the statistics.
FIRST_DATA_BINDING = 3

_COMMON = """
struct Statistics { double least, most, sum, finite, nans, infinities; };

uint bits(uint i, uint size) {
    uint in_word = 4u / size;
    return bitfieldExtract(word(i / in_word), int(i % in_word * size * 8u), int(size * 8u));
}
double double_at(uint i) { return packDouble2x32(uvec2(word(2u * i), word(2u * i + 1u))); }
double size_of(double a, double b) { return sqrt(a * a + b * b); }
float from_e4m3(uint b) {
    if ((b & 127u) == 127u) return uintBitsToFloat(0x7FC00000u);
    return 256.0 * unpackHalf2x16((b & 128u) << 8 | (b & 127u) << 7).x;
}
REAL element(uint i) { return ELEMENT; }

layout(std430, binding = 0) buffer Whole { Statistics whole; };
uniform uint count;
uniform uvec2 channels; // How many there are, and their stride.
"""

_STATISTICS = """
layout(local_size_x = 256) in;
layout(std430, binding = 1) buffer Parts { Statistics parts[]; };
uniform bool joins_parts;
shared Statistics shares[256];

Statistics joined(Statistics a, Statistics b) {
    if (a.finite == 0.0) { a.least = b.least; a.most = b.most; }
    if (b.finite == 0.0) { b.least = a.least; b.most = a.most; }
    return Statistics(min(a.least, b.least), max(a.most, b.most), a.sum + b.sum,
                      a.finite + b.finite, a.nans + b.nans, a.infinities + b.infinities);
}

// The sum is of the values divided by `count`, so that it cannot overflow. Alpha is left out.
Statistics gathered() {
    REAL least = 0.0, most = 0.0, sum = 0.0, share = REAL(1.0) / REAL(max(count, 1u));
    uint finite = 0u, nans = 0u, infinities = 0u;
    for (uint i = gl_GlobalInvocationID.x; i < count; i += 256u * gl_NumWorkGroups.x) {
        if (channels.x == 4u && i / channels.y % 4u == 3u) continue;
        REAL value = element(i);
        if (isnan(value)) ++nans;
        else if (isinf(value)) ++infinities;
        else {
            least = finite == 0u ? value : min(least, value);
            most = finite == 0u ? value : max(most, value);
            sum += value * share;
            ++finite;
        }
    }
    return Statistics(least, most, sum, finite, nans, infinities);
}

void main() {
    uint own = gl_LocalInvocationID.x;
    if (joins_parts) shares[own] = parts[own];
    else shares[own] = gathered();
    for (uint apart = 128u; apart > 0u; apart /= 2u) {
        barrier();
        if (own < apart) shares[own] = joined(shares[own], shares[own + apart]);
    }
    if (own == 0u && joins_parts) whole = shares[0];
    else if (own == 0u) parts[gl_WorkGroupID.x] = shares[0];
}
"""

_PICTURE = """
layout(local_size_x = 32, local_size_y = 8) in;
layout(binding = 0, rgba8) writeonly uniform image2D screen;
layout(binding = 0) uniform sampler2D colors;
layout(std430, binding = 2) readonly buffer Spans { uvec2 spans[]; }; // Columns, then rows.
uniform ivec2 pixels;
uniform uint first;
uniform uvec3 sizes, strides; // Across, down, and from image to image.
uniform uvec2 grid;           // The columns, and the gap.
uniform dvec2 given;          // NaN for an end of the range that is to be found.
uniform float opaque;
uniform uvec2 chroma;         // 0 unless it is video.
uniform mat4 from_yuv;

const vec3 background = vec3(0.125);

int oddity(REAL v) { return isnan(v) ? 3 : !isinf(v) ? 0 : v > 0.0 ? 2 : 1; }

VEC texel(uint x, uint y, uint n) {
    uint i = first + x * strides.x + y * strides.y + n * strides.z;
    VEC v = VEC(element(i), 0.0, 0.0, opaque);
    if (chroma.x != 0u) {
        uvec2 at = uvec2(x, y) >> uvec2(notEqual(chroma, sizes.xy));
        uint u = count + (n * chroma.y + at.y) * chroma.x + at.x;
        uint to_v = chroma.x * chroma.y * sizes.z;
        return VEC(from_yuv * vec4(v.x, element(u), element(u + to_v), 1.0));
    }
    if (channels.x > 1u) v.g = element(i + channels.y); // NVIDIA cannot index a dvec4 in a loop.
    if (channels.x > 2u) v.b = element(i + 2u * channels.y);
    if (channels.x > 3u) v.a = element(i + 3u * channels.y);
    return v;
}

void main() {
    ivec2 pixel = ivec2(gl_GlobalInvocationID.xy);
    if (any(greaterThanEqual(pixel, pixels))) return;
    bool is_video = chroma.x != 0u;
    dvec2 found = is_video ? dvec2(0.0, 1.0) : dvec2(whole.least, whole.most);
    REAL low = REAL(isnan(given.x) ? found.x : given.x);
    REAL high = REAL(isnan(given.y) ? found.y : given.y);
    REAL mean = is_video ? REAL(0.5) : REAL(whole.sum * (double(count) / max(whole.finite, 1.0)));

    // Of the texels that a pixel covers, it shows a NaN, or else an infinity, or else the one that
    // is farthest from the mean. Halving keeps the differences from overflowing.
    VEC shown = VEC(0.0);
    REAL farthest = -1.0;
    int special = 0;
    uvec2 across = spans[pixel.x], down = spans[pixels.x + pixel.y], cell = sizes.xy + grid.y;
    uint colours = min(channels.x, 3u);
    for (uint y = down.x; y < down.y; ++y)
        for (uint x = across.x; x < across.y; ++x) {
            uvec2 at = uvec2(x, y), tile = uvec2(0u);
            if (sizes.z > 1u) { tile = at / cell; at -= tile * cell; }
            uint n = tile.y * grid.x + tile.x;
            if (any(greaterThanEqual(uvec3(at, n), sizes))) continue;
            VEC v = texel(at.x, at.y, n);
            special = max(special, max(oddity(v.r), oddity(v.g)));
            special = max(special, max(oddity(v.b), oddity(v.a)));
            VEC apart = abs(0.5 * v - 0.5 * mean);
            REAL distance = apart.r;
            if (colours > 1u) distance = max(distance, apart.g);
            if (colours > 2u) distance = max(distance, apart.b);
            if (distance > farthest) { farthest = distance; shown = v; }
        }

    vec3 colour = background;
    if (special != 0) {
        colour = special == 3 ? vec3(1, 0, 1) : special == 2 ? vec3(1, 0, 0) : vec3(0, 1, 1);
    } else if (farthest >= 0.0) {
        VEC part = low == high ? VEC(0.5) : (0.5 * shown - 0.5 * low) / (0.5 * high - 0.5 * low);
        colour = vec3(clamp(part, REAL(0.0), REAL(1.0)));
        int size = textureSize(colors, 0).x;
        ivec2 entry = ivec2(min(int(colour.x * size), size - 1), 0);
        if (colours == 1u) colour = texelFetch(colors, entry, 0).rgb;
        if (colours == 2u) colour.b = 0.0;
        float alpha = clamp(float(shown.a) / opaque, 0.0, 1.0);
        if (channels.x == 4u) colour = mix(background, colour, alpha);
    }
    imageStore(screen, pixel, vec4(colour, 1.0));
}
"""


def sources(dtype: str, windows: int, window_bytes: int) -> tuple[str, str]:
    """A buffer may be larger than one binding reaches, so it is read through several windows."""
    words, wide = window_bytes // 4, dtype in _WIDE_SOURCES
    lines = [
        "#version 430",
        f"#define REAL {'double' if wide else 'float'}",
        f"#define VEC {'dvec4' if wide else 'vec4'}",
        f"#define ELEMENT {_WIDE_SOURCES[dtype] if wide else _SOURCES[dtype]}",
    ]
    for i in range(windows):
        lines.append(
            f"layout(std430, binding = {FIRST_DATA_BINDING + i}) readonly buffer Data{i} "
            f"{{ uint data{i}[]; }};"
        )
    lines.append("uint word(uint i) {")
    lines += (
        f"if (i >= {i * words}u) return data{i}[i - {i * words}u];"
        for i in range(windows - 1, 0, -1)
    )
    head = "\n".join([*lines, "return data0[i]; }", _COMMON])
    return head + _STATISTICS, head + _PICTURE
