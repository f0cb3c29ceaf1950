#pragma once

#include "../support/test.hpp"

#include <glcuda/copy.hpp>

#include <cstring>

namespace test {

using Floats = std::vector<float>;

/// Device memory that starts with some values.
template <class T> struct Values : DeviceMemory {
    explicit Values(const std::vector<T>& values)
        : DeviceMemory{values.size() * sizeof(T)}, size{values.size() * sizeof(T)} {
        const auto* first = reinterpret_cast<const unsigned char*>(values.data());
        write_device(address, {first, first + size}, stream());
    }

    [[nodiscard]] T* data() const { return as<T>(); }
    [[nodiscard]] Bytes bytes() const { return read_device(address, size, stream()); }

    [[nodiscard]] std::vector<T> values() const {
        std::vector<T> found(size / sizeof(T));
        std::memcpy(found.data(), bytes().data(), size);
        return found;
    }

    [[nodiscard]] glcuda::DeviceArray image(const glcuda::Extent& extent,
                                            unsigned channels = 1) const {
        return glcuda::DeviceArray::interleaved(data(), extent, channels);
    }

    std::size_t size;
};

using Memory = Values<unsigned char>;

inline glcuda::GLImage handle_of(GLuint name, GLenum target = GL_TEXTURE_2D) {
    return {name, target, transports()[0]};
}

inline Floats read_floats(const glcuda::ImageRegion& image, const glcuda::Extent& extent,
                          unsigned channels = 1) {
    const Values<float> memory{Floats(std::size_t{extent.width} * extent.height * channels)};
    {
        const HostileState hostile;
        glcuda::copy(stream(), image, memory.image(extent, channels));
    }
    return memory.values();
}

inline bool near(const Floats& found, const Floats& expected, float slack = 1e-5F) {
    return std::equal(found.begin(), found.end(), expected.begin(), expected.end(),
                      [=](float a, float b) { return std::abs(a - b) <= slack; });
}

} // namespace test
