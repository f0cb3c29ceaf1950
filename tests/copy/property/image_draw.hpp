// One random copy between an array and an image, and its check.
#pragma once

#include "image_end.hpp"
#include "reference.hpp"
#include "strided_array.hpp"

#include <sstream>

namespace property {

class ImageDraw {
public:
    ImageDraw(Dice& dice, const Formats& formats, Arena& arena, glcuda::Fallback fallback)
        : end{dice, formats, static_cast<ImageEnd::Kind>(dice.one_in(4) ? 0 : dice.below(8)),
              fallback},
          format_{*end.level.format}, arena_{arena}, to_gl_{end.kind != ImageEnd::gl_image_view &&
                                                            dice.one_in(2)},
          staged_{fallback == glcuda::Fallback::always} {
        const auto cut = [&](int whole, unsigned& start, unsigned& size) {
            start = dice.one_in(2) ? 0 : dice.below(static_cast<unsigned>(whole));
            size = static_cast<unsigned>(whole) - start;
            if (dice.one_in(2)) size = 1 + dice.below(size);
        };
        cut(end.level.width, origin_.x, region_.width);
        cut(end.level.height, origin_.y, region_.height);
        cut(end.level.depth, origin_.z, region_.depth);

        // A mapped GLImage gives the bits of these formats, as integers.
        const bool is_packed = format_.bits[0] != format_.bits.back() || format_.bits[0] % 8 != 0;
        is_left_out =
            !end.exists || (end.kind == ImageEnd::gl_image_view &&
                            (format_.type == GL_SIGNED_NORMALIZED || format_.bits[0] == 10));
        const Type& type =
            types[dice.below(format_.is_integer() && !dice.one_in(30) ? 9 : std::size(types))];
        // One channel of integers would hold the words of a packed format.
        const unsigned channels =
            is_packed && !type.is_real() ? 2 + dice.below(3) : 1 + dice.below(4);
        glcuda::Extent extent = region_;
        if (dice.one_in(4)) {
            options_.resize = format_.is_integer() ? glcuda::Filter::nearest
                                                   : static_cast<glcuda::Filter>(dice.below(4));
            extent.width = 1 + dice.below(dice.one_in(4) ? 60 : 9);
            extent.height = 1 + dice.below(dice.one_in(4) ? 60 : 9);
        }
        array_ = {dice, arena, type, extent, channels};
        array_.described.bgr = channels >= 3 && dice.one_in(4);
        if (!format_.is_integer()) choose_values(dice);
        else high_ = std::ldexp(1, format_.bits[0]);
        if (to_gl_)
            array_.fill(dice,
                        format_.type == GL_INT ||
                                (format_.type == GL_SIGNED_NORMALIZED && !options_.range)
                            ? -high_
                            : low_,
                        high_);
    }

    /// The reason that the manual gives for refusing this copy, if it gives one.
    [[nodiscard]] std::optional<glcuda::Reason> listed_refusal() const {
        if (format_.is_integer() && array_.type->is_real()) return glcuda::Reason::wrong_type;
        if (!format_.is_integer() && !options_.range && !has_unit_)
            return glcuda::Reason::wrong_type;

        if (to_gl_ && (format_.compressed || format_.transfer == GL_STENCIL_INDEX))
            return glcuda::Reason::unsupported_format;
        return std::nullopt;
    }

    template <class Views> [[nodiscard]] glcuda::Copy copy(const Views& views) const {
        const glcuda::ImageRegion region = end.region(views, origin_, region_);
        return to_gl_ ? glcuda::Copy{array_.described, region, options_}
                      : glcuda::Copy{region, array_.described, options_};
    }

    /// Describes the first wrong value, if there is one.
    [[nodiscard]] std::string first_mistake() const {
        return to_gl_ ? check_image() : check_array();
    }

    [[nodiscard]] std::string description() const {
        std::ostringstream text;
        text << (to_gl_ ? "to" : "from") << " kind " << end.kind << (staged_ ? " staged" : "")
             << std::hex << ", format 0x" << format_.name << ", target 0x" << end.level.target
             << std::dec << ", level " << end.level.number << ", " << array_.described.channels
             << " x " << to_string(array_.type->type) << ", range " << low_ << " to " << high_
             << ", filter " << (options_.resize ? static_cast<int>(*options_.resize) : -1)
             << ", srgb " << static_cast<int>(options_.srgb) << ", colours " << table_.size();
        return text.str();
    }

