// What a copy does to values: whether it can, and the kernel jobs that do it.
#pragma once

#include <glcuda/detail/copy/pieces.hpp>
#include <glcuda/detail/copy/yuv.hpp>
#include <glcuda/detail/cuda/kernel/jobs.hpp>

#include <cmath>

GLCUDA_BEGIN_DETAIL

inline bool changes_values(const CopyOptions& options) noexcept {
    const CopyOptions none;
    return options.range || options.srgb != none.srgb || options.scale != none.scale ||
           options.offset != none.offset;
}

/// Whether the copy takes the kernel that can blend texels.
inline bool blends(const DeviceArray& array, const CopyOptions& options, bool to_gl) noexcept {
    return options.resize == Filter::linear || (!to_gl && array.chroma.data != nullptr);
}

/// Whether the array holds an image's packed texels as they are.
inline bool holds_packed_words(const DeviceArray& array, const Texels& texels) noexcept {
    return texels.ten_bit && array.channels == 1 && size_of(array.type) == 4 &&
           !is_real(array.type);
}

inline void require_convertible(const DeviceArray& array, const FormatInfo& format,
                                const Texels& texels, const CopyOptions& options, bool to_gl,
                                const Attempt& attempt) {
    const bool is_yuv = array.chroma.data != nullptr,
               is_fraction = array.type == ElementType::uint8 || array.type == ElementType::uint16;
    const auto refuse = [&](const auto&... why) {
        fail(Reason::invalid_argument, attempt, why...);
    };
    if (array.channels < (array.bgr ? 3 : 1) || array.channels > 4)
        refuse("the array has ", array.channels, " channels. It needs 1 to 4, and 3 or 4 for BGR.");
    if (options.grey && (!to_gl || array.channels != 1 || is_yuv))
        refuse("grey is for copying an array of one channel to an image. Leave it out.");
    if (options.range && !(std::isfinite(1 / (options.range->high - options.range->low)) &&
                           std::isfinite(options.range->high - options.range->low)))
        refuse("the value range is empty or not finite. Give two different numbers.");
    if (is_yuv && (!is_fraction || array.channels != 1 || array.extent.depth != 1 || options.range))
        refuse("YUV is one plane of uint8 (NV12) or uint16 (P010) and one of pairs, with no value "
               "range.");
    if (is_yuv && array.strides.y < 0 && array.extent.height % 2 != 0)
        refuse("a YUV frame of odd height cannot be flipped. Give it an even one.");

    if (texels.integer() || holds_packed_words(array, texels)) {
        if (is_real(array.type) || is_yuv)
            fail(Reason::wrong_type, attempt, "its format is ", format, ", and the array holds ",
                 is_yuv ? "YUV" : to_string(array.type), ". Use integers, such as ",
                 to_string(texels.type), format.group == FormatInfo::packed ? " words." : ".");
        if (changes_values(options) || options.resize == Filter::linear)
            refuse("its format is ", format,
                   ", and integers are copied as they are. Leave out ranges, scales, sRGB and "
                   "linear resizing.");
    } else if (!is_real(array.type) && !is_fraction && array.type != ElementType::boolean &&
               array.type != texels.type && !options.range) {
        fail(Reason::wrong_type, attempt, "its format is ", format, ", and the array holds ",
             to_string(array.type), ". Give ", spelled("a value range", "vmin and vmax"),
             ", or use uint8, uint16 or a floating type.");
    }
}

/// The integer that stands for 1.
inline float unit_of(ElementType type) noexcept {
    return type == ElementType::boolean || size_of(type) > 2
               ? 1
               : static_cast<float>(
                     (1U << (8 * size_of(type) - (is_signed_integer(type) ? 1 : 0))) - 1);
}

