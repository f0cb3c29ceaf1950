#pragma once

#include <glcuda/detail/common/pixels.hpp>
#include <glcuda/detail/shared/import.hpp>
#include <glcuda/detail/shared/pool.hpp>
#include <glcuda/detail/shared/proxy_buffers.hpp>

GLCUDA_BEGIN_DETAIL

/// What GL needs to put an object on CUDA's memory. An empty buffer has none of it.
struct Sharing {
    std::shared_ptr<Import> import;
    std::shared_ptr<ProxyBuffers> proxies; ///< Null for memory that is never mapped.
    std::weak_ptr<Block> block;            ///< If the memory is the pool's.
};

/// CUDA's memory, with a GL buffer or texture on it.
class SharedLink final : public Link {
public:
    SharedLink(const LinkSpec& of, Backing&& memory, const Sharing& sharing)
        : Link{of, of.placement.staged ? Transport::staged : Transport::shared},
          import_{sharing.import}, proxies_{sharing.proxies}, block_{sharing.block} {
        backing = std::move(memory);
        if (const auto block = block_.lock()) ++block->gl_users;
    }

    // GL would keep its own memory for queued commands, but this memory's owner may reuse it.
    ~SharedLink() override {
        api().finish();
        const auto block = block_.lock();
        if (block && !spec.placement.group->note_current_context()) --block->gl_users;
    }

    void prepare(bool offer, const Attempt& attempt) override {
        if (offer && proxies_) registration = proxies_->borrow(attempt);
    }

    // GL answers read-backs from a host copy until it thinks that the object was written, and it
    // cannot see CUDA write.
    void after_unmap() override {
        if (registration != nullptr) proxies_->give_back(std::exchange(registration, nullptr));
        const SharedGL& gl = spec.placement.group->gl<SharedGL>();
        if (!import_ || !exists(gl, spec.object)) return;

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
    void touch_buffer(const SharedGL& gl) const noexcept {
        if (!works_around(Fault::buffer_read_back) || !gl.has_addresses) return;
        const unsigned name = spec.object.name;
        const bool was_resident = gl.is_resident(name) != 0;
        if (was_resident) gl.make_non_resident(name);
        gl.make_resident(name, gl::read_write);
        if (!was_resident) gl.make_non_resident(name);
    }

    // Of the ways to tell GL of a write to a texture, copying one texel onto itself is the
    // cheapest.
    void touch_texture(const SharedGL& gl) const {
        if (!spec.pays_to_work_around(Fault::texture_read_back) || !gl.has_copy_image) return;
        std::optional<GLErrorTrap> trap; // A bindless handle makes GL refuse new filters.
        PixelScope scope{gl};
        if (spec.storage.format.integer() &&
            !is_complete(gl, spec.object, true, spec.storage.levels > 1)) {
            trap.emplace(gl);
            scope.make_complete(spec.object, true, true);
        }
        for (unsigned level = 0; level < spec.storage.levels; ++level)
            copy_bits(gl, spec.object, spec.object, {level, 0, 0, 0, {1}});
    }

    std::shared_ptr<Import> import_;
    std::shared_ptr<ProxyBuffers> proxies_;
    std::weak_ptr<Block> block_;
};

GLCUDA_END_DETAIL
