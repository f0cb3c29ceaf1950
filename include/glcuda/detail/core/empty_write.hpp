#pragma once

#include <glcuda/detail/core/buffer_commands.hpp>
#include <glcuda/detail/core/program_state.hpp>
#include <glcuda/detail/core/share_group.hpp>

GLCUDA_BEGIN_DETAIL

/// Tells GL that a shader writes to some buffers, by a dispatch of no work groups.
///
/// GL does not know that CUDA is about to write, but it prepares a buffer for a shader's write in
/// just the way that CUDA needs. It runs any upload that it has put off, which would otherwise land
/// on top of CUDA's writes. It also stops keeping a host copy of the buffer up to date.
class EmptyWrite : Immovable {
public:
    EmptyWrite(const GL& api, ShareGroup& group) : gl_{api}, scope_{api} {
        if (!api.has_compute || api.is_recording_list() || !can_change_program(api)) return;
        first_binding_ = api.name(gl::max_storage_bindings) - blocks;
        if (group.empty_write_program == 0) make_program(group);
        program_ = group.empty_write_program;
        if (program_ != 0) use_program(api, scope_, program_);
    }

    void add(unsigned buffer) {
        // Where no dispatch is possible, a GL copy that rewrites one byte runs the upload too.
        if (program_ == 0) return rewrite_first_byte(gl_, buffer);
        if (count_ > 0 && count_ % blocks == 0) gl_.dispatch_compute(0, 0, 0);
        bind_next(buffer);
    }

    /// Call this after the last `add`.
    void finish() {
        if (program_ == 0) return;
        // The application's own buffers must not be taken for written.
        while (count_ < blocks) {
            if (gl_.name_at(gl::shader_storage_buffer_binding, first_binding_ + count_) == 0)
                ++count_;
            else bind_next(0);
        }
        gl_.dispatch_compute(0, 0, 0);
    }

private:
    static constexpr unsigned blocks = 8; ///< How many buffers one dispatch takes.

    void bind_next(unsigned buffer) {
        const unsigned index = first_binding_ + count_ % blocks;
        if (count_++ < blocks) keep_storage_binding(gl_, scope_, index);
        gl_.bind_buffer_base(gl::shader_storage_buffer, index, buffer);
    }

    GLCUDA_OUTLINE void make_program(ShareGroup& group) const {
        const std::lock_guard lock{process().mutex};
        if (group.empty_write_program != 0) return;
        const Text head =
            text("#version %s\nlayout(binding = %u) ", gl_.es ? "310 es" : "430", first_binding_);
        const char* parts[] = {head.c_str(),
                               "buffer B { uint w; } b[8]; layout(local_size_x = 1) in;"
                               "void main() { b[0].w = b[1].w = b[2].w = b[3].w = "
                               "b[4].w = b[5].w = b[6].w = b[7].w = 0u; }"};
        const unsigned made = gl_.create_shader_program(gl::compute_shader, 2, parts);
        if (gl_.program_value(made, gl::link_status) != 0) group.empty_write_program = made;
        else gl_.delete_program(made);
    }

    const GL& gl_;
    GLScope scope_;
    unsigned program_ = 0, first_binding_ = 0;
    unsigned count_ = 0; ///< How many buffers have been bound.
};

GLCUDA_END_DETAIL
