#include "reference.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>

namespace test {
namespace {

using Type = glcuda::ElementType;

template <class T> double load(const unsigned char* element) {
    T value{};
    std::memcpy(&value, element, sizeof value);
    return static_cast<double>(value);
}

double scale(Type type) { return type == Type::uint8 ? 255 : 65535; }

} // namespace

double decode(const unsigned char* element, Type type, bool integer) {
    switch (type) {
    case Type::uint8: return load<std::uint8_t>(element) / (integer ? 1 : scale(type));
    case Type::uint16: return load<std::uint16_t>(element) / (integer ? 1 : scale(type));
    case Type::uint32: return load<std::uint32_t>(element);
    case Type::int8: return load<std::int8_t>(element);
    case Type::int16: return load<std::int16_t>(element);
    case Type::int32: return load<std::int32_t>(element);
    case Type::float32: return load<float>(element);
    case Type::float64: return load<double>(element);
    case Type::int64: return load<std::int64_t>(element);
    case Type::uint64: return load<std::uint64_t>(element);
    case Type::boolean: return *element != 0 ? 1 : 0;
    case Type::bfloat16: {
        const unsigned char single[4] = {0, 0, element[0], element[1]};
        return load<float>(single);
    }
    case Type::float16: break;
    }
    const auto bits = static_cast<int>(load<std::uint16_t>(element));
    const int exponent = bits / 1024 % 32, fraction = bits % 1024;
    return (bits >= 32768 ? -1 : 1) *
           std::ldexp(exponent == 0 ? 2 * fraction : 1024 + fraction, exponent - 25);
}

void encode(unsigned char* element, double value, Type type, bool integer) {
    auto bits = static_cast<std::int64_t>(value);
    if (type == Type::float32 || type == Type::bfloat16) {
        const auto single = static_cast<float>(value);
        std::memcpy(&bits, &single, sizeof single);
        if (type == Type::bfloat16) bits >>= 16;
    } else if (type == Type::float64) {
        std::memcpy(&bits, &value, sizeof value);
    } else if (type == Type::boolean) {
        bits = value > 0.5 ? 1 : 0;
    } else if (type == Type::float16) {
        const int exponent = value == 0 ? -14 : std::max(std::ilogb(value), -14);
        bits = (value < 0 ? 32768 : 0) + (exponent + 14) * 1024 +
               std::llrint(std::ldexp(std::abs(value), 10 - exponent));
    } else if (!integer) {
        bits = std::llround(std::clamp(value, 0.0, 1.0) * scale(type));
    }
    std::memcpy(element, &bits, size_of(type));
}

double tolerance(Type type, bool integer, double value) {
    if (integer) return 0;
    if (type == Type::float32 || type == Type::float64) return 3e-7;
    if (type == Type::bfloat16) return std::abs(value) / 256 + 1e-7;
    // GL leaves the rounding of halves open. Normalised values go to the nearest, give or take a
    // tie.
    return type == Type::float16 ? std::abs(value) / 1024 + 6.2e-5 : 0.52 / scale(type);
}

void for_each_texel(const glcuda::Extent& extent,
                    const std::function<void(unsigned, unsigned, unsigned)>& visit) {
    for (unsigned z = 0; z < extent.depth; ++z)
        for (unsigned y = 0; y < extent.height; ++y)
            for (unsigned x = 0; x < extent.width; ++x) visit(x, y, z);
}

Array::Array(std::mt19937& random, Type type, const glcuda::Extent& extent, unsigned channels,
             bool integer, bool tight)
    : described{nullptr, type, extent, channels, {}}, integer_{integer} {
    const auto sometimes = [&](unsigned one_in) { return !tight && random() % one_in == 0; };
    glcuda::Strides& strides = described.strides;
    std::array<std::pair<std::ptrdiff_t*, unsigned>, 4> axes{{{&strides.channel, channels},
                                                              {&strides.x, extent.width},
                                                              {&strides.y, extent.height},
                                                              {&strides.z, extent.depth}}};
    if (sometimes(3)) std::rotate(axes.begin(), axes.begin() + 1, axes.end()); // Planar.
    if (sometimes(4)) std::shuffle(axes.begin(), axes.end(), random);
    described.bgr = channels >= 3 && sometimes(3);

    const auto element = static_cast<std::ptrdiff_t>(size_of(type));
    std::ptrdiff_t step = element;
    origin_ = sometimes(2) ? element : 0;
    for (const auto& [stride, count] : axes) {
        if (sometimes(5)) step += element * static_cast<int>(1 + random() % 3);
        *stride = sometimes(6) ? -step : step;
        if (*stride < 0) origin_ += step * (count - 1);
        step *= count;
    }
    host_.resize(static_cast<std::size_t>(step + element));
    for (std::size_t i = 0; i < host_.size(); i += size_of(type)) {
        const auto draw = static_cast<double>(random());
        encode(&host_[i], integer ? draw : draw / 3e9 - 0.2, type, integer);
    }
    memory_ = std::make_unique<DeviceMemory>(host_.size());
    write_device(memory_->address, host_, nullptr);
    described.data = memory_->as<unsigned char>() + origin_;
}

std::size_t Array::offset(unsigned x, unsigned y, unsigned z, unsigned channel) const {
    const glcuda::Strides& s = described.strides;
    return static_cast<std::size_t>(origin_ + s.x * x + s.y * y + s.z * z + s.channel * channel);
}

std::array<double, 4> Array::colour(unsigned x, unsigned y, unsigned z) const {
    std::array<double, 4> values{0, 0, 0, 1};
    for (unsigned c = 0; c < described.channels; ++c)
        values.at(c) = decode(&host_[offset(x, y, z, c)], described.type, integer_);
    if (described.bgr) std::swap(values[0], values[2]);
    return values;
}

bool Array::refresh(CUstream stream) {
    const Bytes now = read_device(memory_->address, host_.size(), stream);
    for_each_texel(described.extent, [&](unsigned x, unsigned y, unsigned z) {
        for (unsigned c = 0; c < described.channels; ++c)
            std::memcpy(&host_[offset(x, y, z, c)], &now[offset(x, y, z, c)],
                        size_of(described.type));
    });
    return host_ == now;
}

} // namespace test
