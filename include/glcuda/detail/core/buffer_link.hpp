#pragma once

#include <glcuda/detail/interop/registered_link.hpp>
#include <thread>

GLCUDA_BEGIN_DETAIL

/// Whether GL keeps a buffer with these storage flags in host memory while it is mapped.
/// Registering moves the buffer to video memory, which parts it from that pointer.
inline bool maps_to_host_memory(unsigned flags) {
    return works_around(Fault::persistent_mapping) && (flags & gl::map_persistent_bit) != 0 &&
           (flags & (gl::map_read_bit | gl::client_storage_bit)) != 0;
}

/// A GL buffer that is registered with CUDA. Most of this class keeps the buffer in video memory
/// and its uploads in order; docs/architecture.md explains how GL places buffers.
class RegisteredBufferLink final : public RegisteredLink {
public:
    RegisteredBufferLink(const LinkSpec& spec, const Attempt& attempt) : RegisteredLink{spec, {}} {
        const GL& gl = api();
        const HostMapping mapping = host_mapping(gl, name());
        if (maps_to_host_memory(spec.storage.buffer_flags) && mapping == HostMapping::persistent)
            fail(
                Reason::wrong_access, attempt,
                "it is persistently mapped, with GL_MAP_READ_BIT or GL_CLIENT_STORAGE_BIT, and the "
                "host pointer would no longer be the buffer. Create it without those, or pass ",
                fallback_name(), ".");
        host_address_ = persistent_address(gl);

        BufferSteering steering{gl};
        CudaHandle<CUgraphicsResource> while_settling;
        if (mapping == HostMapping::none && may_be_in_heap()) {
            // GL may cut a buffer off at 4 GiB when it makes a host copy, unless it is registered.
            if (spec.storage.bytes > UINT32_MAX) while_settling = register_buffer(attempt);
            if (allows(gl::dynamic_storage_bit) && !while_settling)
                steering.upload_first_byte(name());
            else if (!gl.es || allows(gl::map_read_bit)) steering.read_first_byte(name());
        }
        registration_ = register_buffer(attempt);
        if (needs_uploads_held()) steering.hold_uploads(name()); // Registering may start a move.
    }

    void before_map(BufferSteering&, const Attempt& attempt) override {
        if (!registration_) registration_ = register_buffer(attempt); // `recover` failed to.
    }

    // glBufferData can put a buffer's new storage in host memory. The driver then fails to map it.
    bool recover(bool map_stopped_here, const Attempt& attempt) override {
        if (is_persistent() || !is_in_host_memory()) return false;
        if (map_stopped_here) discard_registration();
        // A new registration moves the buffer to video memory, which also makes an old one valid
        // again, unless a failed map has ruined it.
        auto made = register_buffer(attempt);
        if (map_stopped_here) registration_ = std::move(made);
        return true;
    }

    // After such a failure, any call on the registration crashes once it reaches GL. On a thread
    // with no GL context, unregistering fails before that point, and still frees the old storage.
    void discard_registration() override {
        CUgraphicsResource ruined = registration_.release();
        std::thread{[this, ruined] {
            cuda()->clean_up([&] { driver().unregister(ruined); });
        }}.join();
    }

    void after_map(CUstream, const Attempt& attempt) override {

        std::size_t bytes = 0;
        driver().mapped_pointer.checked(attempt, &backing_.address, &bytes, handle());
    }

    void after_unmap(BufferSteering& steering) override {
        if (needs_uploads_held() && exists(api(), spec_.object)) steering.hold_uploads(name());
    }

    // Storage that GL was given after the registration is mapped in host memory too.
    [[nodiscard]] bool keeps_host_pointer(unsigned flags) const override {
        return flags == spec_.storage.buffer_flags && !maps_to_host_memory(flags);
    }

    // When GL replaces a buffer's storage by one of the same size, the next map follows it and
    // frees the old memory. If a tensor still points to that memory, it needs a new link.
    [[nodiscard]] bool is_outdated(const GL& gl, bool exported, const Attempt& attempt) override {
        if (exported && exported_address_ != 0 && exported_address_ != gpu_address(gl, name())) {
            note_new_address(attempt);
            return true;
        }
        const void* now = persistent_address(gl);
        return now != nullptr && now != host_address_ && works_around(Fault::persistent_mapping);
    }

    // Asking for the address has fixed the storage wherever it is.
    void note_new_address(const Attempt& attempt) override {
        if (works_around(Fault::fixed_on_host) && is_in_host_memory())
            BufferSteering{api()}.replace_storage(name(), spec_.storage.bytes, attempt);
    }

