#pragma once

#include <glcuda/detail/core/buffer_commands.hpp>
#include <glcuda/detail/core/link.hpp>
#include <glcuda/detail/core/upload_order.hpp>

#include <thread>

GLCUDA_BEGIN_DETAIL

/// Whether GL keeps a buffer with these storage flags in host memory while it is mapped.
/// Registering moves the buffer to video memory, which parts it from that pointer.
inline bool maps_to_host_memory(unsigned flags) noexcept {
    return (flags & gl::map_persistent_bit) != 0 &&
           (flags & (gl::map_read_bit | gl::client_storage_bit)) != 0 &&
           works_around(Fault::persistent_mapping);
}

/// A GL buffer that is registered with CUDA.
///
/// Registering sets a mark on the buffer in GL, and unregistering clears it, even if another
/// registration is left. GL can lose writes or crash if it moves a marked buffer, or gives it new
/// storage. So the link registers twice, and drops the spare registration to clear the mark.
/// docs/architecture.md explains how GL places buffers.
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
            upload_order_.emplace(*spec.placement.group, spec.object);
        needs_empty_write = can_move() && spec.pays_to_work_around(Fault::system_heap);
        register_twice(attempt);
        // Such a buffer keeps its mark, so it leaves the heap now, and not in the midst of its use.
        if (needs_empty_write && is_past_4gib()) {
            take_out_of_heap(gl, name(), spec.storage.buffer_flags & gl::map_read_bit);
            rewrite_first_byte(gl, name());
        }
    }

    GLCUDA_OUTLINE ~BufferLink() override { spec.placement.group->note_unregistered(spec.object); }

    GLCUDA_OUTLINE void prepare(bool, const Attempt& attempt) override {
        if (!handle_) register_twice(attempt);
    }

    // The address changes when glBufferData has given the buffer new storage of the same size.
    void after_map(CUstream, const Attempt& attempt) override {
        driver().mapped_pointer.check(find_memory(), attempt);
    }

    // A map fails with OUT_OF_MEMORY if glBufferData has put a buffer in host memory. It can fail
    // with INVALID_VALUE if a write by pointer has put one in the system heap. The driver does not
    // say which buffer it refused, but registering that buffer fails with the same error.
    GLCUDA_OUTLINE bool recover(CUresult failure, bool map_stopped_here,
                                const Attempt& attempt) override {
        const bool is_on_host = failure == CUDA_ERROR_OUT_OF_MEMORY;
        if ((!is_on_host && failure != CUDA_ERROR_INVALID_VALUE) || allows(gl::map_persistent_bit))
            return false;
        if (register_on_trial() != failure) {
            renew_mark();
            return false;
        }
        spare_.reset();
        if (!is_on_host) handle_.reset();
        else if (map_stopped_here) discard_registration();
        // A new registration moves the buffer to video memory, which also makes an old one valid
        // again, unless a failed map has ruined it.
        register_twice(attempt);
        return true;
    }

    /// Sets the mark again, after the end of some other registration has cleared it.
    GLCUDA_OUTLINE void renew_mark() {
        if (!spare_) return;
        spare_.reset();
        try_to_register(spare_);
    }

    // GL changes a byte of the buffer that has the name now, and then puts it back. The
    // registration sees the change only if it is of that same buffer. CUDA writes nothing.
    GLCUDA_OUTLINE std::optional<bool> has_same_object(const GL& gl,
                                                       const Attempt& attempt) override {
        unsigned char before = 0, after = 0;
        if (spec.access == Access::write_discard || !read_briefly(before, attempt))
            return std::nullopt;
        const auto changed = static_cast<unsigned char>(~before);
        const GLErrorTrap trap{gl};
        bool was_read = false;
        {
            const GLName probe = make_buffer(gl, 1, &changed, gl::dynamic_copy);
            const SavedByte saved{gl, name()};
            copy_bytes(gl, probe.get(), name(), 1);
            was_read = read_briefly(after, attempt);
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

    /// Whether the link must be made anew, although the storage looks the same.
    [[nodiscard]] bool is_outdated(const GL& gl) const {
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
        if (!handle_) spare_.reset();
    }

private:
    [[nodiscard]] unsigned name() const noexcept { return spec.object.name; }
    [[nodiscard]] bool allows(unsigned flag) const noexcept {
        return (spec.storage.buffer_flags & flag) != 0;
    }

    /// Whether glBufferData or glMapBuffer can make GL move the buffer. Storage that glBufferData
    /// made has both of these flags.
    [[nodiscard]] bool can_move() const noexcept {
        return allows(gl::map_read_bit | gl::map_write_bit) && !allows(gl::map_persistent_bit);
    }

    /// GL may cut such a buffer off at 4 GiB when it copies it to the host, unless it is marked.
    [[nodiscard]] bool is_past_4gib() const noexcept { return spec.storage.bytes > UINT32_MAX; }

    CUresult find_memory() {
        std::size_t bytes = 0;
        return driver().mapped_pointer(&backing.address, &bytes, handle());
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
        const CUresult result = driver().register_buffer(&made, name(), access_flags());
        if (result == CUDA_SUCCESS) take(owner, made);
        return result;
    }

    [[nodiscard]] GLCUDA_OUTLINE CUresult register_on_trial() const {
        CudaHandle<CUgraphicsResource> trial;
        return try_to_register(trial);
    }

    /// If it fails, it has set no mark, so that the buffer can safely be moved.
    GLCUDA_OUTLINE CUresult try_to_register_twice() {
        CudaHandle<CUgraphicsResource> first;
        CUresult result = handle_ ? CUDA_SUCCESS : try_to_register(first);
        if (result == CUDA_SUCCESS && !spare_ && !allows(gl::map_persistent_bit))
            result = try_to_register(spare_);
        if (result == CUDA_SUCCESS && first) handle_ = std::move(first);
        return result;
    }

    GLCUDA_OUTLINE void register_twice(const Attempt& attempt) {
        CUresult result = try_to_register_twice();
        // The driver refuses some small buffers in the system heap.
        if (result == CUDA_ERROR_INVALID_VALUE && can_move() &&
            works_around(Fault::buffer_on_host)) {
            take_out_of_heap(api(), name(), spec.storage.buffer_flags);
            result = try_to_register_twice();
        }
        // A few writes by the GPU bring back a buffer that GL has moved to host memory.
        for (int tries = 0;
             result == CUDA_ERROR_OUT_OF_MEMORY && tries < 8 && works_around(Fault::buffer_on_host);
             ++tries) {
            rewrite_first_byte(api(), name());
            api().finish();
            result = try_to_register_twice();
        }
        if (result != CUDA_SUCCESS && allows(gl::sparse_storage_bit))
            fail(result, Reason::cuda_failure, attempt,
                 "it has sparse storage, which the driver refuses to register. Use an ordinary "
                 "buffer, or pass Fallback::if_needed.");
        driver().register_buffer.check(result, attempt);
        if (can_move() && !is_past_4gib() && spec.pays_to_work_around(Fault::replaced_for_reading))
            spare_.reset();
    }

    // After a failed map, any call on the registration crashes once it reaches GL. On a thread with
    // no GL context, unregistering fails before that point, and still frees the old storage.
    GLCUDA_OUTLINE void discard_registration() {
        std::thread{[this, ruined = handle_.release()] {
            cuda()->clean_up([&] { driver().unregister(ruined); });
        }}.join();
    }

    /// Maps the buffer in a stream of its own, and blocks to read its first byte. Returns false if
    /// the driver refuses.
    GLCUDA_OUTLINE bool read_briefly(unsigned char& first_byte, const Attempt& attempt) {
        const Driver& cu = driver();
        CUgraphicsResource own = handle();
        if (own == nullptr) return false;
        const auto stream = make_stream(cuda(), attempt);
        const CUresult result = cu.map(1, &own, stream.get());
        if (result == CUDA_ERROR_OUT_OF_MEMORY) discard_registration();
        if (result != CUDA_SUCCESS) return false;
        const bool is_done =
            find_memory() == CUDA_SUCCESS &&
            cu.copy_to_host(&first_byte, backing.address, 1, stream.get()) == CUDA_SUCCESS &&
            cu.stream_synchronize(stream.get()) == CUDA_SUCCESS;
        // A registration that stays mapped can never be freed, so this is worth a second try.
        if (cu.unmap(1, &own, stream.get()) != CUDA_SUCCESS)
            cu.unmap.checked(attempt, 1, &own, stream.get());
        return is_done;
    }

    std::optional<UploadOrder> upload_order_;
    CudaHandle<CUgraphicsResource> spare_; ///< It is never mapped. Null if the mark is cleared.
    void* host_address_ = nullptr;
};

GLCUDA_END_DETAIL