inline kernel::Operand linear_operand(const DeviceArray& array) noexcept {
    kernel::Operand operand{};
    const Strides& step = array.strides;
    operand.address = address_of(array);
    operand.step_x = step.x, operand.step_y = step.y, operand.step_z = step.z,
    operand.step_channel = step.channel;
    operand.width = array.extent.width, operand.height = array.extent.height;
    operand.type = array.type;
    operand.channels = array.channels;
    const auto size = static_cast<unsigned>(size_of(array.type));
    operand.texel_size = size * array.channels;
    const auto spread = operand.address | static_cast<kernel::Count>(step.x | step.y | step.z);
    const bool whole = array.channels != 3 && size <= 4 && step.channel == size &&
                       spread % operand.texel_size == 0;
    operand.kind = whole && array.chroma.data == nullptr ? kernel::Operand::whole_texels
                                                         : kernel::Operand::channels_apart;
    return operand;
}

/// Makes the jobs of one piece. `image` says where its texels are; the rest is filled in here.
class Conversion {
public:
    Conversion(const Piece& piece, kernel::Operand image, const FormatInfo& format, Texels texels,
               const CopyOptions& options, bool to_gl)
        : array_{piece.array}, options_{options}, to_gl_{to_gl} {
        if (holds_packed_words(array_, texels)) texels = {array_.type, 1};
        image.width = piece.tile.width, image.height = piece.tile.height,
        image.columns = piece.columns;
        image.type = texels.type;
        image.ten_bit = texels.ten_bit;
        image.texel_size = static_cast<unsigned>(texels.size());
        image.channels = texels.ten_bit                                 ? 4
                         : texels.channels == 4 && format.layout == rgb ? 3
                                                                        : texels.channels;
        set_scale(image, !texels.normalized ? 1 : texels.ten_bit ? 1023 : unit_of(texels.type));
        (to_gl ? job_.to : job_.from) = image;
        (to_gl ? job_.from : job_.to) = array_operand(array_);

        const bool resizes =
            array_.extent.width != image.width || array_.extent.height != image.height;
        job_.resampling = !resizes                           ? kernel::Job::unscaled
                          : options.resize == Filter::linear ? kernel::Job::linear
                                                             : kernel::Job::nearest;
        job_.source_step_x =
            static_cast<float>(job_.from.width) / static_cast<float>(job_.to.width);
        job_.source_step_y =
            static_cast<float>(job_.from.height) / static_cast<float>(job_.to.height);
        if (texels.type == array_.type && !texels.ten_bit && !is_yuv() &&
            !changes_values(options) && job_.resampling != kernel::Job::linear)
            copy_bits(image);
        else if (texels.integer()) convert_integers();
        else convert_reals();
    }

    [[nodiscard]] const kernel::Job& job() const noexcept { return job_; }

    /// A YUV target takes a second job, which averages 2x2 texels for its second plane.
    [[nodiscard]] bool has_chroma_job() const noexcept { return is_yuv() && !to_gl_; }

    [[nodiscard]] kernel::Job chroma_job() const noexcept {
        kernel::Job job = job_;
        job.to = array_operand(chroma_plane(array_));
        job.resampling = kernel::Job::linear;
        job.source_step_x *= 2, job.source_step_y *= 2;
        std::memcpy(job.matrix, job_.matrix + 1, 2 * sizeof job.matrix[0]);
        return job;
    }

private:
    [[nodiscard]] bool is_yuv() const noexcept { return array_.chroma.data != nullptr; }

    static unsigned bits_of(float value) noexcept {
        unsigned bits = 0;
        std::memcpy(&bits, &value, sizeof bits);
        return bits;
    }

    static void set_scale(kernel::Operand& operand, float unit) noexcept {
        operand.scale = is_real(operand.type) ? 1 : unit;
        operand.inverse_scale = 1 / operand.scale;
        operand.signed_normalized = operand.scale != 1 && is_signed_integer(operand.type);
    }

