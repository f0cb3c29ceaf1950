// GLES's unsized formats, whose storage follows the type that they were made with.
#include "helpers.hpp"

using namespace test;

namespace {

/// What a shader reads from the first texel.
Floats sampled(GLuint texture) {
    const char* source = "#version 310 es\n"
                         "layout(local_size_x = 1) in;"
                         "layout(binding = 0) uniform highp sampler2D image;"
                         "layout(std430, binding = 0) buffer Found { highp vec4 texel; };"
                         "void main() { texel = texelFetch(image, ivec2(0), 0); }";
    const Buffer found{16};
    glUseProgram(glCreateShaderProgramv(GL_COMPUTE_SHADER, 1, &source));
    glBindTexture(GL_TEXTURE_2D, texture);
    glBindBufferBase(GL_SHADER_STORAGE_BUFFER, 0, found);
    glDispatchCompute(1, 1, 1);
    glMemoryBarrier(GL_ALL_BARRIER_BITS);
    const auto* texel = static_cast<const float*>(
        glMapBufferRange(GL_SHADER_STORAGE_BUFFER, 0, 16, GL_MAP_READ_BIT));
    return {texel, texel + 4};
}

struct Layout {
    GLenum format;
    std::vector<std::size_t> components; ///< Where a shader finds each channel.
};

void check_both_ways(const Layout& layout, GLenum type, float slack) {
    INFO("format ", layout.format, ", type ", type);
    GLuint texture = 0;
    glGenTextures(1, &texture);
    glBindTexture(GL_TEXTURE_2D, texture);
    glTexImage2D(GL_TEXTURE_2D, 0, static_cast<GLint>(layout.format), 2, 2, 0, layout.format, type,
                 Bytes(64).data());
    glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, GL_NEAREST);
    glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MAG_FILTER, GL_NEAREST);
    const auto channels = static_cast<unsigned>(layout.components.size());
    const auto check = [&](const auto& handle, float first) {
        // Only storage of floats keeps values past 1.
        Floats values(std::size_t{4} * channels, 1);
        values[0] = slack == 0 ? 100 * first : first;
        glcuda::copy(stream(), Values<float>{values}.image({2, 2}, channels), handle);
        const Floats seen = sampled(texture);
        for (std::size_t c = 0; c < channels; ++c)
            CHECK(std::abs(seen[layout.components[c]] - values[c]) <= slack);
        const Values<float> back{Floats(values.size())};
        glcuda::copy(stream(), handle_of(texture), back.image({2, 2}, channels));
        CHECK(near(back.values(), values, slack));
    };
    check(handle_of(texture), 0.25F);
    const bool is_registrable = slack < 0.01F && layout.format != GL_RGB;
    if (is_registrable && transports()[0] == glcuda::Fallback::never)
        check(glcuda::RegisteredImage<>{texture, GL_TEXTURE_2D, glcuda::Access::write_discard},
              0.75F);
    CHECK(glGetError() == GL_NO_ERROR);
}

} // namespace

TEST_SUITE_BEGIN("copy");

TEST_CASE("an unsized texture of GLES holds the type that it was made with") {
    const OtherGL es{glcuda::GLProfile::es};
    const GLenum half_float_oes = 0x8D61;
    const Layout rgb{GL_RGB, {0, 1, 2}}, rgba{GL_RGBA, {0, 1, 2, 3}};
    for (const Layout& layout : {Layout{GL_LUMINANCE, {0}}, Layout{GL_ALPHA, {3}},
                                 Layout{GL_LUMINANCE_ALPHA, {0, 3}}, rgb, rgba}) {
        check_both_ways(layout, GL_UNSIGNED_BYTE, 0.003F);
        check_both_ways(layout, GL_FLOAT, 0);
        check_both_ways(layout, half_float_oes, 0);
    }
    check_both_ways(rgb, GL_UNSIGNED_SHORT_5_6_5, 0.04F);
    check_both_ways(rgba, GL_UNSIGNED_SHORT_5_5_5_1, 0.04F);
    check_both_ways(rgba, GL_UNSIGNED_SHORT_4_4_4_4, 0.07F);
}

TEST_SUITE_END();
