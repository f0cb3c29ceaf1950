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

STATISTICS_BYTES = 64
PROBE_OFFSET = 2 * STATISTICS_BYTES + 32  # Of `probed_values` in Found.

_COMMON = """
// `outside` counts values outside 0 to 1, and `unlike_mask` those that are not 0, 1 or 255.
struct Statistics { double least, most, sum, finite, nans, infinities, outside, unlike_mask; };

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
uniform uint base; // The elements before this array, of others in the same snapshot.
REAL element(uint i) { i += base; return ELEMENT; }

layout(std430, binding = 0) buffer Found {
    Statistics whole;
    Statistics ranged; // Of the part that the range is taken from.
    double used_low, used_high, used_means;
    uvec4 probed_values[4];
};
uniform uint count, first;
uniform uvec2 channels;       // How many there are, and their stride.
uniform uvec3 sizes, strides; // Across, down, and from image to image.
uniform uvec2 outer_grid;     // The images along the inner N, and the stride of the outer one.
uniform uvec2 grid;           // The columns, and the gap.

// From a place in the picture to x, y and the image. False between and beside the images.
bool locate(uvec2 at, out uvec3 place) {
    uvec2 cell = sizes.xy + grid.y, tile = sizes.z > 1u ? at / cell : uvec2(0u);
    place = uvec3(at - tile * cell, tile.y * grid.x + tile.x);
    return all(lessThan(place, sizes));
}

uint first_channel(uvec3 place) {
    uint image = place.z % outer_grid.x * strides.z + place.z / outer_grid.x * outer_grid.y;
    return first + place.x * strides.x + place.y * strides.y + image;
}
"""

_STATISTICS = """
layout(local_size_x = 256) in;
layout(std430, binding = 1) buffer Parts { Statistics parts[]; };
uniform bool joins_parts;
uniform uvec4 box; // A corner and a size in the picture. With no size, it stands for every slice.
shared Statistics shares[256];

Statistics joined(Statistics a, Statistics b) {
    if (a.finite == 0.0) { a.least = b.least; a.most = b.most; }
    if (b.finite == 0.0) { b.least = a.least; b.most = a.most; }
    return Statistics(min(a.least, b.least), max(a.most, b.most), a.sum + b.sum,
                      a.finite + b.finite, a.nans + b.nans, a.infinities + b.infinities,
                      a.outside + b.outside, a.unlike_mask + b.unlike_mask);
}

REAL least = 0.0, most = 0.0, sum = 0.0;
uint finite = 0u, nans = 0u, infinities = 0u, outside = 0u, unlike_mask = 0u;

// The sum is of the values divided by `count`, so that it cannot overflow.
void add(REAL value, bool is_alpha) {
    if (isnan(value)) ++nans;
    else if (isinf(value)) ++infinities;
    else if (!is_alpha) {
        least = finite == 0u ? value : min(least, value);
        most = finite == 0u ? value : max(most, value);
        sum += value * (REAL(1.0) / REAL(count));
        ++finite;
        outside += uint(value < 0.0 || value > 1.0);
        unlike_mask += uint(value != 0.0 && value != 1.0 && value != 255.0);
    }
}

Statistics gathered() {
    uint end = box.z == 0u ? count : box.z * box.w;
    for (uint i = gl_GlobalInvocationID.x; i < end; i += 256u * gl_NumWorkGroups.x) {
        uvec3 place;
        if (box.z == 0u) add(element(i), channels.x == 4u && i / channels.y % 4u == 3u);
        else if (locate(box.xy + uvec2(i % box.z, i / box.z), place))
            for (uint c = 0u; c < channels.x; ++c)
                add(element(first_channel(place) + c * channels.y), c == 3u);
    }
    return Statistics(least, most, sum, finite, nans, infinities, outside, unlike_mask);
}

void main() {
    uint own = gl_LocalInvocationID.x;
    if (joins_parts) shares[own] = parts[own];
    else shares[own] = gathered();
    for (uint apart = 128u; apart > 0u; apart /= 2u) {
        barrier();
        if (own < apart) shares[own] = joined(shares[own], shares[own + apart]);
    }
    if (own != 0u) return;
    if (!joins_parts) parts[gl_WorkGroupID.x] = shares[0];
    else ranged = shares[0];
    if (joins_parts && box.z == 0u) whole = shares[0];
}
"""

