#pragma once

#include <glcuda/detail/copy/pass_tools.hpp>
#include <glcuda/detail/core/program_state.hpp>
#include <glcuda/detail/core/workarounds.hpp>

GLCUDA_BEGIN_DETAIL

/// Part of an image, and what GL holds for it.
struct ImageBox {
    GLObject object;
    const Storage* storage = nullptr;
    Box box; ///< With GL's own numbers for the level and the layers.

    [[nodiscard]] const FormatInfo& format() const noexcept { return storage->format; }
    [[nodiscard]] unsigned lod() const noexcept {
        return box.level - storage->first_level + storage->skipped_levels;
    }
};

/// Binds and dispatches the move shader. When it is destroyed, GL's state is as it was.
class MoveRunner : Immovable {
public:
    MoveRunner(const CopyGL& api, PassTools& tools) : gl_{api}, tools_{tools}, scope_{api} {
        use_program(api, scope_, 0);
        keep_storage_binding(api, scope_, storage_binding_);
    }

    /// A null side is `pixels`. Returns false, having moved nothing, if a texture has state that is
    /// in the way and cannot be changed.
    GLCUDA_OUTLINE bool run(unsigned program, const ImageBox* from, const ImageBox* to,
                            const Pixels& pixels) {
        PixelScope scope{gl_};
        if (to != nullptr) {
            if (!scope.make_complete(to->object, to->format().integer(), to->lod() > 0))
                return false;
            bind_target(0, *to);
        }
        if (from != nullptr && !bind_source(scope, *from)) return false;

        // A large box goes in bands of rows.
        const ImageBox& either = from != nullptr ? *from : *to;
        const Extent size = either.box.extent;
        const std::size_t pitch = pixels.pitch(size), slice = pixels.slice_bytes(size);
        const auto rows = static_cast<unsigned>(slice <= reach ? size.height : reach / pitch);
        const auto slices = static_cast<unsigned>(slice <= reach ? reach / slice : 1);
        for (unsigned z = 0; z < size.depth; z += slices)
            for (unsigned y = 0; y < size.height; y += rows) {
                const Extent band{size.width, size.height - y < rows ? size.height - y : rows,
                                  size.depth - z < slices ? size.depth - z : slices};
                const std::size_t start = pixels.address + z * slice + y * pitch;
                if (pixels.buffer != 0)
                    expose(pixels.buffer, start,
                           start + (band.depth - 1) * slice + band.height * pitch);
                const Uniforms job{band,
                                   from != nullptr ? corner(from->box, y, z, from->lod())
                                                   : Vector{},
                                   to != nullptr ? corner(to->box, y, z) : Vector{},
                                   pixels.buffer != 0 ? start - bound_.start : 0,
                                   pitch,
                                   band.depth > 1 ? slice : 0};
                dispatch(program, &job, 1, either.format(), band, to == nullptr);
            }
        return true;
    }

    /// As `run` to a texture, but may put it off until `flush`. A dispatch costs the host more than
    /// a small image does the GPU, so images that are alike share one.
    GLCUDA_OUTLINE bool write_later(unsigned program, const ImageBox& to, const Pixels& pixels) {
        const Extent size = to.box.extent;
        if (to.object.target != gl::texture_2d ||
            pixels.slice_bytes(size) > reach / move_targets / 2 ||
            !is_complete(gl_, to.object, to.format().integer(), to.lod() > 0))
            return run(program, nullptr, &to, pixels);
        const Write& first = waiting_[0];
        if (count_ > 0 && (program != first.program || size != first.to.box.extent ||
                           pixels.buffer != first.pixels.buffer ||
                           pixels.address < waiting_[count_ - 1].pixels.address ||
                           pixels.address - first.pixels.address > reach / 2))
            flush();
        waiting_[count_++] = {program, to, pixels};
        if (count_ == move_targets) flush();
        return true;
    }

    GLCUDA_OUTLINE void flush() {
        const unsigned count = std::exchange(count_, 0);
        const FormatInfo* format = count == move_targets ? &waiting_[0].to.format() : nullptr;
        const unsigned program =
            format != nullptr ? tools_.program(gl_, *format, 0, gl::texture_2d, count) : 0;
        if (program == 0) {
            for (unsigned i = 0; i < count; ++i)
                run(waiting_[i].program, nullptr, &waiting_[i].to, waiting_[i].pixels);
            return;
        }
        const Pixels& first = waiting_[0].pixels;
        const Extent size = waiting_[0].to.box.extent;
        expose(first.buffer, first.address,
               waiting_[count - 1].pixels.address + first.slice_bytes(size));
        Uniforms jobs[move_targets];
        for (unsigned i = 0; i < count; ++i) {
            bind_target(count - 1 - i, waiting_[i].to);
            jobs[i] = {size,
                       {},
                       corner(waiting_[i].to.box, 0, 0),
                       waiting_[i].pixels.address - bound_.start,
                       first.pitch(size),
                       0};
        }
        dispatch(program, jobs, count, *format, {size.width, size.height, count}, false);
    }

    /// Call before a pixel transfer with the same buffer, even if it uses other bytes. It also
    /// unbinds the program and the buffer, so that the next dispatch relies on no state that the
    /// transfer may have disturbed.
    void make_way_for_pixels() {
        if (program_ == 0 || !works_around(Fault::dispatch_after_pixels)) return;
        gl_.barrier();
        gl_.use_program(program_ = 0);
        gl_.bind_buffer_base(gl::shader_storage_buffer, storage_binding_, 0);
        forget_buffer();
    }

