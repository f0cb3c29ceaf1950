#pragma once

#include <glcuda/detail/core/gl_constants.hpp>
#include <glcuda/element_type.hpp>
#include <glcuda/format.hpp>

GLCUDA_BEGIN_DETAIL

/// Texels as they lie in linear memory or in a CUDA array, and the pixel transfer that matches.
struct Texels {
    ElementType type = ElementType::uint8;
    unsigned channels = 4;
    bool normalized = false;
    bool ten_bit = false; ///< One uint32 holds 10, 10, 10 and 2 bits.
    unsigned pixel_format = 0, pixel_type = 0;
    bool packed = false; ///< One word holds red, green and blue in some other way.

    [[nodiscard]] std::size_t size() const noexcept { return size_of(type) * channels; }
    [[nodiscard]] bool integer() const noexcept { return !normalized && !is_real(type); }
};

/// A column of the table below.
struct ChannelType {
    const char* suffix;
    ElementType type;
    bool normalized;
    unsigned pixel_type;
};

inline constexpr ChannelType channel_types[] = {
    {"8", ElementType::uint8, true, 0x1401},      {"16", ElementType::uint16, true, 0x1403},
    {"16F", ElementType::float16, false, 0x140B}, {"32F", ElementType::float32, false, 0x1406},
    {"8UI", ElementType::uint8, false, 0x1401},   {"16UI", ElementType::uint16, false, 0x1403},
    {"32UI", ElementType::uint32, false, 0x1405}, {"8I", ElementType::int8, false, 0x1400},
    {"16I", ElementType::int16, false, 0x1402},   {"32I", ElementType::int32, false, 0x1404},
    {"8_SNORM", ElementType::int8, true, 0x1400}, {"16_SNORM", ElementType::int16, true, 0x1402},
};

struct Layout {
    const char* name;
    unsigned unsized, legacy; ///< GL 1.0 gave just the number of channels.
    unsigned channels;
    unsigned pixel_format, integer_pixel_format;
    unsigned sized[12];
};

// clang-format off
inline constexpr Layout layouts[] = {
    //                                                 8       16      16F     32F     8UI     16UI    32UI    8I      16I     32I     SNORM
    {"R",               0x1903, 0, 1, 0x1903, 0x8D94, {0x8229, 0x822A, 0x822D, 0x822E, 0x8232, 0x8234, 0x8236, 0x8231, 0x8233, 0x8235, 0x8F94, 0x8F98}},
    {"RG",              0x8227, 0, 2, 0x8227, 0x8228, {0x822B, 0x822C, 0x822F, 0x8230, 0x8238, 0x823A, 0x823C, 0x8237, 0x8239, 0x823B, 0x8F95, 0x8F99}},
    {"RGB",             0x1907, 3, 3, 0x1907, 0x8D98, {0x8051, 0x8054, 0x881B, 0x8815, 0x8D7D, 0x8D77, 0x8D71, 0x8D8F, 0x8D89, 0x8D83, 0x8F96, 0x8F9A}},
    {"RGBA",            0x1908, 4, 4, 0x1908, 0x8D99, {0x8058, 0x805B, 0x881A, 0x8814, 0x8D7C, 0x8D76, 0x8D70, 0x8D8E, 0x8D88, 0x8D82, 0x8F97, 0x8F9B}},
    {"ALPHA",           0x1906, 0, 1, 0x1906, 0x8D97, {0x803C, 0x803E, 0x881C, 0x8816, 0x8D7E, 0x8D78, 0x8D72, 0x8D90, 0x8D8A, 0x8D84}},
    {"INTENSITY",       0x8049, 0, 1, 0x1903, 0x8D94, {0x804B, 0x804D, 0x881D, 0x8817, 0x8D7F, 0x8D79, 0x8D73, 0x8D91, 0x8D8B, 0x8D85}},
    {"LUMINANCE",       0x1909, 1, 1, 0x1903, 0x8D94, {0x8040, 0x8042, 0x881E, 0x8818, 0x8D80, 0x8D7A, 0x8D74, 0x8D92, 0x8D8C, 0x8D86}},
    {"LUMINANCE_ALPHA", 0x190A, 2, 2, 0x190A, 0x8D9D, {0x8045, 0x8048, 0x881F, 0x8819, 0x8D81, 0x8D7B, 0x8D75, 0x8D93, 0x8D8D, 0x8D87}},
};
// clang-format on

