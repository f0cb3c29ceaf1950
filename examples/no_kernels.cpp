// The demo's path with CUDA copies in place of kernels, so that it also runs on the test double:
// CUDA fills the vertex buffer, GL draws it, and CUDA reads the texture.
#include "common/drawing.hpp"
#include "common/png.hpp"
#include "common/run.hpp"

#include <glcuda/copy.hpp>
#include <glcuda/egl.hpp>
#include <glcuda/mapping.hpp>

#include <algorithm>
#include <cmath>

namespace {

constexpr unsigned size = 512, count = 4000;

struct Seed {
    float x, y, z, age;
};

std::vector<Seed> sunflower() {
    std::vector<Seed> seeds;
    for (unsigned i = 0; i < count; ++i) {
        const float age = static_cast<float>(i) / count, angle = 2.399963F * static_cast<float>(i);
        seeds.push_back({0.95F * std::sqrt(age) * std::cos(angle),
                         0.95F * std::sqrt(age) * std::sin(angle), 0, age});
    }
    return seeds;
}

bool draw_sunflower(const char* path) {
    const glcuda::HeadlessContext gl;
    gladLoadGL(glcuda::HeadlessContext::get_proc_address);
    const glcuda::Context cuda;
    const GLuint vertices = example::make_buffer(count * sizeof(Seed));
    const GLuint texture = example::make_texture(GL_RGBA8, size, size);

    const std::vector<Seed> seeds = sunflower();
    const glcuda::RegisteredBuffer<Seed> points{vertices, glcuda::Access::write_discard};
    if (const auto mapping = points.map(nullptr))
        example::check(cuMemcpyHtoDAsync(mapping.view().device_ptr(), seeds.data(),
                                         mapping.view().size_bytes(), nullptr));

    example::use_vertices(vertices);
    example::draw_into(texture, size, size);
    example::use_program("layout(location = 0) in vec4 seed; out float age;"
                         "void main() { gl_Position = vec4(seed.xyz, 1.0); age = seed.w; }",
                         "in float age; out vec4 colour;"
                         "void main() { colour = vec4(1.0, 0.3 + 0.6 * age, 0.1, 1.0); }");
    glPointSize(4);
    glDrawArrays(GL_POINTS, 0, count);

    std::vector<unsigned char> pixels(std::size_t{3} * size * size);
    CUdeviceptr rgb = 0;
    example::check(cuMemAlloc(&rgb, pixels.size()));
    glcuda::copy(
        nullptr, glcuda::GLImage{texture, GL_TEXTURE_2D},
        glcuda::DeviceArray::interleaved(reinterpret_cast<unsigned char*>(rgb), {size, size}, 3));
    example::check(cuMemcpyDtoHAsync(pixels.data(), rgb, pixels.size(), nullptr));
    example::check(cuStreamSynchronize(nullptr));
    example::check(cuMemFree(rgb));

    example::write_png(path, size, size, 3, pixels.data());
    if (example::on_test_double())
        std::cout << "No GPU was used: this ran on Mesa and a test double of the CUDA driver.\n";
    return std::count(pixels.begin(), pixels.end(), 255) > std::ptrdiff_t{12} * count;
}

} // namespace

int main(int argc, char** argv) {
    return example::run([&] { return draw_sunflower(argc > 1 ? argv[1] : "sunflower.png"); });
}