    /// Call when a buffer that was used is deleted, as its name may be given out again.
    void forget_buffer() noexcept { bound_ = {}; }

private:
    static constexpr std::size_t reach = std::size_t{1} << 26U; ///< Of a shader, into a buffer.

    struct Vector {
        int x = 0, y = 0, z = 0, w = 0;
    };

    /// The shader's uniforms.
    struct Uniforms {
        Uniforms() = default;
        Uniforms(const Extent& size, Vector source, Vector target, std::size_t start,
                 std::size_t pitch, std::size_t slice) noexcept
            : extent{as_int(size.width), as_int(size.height), as_int(size.depth)}, from{source},
              to{target}, rows{as_int(start / 4), as_int(pitch / 4), as_int(slice / 4)} {}

        Vector extent, from, to, rows;
    };

    struct Write {
        unsigned program = 0;
        ImageBox to;
        Pixels pixels;
    };

    struct BufferPart {
        unsigned buffer = 0;
        std::size_t start = 0, end = 0;
    };

    static Vector corner(const Box& box, unsigned y, unsigned z, unsigned lod = 0) noexcept {
        return {as_int(box.x), as_int(box.y + y), as_int(box.z + z), as_int(lod)};
    }

    /// A sampler object overrides most of a texture's state. This sets the rest.
    GLCUDA_OUTLINE bool bind_source(GLScope& scope, const ImageBox& from) {
        const unsigned target = from.object.target;
        scope.bind_image(from.object);
        scope.bind(gl_.bind_sampler, gl_.is_sampler, scope.use_last_unit(), gl::sampler_binding,
                   tools_.sampler(gl_, from.lod() > 0));
        for (unsigned i = 0; i < 4; ++i)
            if (!scope.tex_parameter(target, gl::texture_swizzle_r + i, gl::red + i)) return false;
        if (!from.format().is_depth()) return true;
        return (!gl_.is_compatibility() ||
                scope.tex_parameter(target, gl::depth_texture_mode, gl::luminance)) &&
               scope.tex_parameter(target, gl::depth_stencil_texture_mode, gl::depth_component);
    }

    void keep_image_unit(unsigned unit) {
        const auto at = [&](unsigned name) { return gl_.name_at(name, unit); };
        const std::array old{unit,
                             GLScope::alive(gl_.is_texture, at(gl::image_binding_name)),
                             at(gl::image_binding_level),
                             at(gl::image_binding_layered),
                             at(gl::image_binding_layer),
                             at(gl::image_binding_access),
                             at(gl::image_binding_format)};
        scope_.on_exit([old](const GL& api) {
            static_cast<const CopyGL&>(api).bind_image_texture(old[0], old[1], as_int(old[2]),
                                                               static_cast<GL::Flag>(old[3]),
                                                               as_int(old[4]), old[5], old[6]);
        });
    }

    /// `back` counts down from the last image unit.
    GLCUDA_OUTLINE void bind_target(unsigned back, const ImageBox& to) {
        if (units_kept_ == 0) last_unit_ = gl_.name(gl::max_image_units) - 1;
        for (; units_kept_ <= back; ++units_kept_) keep_image_unit(last_unit_ - units_kept_);
        gl_.bind_image_texture(last_unit_ - back, to.object.name, as_int(to.box.level), 1, 0,
                               gl::write_only, to.format().gl_format);
    }

    /// Binds a part of the buffer that holds these bytes. That costs as much as a dispatch, so the
    /// part takes in what follows too.
    GLCUDA_OUTLINE void expose(unsigned buffer, std::size_t start, std::size_t end) {
        if (buffer == bound_.buffer && start >= bound_.start && end <= bound_.end) return;
        const auto size = static_cast<std::size_t>(buffer_parameter(gl_, buffer, gl::buffer_size));
        bound_ = {buffer, start - start % 256, size - start < reach ? size : start + reach};
        gl_.bind_buffer_range(gl::shader_storage_buffer, storage_binding_, buffer,
                              as_size(bound_.start), as_size(bound_.end - bound_.start));
    }

    GLCUDA_OUTLINE void dispatch(unsigned program, const Uniforms* jobs, unsigned count,
                                 const FormatInfo& format, const Extent& size, bool to_buffer) {
        if (std::exchange(program_, program) != program) gl_.use_program(program);
        const Texels texels = format.transferred();
        const GroupShape group{texels};
        const auto across = static_cast<unsigned>(
            group.columns * (to_buffer && texels.size() < 4 ? 4 / texels.size() : 1));
        gl_.uniform_4i(0, as_int(std::size_t{4} * count), &jobs->extent.x);
        gl_.dispatch_compute((size.width - 1) / across + 1, (size.height - 1) / group.rows() + 1,
                             size.depth);
    }

    const CopyGL& gl_;
    PassTools& tools_;
    GLScope scope_;
    unsigned storage_binding_ = gl_.name(gl::max_storage_bindings) - 1;
    unsigned program_ = 0, last_unit_ = 0, units_kept_ = 0;
    BufferPart bound_;
    Write waiting_[move_targets];
    unsigned count_ = 0;
};

GLCUDA_END_DETAIL
