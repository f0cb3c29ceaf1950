// GL buffers and textures on CUDA's memory, with NVIDIA's stale read-backs.
//
// llvmpipe can put a buffer on any host memory. A texture is a copy: GL's changes reach the memory
// when GL is waited for, and CUDA's reach the texture when GL is told that it was written.
#include "mesa.hpp"
#include "tiles.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <cstring>

using namespace test_double;

namespace {

struct Memory {
    unsigned char* data = nullptr;
    std::size_t size = 0;
    bool dedicated = false;

    ~Memory() {
        if (size > 0) munmap(data, size);
    }
};

struct Buffer {
    std::shared_ptr<Memory> memory;
    const unsigned char* data = nullptr;
    std::size_t size = 0;
    Bytes read_back{};
    bool stale = false;

    [[nodiscard]] bool changed() const {
        return !read_back.empty() && std::memcmp(data, read_back.data(), size) != 0;
    }
};

struct Texture {
    std::shared_ptr<Memory> memory;
    Image image;
    std::deque<Array> levels; ///< Each one's `own` is what GL was last seen to hold.
    unsigned count = 0;

    /// Calls `use(in_memory, offset in own, bytes)` for each slice.
    template <class Use> static void each_slice(Array& level, Use use) {
        const std::size_t size = level.row_bytes() * level.desc.Height;
        for (std::size_t z = 0; z * size < level.own.size(); ++z)
            use(level.data + z * level.slice_bytes(), z * size, size);
    }

    void take_from_gl() {
        for (unsigned i = 0; i < count; ++i) {
            const Bytes before = levels[i].own;
            const Bytes& now = levels[i].own;
            image.transfer(i, levels[i].own.data(), false);
            const std::size_t twist = 4 * state().control.tiles_differ.count(levels[i].row_bytes() /
                                                                             levels[i].desc.Width);
            if (now != before)
                each_slice(levels[i],
                           [&](unsigned char* slice, std::size_t start, std::size_t size) {
                               for (std::size_t at = 0; at < size; ++at)
                                   if (now[start + at] != before[start + at])
                                       slice[(at + twist) % size] = now[start + at];
                           });
        }
    }

    void give_to_gl(unsigned i) {
        each_slice(levels[i], [&](const unsigned char* slice, std::size_t start, std::size_t size) {
            std::memcpy(&levels[i].own[start], slice, size);
        });
        image.transfer(i, levels[i].own.data(), true);
        image.transfer(i, levels[i].own.data(), false); // GL may not keep padding.
    }
};

struct Imports {
    std::map<GLuint, std::shared_ptr<Memory>> memories;
    std::map<Name, Buffer> buffers;
    std::map<Name, Texture> textures;
};

Imports& imports() {
    static auto* const all = new Imports;
    return *all;
}

#define LOCKED                                                                                     \
    const std::lock_guard lock { state().mutex }

void take_textures_from_gl() {
    LOCKED;
    for (auto& [name, texture] : imports().textures)
        if (name == named(name.second)) texture.take_from_gl();
}

void create_memory_objects(GLsizei count, GLuint* names) {
    LOCKED;
    static GLuint last = 0;
    for (GLsizei i = 0; i < count; ++i)
        imports().memories[names[i] = ++last] = std::make_shared<Memory>();
    state().control.gl_memory_objects += count;
}

void delete_memory_objects(GLsizei count, const GLuint* names) {
    LOCKED;
    for (GLsizei i = 0; i < count; ++i) imports().memories.erase(names[i]);
    state().control.gl_memory_objects -= count;
}

void memory_parameter(GLuint name, GLenum which, const GLint* value) {
    LOCKED;
    if (which == GL_DEDICATED_MEMORY_OBJECT_EXT)
        imports().memories.at(name)->dedicated = *value != 0;
}

void import_memory_fd(GLuint name, GLuint64 size, GLenum, GLint fd) {
    LOCKED;
    if (state().control.gl_refuses_imports) return mesa("glDeleteBuffers", -1, nullptr);
    Memory& memory = *imports().memories.at(name);
    memory.data =
        static_cast<unsigned char*>(mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0));
    memory.size = size;
    close(fd);
}

