// Faults of GL objects on memory that CUDA allocated. They use file descriptors, so on Windows the
// driver refuses the allocation and they count as not run.
#include "reproductions.hpp"

#include <random>

namespace doctor {
namespace {

constexpr std::size_t two_mebibytes = std::size_t{2} << 20U;

/// An allocation of CUDA's that GL has imported as a memory object.
struct Imported {
    explicit Imported(std::size_t bytes = two_mebibytes, int dedicated = 1) : size{bytes} {
        CUmemAllocationProp properties{};
        properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
        properties.requestedHandleTypes = CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR;
        properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
        CU(cuCtxGetDevice, &properties.location.id);
        CU(cuMemCreate, &physical, size, &properties, 0);
        CU(cuMemAddressReserve, &address, size, 0, 0, 0);
        CU(cuMemMap, address, size, 0, physical, 0);
        const CUmemAccessDesc access{properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
        CU(cuMemSetAccess, address, size, &access, 1);
        glCreateMemoryObjectsEXT(1, &object);
        glMemoryObjectParameterivEXT(object, GL_DEDICATED_MEMORY_OBJECT_EXT, &dedicated);
        glImportMemoryFdEXT(object, size, GL_HANDLE_TYPE_OPAQUE_FD_EXT, new_descriptor());
        require_no_gl_error();
    }

    [[nodiscard]] int new_descriptor() const {
        int descriptor = -1;
        CU(cuMemExportToShareableHandle, &descriptor, physical,
           CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR, 0);
        return descriptor;
    }

    [[nodiscard]] U buffer(std::size_t bytes, std::size_t offset = 0) const {
        U name = 0;
        glCreateBuffers(1, &name);
        glBindBuffer(GL_COPY_WRITE_BUFFER, name);
        glBufferStorageMemEXT(GL_COPY_WRITE_BUFFER, static_cast<Size>(bytes), object, offset);
        return name;
    }

    /// Fills all of it, during a mapping that orders CUDA's work against GL's.
    void fill(unsigned word) const {
        static CUgraphicsResource any_resource = register_buffer(make_buffer(4));
        map(any_resource);
        CU(cuMemsetD32Async, address, word, size / 4, stream());
        unmap(any_resource);
    }

    std::size_t size;
    CUmemGenericAllocationHandle physical = 0;
    CUdeviceptr address = 0;
    U object = 0;
};

// Only a few buffers in a hundred are affected, depending on the address that GL gives them.
bool dedicated_import() {
    std::minstd_rand random{1};
    for (unsigned word = 1; word <= 40; ++word) {
        const Imported memory{two_mebibytes * (1 + random() % 4), 0};
        memory.fill(word);
        for (int i = 0; i < 10; ++i) {
            const std::size_t bytes =
                i == 0 ? memory.size : 4 + 4 * (random() % (1U << (6 + random() % 13)));
            const std::size_t offset = random() % (memory.size - bytes + 1) / 256 * 256;
            const U buffer = memory.buffer(bytes, offset);
            if (word_on_gpu(buffer) != word ||
                word_on_gpu(buffer, static_cast<Size>(bytes) - 4) != word)
                return true;
            if (random() % 2 == 0) glDeleteBuffers(1, &buffer);
        }
    }
    return false;
}

bool buffer_read_back() {
    const Imported memory;
    glBindBuffer(GL_ARRAY_BUFFER, memory.buffer(64));
    for (unsigned word = 1; word < 5; ++word) {
        memory.fill(word);
        Words seen(16);
        glGetBufferSubData(GL_ARRAY_BUFFER, 0, 64, seen.data());
        if (seen[0] != word) return true;
    }
    return false;
}

U bind_new_texture(U target) {
    U texture = 0;
    glGenTextures(1, &texture);
    glBindTexture(target, texture);
    return texture;
}

bool texture_read_back() {
    const Imported memory;
    const U texture = bind_new_texture(GL_TEXTURE_2D);
    glTexStorageMem2DEXT(GL_TEXTURE_2D, 1, GL_RGBA8, 7, 5, memory.object, 0);
    for (unsigned word = 1; word < 5; ++word) {
        read_texture(texture, 35);
        glTextureSubImage2D(texture, 0, 0, 0, 7, 5, GL_RGBA, GL_UNSIGNED_BYTE, Words(35).data());
        memory.fill(word);
        if (read_texture(texture, 35) != Words(35, word)) return true;
    }
    return false;
}

bool full_mip_chain() {
    const Imported memory;
    const U texture = bind_new_texture(GL_TEXTURE_2D_ARRAY);
    glTexStorageMem3DEXT(GL_TEXTURE_2D_ARRAY, 2, GL_RGBA8, 130, 140, 3, memory.object, 0);
    fill_layer(texture, 0, 2, 1, 1, 70);
    glFinish();

    CUDA_EXTERNAL_MEMORY_HANDLE_DESC handle{};
    handle.type = CU_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD;
    handle.handle.fd = memory.new_descriptor();
    handle.size = memory.size;
    CUexternalMemory external = nullptr;
    CU(cuImportExternalMemory, &external, &handle);
    const auto finds_the_texel = [&](unsigned levels) {
        CUDA_EXTERNAL_MEMORY_MIPMAPPED_ARRAY_DESC shape{};
        shape.arrayDesc = {
            130, 140,
            3,   CU_AD_FORMAT_UNSIGNED_INT8,
            4,   CUDA_ARRAY3D_LAYERED | CUDA_ARRAY3D_SURFACE_LDST | CUDA_ARRAY3D_COLOR_ATTACHMENT};
        shape.numLevels = levels;
        CUmipmappedArray all_levels = nullptr;
        CUarray first_level = nullptr;
        CU(cuExternalMemoryGetMappedMipmappedArray, &all_levels, external, &shape);
        CU(cuMipmappedArrayGetLevel, &first_level, all_levels, 0);
        return first_texel(first_level, 2) == 70;
    };
    return !finds_the_texel(2) && finds_the_texel(8);
}

} // namespace

void import_some_memory() { read_back(Imported{}.buffer(64)); }

std::vector<Reproduction> import_reproductions() {
    return {{"dedicated_import", dedicated_import},
            {"buffer_read_back", buffer_read_back},
            {"texture_read_back", texture_read_back},
            {"full_mip_chain", full_mip_chain}};
}

} // namespace doctor
