// Keeps GL's uploads to a buffer in order, while the buffer is registered and afterwards.
//
// NVIDIA's GL lets an upload overtake a kernel that still uses the buffer, and even an earlier
// command of its own. It does neither while the buffer is attached to a buffer texture, or bound to
// a uniform buffer binding point. No shader has to use either, and both last through glBufferData.
#pragma once

#include <glcuda/detail/core/identity.hpp>
#include <glcuda/detail/core/share_group.hpp>
#include <glcuda/detail/core/workarounds.hpp>

GLCUDA_BEGIN_DETAIL

/// glcuda borrows unused uniform buffer binding points from the upper half, which programs seldom
/// reach. It knows its own by their size of one byte, since no uniform block is that small.
///
/// This takes `to_unbind` off its binding point, and gives `to_bind` one if any is free. Either may
/// be 0. It also lets go of buffers that another context has deleted, which GL leaves bound here.
GLCUDA_OUTLINE inline void update_borrowed_bindings(const GL& api, unsigned to_unbind = 0,
                                                    unsigned to_bind = 0) noexcept {
    const unsigned count = api.name(gl::max_uniform_bindings),
                   general = api.name(gl::uniform_buffer_binding);
    bool has_changed = false;
    for (unsigned index = count; index-- > count / 2;) {
        unsigned buffer = api.name_at(gl::uniform_buffer_binding, index);
        if (buffer != 0) {
            if (api.name_at(gl::uniform_buffer_size, index) != 1) continue;
            // A new buffer may have a deleted one's name, so every name is bound anew.
            api.bind_buffer_base(gl::uniform_buffer, index, 0);
            has_changed = true;
            if (buffer == to_unbind || api.is_buffer(buffer) == 0) buffer = 0;
        }
        if (buffer == 0) buffer = std::exchange(to_bind, 0);
        if (buffer == 0) continue;
        api.bind_buffer_range(gl::uniform_buffer, index, buffer, 0, 1);
        has_changed = true;
    }
    if (has_changed) api.bind_buffer(gl::uniform_buffer, GLScope::alive(api.is_buffer, general));
}

/// Attaches a buffer to a buffer texture, and in the end leaves it on a binding point instead.
///
/// The texture cannot stay, because it would keep the buffer's memory after glDeleteBuffers, which
/// clears a binding point. Nor can the buffer be left with neither: having been registered, it is
/// in a state where uploads overtake even if they would not have in plain GL.
class UploadOrder : Immovable {
public:
    GLCUDA_OUTLINE UploadOrder(const ShareGroup& group, const GLObject& buffer)
        : group_{group}, buffer_{buffer}, identity_{group.gl(), buffer}, texture_{
                                                                             attach(group.gl(),
                                                                                    buffer.name)} {
        update_borrowed_bindings(group.gl(), buffer.name);
    }

    GLCUDA_OUTLINE ~UploadOrder() {
        const GL& api = group_.gl();
        if (works_around(Fault::overtaken_copy) &&
            identity_.check(api, buffer_) == Identity::Finding::same)
            update_borrowed_bindings(api, buffer_.name, buffer_.name);
    }

private:
    static GLName attach(const GL& api, unsigned buffer) {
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

    const ShareGroup& group_;
    GLObject buffer_;
    Identity identity_;
    GLName texture_;
};

GLCUDA_END_DETAIL
