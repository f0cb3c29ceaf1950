#pragma once

#include <glcuda/detail/core/buffer_commands.hpp>
#include <glcuda/detail/core/link.hpp>

#include <thread>

GLCUDA_BEGIN_DETAIL

/// Whether GL keeps a buffer with these storage flags in host memory while it is mapped.
/// Registering moves the buffer to video memory, which parts it from that pointer.
inline bool maps_to_host_memory(unsigned flags) noexcept {
    return (flags & gl::map_persistent_bit) != 0 &&
           (flags & (gl::map_read_bit | gl::client_storage_bit)) != 0 &&
           works_around(Fault::persistent_mapping);
}

/// A GL buffer that is registered with CUDA. Most of this class keeps the buffer in video memory
/// and its uploads in order; docs/architecture.md explains how GL places buffers.
class BufferLink final : public Registration {
public:
    GLCUDA_OUTLINE BufferLink(const LinkSpec& of, const Attempt& attempt) : Registration{of} {
        const GL& gl = api();
        const HostMapping mapping = host_mapping(gl, name());
        if (maps_to_host_memory(spec.storage.buffer_flags) && mapping == HostMapping::persistent)
            fail(Reason::wrong_access, attempt,
                 "it is persistently mapped, with GL_MAP_READ_BIT or GL_CLIENT_STORAGE_BIT, and "
                 "the host pointer would no longer be the buffer. Create it without those, or pass "
                 "Fallback::if_needed.");
        host_address_ = persistent_address(gl);

        if (allows(gl::dynamic_storage_bit) && works_around(Fault::unordered_upload))
            texture_ = attach_to_texture(gl, name());
        if (mapping == HostMapping::none && may_be_in_heap()) register_outside_heap(attempt);
        else register_buffer(handle_, attempt);
    }

    GLCUDA_OUTLINE ~BufferLink() override = default;

    GLCUDA_OUTLINE void prepare(bool, const Attempt& attempt) override {
        // There is no registration after `unregister`, or if `recover` has failed.
        if (!handle_) register_buffer(handle_, attempt);
    }

    void after_map(CUstream, const Attempt& attempt) override {
        std::size_t bytes = 0;
        driver().mapped_pointer.checked(attempt, &backing.address, &bytes, handle());
    }

    // glBufferData can put a buffer's new storage in host memory. The driver then fails to map it.
    GLCUDA_OUTLINE bool recover(bool map_stopped_here, const Attempt& attempt) override {
        if (allows(gl::map_persistent_bit) || !is_in_host_memory()) return false;
        if (map_stopped_here) discard_registration();
        // A new registration moves the buffer to video memory, which also makes an old one valid
        // again, unless a failed map has ruined it.
        CudaHandle<CUgraphicsResource> spare;
        register_buffer(map_stopped_here ? handle_ : spare, attempt);
        return true;
    }

    // GL changes a byte of the buffer that has the name now, and then puts it back. The
    // registration sees the change only if it is of that same buffer. CUDA writes nothing.
    GLCUDA_OUTLINE std::optional<bool> has_same_object(const GL& gl,
                                                       const Attempt& attempt) override {
        unsigned char before = 0, after = 0;
        if (spec.access == Access::write_discard || !map_briefly(&before, attempt))
            return std::nullopt;
        const auto changed = static_cast<unsigned char>(~before);
        const GLErrorTrap trap{gl};
        bool was_read = false;
        {
            const GLName probe = make_buffer(gl, 1, &changed, gl::dynamic_copy);
            const SavedByte saved{gl, name()};
            copy_bytes(gl, probe.get(), name(), 1);
            was_read = map_briefly(&after, attempt);
        }
        gl.finish();
        if (!was_read) return std::nullopt;
        return after == changed;
    }

    /// Whether a persistent pointer to a buffer with these storage flags is still its memory.
    /// Storage that GL was given after the registration is mapped in host memory too.
    [[nodiscard]] bool keeps_host_pointer(unsigned flags) const noexcept {
        return flags == spec.storage.buffer_flags && !maps_to_host_memory(flags);
    }

