#pragma once

#include <glcuda/detail/base/thread.hpp>
#include <glcuda/detail/gl/buffer_mover.hpp>
#include <glcuda/detail/interop/registered_link.hpp>

GLCUDA_BEGIN_DETAIL

/// Registering moves a buffer to device memory. If GL maps it in host memory, before or afterwards,
/// the two part ways.
inline bool maps_to_host_memory(unsigned flags) noexcept {
    return works_around(Fault::persistent_mapping) && (flags & gl::map_persistent_bit) != 0 &&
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
        if (works_around(Fault::system_heap) && !backing_.name && allows(gl::map_write_bit) &&
            !is_persistent() && host_mapping(api(), spec.object.name) == HostMapping::none)
            register_and_locate(attempt);
        else registration_ = register_buffer(attempt);
        hold_back_uploads();
    }

    // The driver maps a copy of a buffer in GL's system heap. That is slow, and the mapping in
    // which GL moves the buffer out loses CUDA's writes. So an empty one goes first.
    void before_map(const Attempt& attempt) override {
        if (!registration_) registration_ = register_buffer(attempt); // `recover` failed to.
        if (!in_heap_) return;
        mover_.leave_system_heap(api(), allows(gl::dynamic_storage_bit));
        const CUresult result = hand_over_idly(attempt);
        if (result != CUDA_SUCCESS &&
            !(result == CUDA_ERROR_OUT_OF_MEMORY && recover(true, attempt)))
            fail_call(driver().map.name, result, attempt);
        in_heap_ = false;
    }

    // glBufferData puts the new storage of a buffer that the host reads in host memory. The driver
    // then fails to map it, and that registration crashes any later call that reaches GL. From a
    // thread with no GL context, unregistering fails before that, but does free the old storage.
    bool recover(bool first, const Attempt& attempt) override {
        if (is_persistent() || !is_on_host()) return false;
        if (first)
            on_new_thread([this, ruined = registration_.release()] {
                cuda()->clean_up([&] { driver().unregister(ruined); });
            });
        auto made = register_buffer(attempt); // Which brings it back for the old one too.
        if (first) registration_ = std::move(made);
        return true;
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
    [[nodiscard]] bool is_outdated(const GL& gl, bool exported, const Attempt& attempt) override {
        if (exported && exported_address_ != 0 &&
            exported_address_ != gpu_address(gl, spec_.object.name)) {
            if (works_around(Fault::fixed_on_host) && is_on_host())
                mover_.replace_storage(gl, spec_.storage.bytes, attempt);
            return true;
        }
        const void* now = persistent_address(gl);
        return works_around(Fault::persistent_mapping) && now != nullptr && now != host_address_;
    }

    void note_export() override {
        if (spec_.placement.group->is_current())
            exported_address_ = gpu_address(api(), spec_.object.name);
    }

    // Unregistering a buffer that GL has mapped in host memory makes GL crash when its context is
    // destroyed. So that waits until it is unmapped or deleted.
    [[nodiscard]] bool can_release_here() const noexcept override {
        bool can = true;
        if (works_around(Fault::mapped_unregister) && registration_)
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
            cuda()->clean_up([this] { hand_over_idly({"unregister", subject}); });
        RegisteredLink::release_cuda_side();
    }

private:
    /// Maps and unmaps. The result is that of the map.
    CUresult hand_over_idly(const Attempt& attempt) const {
        const auto stream = make_stream(cuda(), attempt);
        CUgraphicsResource own = handle();
        const CUresult result = driver().map(1, &own, stream.get());
        if (result == CUDA_SUCCESS) call_or_report(driver().unmap, 1U, &own, stream.get());
        return result;
    }

    CUresult try_to_register(CudaHandle<CUgraphicsResource>& made) const {
        CUgraphicsResource own = nullptr;
        const CUresult result = driver().register_buffer(&own, spec_.object.name, access_flags());
        if (result == CUDA_SUCCESS) made = {own, {cuda(), &driver().unregister}};
        return result;
    }

    // Of a buffer in host memory, the driver says that it is out of memory.
    [[nodiscard]] bool is_on_host() const {
        CudaHandle<CUgraphicsResource> trial;
        return try_to_register(trial) == CUDA_ERROR_OUT_OF_MEMORY;
    }

    CudaHandle<CUgraphicsResource> register_buffer(const Attempt& attempt) {
        if (!backing_.name) api().finish(); // Registering may lose an upload that is under way.
        CudaHandle<CUgraphicsResource> made;
        CUresult result = try_to_register(made);
        for (int tries = 0;
             works_around(Fault::buffer_on_host) && result == CUDA_ERROR_OUT_OF_MEMORY && tries < 8;
             ++tries) {
            mover_.write_by_gpu(api());
            result = try_to_register(made);
        }
        if (result != CUDA_SUCCESS) fail_call(driver().register_buffer.name, result, attempt);
        return made;
    }

    // Registering makes GL speak only of a buffer that it has yet to place. A copy does so for the
    // rest, but makes GL readier to move them to the host, which cuts them off at 4 GiB.
    void register_and_locate(const Attempt& attempt) {
        const GL& gl = api();
        in_heap_ =
            mover_.may_be_in_system_heap(gl, [&] { registration_ = register_buffer(attempt); });
        if (!in_heap_ || spec_.storage.bytes >> 32U != 0) return;
        registration_.reset();
        in_heap_ = mover_.may_be_in_system_heap(gl, [&] { mover_.make_busy(gl); });
        registration_ = register_buffer(attempt);
    }

    // GL uploads at once to a buffer that none of its own pending commands use. So glBufferSubData
    // and glBufferData would overtake CUDA's work, and the move that registering starts. Making the
    // buffer resident for a moment would do too, with no GPU work, but it can crash on one that was
    // read back.
    void hold_back_uploads() {
        if (!works_around(Fault::unordered_upload) || backing_.name ||
            !allows(gl::dynamic_storage_bit))
            return;
        const GL& gl = api();
        if (exists(gl, spec_.object)) mover_.make_busy(gl);
    }

    /// Where GL tells no storage flags, they are 0, and everything is allowed.
    [[nodiscard]] bool allows(unsigned flag) const noexcept {
        return !has_flags_ || (spec_.storage.buffer_flags & flag) != 0;
    }

    [[nodiscard]] bool is_persistent() const noexcept {
        return (spec_.storage.buffer_flags & gl::map_persistent_bit) != 0;
    }

    [[nodiscard]] void* persistent_address(const GL& gl) const {
        return is_persistent() ? host_address(gl, spec_.object.name) : nullptr;
    }

    BufferMover mover_{spec_.object.name};
    bool has_flags_ = api().has_storage_flags;
    bool in_heap_ = false; ///< Or it may be.
    void* host_address_ = nullptr;
    std::atomic<std::uint64_t> exported_address_{0};
};

GLCUDA_END_DETAIL
