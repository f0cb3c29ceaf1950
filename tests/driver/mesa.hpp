// The double's own ways into GL. It shares no table or pixel code with the library.
#pragma once

#include "state.hpp"

#include <GL/gl.h>
#include <GL/glext.h>

#include <set>

namespace test_double {

/// Mesa's function, past whatever the double has put in its place.
void* gl_address(const char* name);

template <class Result = void, class... Args> Result mesa(const char* name, Args... args) {
    return reinterpret_cast<Result (*)(Args...)>(gl_address(name))(args...);
}

bool has_gl_context();
GLuint gl_integer(GLenum name);

/// An object's name, with its share group where the double can tell.
using Name = std::pair<int, GLuint>;
Name named(GLuint name);

struct Image {
    GLuint name = 0;
    GLenum target = 0;

    [[nodiscard]] GLuint parameter(GLenum which) const;

    /// `Width` is 0 for a level that is not there, and `NumChannels` for a format that CUDA lacks.
    [[nodiscard]] CUDA_ARRAY3D_DESCRIPTOR describe(unsigned level, bool shared = false) const;

    /// A whole level, in plain rows.
    void transfer(unsigned level, unsigned char* texels, bool to_gl) const;
};

GLuint bound_to(GLenum buffer_target);

/// A buffer's bytes are read back, by any of GL's calls.
void note_read_back(GLuint buffer);

/// False unless it exists.
bool buffer_size(GLuint buffer, std::size_t& size);
void transfer_buffer(GLuint buffer, Bytes& bytes, bool to_gl);

/// Where GL keeps a buffer. CUDA cannot have one that is `cached` or `fixed`, and gets a copy of
/// one in the `system_heap`.
enum class Place {
    device,
    orphaned,
    written_by_host,
    system_heap,
    leaving_heap,
    cached,
    stale_on_host,
    fixed
};

/// What NVIDIA's GL knows that Mesa does not. Under GLX and WGL it stays empty.
struct NvidiaGL {
    std::function<int()> share_group = [] { return 0; };
    std::function<void*()> context = [] { return nullptr; };
    std::function<void()> before_map = [] {}, after_unmap = [] {};
    void* (*mesa_address)(const char*) = nullptr;

    std::map<Name, int> registered_textures;
    std::map<Name, GLenum> upload_types; ///< GLES stores an unsized texture in that type.
    std::set<std::pair<Name, std::pair<GLenum, GLint>>> unwritten_faces; ///< With face and level.
    std::map<Name, std::uint64_t> buffer_addresses;
    std::set<Name> marked_buffers; ///< Registering sets the mark, and any unregistering clears it.
    std::set<Name> moved_while_marked; ///< To device memory. Transform feedback then crashes.
    std::set<Name> idle_buffers;       ///< Since CUDA had them, as far as GL knows.
    std::set<Name> attached_buffers;   ///< To a buffer texture, at some time.

    std::map<Name, Place> places;
    std::map<Name, bool> is_for_reading;
    std::map<Name, int> deletions;                        ///< Of buffers of each name.
    std::map<std::pair<Name, bool>, int> image_deletions; ///< With true for a texture.

    /// It changes whenever the buffer is given new storage.
    std::uint64_t address_of(GLuint buffer, bool renew = false);
};

NvidiaGL& nvidia();

using Replacements = std::map<std::string_view, void*>;
void replace_buffer_functions(Replacements& functions);
void replace_memory_functions(Replacements& functions);

template <class Function> void* address(Function* function) {
    return reinterpret_cast<void*>(function);
}

} // namespace test_double
