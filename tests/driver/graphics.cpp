// Graphics interop, with the real driver's silent faults and misleading errors.
#include "mesa.hpp"

#include <algorithm>
#include <cstring>

using namespace test_double;

namespace {

bool same_shape(const CUDA_ARRAY3D_DESCRIPTOR& a, const CUDA_ARRAY3D_DESCRIPTOR& b) {
    return a.Width == b.Width && a.Height == b.Height && a.Depth == b.Depth &&
           a.Format == b.Format && a.NumChannels == b.NumChannels;
}

/// Its size is what it was at registration: later changes go unnoticed.
struct Resource : Object {
    Name name;
    Image image; ///< With no target for a buffer.
    unsigned flags = 0, base_level = 0;
    std::unique_ptr<Mipmap> memory =
        std::make_unique<Mipmap>(); ///< A buffer is one level of one row.
    Mipmap zeros;                   ///< A cube map taken whole.
    std::map<std::pair<unsigned, unsigned>, Array> layers;
    std::uint64_t gl_address = 0;
    int deletions = 0; ///< Of earlier objects of its name.
    void* gl_context = nvidia().context();
    bool mapped = false, stuck = false, doomed = false;
    bool ruined = false; ///< By a map that failed.
    bool loses_writes = false;
    bool adrift = false; ///< CUDA's side is not the memory that the application means.

    ~Resource() override {
        state().ranges.erase(address());
        state().control.mapped -= mapped && !stuck ? 1 : 0;
        if (image.target == 0 && !ruined && deletions == nvidia().deletions[name])
            nvidia().marked_buffers.erase(name);
        auto& registered = nvidia().registered_textures;
        if (is_texture() && --registered[name] <= 0) registered.erase(name);
    }

    [[nodiscard]] bool is_texture() const {
        return image.target != 0 && image.target != GL_RENDERBUFFER;
    }
    [[nodiscard]] Array& first() const { return memory->levels.front(); }
    [[nodiscard]] CUdeviceptr address() const {
        return reinterpret_cast<CUdeviceptr>(first().data);
    }

    /// Frees what it had, once the new memory has another address.
    void allocate_buffer(std::size_t size) {
        const auto old = std::exchange(memory, std::make_unique<Mipmap>());
        context->synchronize();
        if (!old->levels.empty())
            state().ranges.erase(reinterpret_cast<CUdeviceptr>(old->levels.front().data));
        memory->allocate({size, 1, 0, CU_AD_FORMAT_UNSIGNED_INT8, 1, 0}, 1);
        state().ranges[address()] = {size, context->device, 0, address(), size};
        gl_address = nvidia().address_of(name.second);
    }

    /// Whether the current context has the storage that was registered.
    [[nodiscard]] bool attached() const {
        std::size_t size = 0;
        if (adrift || named(name.second) != name) return false;
        if (image.target == 0)
            return deletions == nvidia().deletions[name] && buffer_size(name.second, size) &&
                   size == first().bytes();
        return mesa<GLboolean>(is_texture() ? "glIsTexture" : "glIsRenderbuffer", image.name) !=
                   0 &&
               deletions == nvidia().image_deletions[{name, is_texture()}] &&
               same_shape(image.describe(base_level), first().desc);
    }

    void transfer(unsigned index, Bytes& bytes, bool to_gl) const {
        if (image.target == 0) return transfer_buffer(name.second, bytes, to_gl);
        const auto level = static_cast<GLint>(base_level + index);
        for (GLenum face = 0; to_gl && face < 6; ++face)
            if (nvidia().unwritten_faces.count(
                    {name, {GL_TEXTURE_CUBE_MAP_POSITIVE_X + face, level}}) != 0)
                std::memset(&bytes[bytes.size() / 6 * face], 0, bytes.size() / 6);
        image.transfer(base_level + index, bytes.data(), to_gl);
    }

    void map(Queue& queue) {
        mapped = true;
        ++state().control.mapped;
        if (!attached()) return;
        state().control.was_marked = nvidia().marked_buffers.count(name) != 0;
        loses_writes = image.target == 0 && nvidia().places[name] == Place::leaving_heap;
        if (loses_writes || (image.target == 0 && nvidia().places[name] == Place::orphaned))
            nvidia().places[name] = Place::device;
        if (image.target == 0 && gl_address != nvidia().address_of(name.second))
            allocate_buffer(first().bytes());
        if ((flags & CU_GRAPHICS_REGISTER_FLAGS_WRITE_DISCARD) != 0) return;
        unsigned index = 0;
        for (Array& array : memory->levels) {
            Bytes seen(array.bytes());
            transfer(index++, seen, false);
            queue.pending.emplace_back([data = array.data, seen = std::move(seen)] {
                std::copy(seen.begin(), seen.end(), data);
            });
        }
    }