enum LayoutIndex : unsigned { r, rg, rgb, rgba, alpha, intensity, luminance, luminance_alpha };

/// What glcuda knows of an internal format. For the last four groups, `layout`, `type` and
/// `normalized` describe a pixel transfer that holds it without loss.
struct FormatInfo {
    enum Group { sized, unsized, srgb, packed, depth, depth_stencil, opaque };

    unsigned gl_format = 0;
    LayoutIndex layout = rgba;
    ElementType type = ElementType::float32;
    bool normalized = false;
    Group group = opaque;
    const char* special_name = nullptr;
    unsigned sized_format = 0;                 ///< What drivers choose for an unsized special one.
    unsigned packed_type = 0, packed_size = 0; ///< Where the bits in memory are known.

    [[nodiscard]] bool is_depth() const noexcept {
        return group == depth || group == depth_stencil;
    }
    [[nodiscard]] bool is_stencil() const noexcept { return sized_name() == gl::stencil_index8; }
    [[nodiscard]] bool integer() const noexcept { return !normalized && !is_real(type); }
    [[nodiscard]] bool ten_bit() const noexcept {
        return type == ElementType::uint32 && group == packed;
    }

    [[nodiscard]] bool registrable() const noexcept {
        return group <= srgb && !(normalized && is_signed_integer(type)) &&
               !(layout == rgb && type == ElementType::float16);
    }

    [[nodiscard]] std::size_t column() const noexcept {
        std::size_t i = 0;
        while (channel_types[i].type != type || channel_types[i].normalized != normalized) ++i;
        return i;
    }

    /// For texture storage, which must be sized.
    [[nodiscard]] unsigned sized_name() const noexcept {
        return group == unsized    ? layouts[layout].sized[column()]
               : sized_format != 0 ? sized_format
                                   : gl_format;
    }

    /// How its values travel. CUDA pads RGB to four channels, and GLES takes it only as three.
    [[nodiscard]] GLCUDA_OUTLINE Texels transferred(bool pad = true) const noexcept {
        const Layout& as = layouts[pad && layout == rgb ? rgba : layout];
        const unsigned pixel_format = is_depth()     ? gl::depth_component
                                      : is_stencil() ? gl::stencil_index
                                      : integer()    ? as.integer_pixel_format
                                                     : as.pixel_format;
        Texels texels;
        texels.type = type;
        texels.normalized = normalized;
        texels.ten_bit = ten_bit();
        texels.channels = ten_bit() ? 1 : as.channels;
        texels.pixel_format = pixel_format;
        texels.pixel_type = ten_bit() ? packed_type : channel_types[column()].pixel_type;
        return texels;
    }

    /// Its bits in a CUDA array. A packed texel is one word.
    [[nodiscard]] GLCUDA_OUTLINE Texels stored() const noexcept {
        if (group != packed || ten_bit()) return transferred();
        Texels word;
        word.type = packed_size == 2 ? ElementType::uint16 : ElementType::uint32;
        word.channels = 1;
        word.pixel_format = layouts[layout].pixel_format;
        word.pixel_type = packed_type;
        word.packed = true;
        return word;
    }
};