void buffer_storage_mem(GLenum target, GLsizeiptr size, GLuint name, GLuint64 offset) {
    LOCKED;
    const auto& memory = imports().memories.at(name);
    static unsigned made = 0;
    if (!memory->dedicated && ++made % 16 == 0)
        return mesa("glBufferStorage", target, size, Bytes(static_cast<std::size_t>(size)).data(),
                    0U);
    const GLuint buffer = gl_integer(target); // A copy target is its own binding.
    imports().buffers[named(buffer)] = {memory, memory->data + offset,
                                        static_cast<std::size_t>(size)};
    const GLenum pinned = GL_EXTERNAL_VIRTUAL_MEMORY_BUFFER_AMD;
    mesa("glBindBuffer", pinned, buffer);
    mesa("glBufferStorage", pinned, size, memory->data + offset, 0U);
    mesa("glBindBuffer", pinned, 0U);
}

void get_buffer_sub_data(GLenum target, GLintptr offset, GLsizeiptr size, void* bytes) {
    LOCKED;
    const Name name = named(bound_to(target));
    if (nvidia().places[name] == Place::stale_on_host) return;
    mesa("glGetBufferSubData", target, offset, size, bytes);
    note_read_back(name.second);
    const auto found = imports().buffers.find(name);
    if (target != GL_ARRAY_BUFFER || found == imports().buffers.end() || found->second.size > 4096)
        return;
    Buffer& buffer = found->second;
    if (buffer.stale)
        std::memcpy(bytes, buffer.read_back.data() + offset, static_cast<std::size_t>(size));
    else buffer.read_back.assign(buffer.data, buffer.data + buffer.size);
}

void make_resident(GLuint name, GLenum) {
    LOCKED;
    Buffer& buffer = imports().buffers[named(name)];
    buffer.read_back.clear();
    buffer.stale = false;
}

GLboolean is_resident(GLuint) { return GL_FALSE; }
void make_non_resident(GLuint) {}

void delete_buffers(GLsizei count, const GLuint* names) {
    LOCKED;
    if (count > 0 && imports().buffers.count(named(names[0])) != 0) mesa("glFinish");
    mesa("glDeleteBuffers", count, names);
    for (GLsizei i = 0; i < count; ++i) {
        imports().buffers.erase(named(names[i]));
        nvidia().buffer_addresses.erase(named(names[i]));
        nvidia().idle_buffers.erase(named(names[i]));
        nvidia().attached_buffers.erase(named(names[i]));
        nvidia().places.erase(named(names[i]));
        ++nvidia().deletions[named(names[i])];
        nvidia().marked_buffers.erase(named(names[i]));
        nvidia().moved_while_marked.erase(named(names[i]));
        nvidia().is_for_reading.erase(named(names[i]));
    }
}

void put_texture_on(GLuint name, GLuint64 offset, const Image& image, GLsizei levels) {
    Texture texture{imports().memories.at(name), image, {}, static_cast<unsigned>(levels)};
    const CUDA_ARRAY3D_DESCRIPTOR desc = image.describe(0, true);
    unsigned room = 1; // For every level, if it has more than one.
    while (levels > 1 &&
           std::max({desc.Width, desc.Height, desc.Flags == 0 ? desc.Depth : 0}) >> room > 0)
        ++room;
    if (desc.Width == 0 || offset % 1024 != 0 ||
        offset + place_levels(texture.levels, desc, room, texture.memory->data + offset) >
            texture.memory->size)
        return mesa("glDeleteBuffers", -1, nullptr); // GL_INVALID_VALUE
    for (unsigned i = 0; i < texture.count; ++i) {
        texture.levels[i].own.resize(texture.levels[i].bytes());
        texture.give_to_gl(i);
    }
    imports().textures.emplace(named(image.name), std::move(texture));
}