    void unmap() {
        const bool publish =
            (flags & CU_GRAPHICS_REGISTER_FLAGS_READ_ONLY) == 0 && attached() && !loses_writes;
        unsigned index = 0;
        for (Array& array : memory->levels) {
            if (publish) transfer(index++, array.own, true);
            std::fill(array.own.begin(), array.own.end(), poison);
        }
        if (image.target == 0) nvidia().idle_buffers.insert(name);
        mapped = false;
        --state().control.mapped;
    }
};

bool is_on_host(const Name& buffer) {
    return nvidia().places[buffer] == Place::cached || nvidia().places[buffer] == Place::fixed;
}

/// The real driver refuses only some such buffers, by a rule that is not known.
bool is_in_crowded_heap(const Name& buffer) {
    const auto in_heap = [](const auto& entry) { return entry.second == Place::system_heap; };
    return nvidia().places[buffer] == Place::system_heap &&
           std::count_if(nvidia().places.begin(), nvidia().places.end(), in_heap) > 100;
}

CUresult require_nvidia_gl() {
    if (state().control.gl_device == Control::foreign_gl) return CUDA_ERROR_OPERATING_SYSTEM;
    return state().control.gl_device == Control::hidden_gpu ? CUDA_ERROR_NO_DEVICE : CUDA_SUCCESS;
}

CUresult check_name(const char* is, GLuint name) {
    if (!has_gl_context() || name == 0) return CUDA_ERROR_INVALID_VALUE;
    if (const CUresult result = require_nvidia_gl()) return result;
    return mesa<GLboolean>(is, name) != 0 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
}

CUresult check_batch(unsigned count, const CUgraphicsResource* handles, CUstream stream,
                     bool mapped) {
    if (count == 0) return CUDA_ERROR_INVALID_VALUE;
    const auto queue = queue_of(stream);
    if (!queue) return CUDA_ERROR_INVALID_HANDLE;
    if (queue->capture) return queue->capture->ruined = true, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    std::set<CUgraphicsResource> seen;
    for (unsigned i = 0; i < count; ++i) {
        const Resource& resource = get<Resource>(handles[i]);
        if (resource.context != current_context() ||
            resource.gl_context != get<Resource>(handles[0]).gl_context)
            return CUDA_ERROR_INVALID_HANDLE;
        if (resource.mapped != mapped || resource.stuck || !seen.insert(handles[i]).second)
            return mapped ? CUDA_ERROR_NOT_MAPPED : CUDA_ERROR_ALREADY_MAPPED;
    }
    return CUDA_SUCCESS;
}

/// True of every mapping by GL but a persistent one for writing alone.
bool is_mapped_in_host_memory(GLuint buffer) {
    const GLuint old = gl_integer(GL_COPY_READ_BUFFER);
    GLint access = 0;
    mesa("glBindBuffer", GL_COPY_READ_BUFFER, buffer);
    mesa("glGetBufferParameteriv", GL_COPY_READ_BUFFER, GL_BUFFER_ACCESS_FLAGS, &access);
    mesa("glBindBuffer", GL_COPY_READ_BUFFER, old);
    return access != 0 &&
           (access & (GL_MAP_READ_BIT | GL_MAP_PERSISTENT_BIT)) != GL_MAP_PERSISTENT_BIT;
}

} // namespace

