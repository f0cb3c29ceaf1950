// The value types, which need neither CUDA nor GL.
#define DOCTEST_CONFIG_IMPLEMENT_WITH_MAIN
#include <doctest/doctest.h>

#include <glcuda/device_array.hpp>

#include <vector_types.h>

using glcuda::DeviceArray;
using glcuda::ElementType;

TEST_CASE("an array takes its type from its pointer") {
    CHECK(DeviceArray::interleaved(static_cast<const ushort4*>(nullptr), {1, 1}, 4).type ==
          ElementType::uint16);
    CHECK(DeviceArray::planar(static_cast<double*>(nullptr), {1, 1}, 1).type ==
          ElementType::float64);
    CHECK(DeviceArray::planar(static_cast<bool*>(nullptr), {1, 1}, 1).type == ElementType::boolean);
    CHECK(DeviceArray::planar(static_cast<const long*>(nullptr), {1, 1}, 1).read_only);
    CHECK(std::string{to_string(ElementType::bfloat16)} == "bfloat16");
}

TEST_CASE("batches follow one another with no gap, flipped or not") {
    float data[1] = {};
    CHECK(DeviceArray::planar(data, {5, 4}, 3).batch(2).batch_stride == 240);
    CHECK(DeviceArray::interleaved(data, {5, 4}, 3, 64).flipped().batch(2).batch_stride == 256);
    unsigned char video[48] = {};
    const DeviceArray nv12 = DeviceArray::yuv(video, nullptr, {6, 4}, 8);
    CHECK(nv12.chroma.data == video + 32);
    CHECK(nv12.flipped().chroma.data == video + 40);
    CHECK(nv12.batch(2).batch_stride == 48);
}

TEST_CASE("the version macro is the project's") { CHECK(GLCUDA_VERSION == PROJECT_VERSION); }