    void note_export() override {
        if (spec_.placement.group->is_current()) exported_address_ = gpu_address(api(), name());
    }

    // The release waits until GL no longer has the buffer mapped in host memory.
    [[nodiscard]] bool can_release_now() const noexcept override {
        bool can = true;
        report_failure_of([&] {
            const GL& gl = api();
            if (!registration_ || !works_around(Fault::mapped_unregister) ||
                !exists(gl, spec_.object))
                return;
            const HostMapping mapping = host_mapping(gl, name());
            can = mapping == HostMapping::none ||
                  (mapping == HostMapping::persistent &&
                   keeps_host_pointer(query_buffer(gl, name(), {}).buffer_flags));
        });
        return can;
    }

    // An unrelated context cannot ask whether the buffer is mapped. One that is made to stay mapped
    // in host memory is therefore left for its own share group.
    void release_cuda_side() noexcept override {
        if (!maps_to_host_memory(spec_.storage.buffer_flags)) RegisteredLink::release_cuda_side();
    }

private:
    [[nodiscard]] unsigned name() const noexcept { return spec_.object.name; }

    CUresult try_to_register(CudaHandle<CUgraphicsResource>& made) const {
        CUgraphicsResource own = nullptr;
        const CUresult result = driver().register_buffer(&own, name(), access_flags());
        if (result == CUDA_SUCCESS) made = {own, {cuda(), &driver().unregister}};
        return result;
    }

    // Of a buffer in host memory, the driver says that it is out of memory.
    [[nodiscard]] bool is_in_host_memory() const {
        CudaHandle<CUgraphicsResource> trial;
        return try_to_register(trial) == CUDA_ERROR_OUT_OF_MEMORY;
    }

    [[nodiscard]] CudaHandle<CUgraphicsResource> register_buffer(const Attempt& attempt) const {
        CudaHandle<CUgraphicsResource> made;
        CUresult result = try_to_register(made);
        const int most_tries = works_around(Fault::buffer_on_host) ? 8 : 0;
        for (int tries = 0; result == CUDA_ERROR_OUT_OF_MEMORY && tries < most_tries; ++tries) {
            BufferSteering{api()}.write_by_gpu(name());
            result = try_to_register(made);
        }
        if (result != CUDA_SUCCESS && (spec_.storage.buffer_flags & gl::sparse_storage_bit) != 0)
            fail(Reason::cuda_failure, attempt,
                 {"it has sparse storage, which the driver refuses to register. Use an ordinary "
                  "buffer, or pass ",
                  fallback_name(), "."},
                 result);
        if (result != CUDA_SUCCESS) fail_call(driver().register_buffer.name, result, attempt);
        return made;
    }

    /// The first read-back of a buffer that was filled by pointer leaves GL with an upload to make.
    /// If a map sets it off, it lands on top of CUDA's writes. GL cannot be asked how a buffer was
    /// filled. Only the GL_*_READ usages are free of this.
    [[nodiscard]] bool may_be_in_heap() const {
        const std::int64_t usage = buffer_parameter(api(), name(), gl::buffer_usage);
        // The host may write to a persistent buffer at any time, and never touches glcuda's own.
        return !spec_.is_scratch && !is_persistent() && allows(gl::map_write_bit) &&
               usage != gl::stream_read && usage != gl::static_read && usage != gl::dynamic_read &&
               spec_.pays_to_work_around(Fault::system_heap);
    }

    [[nodiscard]] bool needs_uploads_held() const {
        return !spec_.is_scratch && allows(gl::dynamic_storage_bit) &&
               works_around(Fault::unordered_upload);
    }

    /// A context without storage flags has only mutable buffers, which allow everything.
    [[nodiscard]] bool allows(unsigned flag) const noexcept {
        return !has_flags_ || (spec_.storage.buffer_flags & flag) != 0;
    }

    [[nodiscard]] bool is_persistent() const noexcept {
        return (spec_.storage.buffer_flags & gl::map_persistent_bit) != 0;
    }

    [[nodiscard]] void* persistent_address(const GL& gl) const {
        return is_persistent() ? host_address(gl, name()) : nullptr;
    }

    bool has_flags_ = api().has_storage_flags;
    void* host_address_ = nullptr;
    std::atomic<std::uint64_t> exported_address_{0}; ///< GL's address, when a tensor was last made.
};

GLCUDA_END_DETAIL
