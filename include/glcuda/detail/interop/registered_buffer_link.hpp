#pragma once

#include <glcuda/detail/interop/registered_link.hpp>

GLCUDA_BEGIN_DETAIL

/// Registering moves a buffer to device memory. If GL maps it in host memory, before or afterwards,
/// the two part ways.
inline bool maps_to_host_memory(unsigned flags) noexcept {
    return guard::persistent_mapping && (flags & gl::map_persistent_bit) != 0 &&
           (flags & (gl::map_read_bit | gl::client_storage_bit)) != 0;
}

class RegisteredBufferLink final : public RegisteredLink {
public:
    RegisteredBufferLink(const LinkSpec& spec, Backing backing, const Attempt& attempt)
        : RegisteredLink{spec, std::move(backing)} {
        if (maps_to_host_memory(spec.storage.buffer_flags) &&
            host_mapping(api(), spec.object.name) == HostMapping::persistent)
            fail(Reason::wrong_access, attempt,
                 "it is persistently mapped, with GL_MAP_READ_BIT or ",
                 "GL_CLIENT_STORAGE_BIT, and the host pointer would no longer be the buffer. ",
                 "Create it without those, or pass Fallback::if_needed.");
        host_address_ = persistent_address(api());
        register_buffer(attempt);
        hold_back_uploads();
    }

    void after_map(CUstream, const Attempt& attempt) override {
        std::size_t bytes = 0;
        driver().mapped_pointer.checked(attempt, &backing_.address, &bytes, handle());
    }

    // Storage that GL was given after the registration is mapped in host memory too.
    [[nodiscard]] bool keeps_host_pointer(unsigned flags) const noexcept override {
        return flags == spec_.storage.buffer_flags && !maps_to_host_memory(flags);
    }

    void after_unmap() override { hold_back_uploads(); }

    // When GL replaces a buffer's storage by one of the same size, the next map follows it and
    // frees the old memory. A link that a tensor holds must not be mapped again then.
    [[nodiscard]] bool is_outdated(const GL& gl, bool exported) const override {
        if (guard::moved_under_export && exported && exported_address_ != 0 &&
            exported_address_ != gpu_address(gl, spec_.object.name))
            return true;
        const void* now = persistent_address(gl);
        return guard::persistent_mapping && now != nullptr && now != host_address_;
    }

    void note_export() override {
        if (spec_.placement.group->is_current())
            exported_address_ = gpu_address(api(), spec_.object.name);
    }

    // Unregistering a buffer that GL has mapped in host memory makes GL crash when its context is
    // destroyed. So that waits until it is unmapped or deleted.
    [[nodiscard]] bool can_release_here() const noexcept override {
        bool can = true;
        if (guard::mapped_unregister && registration_)
            report_failure_of([&] {
                const GL& gl = api();
                const unsigned name = spec_.object.name;
                const HostMapping mapping =
                    exists(gl, spec_.object) ? host_mapping(gl, name) : HostMapping::none;
                can = mapping == HostMapping::none ||
                      (mapping == HostMapping::persistent &&
                       keeps_host_pointer(query_buffer(gl, name, {}).buffer_flags));
            });
        return can;
    }

    void release_cuda_side() noexcept override {
        if (!can_unregister_here(*cuda())) return;
        // GL cannot be asked about the buffer from here. A hand-over ends any mapping of it.
        if (registration_ && maps_to_host_memory(spec_.storage.buffer_flags))
            cuda()->clean_up([this] {
                const auto stream = make_stream(cuda(), {"unregister", subject});
                CUgraphicsResource own = handle();
                if (driver().map(1, &own, stream.get()) == CUDA_SUCCESS)
                    call_or_report(driver().unmap, 1U, &own, stream.get());
            });
        RegisteredLink::release_cuda_side();
    }

private:
    // GL moves a buffer that the host has been writing and reading to host memory, and the driver
    // then says that it is out of memory. A few writes by the GPU bring it back.
    void register_buffer(const Attempt& attempt) {
        const unsigned flags = access_flags();
        const Driver& cu = driver();
        if (!backing_.name) api().finish(); // Registering may lose an upload that is under way.
        CUgraphicsResource made = nullptr;
        CUresult result = cu.register_buffer(&made, spec_.object.name, flags);
        for (int tries = 0;
             guard::buffer_on_host && result == CUDA_ERROR_OUT_OF_MEMORY && tries < 8; ++tries) {
            copy_first_byte(api(), true);
            api().finish();
            result = cu.register_buffer(&made, spec_.object.name, flags);
        }
        if (result != CUDA_SUCCESS) fail_call(cu.register_buffer.name, result, attempt);
        registration_ = {made, {cuda(), &cu.unregister}};
    }

    // GL uploads at once to a buffer that none of its own pending commands use. So glBufferSubData
    // and glBufferData would overtake CUDA's work, and the move that registering starts. Making the
    // buffer resident for a moment would do too, with no GPU work, but it can crash on one that was
    // read back.
    void hold_back_uploads() {
        const unsigned flags = spec_.storage.buffer_flags;
        if (!guard::unordered_upload || backing_.name) return;
        const GL& gl = api();
        const bool takes_uploads = !gl.has_storage_flags || (flags & gl::dynamic_storage_bit) != 0;
        if (takes_uploads && exists(gl, spec_.object)) copy_first_byte(gl, false);
    }

    /// Has the GPU use the buffer, which stays as it is.
    void copy_first_byte(const GL& gl, bool and_back) {
        if (!one_byte_) one_byte_ = make_buffer(gl, 1, nullptr, gl::dynamic_copy);
        copy_byte(gl, spec_.object.name, one_byte_.get());
        if (and_back) copy_byte(gl, one_byte_.get(), spec_.object.name);
    }

    [[nodiscard]] void* persistent_address(const GL& gl) const {
        return (spec_.storage.buffer_flags & gl::map_persistent_bit) != 0
                   ? host_address(gl, spec_.object.name)
                   : nullptr;
    }

    GLName one_byte_;
    void* host_address_ = nullptr;
    std::atomic<std::uint64_t> exported_address_{0};
};

GLCUDA_END_DETAIL
