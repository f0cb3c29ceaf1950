// Textures whose mip chain is missing or ends early.
#include "helpers.hpp"

using namespace test;

TEST_SUITE_BEGIN("copy");

TEST_CASE("mipmaps builds every level, however many the texture had") {
    for (const auto fallback : transports())
        for (const unsigned levels : {1U, 3U, 5U})
            for (const auto access : {glcuda::Access::read_write, glcuda::Access::write_discard}) {
                CAPTURE(levels);
                const Image image{rgba8, {GL_TEXTURE_2D, 16, 16, 1, levels}};
                glTextureParameteri(image, GL_TEXTURE_MAX_LEVEL, 1000);
                const glcuda::RegisteredImage<> registered{image, GL_TEXTURE_2D, access, fallback};
                glcuda::CopyOptions options;
                options.mipmaps = true;
                for (const unsigned word : {0x11223344U, 0x55667788U}) {
                    const Memory memory{filled(1024, word)};
                    glcuda::copy(stream(), memory.image({16, 16}, 4), registered, options);
                    CHECK(read_texture(image, rgba8, 4, GL_TEXTURE_2D, 4) == filled(4, word));
                }
            }
}

TEST_CASE("a level of a chain that ends early is reached, and the texture is left as it was") {
    const Image image{rgba8, {GL_TEXTURE_2D, 16, 16, 1, 3}};
    glTextureParameteri(image, GL_TEXTURE_MAX_LEVEL, 1000);
    unsigned seed = 0;
    const auto check = [&](const auto& handle) {
        const Memory memory{pattern(64, ++seed)};
        glcuda::copy(stream(), memory.image({4, 4}, 4), {handle, 2});
        CHECK(image.read(2) == memory.bytes());
        image.write(pattern(64, ++seed), 2);
        glcuda::copy(stream(), {handle, 2}, memory.image({4, 4}, 4));
        CHECK(memory.bytes() == pattern(64, seed));
    };
    check(handle_of(image));
    check(glcuda::RegisteredImage<>{image, GL_TEXTURE_2D, transports()[0]});
    GLint last_level = 0;
    glGetTextureParameteriv(image, GL_TEXTURE_MAX_LEVEL, &last_level);
    CHECK(last_level == 1000);
}

TEST_SUITE_END();
