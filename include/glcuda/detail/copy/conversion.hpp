// Turns a checked copy into the kernel's jobs.
#pragma once

#include <glcuda/detail/copy/conversion_checks.hpp>
#include <glcuda/detail/copy/kernel/jobs.hpp>
#include <glcuda/detail/copy/pieces.hpp>
#include <glcuda/detail/copy/yuv.hpp>

GLCUDA_BEGIN_DETAIL

/// The integer that stands for 1.
inline float unit_of(ElementType type) noexcept {
    if (type == ElementType::boolean || is_real(type) || size_of(type) > 2) return 1;
    return static_cast<float>((1U << (8 * size_of(type) - (is_signed_integer(type) ? 1 : 0))) - 1);
}

GLCUDA_OUTLINE inline kernel::Operand linear_operand(const DeviceArray& array) noexcept {
    kernel::Operand operand{};
    const Strides& step = array.strides;
    operand.address = address_of(array);
    operand.step_x = step.x;
    operand.step_y = step.y;
    operand.step_z = step.z;
    operand.step_channel = step.channel;
    operand.width = array.extent.width;
    operand.height = array.extent.height;
    operand.type = array.type;
    operand.channels = array.channels;
    const auto size = static_cast<unsigned>(size_of(array.type));
    operand.texel_size = size * array.channels;
    const auto spread = operand.address | static_cast<kernel::Count>(step.x | step.y | step.z);
    const bool whole = array.channels != 3 && size <= 4 && step.channel == size &&
                       spread % operand.texel_size == 0;
    operand.kind =
        whole && !is_yuv(array) ? kernel::Operand::whole_texels : kernel::Operand::channels_apart;
    return operand;
}

