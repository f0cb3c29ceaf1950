#pragma once

#include <glcuda/detail/shared/pool.hpp>
#include <glcuda/detail/shared/import.hpp>
#include <glcuda/detail/shared/proxy_buffers.hpp>

GLCUDA_BEGIN_DETAIL

/// What GL needs to put an object on CUDA's memory. An empty buffer has none of it.
struct Sharing {
    std::shared_ptr<Import> import;
    std::shared_ptr<ProxyBuffers> proxies;
    std::weak_ptr<Block> block; ///< If the memory is the pool's.
};

/// CUDA's memory, with a GL buffer or texture on it.
class SharedLink final : public Link {
public:
    SharedLink(const LinkSpec& spec, Backing backing, const Sharing& sharing)
        : Link{spec, std::move(backing)}, import_{sharing.import}, proxies_{sharing.proxies},
          block_{sharing.block} {
        if (const auto block = block_.lock()) ++block->gl_users;
    }

    // GL would keep its own memory for queued commands, but this memory's owner may reuse it.
    ~SharedLink() override {
        api().finish();
        const auto block = block_.lock();
        if (block && !spec_.placement.group->note_current_context()) --block->gl_users;
    }

    [[nodiscard]] Transport transport() const noexcept override {
        return spec_.placement.staged ? Transport::staged : Transport::shared;
    }

    CUgraphicsResource borrow_proxy(const Attempt& attempt) override {
        return proxies_ ? proxies_->borrow(attempt) : nullptr;
    }
    void return_proxy(CUgraphicsResource proxy) noexcept override { proxies_->give_back(proxy); }

    // GL answers read-backs from a host copy until it thinks that the object was written, and it
    // cannot see CUDA write.
    void after_unmap(BufferSteering&) override {
        const GL& gl = api();
        if (!import_ || !exists(gl, spec_.object)) return;

        if (is_buffer()) touch_buffer(gl);
        else touch_texture(gl);
    }

    void release_cuda_side() noexcept override {
        proxies_.reset();
        import_.reset();
        Link::release_cuda_side();
    }

private:
    // Granting shaders write access for a moment costs no GPU work. GLES has no such read-back.
    void touch_buffer(const GL& gl) const noexcept {
        if (!works_around(Fault::buffer_read_back) || !gl.has_addresses) return;
        const unsigned name = spec_.object.name;
        const bool was_resident = gl.is_resident(name) != 0;
        if (was_resident) gl.make_non_resident(name);
        gl.make_resident(name, gl::read_write);
        if (!was_resident) gl.make_non_resident(name);
    }

    // Of the ways to tell GL of a write to a texture, copying one texel onto itself is the
    // cheapest.
    void touch_texture(const GL& gl) const {
        if (!spec_.pays_to_work_around(Fault::texture_read_back) || !gl.has_copy_image) return;
        std::optional<GLErrorTrap> trap; // A bindless handle makes GL refuse new filters.
        GLScope scope{gl};
        if (spec_.storage.format.integer() &&
            !is_complete(gl, spec_.object, true, spec_.storage.levels > 1)) {
            trap.emplace(gl);
            scope.make_complete(spec_.object, true, true);
        }
        for (unsigned level = 0; level < spec_.storage.levels; ++level)
            copy_bits(gl, spec_.object, spec_.object, {level, 0, 0, 0, {1}});
    }

    std::shared_ptr<Import> import_;
    std::shared_ptr<ProxyBuffers> proxies_;
    std::weak_ptr<Block> block_;
};

GLCUDA_END_DETAIL
