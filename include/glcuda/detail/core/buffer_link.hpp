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

/// A GL buffer that is registered with CUDA.
///
/// Registering sets a mark on the buffer in GL, and unregistering clears it, even if another
/// registration is left. A marked buffer in video memory is as quick as can be. But if GL moves a
/// marked buffer there from host memory, it later loses writes or crashes. So the link has a spare
/// registration, which it drops to clear the mark whenever the buffer may be in host memory.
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
            texture_ = attach_to_texture(gl, name());
        register_anew(attempt);
    }

    GLCUDA_OUTLINE ~BufferLink() override { spec.placement.group->note_unregistered(spec.object); }

    GLCUDA_OUTLINE void prepare(bool, const Attempt& attempt) override {
        if (!handle_) register_anew(attempt);
    }

    // New storage from glBufferData may be in the heap, so `after_unmap` clears the mark. If the
    // next map finds that same storage, a pending upload could overwrite CUDA's work. That map is
    // therefore undone, and the buffer is registered anew and mapped again.
    void after_map(CUstream, const Attempt& attempt) override {
        const CUdeviceptr address = backing.address;
        const unsigned long long allocation = allocation_;
        driver().mapped_pointer.check(find_memory(), attempt);
        has_new_storage_ = backing.address != address || allocation_ != allocation;
        must_map_again = !has_new_storage_ && !is_marked() && !stays_unmarked();
    }

    GLCUDA_OUTLINE void after_unmap() override {
        if (std::exchange(must_map_again, false)) unregister();
        if (std::exchange(has_new_storage_, false) && may_be_in_heap() && !is_past_4gib())
            spare_.reset();
    }

    // glBufferData can put a buffer's new storage in host memory. The driver then fails to map it.
    GLCUDA_OUTLINE bool recover(bool map_stopped_here, const Attempt& attempt) override {
        if (allows(gl::map_persistent_bit)) return false;
        if (!is_in_host_memory()) {
            renew_mark();
            return false;
        }
        spare_.reset();
        if (map_stopped_here) discard_registration();
        // A new registration moves the buffer to video memory, which also makes an old one valid
        // again, unless a failed map has ruined it.
        register_twice(attempt);
        spare_.reset();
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

    /// Says that something outside keeps this link, and points to its present memory.
    void note_export() {
        if (spec.placement.group->is_current() && has_address())
            exported_address_ = gpu_address(api(), name());
    }

    /// Whether the link must be made anew, although the storage looks the same. When GL replaces
    /// the storage by one of the same size, the next map follows it and frees the old memory. That
    /// must not happen while the link is `exported`.
    [[nodiscard]] bool is_outdated(const GL& gl, bool exported) const {
        if (exported && !has_address()) return true;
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
        if (!handle_) spare_.reset();
    }

private:
    [[nodiscard]] unsigned name() const noexcept { return spec.object.name; }
    [[nodiscard]] bool allows(unsigned flag) const noexcept {
        return (spec.storage.buffer_flags & flag) != 0;
    }

    [[nodiscard]] bool is_marked() const noexcept {
        return spare_ || allows(gl::map_persistent_bit);
    }

    /// Whether GL may be asked for the buffer's address. See `gpu_address`.
    [[nodiscard]] bool has_address() const noexcept {
        return is_marked() && !spec.storage.is_for_reading;
    }

    /// GL may cut such a buffer off at 4 GiB when it copies it to the host, unless it is marked.
    [[nodiscard]] bool is_past_4gib() const noexcept { return spec.storage.bytes > UINT32_MAX; }

    /// GL puts a buffer that the host fills by pointer in its system heap, which CUDA can map.
    [[nodiscard]] GLCUDA_OUTLINE bool may_be_in_heap() const {
        return allows(gl::map_write_bit) && !allows(gl::map_persistent_bit) &&
               !spec.storage.is_for_reading && spec.pays_to_work_around(Fault::system_heap);
    }

    /// Any glBufferData with a GL_*_READ usage may put the buffer in host memory, and a shader's
    /// write then brings it back, with no call of glcuda's between the two.
    [[nodiscard]] GLCUDA_OUTLINE bool stays_unmarked() const {
        return spec.storage.is_for_reading && !is_past_4gib() &&
               spec.pays_to_work_around(Fault::replaced_for_reading);
    }

    /// Leaves the buffer in video memory, and marked unless it `stays_unmarked`.
    GLCUDA_OUTLINE void register_anew(const Attempt& attempt) {
        unregister();
        if (may_be_in_heap()) register_outside_heap(attempt);
        register_twice(attempt);
        if (stays_unmarked()) spare_.reset();
    }

    /// Taking a buffer out of the heap is slow, and makes the buffer's later read-backs slow too.
    /// So a buffer is left alone if GL says, during an idle mapping, that it is in video memory.
    void register_outside_heap(const Attempt& attempt) {
        const GL& gl = api();
        const auto map_idly = [&] {
            if (try_to_register(handle_) == CUDA_SUCCESS && try_to_register(spare_) == CUDA_SUCCESS)
                map_briefly(nullptr, attempt);
        };
        if (is_past_4gib()) register_twice(attempt);
        else if (says_video_memory(gl, map_idly) && handle_ && spare_) return;
        else unregister();

        const bool uploads = allows(gl::dynamic_storage_bit) && !is_past_4gib();
        if (uploads) upload_first_byte(gl, name());
        else if (!gl.es || allows(gl::map_read_bit)) {
            read_first_byte(gl, name());
            static_cast<void>(SavedByte{gl, name()}); // Makes GL do its pending upload.
        }
        register_twice(attempt);
        // A read-back leaves GL with a host copy, which a shader's write makes it give up. GL would
        // otherwise refresh that copy at every mapping, or past 4 GiB leave it stale.
        if (!uploads && gl.has_dsa && spec.storage.bytes >= 4) write_as_shader(gl, name());
        if (!is_past_4gib()) map_briefly(nullptr, attempt); // For `after_map` to compare with.
    }

    GLCUDA_OUTLINE void unregister() noexcept {
        spare_.reset();
        handle_.reset();
    }

    GLCUDA_OUTLINE void register_twice(const Attempt& attempt) {
        if (!handle_) register_buffer(handle_, attempt);
        if (!is_marked()) register_buffer(spare_, attempt);
    }

    /// Notes the mapped buffer's address, and CUDA's id of its allocation. New storage often gets
    /// the old address, so only the id shows for certain that the storage has been replaced.
    CUresult find_memory() {
        std::size_t bytes = 0;
        const CUresult result = driver().mapped_pointer(&backing.address, &bytes, handle());
        if (result == CUDA_SUCCESS)
            driver().pointer_attribute(&allocation_, CU_POINTER_ATTRIBUTE_BUFFER_ID,
                                       backing.address);
        return result;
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
        const bool is_done =
            find_memory() == CUDA_SUCCESS &&
            (first_byte == nullptr ||
             (cu.copy_to_host(first_byte, backing.address, 1, stream.get()) == CUDA_SUCCESS &&
              cu.stream_synchronize(stream.get()) == CUDA_SUCCESS));
        // A registration that stays mapped can never be freed, so this is worth a second try.
        if (cu.unmap(1, &own, stream.get()) != CUDA_SUCCESS)
            cu.unmap.checked(attempt, 1, &own, stream.get());
        return is_done;
    }

    GLName texture_;                       ///< It keeps the buffer's uploads in order.
    CudaHandle<CUgraphicsResource> spare_; ///< It is never mapped.
    unsigned long long allocation_ = 0;    ///< CUDA's id of the memory that was last mapped.
    bool has_new_storage_ = false;
    void* host_address_ = nullptr;
    std::atomic<std::uint64_t> exported_address_{0}; ///< GL's address, when it was last exported.
};

GLCUDA_END_DETAIL