/// Sets the resampling of a job whose two operands have their sizes.
GLCUDA_OUTLINE inline void set_resampling(kernel::Job& job, Filter filter,
                                          unsigned slices) noexcept {
    using kernel::Job;
    const kernel::Operand &from = job.from, &to = job.to;
    job.taps_x = job.taps_y = job.lanes = 1;
    job.resampling = Job::unscaled;
    if (from.width == to.width && from.height == to.height) return;
    job.resampling = filter == Filter::nearest  ? Job::nearest
                     : filter == Filter::linear ? Job::linear
                     : filter == Filter::area   ? Job::area
                                                : Job::peak;
    job.source_step_x = static_cast<float>(from.width) / static_cast<float>(to.width);
    job.source_step_y = static_cast<float>(from.height) / static_cast<float>(to.height);
    if (filter == Filter::linear) job.taps_x = job.taps_y = 2;
    if (job.resampling < Job::area) return;

    // Many taps for few texels are shared out, until the GPU has enough threads.
    const auto most_taps = [](unsigned source, unsigned target) {
        return source / target + (source % target == 0 ? 0 : 2);
    };
    job.taps_x = most_taps(from.width, to.width);
    job.taps_y = most_taps(from.height, to.height);
    const std::size_t taps = std::size_t{job.taps_x} * job.taps_y;
    const std::size_t threads =
        std::size_t{to.width} * ((to.height - 1) / kernel::rows_per_thread + 1) * slices;
    while (job.lanes < kernel::block_size && taps / job.lanes >= 16 &&
           threads * job.lanes < 200'000)
        job.lanes *= 2;
}

/// Makes the jobs of one piece. `image` says where its texels are, and the rest is filled in here.
class Conversion {
public:
    GLCUDA_OUTLINE Conversion(const Piece& piece, const kernel::Operand& image,
                              const FormatInfo& format, Texels texels, const CopyRequest& request)
        : array_{piece.array}, request_{request}, options_{request.options} {
        const bool integers = copies_integers(array_, texels);
        if (holds_packed_words(array_, texels))
            texels = {texels.ten_bit ? array_.type : texels.type, 1};
        kernel::Operand& image_side = request.to_gl ? job_.to : job_.from;
        kernel::Operand& array_side = request.to_gl ? job_.from : job_.to;
        image_side = image_operand(image, piece, format, texels);
        array_side = array_operand(array_);
        set_resampling(job_, options_.resize.value_or(Filter::nearest), array_.extent.depth);

        if (texels.type == array_.type && image_side.packing == kernel::Operand::not_packed &&
            !is_yuv(array_) && !changes_values(request) && job_.resampling <= kernel::Job::nearest)
            copy_bits(image_side);
        else if (integers) convert_integers();
        else convert_reals(image_side, texels.normalized);

        const std::size_t size = size_of(array_.type);
        array_side.wide =
            size == 8 || (size == 4 && !is_real(array_.type) && job_.mode == kernel::Job::reals);
        if (array_side.wide) array_side.kind = kernel::Operand::channels_apart;
        job_.from_range = request.options.range && !array_side.wide && request.to_gl;
        job_.to_range = request.options.range && !array_side.wide && !request.to_gl;
        if (writes_video()) try_video_in_one_job();
    }

    [[nodiscard]] const kernel::Job& job() const noexcept { return job_; }

    /// A YUV target may take a second job, for its U and V.
    [[nodiscard]] bool has_chroma_job() const noexcept { return writes_video() && !job_.to_video; }

    [[nodiscard]] GLCUDA_OUTLINE kernel::Job chroma_job() const noexcept {
        kernel::Job job = job_;
        job.to = array_operand(chroma_plane(array_));
        std::memcpy(job.matrix, job_.matrix + 1, 2 * sizeof job.matrix[0]);
        const unsigned across = job.to.width != job_.to.width ? 2 : 1,
                       up = job.to.height != job_.to.height ? 2 : 1;
        if (across * up == 1) return job;
        if (job_.resampling == kernel::Job::unscaled) {
            job.resampling = kernel::Job::pairs;
            job.taps_x = across;
            job.taps_y = up;
        } else if (job_.resampling >= kernel::Job::area) {
            set_resampling(job, options_.resize.value_or(Filter::area), array_.extent.depth);
        } else {
            job.resampling = kernel::Job::linear;
            job.taps_x = job.taps_y = 2;
            job.source_step_x *= static_cast<float>(across);
            job.source_step_y *= static_cast<float>(up);
        }
        return job;
    }

private:
    static unsigned bits_of(float value) noexcept {
        unsigned bits = 0;
        std::memcpy(&bits, &value, sizeof bits);
        return bits;
    }

    static void set_unit(kernel::Operand& operand, float unit) noexcept {
        operand.scale = unit;
        operand.inverse_scale = 1 / unit;
        operand.signed_normalized = unit != 1 && is_signed_integer(operand.type);
    }

    static kernel::Operand image_operand(kernel::Operand image, const Piece& piece,
                                         const FormatInfo& format, const Texels& texels) noexcept {
        using kernel::Operand;
        image.width = piece.tile.width;
        image.height = piece.tile.height;
        image.columns = piece.columns;
        image.type = texels.type;
        image.texel_size = static_cast<unsigned>(texels.size());
        image.channels = texels.ten_bit ? 4
                         : format.layout == rgb && (texels.packed || texels.channels == 4)
                             ? 3
                             : texels.channels;
        if (texels.ten_bit) image.packing = Operand::rgb10_a2;
        else if (texels.packed)
            image.packing = format.gl_format == gl::rgb565    ? Operand::rgb565
                            : format.gl_format == gl::rgb9_e5 ? Operand::rgb9_e5
                                                              : Operand::r11f_g11f_b10f;
        set_unit(image, !texels.normalized ? 1 : texels.ten_bit ? 1023 : unit_of(texels.type));
        return image;
    }

    /// Of the array, or of its chroma plane.
    [[nodiscard]] GLCUDA_OUTLINE kernel::Operand
    array_operand(const DeviceArray& plane) const noexcept {
        kernel::Operand operand = linear_operand(plane);
        operand.bgr = plane.bgr;
        operand.grey = options_.grey;
        set_unit(operand, request_.options.range ? 1 : unit_of(plane.type));
        if (!is_yuv(array_)) return operand;

        // A sample that is read keeps its low bits, so that deeper video than was said loses
        // nothing.
        const unsigned bits = sample_bits(array_), greatest = (1U << bits) - 1;
        const unsigned empty = array_.chroma.alignment == BitAlignment::high
                                   ? 8 * static_cast<unsigned>(size_of(plane.type)) - bits
                                   : 0;
        set_unit(operand, static_cast<float>(request_.to_gl ? greatest << empty : greatest));
        operand.shift = empty;
        if (!request_.to_gl) return operand;
        operand.channels = 3;
        operand.chroma = chroma_planes();
        return operand;
    }

    [[nodiscard]] GLCUDA_OUTLINE kernel::ChromaPlanes chroma_planes() const noexcept {
        const DeviceArray uv = chroma_plane(array_);
        kernel::ChromaPlanes planes{};
        planes.u = address_of(uv);
        planes.step_x = uv.strides.x;
        planes.step_y = uv.strides.y;
        planes.step_z = uv.strides.z;
        planes.to_v = uv.strides.channel;
        planes.shift_x = uv.extent.width != array_.extent.width ? 1 : 0;
        planes.shift_y = uv.extent.height != array_.extent.height ? 1 : 0;
        return planes;
    }

    [[nodiscard]] bool writes_video() const noexcept { return is_yuv(array_) && !request_.to_gl; }

    void try_video_in_one_job() noexcept {
        const kernel::Operand& image = job_.from;
        const kernel::ChromaPlanes planes = chroma_planes();
        job_.to_video = image.type == ElementType::uint8 && image.texel_size == 4 && !array_.bgr &&
                        job_.resampling == kernel::Job::unscaled && !changes_values(request_) &&
                        planes.shift_x >= planes.shift_y;
        if (job_.to_video) job_.to.chroma = planes;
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
    [[nodiscard]] GLCUDA_OUTLINE std::pair<long long, long long> limits() const noexcept {
        const kernel::Operand& to = job_.to;
        const unsigned bits = to.packing == kernel::Operand::rgb10_a2 ? 10
                              : writes_video()                        ? sample_bits(array_)
                              : size_of(to.type) < 4 ? 8 * static_cast<unsigned>(size_of(to.type))
                                                     : 32;
        if (!is_signed_integer(to.type)) return {0, (1LL << bits) - 1};
        return {(to.signed_normalized ? 1 : 0) - (1LL << (bits - 1)), (1LL << (bits - 1)) - 1};
    }

    void convert_integers() noexcept {
        job_.to.signed_normalized = false;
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

    GLCUDA_OUTLINE void convert_reals(const kernel::Operand& image, bool normalized) noexcept {
        using kernel::Job;
        job_.mode = Job::reals;
        job_.opaque = bits_of(1);
        job_.least = bits_of(static_cast<float>(limits().first));
        job_.most = bits_of(static_cast<float>(limits().second));
        job_.curve = options_.srgb == Srgb::encode   ? Job::encode_srgb
                     : options_.srgb == Srgb::decode ? Job::decode_srgb
                                                     : Job::straight;
        for (unsigned c = 0; c < 4; ++c) {
            job_.tint_scale[c] = options_.scale[c];
            job_.tint_offset[c] = options_.offset[c];
            job_.has_tint = job_.has_tint || options_.scale[c] != 1 || options_.offset[c] != 0;
            job_.nan_color[c] = options_.nan_color.value_or(Color{1, 0, 1, 1})[c];
        }
        job_.decoding = static_cast<Job::Decoding>(request_.decoding);
        job_.colormap_size = static_cast<unsigned>(options_.colormap.size);
        job_.has_nan_color = options_.nan_color || job_.colormap_size != 0;
        set_range(request_.options.range.value_or(ValueRange{}));
        if (normalized && !job_.has_tint && job_.curve == Job::straight && !needs_full_kernel(job_))
            job_.range.source_unit = image.scale;
        if (!is_yuv(array_)) return;
        job_.matrix_use = request_.to_gl ? Job::from_yuv : Job::to_yuv;
        yuv_matrix(array_.chroma, sample_bits(array_), !request_.to_gl, job_.matrix);
    }

    void set_range(const ValueRange& given) noexcept {
        kernel::Range& range = job_.range;
        range.low = given.low;
        range.width = given.high - given.low;
        range.inverse_width = 1 / range.width;
        range.channels = options_.grey ? 3 : array_.channels;
        const double greatest = 0x1p127; // A double that a float cannot hold must not be converted.
        const auto narrowed = [greatest](double value) {
            return static_cast<float>(std::clamp(value, -greatest, greatest));
        };
        if (request_.to_gl) job_.peak_zero = narrowed(-range.low * range.inverse_width);

        const double factor = std::ldexp(1.0, -std::clamp(std::ilogb(range.width), -126, 126));
        range.factor = narrowed(factor);
        range.inverse_factor = narrowed(1 / factor);
        range.scaled_low = narrowed(range.low * factor);
        range.scaled_low_rest = narrowed(range.low * factor - range.scaled_low);
        range.scaled_width = narrowed(range.width * factor);
        range.inverse_scaled_width = narrowed(range.inverse_width / factor);
    }

    const DeviceArray& array_;
    const CopyRequest& request_;
    const CopyOptions& options_;
    kernel::Job job_{};
};

GLCUDA_END_DETAIL