    [[nodiscard]] kernel::Operand array_operand(const DeviceArray& plane) const noexcept {
        kernel::Operand operand = linear_operand(plane);
        operand.bgr = plane.bgr;
        operand.grey = options_.grey;
        operand.shift = is_yuv() && plane.type == ElementType::uint16 ? 6 : 0;
        set_scale(operand, options_.range ? 1 : operand.shift != 0 ? 1023 : unit_of(plane.type));
        if (!is_yuv() || !to_gl_) return operand;
        operand.channels = 3;
        operand.chroma = reinterpret_cast<kernel::Address>(plane.chroma.data);
        operand.chroma_step_y = plane.chroma.pitch,
        operand.chroma_step_z = plane.chroma.batch_stride;
        return operand;
    }

    void copy_bits(const kernel::Operand& image) noexcept {
        job_.mode = kernel::Job::bits;
        job_.opaque = image.type == ElementType::float32   ? bits_of(1)
                      : image.type == ElementType::float16 ? 0x3C00
                                                           : static_cast<unsigned>(image.scale);
        job_.plain = size_of(image.type) == 1 && image.texel_size == 4 && array_.channels >= 3 &&
                     job_.to.kind != kernel::Operand::channels_apart &&
                     job_.resampling == kernel::Job::unscaled;
    }

    /// What the target can hold, as far as 32 bits reach.
    [[nodiscard]] std::pair<long long, long long> limits() const noexcept {
        const kernel::Operand& to = job_.to;
        const unsigned bits = to.ten_bit || to.shift != 0 ? 10
                              : size_of(to.type) < 4 ? 8 * static_cast<unsigned>(size_of(to.type))
                                                     : 32;
        if (!is_signed_integer(to.type)) return {0, (1LL << bits) - 1};
        return {(to.signed_normalized ? 1 : 0) - (1LL << (bits - 1)), (1LL << (bits - 1)) - 1};
    }

    void convert_integers() noexcept {
        job_.mode = kernel::Job::integers;
        job_.opaque = 1;
        job_.signed_values =
            is_signed_integer((size_of(job_.from.type) == 8 ? job_.to : job_.from).type);
        const auto [least, most] = limits();
        job_.least = job_.signed_values ? static_cast<unsigned>(least) : 0;
        job_.most = job_.signed_values && most > INT32_MAX ? INT32_MAX
                    : !job_.signed_values && size_of(job_.to.type) == 8
                        ? UINT32_MAX
                        : static_cast<unsigned>(most);
    }

    void convert_reals() noexcept {
        using kernel::Job;
        job_.mode = Job::reals;
        job_.opaque = bits_of(1);
        job_.least = bits_of(static_cast<float>(limits().first));
        job_.most = bits_of(static_cast<float>(limits().second));
        job_.curve = options_.srgb == Srgb::encode   ? Job::encode_srgb
                     : options_.srgb == Srgb::decode ? Job::decode_srgb
                                                     : Job::straight;
        job_.has_first = options_.range && to_gl_;
        job_.has_last = options_.range && !to_gl_;
        const ValueRange range = options_.range.value_or(ValueRange{});
        const float width = range.high - range.low;
        for (unsigned c = 0; c < 4; ++c) {
            const bool present = c < (options_.grey ? 3 : array_.channels);
            job_.first.scale[c] = present ? 1 / width : 1,
            job_.first.offset[c] = present ? -range.low / width : 0;
            job_.last.scale[c] = width, job_.last.offset[c] = range.low;
            job_.tint.scale[c] = options_.scale[c], job_.tint.offset[c] = options_.offset[c];
            job_.has_tint = job_.has_tint || options_.scale[c] != 1 || options_.offset[c] != 0;
        }
        if (!is_yuv()) return;
        job_.matrix_use = to_gl_ ? Job::from_yuv : Job::to_yuv;
        yuv_matrix(array_.chroma, array_.type == ElementType::uint16, !to_gl_, job_.matrix);
    }

    const DeviceArray& array_;
    const CopyOptions& options_;
    bool to_gl_;
    kernel::Job job_{};
};

GLCUDA_END_DETAIL
