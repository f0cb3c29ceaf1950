// The GL commands that glcuda adds to an application's buffers. None changes a buffer's contents.
//
// NVIDIA's GL decides from a buffer's past uses where to keep it, and whether an upload has to
// wait, so each of these changes how the buffer is treated afterwards. Even a copy of one byte out
// of a buffer can make GL copy all of it to the host. They use direct state access where they can,
// because GL lets uploads overtake its own copies on a buffer that has been bound. GL writes a
// debug message for most, so the caller silences those.
#pragma once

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

/// Saves a buffer's first byte, and has the GPU write it back when this is destroyed.
class SavedByte : Immovable {
public:
    GLCUDA_OUTLINE SavedByte(const GL& api, unsigned buffer)
        : gl_{api}, buffer_{buffer}, saved_{make_buffer(api, 4, nullptr, gl::dynamic_copy)} {
        api.barrier(); // The application's shaders may have written that byte.
        copy_bytes(api, buffer, saved_.get(), 1);
    }

    GLCUDA_OUTLINE ~SavedByte() { copy_bytes(gl_, saved_.get(), buffer_, 1); }

private:
    const GL& gl_;
    unsigned buffer_;
    GLName saved_;
};

inline void rewrite_first_byte(const GL& api, unsigned buffer) {
    static_cast<void>(SavedByte{api, buffer});
}

/// An upload or a read-back, even of one byte, takes a buffer out of GL's system heap. This does
/// whichever the buffer's storage flags allow, and waits for GL.
inline void take_out_of_heap(const GL& api, unsigned buffer, unsigned flags) {
    unsigned char byte = 0;
    GLScope scope{api};
    scope.bind_buffer(gl::copy_read_buffer, buffer);
    if (!api.es) {
        api.get_buffer_sub_data(gl::copy_read_buffer, 0, 1, &byte);
    } else if ((flags & gl::dynamic_storage_bit) != 0) {
        const SavedByte saved{api, buffer};
        api.buffer_sub_data(gl::copy_read_buffer, 0, 1, &byte);
    } else if ((flags & gl::map_read_bit) != 0) {
        if (api.map_buffer_range(gl::copy_read_buffer, 0, 1, gl::map_read_bit) != nullptr)
            api.unmap_buffer(gl::copy_read_buffer);
    }
    api.finish();
}

GLCUDA_END_DETAIL
