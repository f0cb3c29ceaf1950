#pragma once

#include <glcuda/detail/core/link.hpp>
#include <glcuda/detail/core/queries.hpp>
#include <glcuda/detail/core/tiling.hpp>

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

    GLCUDA_OUTLINE CUarray layer(unsigned index, unsigned level, const Attempt& attempt) override {
        // The driver finds a layer or a level by a 32-bit offset, and counts levels from 0.
        const bool too_far =
            (index != 0 || level != storage.first_level) && starts_past_4gib(index, level, attempt);
        if (too_far && is_layered(object.target))
            fail(Reason::out_of_range, attempt,
                 "layer %u starts past 4 GiB, where the driver would give another layer. Use "
                 "surface() or texture(), which cover all layers, or glcuda::copy.",
                 index);
        if (too_far || (storage.first_level > 0 && works_around(Fault::base_level)))
            return level_of(mipmap(attempt), level, attempt);
        CUarray array = nullptr;
        driver().mapped_array.checked(attempt, &array, registration_, index, level);
        return array;
    }

    GLCUDA_OUTLINE void begin_turn(CUstream stream, const Attempt& attempt) override {
        // A driver may hand out new arrays at every map. This bounds what that leaves behind.
        if (object_count() >= 1024 + std::size_t{4} * storage.layers * storage.levels) {
            wait_for_context(attempt);
            destroy_objects();
        }
        if (!has_checked_format_) require_same_format(attempt);
        ImageArrays::begin_turn(stream, attempt);
    }

private:
    /// GL does not always tell what it has chosen for an unsized format.
    GLCUDA_OUTLINE void require_same_format(const Attempt& attempt) {
        CUDA_ARRAY3D_DESCRIPTOR found{};
        driver().array_describe.checked(attempt, &found, layer(0, storage.first_level, attempt));
        const CUDA_ARRAY3D_DESCRIPTOR expected = describe(storage.first_level, true);
        if (found.Format != expected.Format || found.NumChannels != expected.NumChannels)
            fail(Reason::unsupported_format, attempt,
                 "GL describes it as %s, and CUDA otherwise. Give the texture a sized format.",
                 format_text(storage.format).c_str());
        has_checked_format_ = true;
    }

    GLCUDA_OUTLINE bool starts_past_4gib(unsigned index, unsigned level, const Attempt& attempt) {
        const auto past = [&](unsigned levels) {
            return index * layer_stride(storage, levels) +
                       tiled_bytes(storage, object.target, level - storage.first_level) >
                   UINT32_MAX;
        };
        if (!works_around(Fault::layers_past_4gib) || level >= storage.end_level() ||
            !past(storage.full_levels()))
            return false;
        return past(1) || storage.levels > 1 ||
               (object.target == gl::texture_2d_array && has_levels_between_layers(attempt));
    }

    CUgraphicsResource registration_;
    bool has_checked_format_ = storage.format.group != FormatInfo::unsized;
};

/// A texture or a renderbuffer that is registered with CUDA.
class ImageLink final : public Registration {
public:
    GLCUDA_OUTLINE ImageLink(const LinkSpec& of, const Attempt& attempt) : Registration{of} {
        const GLObject& object = spec.object;
        unsigned flags = access_flags() | CU_GRAPHICS_REGISTER_FLAGS_SURFACE_LDST;
        if (!is_layered(object.target) && object.target != gl::texture_3d)
            flags |= CU_GRAPHICS_REGISTER_FLAGS_TEXTURE_GATHER;
        if (object.target == gl::texture_cube_map && works_around(Fault::cube_faces))
            mark_faces_as_written();
        CUgraphicsResource made = nullptr;
        const CUresult result = driver().register_image(&made, object.name, object.target, flags);
        if (result != CUDA_SUCCESS) explain_refusal(result, attempt);
        driver().register_image.check(result, attempt);
        take(handle_, made);
        backing.arrays = std::make_shared<RegisteredArrays>(spec, made);
    }

    GLCUDA_OUTLINE ~ImageLink() override {
        report_failure_of([this] {
            if (handle_ && is_texture() && cuda()->gone() && exists(api(), spec.object))
                fail(Reason::cuda_context_gone, {"unregister", spec.object},
                     "its CUDA context was destroyed first, so GL will refuse glTexImage on it "
                     "from now on. Destroy resources before their context.");
        });
    }

    // GL refuses to change the levels of a registered texture, so one that it changes is another.
    // It would also refuse for a new texture that another resource has registered.
    GLCUDA_OUTLINE std::optional<bool> has_same_object(const GL&, const Attempt&) override {
        if (is_texture() && can_change(gl::texture_max_level)) return false;
        return std::nullopt;
    }

private:
    [[nodiscard]] bool is_texture() const noexcept { return spec.object.kind() == gl::texture; }

    /// Whether GL lets a parameter be changed for a moment. Its last bit must be free to choose.
    [[nodiscard]] GLCUDA_OUTLINE bool can_change(unsigned parameter) const {
        const GL& gl = api();
        const GLErrorTrap trap{gl};
        GLScope scope{gl};
        scope.bind_image(spec.object);
        int value = 0;
        gl.get_tex(spec.object.target, parameter, &value);
        return scope.tex_parameter(spec.object.target, parameter, static_cast<unsigned>(value ^ 1));
    }

    void explain_refusal(CUresult result, const Attempt& attempt) const {
        const GL& gl = api();
        const char* cause = result == CUDA_ERROR_INVALID_VALUE
                                ? "the driver refuses it and gives no cause"
                                : nullptr;
        if (is_texture() && gl.reports_errors()) {
            const GLErrorTrap trap{gl};
            if (TextureQuery{gl, spec.object}.get(gl::texture_sparse) != 0)
                cause = "it is sparse, and the driver refuses to register it";
            else if (!can_change(gl::texture_mag_filter))
                cause = "it has a bindless handle, and the driver refuses to register it";
        }
        if (cause != nullptr)
            fail(result, Reason::cuda_failure, attempt,
                 "%s. Use glcuda::copy and a GLImage, or pass Fallback::if_needed.", cause);
    }

    // GL reads back zeros from a face that it believes was never written, whatever CUDA put there.
    void mark_faces_as_written() const {
        const GL& gl = api();
        const GLErrorTrap trap{gl};
        for (unsigned i = 0; i < 6 * spec.storage.levels; ++i) {
            const GLName framebuffer = make_name(gl.gen_framebuffers, gl.delete_framebuffers);
            GLScope scope{gl};
            scope.bind_framebuffer(gl::draw_framebuffer, framebuffer.get());
            gl.attach_texture(gl::draw_framebuffer, gl::color_attachment0,
                              face_target(spec.object.target, i % 6), spec.object.name,
                              as_int(i / 6));
            gl.check_framebuffer(gl::draw_framebuffer);
        }
    }
};

GLCUDA_END_DETAIL
