#pragma once

#include <glcuda/detail/interop/registered_link.hpp>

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
        const bool too_far =
            works_around(Fault::layers_past_4gib) && starts_past_4gib(index, level, attempt);
        if (too_far && is_layered(object.target))
            fail(
                Reason::out_of_range, attempt, "layer ", index,
                " starts past 4 GiB, where the driver ",
                "would give another layer. Use surface() or texture(), which cover all layers, or ",
                copy_name(), ".");
        if (too_far || (works_around(Fault::base_level) && storage.first_level > 0))
            return level_of(mipmap(attempt), level, attempt);
        CUarray array = nullptr;
        driver().mapped_array.checked(attempt, &array, registration_, index, level);
        return array;
    }

    void begin_turn(CUstream stream, const Attempt& attempt) override {
        objects.trim(1024 + std::size_t{4} * storage.layers * storage.levels, attempt);
        if (storage.format.group == FormatInfo::unsized && !has_checked_format_)
            require_same_format(attempt);
        ImageArrays::begin_turn(stream, attempt);
    }

private:
    /// GL does not always tell what it has chosen for an unsized format.
    void require_same_format(const Attempt& attempt) {
        CUDA_ARRAY3D_DESCRIPTOR found{};
        driver().array_describe.checked(attempt, &found, layer(0, storage.first_level, attempt));
        const CUDA_ARRAY3D_DESCRIPTOR expected = describe(storage.first_level, true);
        if (found.Format != expected.Format || found.NumChannels != expected.NumChannels)
            fail(Reason::unsupported_format, attempt, "GL describes it as ", storage.format,
                 ", and CUDA otherwise. Give the texture a sized format.");
        has_checked_format_ = true;
    }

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
    bool has_checked_format_ = false;
};

class RegisteredImageLink final : public RegisteredLink {
public:
    RegisteredImageLink(const LinkSpec& spec, const Attempt& attempt) : RegisteredLink{spec, {}} {
        const Driver& cu = driver();
        const GLObject& object = spec.object;
        unsigned flags = access_flags();
        flags |= CU_GRAPHICS_REGISTER_FLAGS_SURFACE_LDST; // `copy` reads through a surface too.
        if (!is_layered(object.target) && object.target != gl::texture_3d)
            flags |= CU_GRAPHICS_REGISTER_FLAGS_TEXTURE_GATHER;
        if (works_around(Fault::cube_faces) && object.target == gl::texture_cube_map)
            mark_faces_as_written();
        CUgraphicsResource made = nullptr;
        if (const CUresult result = cu.register_image(&made, object.name, object.target, flags);
            result != CUDA_SUCCESS)
            fail_to_register(result, attempt);
        registration_ = {made, {cuda(), &cu.unregister}};
        backing_.arrays = ArraysPtr{new RegisteredArrays{spec, handle()}};
    }

    ~RegisteredImageLink() override {
        report_failure_of([this] {
            if (registration_ && spec_.object.kind() == gl::texture && cuda()->gone() &&
                exists(api(), spec_.object))
                fail(
                    Reason::cuda_context_gone, {"unregister", spec_.object},
                    "its CUDA context was destroyed first, so GL will refuse glTexImage on it from "
                    "now on. Destroy resources before their context.");
        });
    }

private:
    [[noreturn]] GLCUDA_COLD void fail_to_register(CUresult result, const Attempt& attempt) const {
        if (const char* kind =
                spec_.object.kind() == gl::texture ? unusual_kind(api(), spec_.object) : nullptr)
            fail(Reason::cuda_failure, attempt,
                 {"it ", kind, ", and the driver refuses to register it. Use ", copy_name(),
                  " and a GLImage, or pass ", fallback_name(), "."},
                 result);
        if (result == CUDA_ERROR_INVALID_VALUE)
            fail(Reason::cuda_failure, attempt,
                 {"the driver refuses it and gives no cause. Use ", copy_name(),
                  " and a GLImage, or pass ", fallback_name(), "."},
                 result);
        fail_call(driver().register_image.name, result, attempt);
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
};

GLCUDA_END_DETAIL