    /// Ends the registration until the next `prepare`. The buffer stays attached to its texture.
    void unregister() noexcept { handle_.reset(); }

    /// Says that something outside keeps this link, and points to its present memory.
    void note_export() {
        if (spec.placement.group->is_current() && !spec.storage.is_for_reading)
            exported_address_ = gpu_address(api(), name());
    }

    /// Whether the link must be made anew, although the storage looks the same. When GL replaces
    /// the storage by one of the same size, the next map follows it and frees the old memory. That
    /// must not happen while the link is `exported`.
    [[nodiscard]] bool is_outdated(const GL& gl, bool exported) const {
        if (exported && spec.storage.is_for_reading) return true;
        if (exported && exported_address_ != 0 && exported_address_ != gpu_address(gl, name()))
            return true;
        if (!allows(gl::map_persistent_bit)) return false;
        const void* now = persistent_address(gl);
        return now != nullptr && now != host_address_ && works_around(Fault::persistent_mapping);
    }

    // The release waits until GL no longer has the buffer mapped in host memory.
    [[nodiscard]] GLCUDA_OUTLINE bool can_release_now() const noexcept override {
        const GL& gl = api();
        if (!handle_ || !works_around(Fault::mapped_unregister) || !exists(gl, spec.object))
            return true;
        const HostMapping mapping = host_mapping(gl, name());
        return mapping == HostMapping::none ||
               (mapping == HostMapping::persistent && keeps_host_pointer(buffer_flags(gl, name())));
    }

    // An unrelated context cannot ask whether the buffer is mapped. One that is made to stay mapped
    // in host memory is therefore left for its own share group.
    GLCUDA_OUTLINE void release_cuda_side() noexcept override {
        if (!maps_to_host_memory(spec.storage.buffer_flags)) Registration::release_cuda_side();
    }

private:
    [[nodiscard]] unsigned name() const noexcept { return spec.object.name; }
    [[nodiscard]] bool allows(unsigned flag) const noexcept {
        return (spec.storage.buffer_flags & flag) != 0;
    }

    /// The first read-back of a buffer that was filled by pointer leaves GL with an upload to make.
    /// If a map sets it off, it lands on top of CUDA's writes. Only the GL_*_READ usages are free
    /// of this.
    [[nodiscard]] GLCUDA_OUTLINE bool may_be_in_heap() const {
        // The host may write to a persistent buffer at any time.
        return allows(gl::map_write_bit) && !allows(gl::map_persistent_bit) &&
               !spec.storage.is_for_reading && spec.pays_to_work_around(Fault::system_heap);
    }

    /// Taking a buffer out of the heap is slow, and makes the buffer's later read-backs slow too.
    /// So a buffer is left alone if GL says, during an idle mapping, that it is in video memory.
    void register_outside_heap(const Attempt& attempt) {
        const GL& gl = api();
        const bool is_past_4gib = spec.storage.bytes > UINT32_MAX;
        const auto map_idly = [&] {
            if (try_to_register(handle_) == CUDA_SUCCESS) map_briefly(nullptr, attempt);
        };
        if (!is_past_4gib && says_video_memory(gl, map_idly) && handle_) return;
        handle_.reset();

        // GL may cut a buffer off at 4 GiB when it makes a host copy, unless it is registered.
        CudaHandle<CUgraphicsResource> while_reading;
        if (is_past_4gib) register_buffer(while_reading, attempt);
        const bool uploads = allows(gl::dynamic_storage_bit) && !is_past_4gib;
        if (uploads) upload_first_byte(gl, name());
        else if (!gl.es || allows(gl::map_read_bit)) {
            read_first_byte(gl, name());
            static_cast<void>(SavedByte{gl, name()}); // Makes GL do its pending upload.
        }
        register_buffer(handle_, attempt);
        // A read-back leaves GL with a host copy, which a shader's write makes it give up. GL would
        // otherwise refresh that copy at every mapping, or past 4 GiB leave it stale.
        if (!uploads && gl.has_dsa && spec.storage.bytes >= 4) write_as_shader(gl, name());
    }

