#include "raw.hpp"

#include <glcuda/context.hpp>
#include <glcuda/detail/core/library.hpp>

#include <stdexcept>
#include <string>

namespace doctor {

void (*cuda_function(const char* name))() {
    static const auto library = glcuda::detail::Library::load(glcuda::detail::cuda_library_name);
    if (const auto found = library.find(name).function) return found;
    throw std::runtime_error{std::string{"the driver has no "} + name};
}

void require_success(CUresult result, const char* call) {
    if (result != CUDA_SUCCESS)
        throw std::runtime_error{std::string{call} + " returned " + std::to_string(result)};
}

void require_no_gl_error() {
    if (const U error = glGetError())
        throw std::runtime_error{"GL reported error " + std::to_string(error)};
}

const GLContext& start_drivers() {
    static const auto* const gl = new GLContext;
    [[maybe_unused]] static const auto* const cuda =
        new glcuda::Context{glcuda::Fallback::if_needed};
    if (glCreateBuffers == nullptr) throw std::runtime_error{"the self-test needs GL 4.5"};
    return *gl;
}

CUstream stream() {
    static CUstream made = nullptr;
    if (made == nullptr) CU(cuStreamCreate, &made, CU_STREAM_NON_BLOCKING);
    return made;
}

void wait_for_both_apis() {
    glFinish();
    CU(cuStreamSynchronize, stream());
}

void require_free_gibibytes(std::size_t count) {
    std::size_t available = 0, total = 0;
    CU(cuMemGetInfo, &available, &total);
    if (available >> 30U < count)
        throw std::runtime_error{"it needs " + std::to_string(count) +
                                 " GiB of free device memory"};
}

U make_buffer(Size bytes, unsigned word, U usage) {
    U buffer = 0;
    glCreateBuffers(1, &buffer);
    store(buffer, bytes, word, usage);
    return buffer;
}

void store(U buffer, Size bytes, unsigned word, U usage) {
    glNamedBufferData(buffer, bytes, Words(static_cast<std::size_t>(bytes / 4), word).data(),
                      usage);
}

unsigned read_back(U buffer) {
    unsigned word = 0;
    glGetNamedBufferSubData(buffer, 0, 4, &word);
    return word;
}

unsigned word_on_gpu(U buffer, Size offset) {
    const U relay = make_buffer(4);
    glCopyNamedBufferSubData(buffer, relay, offset, 0, 4);
    const unsigned word = read_back(relay);
    glDeleteBuffers(1, &relay);
    return word;
}

void use_on_gpu(U buffer) { glCopyNamedBufferSubData(buffer, make_buffer(4), 0, 0, 4); }

U make_texture(U target, int width, int height, int depth, int levels) {
    U texture = 0;
    glCreateTextures(target, 1, &texture);
    if (target == GL_TEXTURE_2D || target == GL_TEXTURE_CUBE_MAP)
        glTextureStorage2D(texture, levels, GL_RGBA8, width, height);
    else glTextureStorage3D(texture, levels, GL_RGBA8, width, height, depth);
    require_no_gl_error();
    return texture;
}

void fill_layer(U texture, int level, int layer, int width, int height, unsigned word) {
    glClearTexSubImage(texture, level, 0, 0, layer, width, height, 1, GL_RGBA, GL_UNSIGNED_BYTE,
                       &word);
}

Words read_texture(U texture, std::size_t texels) {
    Words words(texels);
    glGetTextureImage(texture, 0, GL_RGBA, GL_UNSIGNED_BYTE, static_cast<int>(4 * texels),
                      words.data());
    return words;
}

// These two are declared in cudaGL.h, which needs GL's headers.
CUresult try_to_register(U buffer, CUgraphicsResource* resource) {
    using Register = CUresult (*)(CUgraphicsResource*, U, U);
    return reinterpret_cast<Register>(cuda_function("cuGraphicsGLRegisterBuffer"))(resource, buffer,
                                                                                   0);
}

CUgraphicsResource register_image(U texture, U target) {
    using Register = CUresult (*)(CUgraphicsResource*, U, U, U);
    const char* name = "cuGraphicsGLRegisterImage";
    CUgraphicsResource resource = nullptr;
    require_success(reinterpret_cast<Register>(cuda_function(name))(
                        &resource, texture, target, CU_GRAPHICS_REGISTER_FLAGS_SURFACE_LDST),
                    name);
    return resource;
}

CUgraphicsResource register_buffer(U buffer) {
    CUgraphicsResource resource = nullptr;
    require_success(try_to_register(buffer, &resource), "cuGraphicsGLRegisterBuffer");
    return resource;
}

void map(CUgraphicsResource resource) { CU(cuGraphicsMapResources, 1, &resource, stream()); }
void unmap(CUgraphicsResource resource) { CU(cuGraphicsUnmapResources, 1, &resource, stream()); }

CUdeviceptr mapped_pointer(CUgraphicsResource resource) {
    CUdeviceptr address = 0;
    std::size_t size = 0;
    CU(cuGraphicsResourceGetMappedPointer, &address, &size, resource);
    return address;
}

void write_in_cuda(CUgraphicsResource resource, unsigned word) {
    map(resource);
    CU(cuMemsetD32Async, mapped_pointer(resource), word, 1, stream());
    unmap(resource);
}

unsigned read_in_cuda(CUgraphicsResource resource) {
    map(resource);
    const unsigned word = read_device(mapped_pointer(resource), 1)[0];
    unmap(resource);
    return word;
}

Words read_device(CUdeviceptr address, std::size_t count) {
    Words words(count);
    CU(cuMemcpyDtoHAsync, words.data(), address, 4 * count, stream());
    CU(cuStreamSynchronize, stream());
    return words;
}

void write_device(CUdeviceptr address, const Words& words) {
    CU(cuMemcpyHtoDAsync, address, words.data(), 4 * words.size(), stream());
    CU(cuStreamSynchronize, stream());
}

unsigned first_texel(CUarray array, std::size_t z) {
    unsigned word = 0;
    CUDA_MEMCPY3D copy{};
    copy.srcMemoryType = CU_MEMORYTYPE_ARRAY;
    copy.srcArray = array;
    copy.srcZ = z;
    copy.dstMemoryType = CU_MEMORYTYPE_HOST;
    copy.dstHost = &word;
    copy.WidthInBytes = copy.dstPitch = 4;
    copy.Height = copy.dstHeight = copy.Depth = 1;
    CU(cuMemcpy3DAsync, &copy, stream());
    CU(cuStreamSynchronize, stream());
    return word;
}

} // namespace doctor
