#pragma once

#include <glcuda/detail/interop/link.hpp>

GLCUDA_BEGIN_DETAIL

/// The arrays that the driver gives a registered image while it is mapped.
class RegisteredArrays final : public ImageArrays {
public:
    RegisteredArrays(const LinkSpec& spec, CUgraphicsResource registration)
        : ImageArrays{spec.placement.cuda, spec.object, spec.storage}, registration_{registration} {
    }

    CUmipmappedArray mipmap(const Attempt& attempt) override {
        CUmipmappedArray levels = nullptr;
        driver().mapped_mipmap.checked(attempt, &levels, registration_);
        return levels;
    }

    CUarray layer(unsigned index, unsigned level, const Attempt& attempt) override {
        // The driver finds a layer or a level by a 32-bit offset, and counts levels from 0.
        const bool too_far = guard::layers_past_4gib && starts_past_4gib(index, level, attempt);
        if (too_far && is_layered(object.target))
            fail(Reason::out_of_range, attempt, "layer ", index,
                 " starts past 4 GiB, where the driver ",
                 "would give another layer. Use surface() or texture(), which cover all layers, or "
                 "glcuda::copy.");
        if (too_far || (guard::base_level && storage.first_level > 0))
            return level_of(mipmap(attempt), level, attempt);
        CUarray array = nullptr;
        driver().mapped_array.checked(attempt, &array, registration_, index, level);
        return array;
    }

    void begin_turn(CUstream stream, const Attempt& attempt) override {
        objects.trim(1024 + std::size_t{4} * storage.layers * storage.levels, attempt);
        ImageArrays::begin_turn(stream, attempt);
    }

private:
    bool starts_past_4gib(unsigned index, unsigned level, const Attempt& attempt) {
        const auto past = [&](unsigned levels) {
            return index * layer_stride(storage, levels) +
                       tiled_bytes(storage, object.target, level - storage.first_level) >
                   UINT32_MAX;
        };
        if ((index == 0 && level == storage.first_level) || level >= storage.end_level() ||
            !past(storage.full_levels()))
            return false;
        return past(1) || storage.levels > 1 ||
               (object.target == gl::texture_2d_array && has_levels_between_layers(attempt));
    }

    CUgraphicsResource registration_;
};

/// Registering moves a buffer to device memory. If GL maps it in host memory, before or afterwards,
/// the two part ways.
inline bool maps_to_host_memory(unsigned flags) noexcept {
    return guard::persistent_mapping && (flags & gl::map_persistent_bit) != 0 &&
           (flags & (gl::map_read_bit | gl::client_storage_bit)) != 0;
}

/// GL's own memory, registered with the driver.
class RegisteredLink final : public Link {
public:
    RegisteredLink(const LinkSpec& spec, Backing backing, const Attempt& attempt)
        : Link{spec, std::move(backing)} {
        const Driver& cu = driver();
        const GLObject& object = spec.object;
        unsigned flags = CU_GRAPHICS_REGISTER_FLAGS_NONE;
        if (spec.access == Access::read_only) flags = CU_GRAPHICS_REGISTER_FLAGS_READ_ONLY;
        if (spec.access == Access::write_discard) flags = CU_GRAPHICS_REGISTER_FLAGS_WRITE_DISCARD;
        if (is_buffer()) {
            if (maps_to_host_memory(spec.storage.buffer_flags) &&
                host_mapping(api(), object.name) == HostMapping::persistent)
                fail(Reason::wrong_access, attempt,
                     "it is persistently mapped, with GL_MAP_READ_BIT or ",
                     "GL_CLIENT_STORAGE_BIT, and the host pointer would no longer be the buffer. ",
                     "Create it without those, or pass Fallback::if_needed.");
            host_address_ = persistent_address(api());
            registration_ =
                make_handle(cuda(), attempt, cu.register_buffer, cu.unregister, object.name, flags);
            return;
        }
        flags |= CU_GRAPHICS_REGISTER_FLAGS_SURFACE_LDST; // `copy` reads through a surface too.
        if (!is_layered(object.target) && object.target != gl::texture_3d)
            flags |= CU_GRAPHICS_REGISTER_FLAGS_TEXTURE_GATHER;
        if (guard::cube_faces && object.target == gl::texture_cube_map) mark_faces_as_written();
        registration_ = make_handle(cuda(), attempt, cu.register_image, cu.unregister, object.name,
                                    object.target, flags);
        backing_.arrays = ArraysPtr{new RegisteredArrays{spec, handle()}};
    }

    [[nodiscard]] Transport transport() const noexcept override { return Transport::registered; }
    [[nodiscard]] CUgraphicsResource handle() const noexcept override {
        return registration_.get();
    }

    void after_map(CUstream, const Attempt& attempt) override {
        std::size_t bytes = 0;
        if (is_buffer())
            driver().mapped_pointer.checked(attempt, &backing_.address, &bytes, handle());
    }

    // Storage that GL was given after the registration is mapped in host memory too.
    [[nodiscard]] bool keeps_host_pointer(unsigned flags) const noexcept override {
        return flags == spec_.storage.buffer_flags && !maps_to_host_memory(flags);
    }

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
        if (guard::mapped_unregister && registration_ && is_buffer())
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
        registration_.reset();
        Link::release_cuda_side();
    }

private:
    [[nodiscard]] void* persistent_address(const GL& gl) const {
        return (spec_.storage.buffer_flags & gl::map_persistent_bit) != 0
                   ? host_address(gl, spec_.object.name)
                   : nullptr;
    }

    // GL reads back zeros from a face that it believes was never written, whatever CUDA put there.
    void mark_faces_as_written() const {
        const Storage& storage = spec_.storage;
        const GLErrorTrap trap{api()};
        for (unsigned level = 0; level < storage.levels; ++level)
            for (unsigned face = 0; face < 6; ++face) {
                const BoundSlice target{
                    api(), gl::draw_framebuffer, spec_.object, storage.format, level, face};
                api().check_framebuffer(gl::draw_framebuffer);
            }
    }

    // Unregistering waits for the kernels that use the image objects, which the base frees next.
    CudaHandle<CUgraphicsResource> registration_;
    void* host_address_ = nullptr;
    std::atomic<std::uint64_t> exported_address_{0};
};

GLCUDA_END_DETAIL