void tex_storage_mem_2d(GLenum target, GLsizei levels, GLenum format, GLsizei width, GLsizei height,
                        GLuint memory, GLuint64 offset) {
    LOCKED;
    mesa("glTexStorage2D", target, levels, format, width, height);
    put_texture_on(memory, offset, {gl_integer(GL_TEXTURE_BINDING_2D), target}, levels);
}

void tex_storage_mem_3d(GLenum target, GLsizei levels, GLenum format, GLsizei width, GLsizei height,
                        GLsizei depth, GLuint memory, GLuint64 offset) {
    LOCKED;
    mesa("glTexStorage3D", target, levels, format, width, height, depth);
    put_texture_on(
        memory, offset,
        {gl_integer(target == GL_TEXTURE_3D ? GL_TEXTURE_BINDING_3D : GL_TEXTURE_BINDING_2D_ARRAY),
         target},
        levels);
}

void copy_image(GLuint from, GLenum from_target, GLint from_level, GLint from_x, GLint from_y,
                GLint from_z, GLuint to, GLenum target, GLint level, GLint x, GLint y, GLint z,
                GLsizei width, GLsizei height, GLsizei depth) {
    LOCKED;
    const auto found = imports().textures.find(named(to));
    if (from == to && found != imports().textures.end())
        found->second.give_to_gl(static_cast<unsigned>(level));
    else
        mesa("glCopyImageSubData", from, from_target, from_level, from_x, from_y, from_z, to,
             target, level, x, y, z, width, height, depth);
}

void delete_textures(GLsizei count, const GLuint* names) {
    LOCKED;
    for (GLsizei i = 0; i < count; ++i) nvidia().registered_textures.erase(named(names[i]));
    mesa("glDeleteTextures", count, names);
    for (GLsizei i = 0; i < count; ++i) imports().textures.erase(named(names[i]));
    for (GLsizei i = 0; i < count; ++i) ++nvidia().image_deletions[{named(names[i]), true}];
}

void delete_renderbuffers(GLsizei count, const GLuint* names) {
    LOCKED;
    mesa("glDeleteRenderbuffers", count, names);
    for (GLsizei i = 0; i < count; ++i) ++nvidia().image_deletions[{named(names[i]), false}];
}

void finish() {
    {
        LOCKED;
        ++state().control.calls["glFinish"];
    }
    mesa("glFinish");
    take_textures_from_gl();
}

GLsync fence_sync(GLenum condition, GLbitfield flags) {
    take_textures_from_gl();
    return mesa<GLsync>("glFenceSync", condition, flags);
}

} // namespace

void test_double::replace_memory_functions(Replacements& functions) {
    nvidia().before_map = [] {
        take_textures_from_gl();
        for (auto& [name, buffer] : imports().buffers)
            if (!buffer.stale && buffer.changed())
                buffer.read_back.clear(); // GL knows of its own writes.
    };
    nvidia().after_unmap = [] {
        for (auto& [name, buffer] : imports().buffers) buffer.stale = buffer.changed();
    };
    functions.insert({{"glCreateMemoryObjectsEXT", address(create_memory_objects)},
                      {"glDeleteMemoryObjectsEXT", address(delete_memory_objects)},
                      {"glMemoryObjectParameterivEXT", address(memory_parameter)},
                      {"glImportMemoryFdEXT", address(import_memory_fd)},
                      {"glBufferStorageMemEXT", address(buffer_storage_mem)},
                      {"glGetBufferSubData", address(get_buffer_sub_data)},
                      {"glMakeNamedBufferResidentNV", address(make_resident)},
                      {"glIsNamedBufferResidentNV", address(is_resident)},
                      {"glMakeNamedBufferNonResidentNV", address(make_non_resident)},
                      {"glDeleteBuffers", address(delete_buffers)},
                      {"glTexStorageMem2DEXT", address(tex_storage_mem_2d)},
                      {"glTexStorageMem3DEXT", address(tex_storage_mem_3d)},
                      {"glCopyImageSubData", address(copy_image)},
                      {"glDeleteTextures", address(delete_textures)},
                      {"glDeleteRenderbuffers", address(delete_renderbuffers)},
                      {"glFinish", address(finish)},
                      {"glFenceSync", address(fence_sync)}});
}