    ImageEnd end;
    bool is_left_out = false;

private:
    void choose_values(Dice& dice) {
        const Type& type = *array_.type;
        const bool is_fraction =
            type.type == ElementType::uint8 || type.type == ElementType::uint16;
        has_unit_ = type.is_real() || is_fraction || type.type == ElementType::boolean;
        high_ = is_fraction ? type.most : 1;
        if (has_unit_ ? dice.one_in(4) : !dice.one_in(30)) {
            const double least = std::max(type.least, -1.5e38), most = std::min(type.most, 1.5e38),
                         far = std::min(0.75 * most, 1e7);
            const auto [low, high] = dice.pick<std::pair<double, double>>(
                {{least, most}, {most, least}, {far, far + 16}, {-1, 1}, {0, 1e12}, {0, 100}});
            options_.range = {static_cast<float>(low), static_cast<float>(high)};
            low_ = options_.range->low;
            high_ = options_.range->high;
        }
        for (unsigned c = 0; c < 4; ++c) {
            if (!dice.one_in(12)) continue;
            options_.scale[c] = static_cast<float>(dice.between(-2, 2));
            options_.offset[c] = static_cast<float>(dice.between(-1, 1));
        }
        if (dice.one_in(8)) options_.srgb = dice.pick({glcuda::Srgb::encode, glcuda::Srgb::decode});
        const auto colour = [&] {
            return glcuda::Color{static_cast<float>(dice.between(0, 1)),
                                 static_cast<float>(dice.between(0, 1)), 0.25F, 0.5F};
        };
        if (dice.one_in(10)) options_.nan_color = colour();
        const bool one_channel =
            to_gl_ ? array_.described.channels == 1
                   : format_.bits.size() == 1 && end.kind != ImageEnd::gl_image_view;
        options_.grey = to_gl_ && one_channel && dice.one_in(3);
        if (!one_channel || !dice.one_in(3)) return;

        table_.resize(1 + dice.below(20));
        std::generate(table_.begin(), table_.end(), colour);
        options_.colormap = table_;
    }

    [[nodiscard]] unsigned channel_of(unsigned c) const {
        return array_.described.bgr && c < 3 ? 2 - c : c;
    }

    [[nodiscard]] Colour decoded(Colour colour) const {
        for (unsigned c = 0; c < 3 && options_.srgb == glcuda::Srgb::decode; ++c)
            if (is_known(colour[c])) colour[c] = srgb(colour[c], false);
        return colour;
    }

    [[nodiscard]] Colour from_array(unsigned x, unsigned y, unsigned z) const {
        Colour colour{{{0}, {0}, {0}, {1}}};
        for (unsigned c = 0; c < array_.described.channels; ++c) {
            double value = load(&arena_.before[array_.offset(x, y, z, c)], *array_.type);
            if (format_.is_integer()) colour[channel_of(c)] = {value};
            else
                colour[channel_of(c)] =
                    Estimate{(value - low_) / (high_ - low_), 0}.affine(1, 0).affine(1, 0);
        }
        if (options_.grey) colour[1] = colour[2] = colour[0];
        return decoded(colour);
    }

    [[nodiscard]] std::size_t index_of(unsigned x, unsigned y, unsigned z) const {
        return (std::size_t{z} * static_cast<unsigned>(end.level.height) + y) *
                   static_cast<unsigned>(end.level.width) +
               x;
    }

    [[nodiscard]] Colour from_image(unsigned x, unsigned y, unsigned z) const {
        const Texel& texel = end.before[index_of(origin_.x + x, origin_.y + y, origin_.z + z)];
        // GL may decode the uncommon formats in one way for a shader, and in another for a
        // read-back.
        const double slack = format_.compressed
                                 ? (format_.type == GL_SIGNED_NORMALIZED ? 0.15 : 0.03)
                             : format_.type == GL_UNSIGNED_NORMALIZED && format_.bits.back() < 16 &&
                                     format_.bits[0] != 8
                                 ? 0.003
                             : format_.transfer == GL_DEPTH_COMPONENT ? 2e-7
                                                                      : 0;
        Colour colour;
        for (unsigned c = 0; c < 4; ++c) {
            const double value =
                format_.type == GL_SIGNED_NORMALIZED ? std::max(texel[c], -1.0) : texel[c];
            colour[c] = {value, format_.is_integer() || !std::isfinite(value)
                                    ? 0
                                    : slack + 2e-7 * std::abs(value)};
        }
        return decoded(colour);
    }

