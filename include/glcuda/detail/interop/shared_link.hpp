#pragma once

#include <glcuda/detail/interop/import.hpp>
#include <glcuda/detail/interop/proxy_buffers.hpp>

GLCUDA_BEGIN_DETAIL

/// CUDA's memory, with a GL buffer or texture on it. An empty buffer has no import.
class SharedLink final : public Link {
public:
    SharedLink(const LinkSpec& spec, Backing backing, std::shared_ptr<Import> imported)
        : Link{spec, std::move(backing)}, import_{std::move(imported)} {
        ShareGroup& group = *spec.placement.group;
        if (import_)
            proxies_ = SharedObjects::get<ProxyBuffers>(
                {SharedObjects::proxy_buffers, key_of(&group), cuda()->id()},
                [&] { return own(group, new ProxyBuffers{spec.placement}); });
    }

    // GL would keep its own memory for queued commands, but this memory's owner may reuse it.
    ~SharedLink() override { api().finish(); }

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

    // Of all the ways that work, copying one texel onto itself is the cheapest.
    void touch_texture(const GL& gl) const {
        if (!spec_.pays_to_work_around(Fault::texture_read_back) || !gl.has_copy_image) return;
        GLScope scope{gl};
        if (spec_.storage.format.integer()) scope.make_complete(spec_.object, true, true);
        for (unsigned level = 0; level < spec_.storage.levels; ++level)
            copy_bits(gl, spec_.object, spec_.object, {level, 0, 0, 0, {1}});
    }

    std::shared_ptr<Import> import_;
    std::shared_ptr<ProxyBuffers> proxies_;
};

GLCUDA_END_DETAIL