_PICTURE = """
layout(local_size_x = 32, local_size_y = 8) in;
layout(binding = 0, rgba8) writeonly uniform image2D screen;
layout(binding = 0) uniform sampler2D colors;
layout(std430, binding = 2) readonly buffer Spans { uvec2 spans[]; }; // Columns, then rows.
uniform ivec2 corner, pixels;
uniform dvec2 given;          // NaN for an end of the range that is to be found.
uniform float full_scale;     // 255 for integers, and 0 for the other types.
uniform bool fits_range, swaps_means_and_peaks;
uniform float opaque;
uniform uvec4 probed; // The elements under the cursor.
uniform uint probed_count;

const vec3 background = vec3(0.125);

int oddity(REAL v) { return isnan(v) ? 3 : !isinf(v) ? 0 : v > 0.0 ? 2 : 1; }

// Its own words if it has any, since not even a double holds every integer. Otherwise a float.
uvec4 exact_value(uint i) {
    uvec4 words = uvec4(floatBitsToUint(float(element(i))), 0u, 0u, 0u);
    for (int n = 0; n < WORDS; ++n) words[n] = word((base + i) * uint(WORDS) + uint(n));
    return words;
}

VEC texel(uvec3 place) {
    uint i = first_channel(place);
    VEC v = VEC(element(i), 0.0, 0.0, opaque);
    if (channels.x > 1u) v.g = element(i + channels.y); // NVIDIA cannot index a dvec4 in a loop.
    if (channels.x > 2u) v.b = element(i + 2u * channels.y);
    if (channels.x > 3u) v.a = element(i + 3u * channels.y);
    return v;
}

// Colours are shown as they are, if they are bytes or if all but a few lie from 0 to 1.
dvec2 natural_range(bool is_colour) {
    if (is_colour && !fits_range) {
        if (full_scale == 0.0 && ranged.outside <= 0.02 * ranged.finite)
            return dvec2(0.0, 1.0);
        if (full_scale != 0.0 && whole.least >= 0.0 && whole.most <= full_scale)
            return dvec2(0.0, full_scale);
    }
    if (ranged.least != ranged.most) return dvec2(ranged.least, ranged.most);
    return dvec2(min(ranged.least, 0.0LF), max(ranged.most, 1.0LF)); // Zeros must differ from ones.
}

// From 0 to 1. Halving keeps the differences from overflowing.
vec3 shade(VEC v, REAL low, REAL high) {
    VEC part = low == high ? VEC(0.5) : (0.5 * v - 0.5 * low) / (0.5 * high - 0.5 * low);
    vec3 colour = vec3(clamp(part, REAL(0.0), REAL(1.0)));
    if (channels.x == 2u) colour.b = 0.0;
    if (channels.x != 4u) return colour;
    return mix(background, colour, clamp(float(v.a) / opaque, 0.0, 1.0));
}

void main() {
    ivec2 pixel = ivec2(gl_GlobalInvocationID.xy);
    if (any(greaterThanEqual(pixel, pixels))) return;
    bool is_colour = channels.x > 2u;
    dvec2 found = natural_range(is_colour);
    REAL low = REAL(isnan(given.x) ? found.x : given.x);
    REAL high = REAL(isnan(given.y) ? found.y : given.y);
    REAL mean = REAL(ranged.sum * (double(count) / max(ranged.finite, 1.0)));
    bool takes_means = (is_colour || whole.unlike_mask == 0.0) != swaps_means_and_peaks;
    if (pixel == ivec2(0)) { used_low = low; used_high = high; used_means = double(takes_means); }
    for (uint c = 0u; pixel == ivec2(0) && c < probed_count; ++c)
        probed_values[c] = exact_value(probed[c]);

    // Of the texels that a pixel covers, it shows a NaN, or else an infinity. Otherwise it shows
    // their mean, or their peak, which is the one that is farthest from the array's mean.
    VEC peak = VEC(0.0);
    vec3 total = vec3(0.0);
    REAL farthest = -1.0;
    int special = 0;
    uint covered = 0u, colours = min(channels.x, 3u);
    uvec2 across = spans[pixel.x], down = spans[pixels.x + pixel.y];
    for (uint y = down.x; y < down.y; ++y)
        for (uint x = across.x; x < across.y; ++x) {
            uvec3 place;
            if (!locate(uvec2(x, y), place)) continue;
            VEC v = texel(place);
            special = max(special, max(oddity(v.r), oddity(v.g)));
            special = max(special, max(oddity(v.b), oddity(v.a)));
            ++covered;
            if (takes_means) total += shade(v, low, high);
            VEC apart = abs(0.5 * v - 0.5 * mean);
            REAL distance = apart.r;
            if (colours > 1u) distance = max(distance, apart.g);
            if (colours > 2u) distance = max(distance, apart.b);
            if (distance > farthest) { farthest = distance; peak = v; }
        }

    vec3 colour = background;
    if (special != 0) {
        colour = special == 3 ? vec3(1, 0, 1) : special == 2 ? vec3(1, 0, 0) : vec3(0, 1, 1);
    } else if (covered > 0u) {
        colour = takes_means ? total / float(covered) : shade(peak, low, high);
        int size = textureSize(colors, 0).x;
        ivec2 entry = ivec2(min(int(colour.x * size), size - 1), 0);
        if (colours == 1u) colour = texelFetch(colors, entry, 0).rgb;
    }
    imageStore(screen, corner + pixel, vec4(colour, 1.0));
}
"""


def sources(dtype: str, itemsize: int, windows: int, window_bytes: int) -> tuple[str, str]:
    """A buffer may be larger than one binding reaches, so it is read through several windows."""
    words, wide = window_bytes // 4, dtype in _WIDE_SOURCES
    lines = [
        "#version 430",
        f"#define REAL {'double' if wide else 'float'}",
        f"#define VEC {'dvec4' if wide else 'vec4'}",
        f"#define WORDS {itemsize // 4}",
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