    [[nodiscard]] Colour expected_at(unsigned x, unsigned y, unsigned z) const {
        const Source source = [&](unsigned i, unsigned j) {
            return to_gl_ ? from_array(i, j, z) : from_image(i, j, z);
        };
        const glcuda::Extent& extent = array_.described.extent;
        const Colour colour = resample(source, options_.resize.value_or(glcuda::Filter::nearest), x,
                                       y, to_gl_ ? extent : region_, to_gl_ ? region_ : extent,
                                       to_gl_ ? -low_ / (high_ - low_) : 0);
        return format_.is_integer() ? colour : tint(colour, options_);
    }

    static std::string mistake(unsigned x, unsigned y, unsigned z, std::size_t c, double found,
                               double expected) {
        std::ostringstream text;
        text.precision(12);
        text << "channel " << c << " at (" << x << ", " << y << ", " << z << ") is " << found
             << ", not " << expected;
        return text.str();
    }

    [[nodiscard]] std::string check_image() const {
        const std::vector<Texel> now = end.read();
        const bool by_gl =
            end.kind <= ImageEnd::attachment && format_.name != GL_RGB8 && format_.name != GL_RGBA8;
        for (std::size_t i = 0; i < now.size(); ++i) {
            const auto width = static_cast<std::size_t>(end.level.width),
                       height = static_cast<std::size_t>(end.level.height);
            const unsigned x = static_cast<unsigned>(i % width) - origin_.x,
                           y = static_cast<unsigned>(i / width % height) - origin_.y,
                           z = static_cast<unsigned>(i / width / height) - origin_.z;
            const bool inside = x < region_.width && y < region_.height && z < region_.depth;
            const Colour expected = inside ? expected_at(x, y, z) : Colour{};
            for (std::size_t c = 0; c < format_.bits.size(); ++c) {
                const double found = now[i][c], before = end.before[i][c];
                if (inside ? !matches_texel(found, expected, c, format_, by_gl)
                           : found != before && !(std::isnan(found) && std::isnan(before)))
                    return (inside ? "" : "outside the region, ") +
                           mistake(x, y, z, c, found, inside ? expected[c].value : before);
            }
        }
        return {};
    }

    [[nodiscard]] bool matches_element(double found, Estimate expected) const {
        const Type& type = *array_.type;
        if (!is_known(expected)) return true;
        if (!format_.is_integer()) {
            const double width = high_ - low_, value = expected.value * width + low_;
            const bool in_doubles = type.size == 8 || (type.size == 4 && !type.is_real());
            const double rounding = in_doubles ? 1e-15 : 2e-7;
            expected = {value,
                        std::isfinite(value)
                            ? expected.error * std::abs(width) +
                                  rounding * (std::abs(value) + std::abs(expected.value * width))
                            : 0};
        }
        if (type.type == ElementType::boolean)
            return std::abs(expected.value) <= expected.error ||
                   found == (expected.value != 0 ? 1 : 0);
        if (type.is_real())
            return matches_real(found, expected, type.most, type.spacing(expected.value));
        return matches_bounded(found, expected, type.least, type.most,
                               format_.is_integer() ? 0 : type.spacing(found));
    }

    [[nodiscard]] std::string check_array() const {
        std::string first;
        Colour expected;
        array_.each([&](unsigned x, unsigned y, unsigned z, unsigned c) {
            if (c == 0) expected = expected_at(x, y, z);
            const double found = load(&arena_.after[array_.offset(x, y, z, c)], *array_.type);
            if (first.empty() && !matches_element(found, expected[channel_of(c)]))
                first =
                    mistake(x, y, z, c, found, expected[channel_of(c)].value) + " before the range";
        });
        return first.empty() && !array_.has_kept_its_gaps() ? "bytes between the elements changed"
                                                            : first;
    }

    const GLFormat& format_;
    const Arena& arena_;
    const bool to_gl_, staged_;
    glcuda::Offset origin_;
    glcuda::Extent region_;
    StridedArray array_;
    glcuda::CopyOptions options_;
    std::vector<glcuda::Color> table_;
    double low_ = 0, high_ = 1; ///< The array's values for 0 and 1, with a range or without.
    bool has_unit_ = true;
};

} // namespace property
