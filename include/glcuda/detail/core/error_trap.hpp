#pragma once

#include <glcuda/detail/core/gl_scope.hpp>

GLCUDA_BEGIN_DETAIL

/// Tells glcuda's own GL errors from the application's, which stay pending. The application's debug
/// callback hears of neither.
class GLErrorTrap : Immovable {
public:
    GLCUDA_OUTLINE explicit GLErrorTrap(const GL& api) : gl_{api}, scope_{api} {
        scope_.silence_debug_output();
        for (unsigned& error : pending_)
            if ((error = gl_.get_error()) == 0) break;
    }

    GLCUDA_OUTLINE ~GLErrorTrap() {
        static_cast<void>(take());
        for (const unsigned error : pending_)
            if (error != 0) report_failure_of([&] { put_back(error); });
    }

    /// The first error since the last look, or 0.
    [[nodiscard]] GLCUDA_OUTLINE unsigned take() const noexcept {
        const unsigned first = gl_.get_error();
        for (std::size_t i = 0; first != 0 && i < pending_.size(); ++i) gl_.get_error();
        return first;
    }

    GLCUDA_OUTLINE void check(const Attempt& attempt, const char* advice) const {
        const unsigned error = take();
        if (error == gl::out_of_memory)
            fail(Reason::out_of_memory, attempt,
                 "GL is out of memory. Free some, or ask for less.");
        if (error != 0)
            fail(Reason::gl_failure, attempt, "GL reported error 0x%04X. %s", error, advice);
    }

private:
    // Reading an error clears it, and only a faulty call sets it again.
    GLCUDA_OUTLINE void put_back(unsigned error) const {
        GLScope scope{gl_};
        if (error == gl::invalid_enum) {
            gl_.is_enabled(0);
        } else if (error == gl::invalid_value) {
            gl_.delete_buffers(-1, nullptr);
        } else if (error == gl::invalid_framebuffer_operation) {
            const GLName empty = make_name(gl_.gen_framebuffers, gl_.delete_framebuffers);
            scope.bind_framebuffer(gl::draw_framebuffer, empty.get());
            gl_.clear(gl::color_buffer_bit);
        } else if (error == gl::out_of_memory) {
            const GLName buffer = make_name(gl_.gen_buffers, gl_.delete_buffers);
            scope.bind_buffer(gl::copy_write_buffer, buffer.get());
            gl_.buffer_data(gl::copy_write_buffer, GL::Size{1} << 60U, nullptr, gl::stream_draw);
        } else if (error == gl::stack_overflow && gl_.has_labels) {
            const int room = gl_.integer(gl::max_debug_group_stack_depth) -
                             gl_.integer(gl::debug_group_stack_depth);
            for (int i = 0; i <= room; ++i)
                gl_.push_debug_group(gl::debug_source_third_party, 0, -1, "");
            for (int i = 0; i < room; ++i) gl_.pop_debug_group();
        } else if (error != gl::stack_underflow || !pop_an_empty_stack()) {
            std::int64_t size = 0;
            scope.bind_buffer(gl::copy_write_buffer, 0);
            gl_.get_buffer(gl::copy_write_buffer, gl::buffer_size, &size); // GL_INVALID_OPERATION
        }
    }

    /// Returns false if the context has no stack that is empty.
    [[nodiscard]] bool pop_an_empty_stack() const {
        if (gl_.has_labels && gl_.integer(gl::debug_group_stack_depth) == 1) {
            gl_.pop_debug_group();
            return true;
        }
        void (*pop_matrix)(unsigned) = gl_.system.find("glMatrixPopEXT");
        const bool has_matrices = gl_.has(GL::never, GL::never, "GL_EXT_direct_state_access") ||
                                  gl_.has(GL::never, GL::never, "GL_NV_path_rendering");
        // The enumerants of the modes, and of the depths, run modelview, projection, texture.
        for (unsigned i = 0; has_matrices && i < 3; ++i)
            if (gl_.integer(gl::modelview_stack_depth + i) == 1) {
                pop_matrix(gl::modelview + i);
                return true;
            }
        return false;
    }

    const GL& gl_;
    GLScope scope_;
    std::array<unsigned, 8> pending_{};
};

GLCUDA_END_DETAIL