    [[nodiscard]] GLCUDA_OUTLINE void* persistent_address(const GL& gl) const {
        void* address = nullptr;
        if (!allows(gl::map_persistent_bit)) return address;
        GLScope scope{gl};
        if (!gl.has_dsa) scope.bind_buffer(gl::copy_read_buffer, name());
        if (gl.has_dsa) gl.get_named_buffer_pointer(name(), gl::buffer_map_pointer, &address);
        else gl.get_buffer_pointer(gl::copy_read_buffer, gl::buffer_map_pointer, &address);
        return address;
    }

    GLCUDA_OUTLINE CUresult try_to_register(CudaHandle<CUgraphicsResource>& owner) const {
        CUgraphicsResource made = nullptr;
        // The idle mapping must not discard the contents. In video memory, no flag saves time.
        const CUresult result =
            driver().register_buffer(&made, name(), may_be_in_heap() ? 0 : access_flags());
        if (result == CUDA_SUCCESS) take(owner, made);
        return result;
    }

    // Of a buffer in host memory, the driver says that it is out of memory.
    [[nodiscard]] GLCUDA_OUTLINE bool is_in_host_memory() const {
        CudaHandle<CUgraphicsResource> trial;
        return try_to_register(trial) == CUDA_ERROR_OUT_OF_MEMORY;
    }

    GLCUDA_OUTLINE void register_buffer(CudaHandle<CUgraphicsResource>& owner,
                                        const Attempt& attempt) const {
        CUresult result = try_to_register(owner);
        // A few writes by the GPU bring back a buffer that GL has moved to host memory.
        for (int tries = 0;
             result == CUDA_ERROR_OUT_OF_MEMORY && tries < 8 && works_around(Fault::buffer_on_host);
             ++tries) {
            static_cast<void>(SavedByte{api(), name()});
            api().finish();
            result = try_to_register(owner);
        }
        if (result != CUDA_SUCCESS && allows(gl::sparse_storage_bit))
            fail(result, Reason::cuda_failure, attempt,
                 "it has sparse storage, which the driver refuses to register. Use an ordinary "
                 "buffer, or pass Fallback::if_needed.");
        driver().register_buffer.check(result, attempt);
    }

    // After a failed map, any call on the registration crashes once it reaches GL. On a thread with
    // no GL context, unregistering fails before that point, and still frees the old storage.
    GLCUDA_OUTLINE void discard_registration() {
        std::thread{[this, ruined = handle_.release()] {
            cuda()->clean_up([&] { driver().unregister(ruined); });
        }}.join();
    }

    /// Maps the buffer in a stream of its own, and unmaps it again. Given `first_byte`, it blocks
    /// to read that. Returns false if the driver refuses.
    GLCUDA_OUTLINE bool map_briefly(unsigned char* first_byte, const Attempt& attempt) {
        const Driver& cu = driver();
        CUgraphicsResource own = handle();
        if (own == nullptr) return false;
        const auto stream = make_stream(cuda(), attempt);
        const CUresult result = cu.map(1, &own, stream.get());
        if (result == CUDA_ERROR_OUT_OF_MEMORY) discard_registration();
        if (result != CUDA_SUCCESS) return false;
        CUdeviceptr address = 0;
        std::size_t size = 0;
        const bool is_done =
            first_byte == nullptr ||
            (cu.mapped_pointer(&address, &size, own) == CUDA_SUCCESS &&
             cu.copy_to_host(first_byte, address, 1, stream.get()) == CUDA_SUCCESS &&
             cu.stream_synchronize(stream.get()) == CUDA_SUCCESS);
        // A registration that stays mapped can never be freed, so this is worth a second try.
        if (cu.unmap(1, &own, stream.get()) != CUDA_SUCCESS)
            cu.unmap.checked(attempt, 1, &own, stream.get());
        return is_done;
    }

    GLName texture_; ///< It keeps the buffer's uploads in order.
    void* host_address_ = nullptr;
    std::atomic<std::uint64_t> exported_address_{0}; ///< GL's address, when it was last exported.
};

GLCUDA_END_DETAIL
