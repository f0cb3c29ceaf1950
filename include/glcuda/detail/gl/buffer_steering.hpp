#pragma once

#include <glcuda/detail/copy/pass_state.hpp>
#include <glcuda/detail/common/pixels.hpp>

GLCUDA_BEGIN_DETAIL

/// NVIDIA's GL decides from a buffer's past uses where to keep it, and whether an upload has to
/// wait. These are the uses that steer those decisions. None of them changes a buffer's contents.
///
/// One object serves all the buffers of a mapping, so that GL's state is saved and put back once.
/// It uses direct state access where it can, because GL lets uploads overtake its own copies on a
/// buffer that has ever been bound as anything but a uniform buffer. GL writes a debug message
/// for most of these uses, so the caller silences its debug output.
class BufferSteering : Immovable {
public:
    explicit BufferSteering(const GL& api) noexcept : gl_{api}, scope_{api} {}

    /// GL makes a host copy of a buffer at the first upload or read-back. If the buffer had been in
    /// the system heap, GL then has all of that copy to upload, and does so at the GPU's next
    /// write. This gets both over with: it uploads a byte, between two copies that save and restore
    /// that byte. It waits for GL only if the buffer was in the heap. Call it before registering:
    /// after that, the upload makes a later transform feedback crash.
    void upload_first_byte(unsigned buffer) {
        const unsigned char byte = 0;
        save_first_byte(buffer);
        hold_uploads(buffer);
        if (gl_.has_dsa) {
            gl_.named_buffer_sub_data(buffer, 0, 1, &byte);
        } else {
            GLScope scope{gl_};
            scope.bind_buffer(gl::copy_write_buffer, buffer);
            gl_.buffer_sub_data(gl::copy_write_buffer, 0, 1, &byte);
        }
        copy_bytes(gl_, saved_byte_.get(), buffer, 1);
    }

    /// Has the same effect as `upload_first_byte`, if a registration follows. It waits for GL only
    /// if the GPU has written to the buffer, and then copies all of the buffer to the host.
    void read_first_byte(unsigned buffer) {
        unsigned char byte = 0;
        if (gl_.has_dsa) return gl_.get_named_buffer_data(buffer, 0, 1, &byte);
        GLScope scope{gl_};
        scope.bind_buffer(gl::copy_read_buffer, buffer);
        if (!gl_.es) gl_.get_buffer_sub_data(gl::copy_read_buffer, 0, 1, &byte);
        else if (gl_.map_buffer_range(gl::copy_read_buffer, 0, 1, gl::map_read_bit) != nullptr)
            gl_.unmap_buffer(gl::copy_read_buffer);
    }

    /// Has the GPU write to a buffer, and waits for that. A few such writes bring back a buffer
    /// that GL has moved to host memory.
    void write_by_gpu(unsigned buffer) {
        save_first_byte(buffer);
        copy_bytes(gl_, saved_byte_.get(), buffer, 1);
        gl_.finish();
    }

    /// GL uploads at once to a buffer that none of its own pending commands use. Having been bound
    /// as a uniform buffer counts as such a use, and costs the GPU nothing.
    void hold_uploads(unsigned buffer) {

        const unsigned index = gl_.uniform_bindings - 1;
        if (!std::exchange(uniform_binding_kept_, true))
            scope_.keep_indexed_buffer(gl::uniform_buffer, index);
        gl_.bind_buffer_base(gl::uniform_buffer, index, buffer);
    }

    /// Gives a mutable buffer new storage with the same contents.
    void replace_storage(unsigned buffer, std::size_t bytes, const Attempt& attempt) const {
        const char* advice = "Drop the tensors of earlier mappings first.";
        const GLErrorTrap trap{gl_};
        const auto usage = static_cast<unsigned>(buffer_parameter(gl_, buffer, gl::buffer_usage));
        const GLName contents = make_buffer(gl_, bytes, nullptr, gl::dynamic_copy);
        copy_bytes(gl_, buffer, contents.get(), bytes);
        trap.check(attempt, advice);
        GLScope scope{gl_};
        scope.bind_buffer(gl::copy_write_buffer, buffer);
        gl_.buffer_data(gl::copy_write_buffer, as_size(bytes), nullptr, usage);
        copy_bytes(gl_, contents.get(), buffer, bytes);
        trap.check(attempt, advice);
    }

private:
    void save_first_byte(unsigned buffer) {
        if (!saved_byte_) {
            saved_byte_ = make_buffer(gl_, 4, nullptr, gl::dynamic_copy);
            // The application's shaders may have written that byte.
            if (!gl_.is_recording_list()) gl_.barrier();
        }
        copy_bytes(gl_, buffer, saved_byte_.get(), 1);
    }

    const GL& gl_;
    GLScope scope_;
    GLName saved_byte_;
    bool uniform_binding_kept_ = false;
};

GLCUDA_END_DETAIL