GLCUDA_OUTLINE inline FormatInfo describe_format(unsigned gl_format) noexcept {
    using F = FormatInfo;
    using T = ElementType;
    static constexpr F special[] = {
        {0x8C40, rgb, T::uint8, true, F::srgb, "SRGB", 0x8C41},
        {0x8C41, rgb, T::uint8, true, F::srgb, "SRGB8"},
        {0x8C42, rgba, T::uint8, true, F::srgb, "SRGB_ALPHA", 0x8C43},
        {0x8C43, rgba, T::uint8, true, F::srgb, "SRGB8_ALPHA8"},
        {0x1902, r, T::float32, false, F::depth, "DEPTH_COMPONENT", 0x81A6},
        {0x81A5, r, T::float32, false, F::depth, "DEPTH_COMPONENT16"},
        {0x81A6, r, T::float32, false, F::depth, "DEPTH_COMPONENT24"},
        {0x81A7, r, T::float32, false, F::depth, "DEPTH_COMPONENT32"},
        {0x8CAC, r, T::float32, false, F::depth, "DEPTH_COMPONENT32F"},
        {0x84F9, r, T::float32, false, F::depth_stencil, "DEPTH_STENCIL", 0x88F0},
        {0x88F0, r, T::float32, false, F::depth_stencil, "DEPTH24_STENCIL8"},
        {0x8CAD, r, T::float32, false, F::depth_stencil, "DEPTH32F_STENCIL8"},
        {0x8DAB, r, T::float32, false, F::depth, "DEPTH_COMPONENT32F_NV"},
        {0x8DAC, r, T::float32, false, F::depth_stencil, "DEPTH32F_STENCIL8_NV"},
        {0x1901, r, T::uint8, false, F::opaque, "STENCIL_INDEX", 0x8D48},
        {0x8D46, r, T::uint8, false, F::opaque, "STENCIL_INDEX1", 0x8D48},
        {0x8D47, r, T::uint8, false, F::opaque, "STENCIL_INDEX4", 0x8D48},
        {0x8D48, r, T::uint8, false, F::opaque, "STENCIL_INDEX8"},
        {0x8D49, r, T::uint8, false, F::opaque, "STENCIL_INDEX16", 0x8D48},
        {0x8F90, r, T::int8, true, F::unsized}, // GL_RED_SNORM, and its three siblings.
        {0x8F91, rg, T::int8, true, F::unsized},
        {0x8F92, rgb, T::int8, true, F::unsized},
        {0x8F93, rgba, T::int8, true, F::unsized},
        {0x8C3A, rgb, T::float32, false, F::packed, "R11F_G11F_B10F", 0, 0x8C3B, 4},
        {0x8C3D, rgb, T::float32, false, F::packed, "RGB9_E5", 0, 0x8C3E, 4},
        {0x8D62, rgb, T::float32, false, F::packed, "RGB565", 0, 0x8363, 2},
        {0x8056, rgba, T::float32, false, F::packed, "RGBA4"},
        {0x8057, rgba, T::float32, false, F::packed, "RGB5_A1"},
        {0x8059, rgba, T::uint32, true, F::packed, "RGB10_A2", 0, 0x8368, 4},
        {0x906F, rgba, T::uint32, false, F::packed, "RGB10_A2UI", 0, 0x8368, 4},
    };
    for (unsigned i = 0; i <= luminance_alpha && gl_format != 0; ++i) {
        const auto layout = static_cast<LayoutIndex>(i);
        if (layouts[i].unsized == gl_format || layouts[i].legacy == gl_format)
            return {gl_format, layout, T::uint8, true, F::unsized};
        for (unsigned j = 0; j < sizeof channel_types / sizeof *channel_types; ++j)
            if (layouts[i].sized[j] == gl_format)
                return {gl_format, layout, channel_types[j].type, channel_types[j].normalized,
                        F::sized};
    }
    for (const F& info : special)
        if (info.gl_format == gl_format) return info;
    return {gl_format};
}

inline Format public_format(const FormatInfo& info) noexcept {
    const Texels texels = info.stored();
    const ChannelKind kind = is_real(texels.type)                   ? ChannelKind::floating_point
                             : is_signed_integer(texels.type)       ? ChannelKind::signed_integer
                             : texels.normalized && !texels.ten_bit ? ChannelKind::normalized
                                                                    : ChannelKind::unsigned_integer;
    return {info.gl_format, texels.channels, static_cast<unsigned>(size_of(texels.type)), kind};
}

GLCUDA_OUTLINE inline Text format_text(const FormatInfo& info) noexcept {
    if (info.special_name != nullptr) return text("GL_%s", info.special_name);
    if (info.group == FormatInfo::opaque)
        return text("the compressed or uncommon format 0x%04X", info.gl_format);
    return text("%sGL_%s%s",
                info.group == FormatInfo::unsized ? "an unsized format stored as " : "",
                layouts[info.layout].name, channel_types[info.column()].suffix);
}

/// Signed, so that a negative size shows as it was given.
GLCUDA_OUTLINE inline Text extent_text(const Extent& extent) noexcept {
    const int width = as_int(extent.width), height = as_int(extent.height);
    return extent.depth == 1 ? text("%dx%d", width, height)
                             : text("%dx%dx%d", width, height, as_int(extent.depth));
}

GLCUDA_END_DETAIL
