#pragma once

#include <glcuda/detail/gl/pass_state.hpp>
#include <glcuda/detail/gl/pixels.hpp>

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
    /// that byte. It waits for GL only if the buffer was in the heap. A hand-over must follow, as
    /// for `keep_in_video_memory`.
    void upload_first_byte(unsigned buffer) {
        const unsigned char byte = 0;
        save_first_word(buffer, 1);
        hold_uploads(buffer);
        if (gl_.has_dsa) {
            gl_.named_buffer_sub_data(buffer, 0, 1, &byte);
        } else {
            GLScope scope{gl_};
            scope.bind_buffer(gl::copy_write_buffer, buffer);
            gl_.buffer_sub_data(gl::copy_write_buffer, 0, 1, &byte);
        }
        copy_bytes(gl_, saved_word_.get(), buffer, 1);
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

    /// GL keeps no host copy of a buffer that a shader may write to, however often it is read back.
    /// Writing a query's result counts as such a write and needs no program, so this writes one
    /// over the first word, between two copies that save and restore that word.
    ///
    /// A hand-over must follow, or a later upload could overtake the restoring copy. Returns false
    /// if the buffer has to wait for another mapping, which spreads the cost of many new buffers.
    bool keep_in_video_memory(unsigned buffer) {
        if (buffers_kept_ == 16) return false;
        ++buffers_kept_;
        save_first_word(buffer);
        if (gl_.has_dsa && gl_.has_query_buffers) write_query_result(buffer);
        else dispatch_nothing_on(buffer);
        // It takes a second write to bring back a buffer that the host had mapped for reading.
        for (int i = 0; i < 2; ++i) copy_bytes(gl_, saved_word_.get(), buffer, 4);
        return true;
    }

    /// Has the GPU write to a buffer, and waits for that. A few such writes bring back a buffer
    /// that GL has moved to host memory.
    void write_by_gpu(unsigned buffer) {
        save_first_word(buffer, 1);
        copy_bytes(gl_, saved_word_.get(), buffer, 1);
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

    /// As `hold_uploads`, but glBufferData then keeps the buffer's storage in place of allocating
    /// another. This unpacks one byte into `texture`, which it makes at first use.
    void hold_uploads_and_storage(unsigned buffer, GLName& texture) {

        if (!texture) texture = make_relay(gl_, describe_format(gl::r8), Extent{1}, {"unmap"});
        GLScope scope{gl_};
        scope.bind_buffer(gl::pixel_unpack_buffer, buffer);
        scope.pixel_store(gl::unpack_skip_rows, 0);
        scope.pixel_store(gl::unpack_skip_pixels, 0);
        scope.bind_image({texture.get(), gl::texture_2d});
        gl_.tex_sub_image_2d(gl::texture_2d, 0, 0, 0, 1, 1, gl::red, gl::unsigned_byte, nullptr);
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
    void save_first_word(unsigned buffer, std::size_t bytes = 4) {

        if (!saved_word_) {
            saved_word_ = make_buffer(gl_, 4, nullptr, gl::dynamic_copy);
            gl_.barrier(); // The application's shaders may have written that word.
        }
        copy_bytes(gl_, buffer, saved_word_.get(), bytes);
    }

    void write_query_result(unsigned buffer) {
        if (!query_) {
            query_ = make_name(gl_.gen_queries, gl_.delete_queries);
            gl_.query_counter(query_.get(), gl::timestamp);
        }
        gl_.get_query_buffer(query_.get(), buffer, gl::query_result_available, 0);
    }

    /// For GLES, which has no query buffers. A dispatch of no work groups has the same effect.
    void dispatch_nothing_on(unsigned buffer) {
        const GLErrorTrap trap{gl_};
        if (!gl_.es || !gl_.has_compute || !can_change_program(gl_, trap)) return;
        const char* source = "#version 310 es\n"
                             "layout(local_size_x = 1) in;\n"
                             "layout(std430, binding = 0) buffer Words { uint first; };\n"
                             "void main() { first += 1u; }";
        if (!program_)
            program_ = {gl_.create_shader_program(gl::compute_shader, 1, &source), {&gl_}};
        GLScope scope{gl_};
        scope.use_program(program_.get());
        scope.keep_indexed_buffer(gl::shader_storage_buffer, 0);
        gl_.bind_buffer_range(gl::shader_storage_buffer, 0, buffer, 0, 4);
        gl_.dispatch_compute(0, 1, 1);
    }

    const GL& gl_;
    GLScope scope_;
    GLName saved_word_, query_;
    GLProgram program_;
    unsigned buffers_kept_ = 0;
    bool uniform_binding_kept_ = false;
};

GLCUDA_END_DETAIL
