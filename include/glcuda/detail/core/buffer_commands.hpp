// The GL commands that glcuda adds to an application's buffers. None changes a buffer's contents.
//
// NVIDIA's GL decides from a buffer's past uses where to keep it, and whether an upload has to
// wait, so each of these changes how the buffer is treated afterwards. Even a copy of one byte out
// of a buffer can make GL copy all of it to the host. They use direct state access where they can,
// because GL lets uploads overtake its own copies on a buffer that has been bound. GL writes a
// debug message for most, so the caller silences those.
#pragma once

#include <glcuda/detail/core/debug_output.hpp>
#include <glcuda/detail/core/queries.hpp>

GLCUDA_BEGIN_DETAIL

GLCUDA_OUTLINE inline GLName make_buffer(const GL& api, std::size_t bytes, const void* data,
                                         unsigned usage) {
    GLName buffer = make_name(api.gen_buffers, api.delete_buffers);
    GLScope scope{api};
    scope.bind_buffer(gl::copy_write_buffer, buffer.get());
    api.buffer_data(gl::copy_write_buffer, as_size(bytes), data, usage);
    return buffer;
}

/// Copies the first bytes of one buffer to another.
GLCUDA_OUTLINE inline void copy_bytes(const GL& api, unsigned from, unsigned to,
                                      std::size_t bytes) {
    if (api.has_dsa) return api.copy_named_buffer(from, to, 0, 0, as_size(bytes));
    GLScope scope{api};
    scope.bind_buffer(gl::copy_read_buffer, from);
    scope.bind_buffer(gl::copy_write_buffer, to);
    api.copy_buffer_sub_data(gl::copy_read_buffer, gl::copy_write_buffer, 0, 0, as_size(bytes));
}

/// GL uploads at once to a buffer that none of its own pending commands use, even while a kernel
/// uses it. It keeps uploads in order for as long as the buffer is attached to a buffer texture.
/// That costs the GPU nothing, and lasts through glBufferData.
GLCUDA_OUTLINE inline GLName attach_to_texture(const GL& api, unsigned buffer) {
    if (api.has_dsa) {
        unsigned texture = 0;
        api.create_textures(gl::texture_buffer, 1, &texture);
        api.named_tex_buffer(texture, gl::r8, buffer);
        return {texture, {api.delete_textures}};
    }
    if (!api.at_least(31, 32)) return {}; // NVIDIA's GLES is always 3.2.
    GLName texture = make_name(api.gen_textures, api.delete_textures);
    GLScope scope{api};
    scope.use_last_unit();
    scope.bind(api.bind_texture, api.is_texture, gl::texture_buffer, gl::texture_binding_buffer,
               texture.get());
    api.tex_buffer(gl::texture_buffer, gl::r8, buffer);
    return texture;
}

/// GL has no query for where it keeps a buffer, but its debug output says so when a buffer in video
/// memory is used. So false means only that GL has not said so.
inline bool says_video_memory(const GL& api, Action use) {
    const char* const phrases[] = {"will use VIDEO memory", nullptr};
    return listen_for(api, phrases, use) != nullptr;
}

/// Saves a buffer's first byte, or up to four, and has the GPU write them back when this is
/// destroyed.
class SavedByte : Immovable {
public:
    GLCUDA_OUTLINE SavedByte(const GL& api, unsigned buffer, unsigned bytes = 1)
        : gl_{api}, buffer_{buffer}, bytes_{bytes}, saved_{make_buffer(api, 4, nullptr,
                                                                       gl::dynamic_copy)} {
        api.barrier(); // The application's shaders may have written that byte.
        copy_bytes(api, buffer, saved_.get(), bytes);
    }

    GLCUDA_OUTLINE ~SavedByte() { copy_bytes(gl_, saved_.get(), buffer_, bytes_); }

private:
    const GL& gl_;
    unsigned buffer_, bytes_;
    GLName saved_;
};

/// GL makes a host copy of a buffer at the first upload or read-back. If the buffer had been in the
/// system heap, GL then has all of that copy to upload, and does so at the GPU's next write. This
/// gets both over with. It waits for GL. The buffer must not be registered, or a later transform
/// feedback can crash.
inline void upload_first_byte(const GL& api, unsigned buffer) {
    const unsigned char byte = 0;
    const SavedByte saved{api, buffer};
    if (api.has_dsa) return api.named_buffer_sub_data(buffer, 0, 1, &byte);
    GLScope scope{api};
    scope.bind_buffer(gl::copy_write_buffer, buffer);
    api.buffer_sub_data(gl::copy_write_buffer, 0, 1, &byte);
}

/// Has the same effect, where GL takes no upload.
inline void read_first_byte(const GL& api, unsigned buffer) {
    unsigned char byte = 0;
    GLScope scope{api};
    if (!api.has_dsa) scope.bind_buffer(gl::copy_read_buffer, buffer);
    if (api.has_dsa) api.get_named_buffer_data(buffer, 0, 1, &byte);
    else if (!api.es) api.get_buffer_sub_data(gl::copy_read_buffer, 0, 1, &byte);
    else if (api.map_buffer_range(gl::copy_read_buffer, 0, 1, gl::map_read_bit) != nullptr)
        api.unmap_buffer(gl::copy_read_buffer);
}

/// Has the GPU write a query's result to a buffer, between two copies that save and restore that
/// word. GL takes this for a shader's write, and gives up its host copy of the whole buffer.
GLCUDA_OUTLINE inline void write_as_shader(const GL& api, unsigned buffer) {
    void (*create)(unsigned, int, unsigned*) = api.system.find("glCreateQueries");
    void (*destroy)(int, const unsigned*) = api.system.find("glDeleteQueries");
    void (*count)(unsigned, unsigned) = api.system.find("glQueryCounter");
    void (*write)(unsigned, unsigned, unsigned, std::ptrdiff_t) =
        api.system.find("glGetQueryBufferObjectuiv");
    const SavedByte saved{api, buffer, 4};
    unsigned query = 0;
    create(gl::timestamp, 1, &query);
    count(query, gl::timestamp);
    write(query, buffer, gl::query_result_available, 0);
    destroy(1, &query);
}

GLCUDA_END_DETAIL