extern "C" {

CUresult cuGLGetDevices_v2(unsigned* count, CUdevice* devices, unsigned, int) {
    ENTER();
    if (!has_gl_context()) return CUDA_ERROR_INVALID_GRAPHICS_CONTEXT;
    if (const CUresult result = require_nvidia_gl()) return result;
    *count = 1;
    *devices = state().control.gl_device;
    return CUDA_SUCCESS;
}

CUresult cuGraphicsGLRegisterBuffer(CUgraphicsResource* handle, unsigned name, unsigned flags) {
    ENTER_UNSAFE();
    if (const CUresult result = check_name("glIsBuffer", name)) return result;
    std::size_t size = 0;
    if (!buffer_size(name, size) || size == 0 || is_on_host(named(name)))
        return CUDA_ERROR_OUT_OF_MEMORY;
    if (is_in_crowded_heap(named(name))) return CUDA_ERROR_INVALID_VALUE;
    Resource& resource = create<Resource>(handle);
    resource.name = named(name);
    resource.flags = flags;
    resource.deletions = nvidia().deletions[resource.name];
    resource.adrift = is_mapped_in_host_memory(name);
    Place& place = nvidia().places[resource.name];
    const bool is_in_heap = place == Place::system_heap || place == Place::written_by_host;
    place = is_in_heap ? Place::system_heap : Place::device;
    nvidia().marked_buffers.insert(resource.name);
    resource.allocate_buffer(size);
    nvidia().idle_buffers.insert(resource.name);
    return CUDA_SUCCESS;
}

CUresult cuGraphicsGLRegisterImage(CUgraphicsResource* handle, unsigned name, unsigned target,
                                   unsigned flags) {
    ENTER_UNSAFE();
    const bool is_texture = target != GL_RENDERBUFFER;
    if (const CUresult result = check_name(is_texture ? "glIsTexture" : "glIsRenderbuffer", name))
        return result;
    Image image{name, target};
    const std::string_view version = mesa<const char*>("glGetString", GL_VERSION);
    if (is_texture && version[0] == '4' && version.find("Core") != std::string_view::npos)
        mesa("glGetTextureParameteriv", name, GL_TEXTURE_TARGET,
             &image.target); // The target that was asked for is not checked.
    const std::set<GLenum> known{GL_RENDERBUFFER,     GL_TEXTURE_2D, GL_TEXTURE_RECTANGLE,
                                 GL_TEXTURE_CUBE_MAP, GL_TEXTURE_3D, GL_TEXTURE_2D_ARRAY};
    if (known.count(image.target) == 0) return CUDA_ERROR_INVALID_VALUE;
    const unsigned base = image.parameter(GL_TEXTURE_BASE_LEVEL);
    const CUDA_ARRAY3D_DESCRIPTOR desc = image.describe(base);
    const bool deep = target == GL_TEXTURE_3D || target == GL_TEXTURE_2D_ARRAY;
    if (desc.Width == 0 || desc.NumChannels == 0 ||
        (deep && (flags & CU_GRAPHICS_REGISTER_FLAGS_TEXTURE_GATHER) != 0))
        return CUDA_ERROR_INVALID_VALUE;

    Resource& resource = create<Resource>(handle);
    resource.name = named(name);
    resource.image = image;
    resource.deletions = nvidia().image_deletions[{resource.name, is_texture}];
    resource.flags = flags;
    resource.base_level = base;
    resource.adrift = version[0] != 'O' && (image.parameter(GL_TEXTURE_VIEW_MIN_LEVEL) != 0 ||
                                            image.parameter(GL_TEXTURE_VIEW_MIN_LAYER) != 0);
    unsigned most = 1;
    while (is_texture && target != GL_TEXTURE_RECTANGLE &&
           std::max({desc.Width, desc.Height, target == GL_TEXTURE_3D ? desc.Depth : 0}) >> most >
               0 &&
           image.describe(base + most).Width != 0)
        ++most;
    auto& levels = resource.memory->levels;
    resource.memory->allocate(desc, most);
    unsigned fitting = 0;
    for (const Array& level : levels) {
        if (!same_shape(level.desc, image.describe(base + fitting))) break;
        ++fitting;
    }
    while (levels.size() > fitting) levels.pop_back();
    if (is_texture) ++nvidia().registered_textures[resource.name];
    return CUDA_SUCCESS;
}

CUresult cuGraphicsUnregisterResource(CUgraphicsResource handle) {
    const Call call{__func__};
    Resource& resource = get<Resource>(handle);
    if (resource.doomed) crash("unregistering was tried again after it had failed");
    if (resource.ruined) {
        if (has_gl_context()) crash("a buffer was unregistered after its map had failed");
        resource.context->synchronize();
        destroy<Resource>(handle);
        return CUDA_ERROR_INVALID_GRAPHICS_CONTEXT;
    }
    resource.doomed = resource.mapped || !has_gl_context();
    if (resource.mapped) return CUDA_ERROR_ALREADY_MAPPED;
    if (resource.doomed) return CUDA_ERROR_INVALID_GRAPHICS_CONTEXT;
    if (resource.image.target == 0 && resource.attached() &&
        nvidia().marked_buffers.count(resource.name) != 0 &&
        is_mapped_in_host_memory(resource.name.second))
        crash("a buffer was unregistered while GL had it mapped");
    resource.context->synchronize();
    destroy<Resource>(handle);
    return call.unsafe_result();
}

CUresult cuGraphicsMapResources(unsigned count, CUgraphicsResource* handles, CUstream stream) {
    ENTER_UNSAFE();
    if (const CUresult result = check_batch(count, handles, stream, false)) return result;
    if (!has_gl_context()) return CUDA_ERROR_INVALID_GRAPHICS_CONTEXT;
    for (unsigned i = 0; i < count; ++i) {
        Resource& resource = get<Resource>(handles[i]);
        if (resource.ruined) crash("a buffer was mapped after its map had failed");
        resource.ruined =
            resource.image.target == 0 && resource.attached() && is_on_host(resource.name);
        if (resource.ruined) return CUDA_ERROR_OUT_OF_MEMORY;
        if (resource.image.target == 0 && resource.attached() && is_in_crowded_heap(resource.name))
            return CUDA_ERROR_INVALID_VALUE;
    }
    mesa("glMemoryBarrier", GL_ALL_BARRIER_BITS);
    mesa("glFinish");
    nvidia().before_map();
    for (unsigned i = 0; i < count; ++i) get<Resource>(handles[i]).map(*queue_of(stream));
    return CUDA_SUCCESS;
}

CUresult cuGraphicsUnmapResources(unsigned count, CUgraphicsResource* handles, CUstream stream) {
    ENTER_UNSAFE();
    if (const CUresult result = check_batch(count, handles, stream, true)) return result;
    queue_of(stream)->run();
    if (!has_gl_context()) { // From now on they can be neither mapped, unmapped nor freed.
        for (unsigned i = 0; i < count; ++i) get<Resource>(handles[i]).stuck = true;
        state().control.mapped -= count;
        return CUDA_ERROR_INVALID_GRAPHICS_CONTEXT;
    }
    for (unsigned i = 0; i < count; ++i) get<Resource>(handles[i]).unmap();
    nvidia().after_unmap();
    return CUDA_SUCCESS;
}

CUresult cuGraphicsResourceGetMappedPointer(CUdeviceptr* address, std::size_t* size,
                                            CUgraphicsResource handle) {
    ENTER_IN_CONTEXT();
    const Resource& resource = get<Resource>(handle);
    if (!resource.mapped) return CUDA_ERROR_NOT_MAPPED;
    *address = resource.address();
    *size = resource.first().bytes();
    return CUDA_SUCCESS;
}

CUresult cuGraphicsSubResourceGetMappedArray(CUarray* array, CUgraphicsResource handle,
                                             unsigned index, unsigned level) {
    ENTER_IN_CONTEXT();
    Resource& resource = get<Resource>(handle);
    const CUDA_ARRAY3D_DESCRIPTOR& base = resource.first().desc;
    if (!resource.mapped) return CUDA_ERROR_NOT_MAPPED;
    if (level < resource.base_level || index >= (base.Flags != 0 ? base.Depth : 1))
        return CUDA_ERROR_INVALID_VALUE;

    Array& layer = resource.layers[{level, index}];
    const auto halved = [&](std::size_t size) {
        return size == 0 ? 0 : std::max<std::size_t>(size >> (level - resource.base_level), 1);
    };
    layer.desc = {halved(base.Width), halved(base.Height), base.Flags != 0 ? 0 : halved(base.Depth),
                  base.Format,        base.NumChannels,    0};
    // Neither a level that GL never allocated nor any under a raised base level has GL's texels.
    const bool real = resource.base_level == 0 && level < resource.memory->levels.size();
    if (!real) layer.own.assign(layer.bytes(), poison);
    layer.data =
        real ? resource.memory->levels[level].data + index * layer.bytes() : layer.own.data();
    *array = reinterpret_cast<CUarray>(&layer);
    return CUDA_SUCCESS;
}

CUresult cuGraphicsResourceGetMappedMipmappedArray(CUmipmappedArray* levels,
                                                   CUgraphicsResource handle) {
    ENTER_IN_CONTEXT();
    Resource& resource = get<Resource>(handle);
    if (!resource.mapped) return CUDA_ERROR_NOT_MAPPED;
    const bool cube = resource.image.target == GL_TEXTURE_CUBE_MAP;
    if (cube && resource.zeros.levels.empty()) resource.zeros.allocate(resource.first().desc, 1);
    for (Array& level : resource.zeros.levels) std::fill(level.own.begin(), level.own.end(), 0);
    *levels = reinterpret_cast<CUmipmappedArray>(cube ? &resource.zeros : resource.memory.get());
    return CUDA_SUCCESS;
}

} // extern "C"
