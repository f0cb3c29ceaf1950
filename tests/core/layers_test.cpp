// The layered images and views that the driver accepts and then gets wrong.
#include "../support/test.hpp"

#include <glcuda/copy.hpp>

using namespace test;
using glcuda::RegisteredImage;

namespace {

/// Checks that an image cannot be registered, and that `copy` reaches `level` of it, both ways.
/// `behind` reads the same texels with plain GL.
void check_only_copies(GLuint name, GLenum target, const glcuda::Extent& extent,
                       const std::function<Bytes()>& behind) {
    const auto fallback = transports()[0];
    CHECK_ERROR(unsupported_target, ("wrong texels", "glcuda::copy"),
                RegisteredImage<>{name, target, fallback});
    const Bytes texels = pattern(std::size_t{4} * extent.width * extent.height * extent.depth, 1);
    const DeviceMemory from{texels.size()}, to{texels.size()};
    const auto array = [&](const DeviceMemory& memory) {
        return glcuda::DeviceArray::interleaved(memory.as<void>(), glcuda::ElementType::uint8,
                                                extent, 4);
    };
    const glcuda::GLImage image{name, target, fallback};
    write_device(from.address, texels, stream());
    glcuda::copy(stream(), array(from), image);
    CHECK(behind() == texels);
    glcuda::copy(stream(), image, array(to));
    CHECK(read_device(to.address, texels.size(), stream()) == texels);
}

} // namespace

TEST_SUITE_BEGIN("data");

TEST_CASE("[whole_cube] a cube map is offered face by face, and never whole") {
    for (const auto fallback : transports()) {
        const Image image{rgba8, {GL_TEXTURE_CUBE_MAP, 4, 4, 6}};
        const auto mapping = RegisteredImage<>{image, GL_TEXTURE_CUBE_MAP, fallback}.map(stream());
        const auto view = mapping.view();
        CHECK_ERROR(unsupported_target, ("layer_surface"), view.surface());
        CHECK_ERROR(unsupported_target, ("layer_texture"), view.texture());
        CHECK_ERROR(unsupported_target, ("face by face"), view.mipmapped_array());
        CHECK_ERROR(out_of_range, ("0 to 5"), view.layer_surface(6));
        CHECK(view.layer_texture(0) != view.layer_texture(5));
    }
}

TEST_CASE(
    "[mipmapped_layers] layers with mipmaps are sampled whole only by normalized coordinates") {
    for (const auto fallback : transports()) {
        const Image image{rgba8, {GL_TEXTURE_2D_ARRAY, 4, 4, 3, 2}};
        const auto mapping =
            RegisteredImage<const void>{image, GL_TEXTURE_2D_ARRAY, fallback}.map(stream());
        CHECK_ERROR(invalid_argument, ("normalized_coordinates"), mapping.view().texture());
        glcuda::Sampler sampler;
        sampler.normalized_coordinates = true;
        CHECK(mapping.view().texture(sampler, 0) != mapping.view().texture(sampler, 1));
        sampler.mipmaps = true;
        CHECK_ERROR(invalid_argument, ("single level"), mapping.view().layer_texture(0, sampler));
    }
}

TEST_CASE("layers with a raised base level cannot be registered, and can be copied") {
    for (const GLenum target : {GLenum{GL_TEXTURE_2D_ARRAY}, GLenum{GL_TEXTURE_CUBE_MAP}}) {
        const Image image{rgba8, {target, 8, 8, 6, 3}};
        glTexParameteri(target, GL_TEXTURE_BASE_LEVEL, 1);
        check_only_copies(image, target, {4, 4, 6}, [&] { return image.read(1); });
    }
}

TEST_CASE("[offset_view] a view past level or layer 0 cannot be registered, and can be copied") {
    const Image parent{rgba8, {GL_TEXTURE_2D_ARRAY, 0, 0, 0}};
    glTexStorage3D(GL_TEXTURE_2D_ARRAY, 2, GL_RGBA8, 8, 4, 2);
    for (const unsigned level : {0U, 1U}) {
        const unsigned layer = 1 - level;
        const glcuda::Extent extent{8U >> level, 4U >> level};
        GLuint view = 0;
        glGenTextures(1, &view);
        glTextureView(view, GL_TEXTURE_2D, parent, GL_RGBA8, level, 1, layer, 1);
        check_only_copies(view, GL_TEXTURE_2D, extent, [&] {
            Bytes texels(std::size_t{4} * extent.width * extent.height);
            glGetTextureSubImage(parent, GLint(level), 0, 0, GLint(layer), GLint(extent.width),
                                 GLint(extent.height), 1, GL_RGBA, GL_UNSIGNED_BYTE,
                                 GLsizei(texels.size()), texels.data());
            return texels;
        });
        glDeleteTextures(1, &view);
    }
}

TEST_SUITE_END();
