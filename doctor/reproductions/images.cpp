// Faults of registered textures.
#include "reproductions.hpp"

namespace doctor {
namespace {

/// These two map the resource, and leave it mapped.
CUarray mapped_array(CUgraphicsResource resource, unsigned index, unsigned level) {
    CUarray array = nullptr;
    map(resource);
    CU(cuGraphicsSubResourceGetMappedArray, &array, resource, index, level);
    return array;
}

CUarray first_level_with_all_layers(CUgraphicsResource resource) {
    CUmipmappedArray levels = nullptr;
    CUarray array = nullptr;
    map(resource);
    CU(cuGraphicsResourceGetMappedMipmappedArray, &levels, resource);
    CU(cuMipmappedArrayGetLevel, &array, levels, 0);
    return array;
}

bool base_level() {
    const U texture = make_texture(GL_TEXTURE_2D, 64, 32, 1, 7);
    for (int level = 0; level < 6; ++level)
        fill_layer(texture, level, 0, 64 >> level, 32 >> level, static_cast<unsigned>(10 + level));
    glBindTexture(GL_TEXTURE_2D, texture);
    glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_BASE_LEVEL, 1);
    return first_texel(mapped_array(register_image(texture, GL_TEXTURE_2D), 0, 1)) != 11 ||
           first_texel(mapped_array(register_image(texture, GL_TEXTURE_2D), 0, 2)) != 12;
}

bool offset_view() {
    const U parent = make_texture(GL_TEXTURE_2D_ARRAY, 8, 4, 2);
    fill_layer(parent, 0, 0, 8, 4, 20);
    fill_layer(parent, 0, 1, 8, 4, 21);
    U view = 0;
    glGenTextures(1, &view);
    glTextureView(view, GL_TEXTURE_2D, parent, GL_RGBA8, 0, 1, 1, 1);
    return first_texel(mapped_array(register_image(view, GL_TEXTURE_2D), 0, 0)) != 21;
}

bool whole_cube() {
    const U cube = make_texture(GL_TEXTURE_CUBE_MAP, 4, 4);
    for (int face = 0; face < 6; ++face)
        fill_layer(cube, 0, face, 4, 4, static_cast<unsigned>(30 + face));
    CUarray array = first_level_with_all_layers(register_image(cube, GL_TEXTURE_CUBE_MAP));
    CUDA_ARRAY3D_DESCRIPTOR shape{};
    CU(cuArray3DGetDescriptor, &shape, array);
    return shape.Depth != 6 || (shape.Flags & CUDA_ARRAY3D_CUBEMAP) == 0 ||
           first_texel(array, 5) != 35;
}

bool cube_faces() {
    U cube = 0;
    glGenTextures(1, &cube);
    glBindTexture(GL_TEXTURE_CUBE_MAP, cube);
    glTexParameteri(GL_TEXTURE_CUBE_MAP, GL_TEXTURE_MIN_FILTER, GL_NEAREST);
    for (U face = 0; face < 6; ++face)
        glTexImage2D(GL_TEXTURE_CUBE_MAP_POSITIVE_X + face, 0, GL_RGBA8, 4, 4, 0, GL_RGBA,
                     GL_UNSIGNED_BYTE, nullptr);
    CUgraphicsResource resource = register_image(cube, GL_TEXTURE_CUBE_MAP);
    const Words texels(16, 40);
    for (unsigned face = 0; face < 6; ++face) {
        CUDA_MEMCPY2D copy{};
        copy.srcMemoryType = CU_MEMORYTYPE_HOST;
        copy.srcHost = texels.data();
        copy.dstMemoryType = CU_MEMORYTYPE_ARRAY;
        copy.dstArray = mapped_array(resource, face, 0);
        copy.WidthInBytes = copy.srcPitch = 16;
        copy.Height = 4;
        CU(cuMemcpy2DAsync, &copy, stream());
        unmap(resource);
    }
    return read_texture(cube, 96) != Words(96, 40);
}

/// Stores the red channel of the first texel of layer 2.
constexpr const char* fetch_ptx = R"(
.version 7.0
.target sm_50
.address_size 64
.visible .entry fetch(.param .u64 texture, .param .u64 result) {
    .reg .u64 object, address;
    .reg .u32 layer, red, green, blue, alpha;
    .reg .f32 centre;
    ld.param.u64 object, [texture];
    ld.param.u64 address, [result];
    mov.u32 layer, 2;
    mov.f32 centre, 0.5;
    tex.a2d.v4.u32.f32 {red, green, blue, alpha}, [object, {layer, centre, centre, centre}];
    st.u32 [address], red;
    ret;
})";

bool mipmapped_layers() {
    const U texture = make_texture(GL_TEXTURE_2D_ARRAY, 64, 64, 3, 7);
    for (int layer = 0; layer < 3; ++layer)
        fill_layer(texture, 0, layer, 64, 64, static_cast<unsigned>(50 + layer));
    CUDA_RESOURCE_DESC source{};
    source.res.array.hArray =
        first_level_with_all_layers(register_image(texture, GL_TEXTURE_2D_ARRAY));
    CUDA_TEXTURE_DESC sampler{};
    sampler.flags = CU_TRSF_READ_AS_INTEGER;
    CUtexObject object = 0;
    CU(cuTexObjectCreate, &object, &source, &sampler, nullptr);

    CUmodule module = nullptr;
    CUfunction fetch = nullptr;
    CUdeviceptr result = 0;
    CU(cuModuleLoadData, &module, fetch_ptx);
    CU(cuModuleGetFunction, &fetch, module, "fetch");
    CU(cuMemAlloc, &result, 4);
    void* arguments[] = {&object, &result};
    CU(cuLaunchKernel, fetch, 1, 1, 1, 1, 1, 1, 0, stream(), arguments, nullptr);
    return read_device(result, 1)[0] != 52;
}

bool layers_past_4gib() {
    require_free_gibibytes(6);
    const U texture = make_texture(GL_TEXTURE_2D_ARRAY, 2048, 2048, 257);
    fill_layer(texture, 0, 0, 1, 1, 60);
    fill_layer(texture, 0, 256, 1, 1, 61);
    return first_texel(mapped_array(register_image(texture, GL_TEXTURE_2D_ARRAY), 256, 0)) != 61;
}

} // namespace

std::vector<Reproduction> image_reproductions() {
    return {{"base_level", base_level},
            {"offset_view", offset_view},
            {"whole_cube", whole_cube},
            {"cube_faces", cube_faces},
            {"mipmapped_layers", mipmapped_layers},
            {"layers_past_4gib", layers_past_4gib}};
}

} // namespace doctor
