#pragma once

#include <glcuda/detail/gl/pass_state.hpp>
#include <glcuda/detail/gl/pass_tools.hpp>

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

/// Moves texels between images and buffers with GL alone, so that CUDA need not register the
/// images. It uses a compute shader if it can, and GL's pixel transfers if it cannot. When it is
/// destroyed, GL's state is as it was.
class GLPass : Immovable {
public:
    GLPass(const GL& api, PassTools& tools)
        : gl_{api}, tools_{tools}, trap_{api}, scope_{api},
          conditional_{renders_conditionally(api, trap_)}, shaders_{
                                                               api.has_compute && !conditional_ &&
                                                               can_change_program(api, trap_)} {
        if (shaders_) scope_.keep_shader_bindings();
        gl_.barrier(); // The application's shaders may have written the images.
    }

    /// How texels of a format lie in the buffer.
    [[nodiscard]] static Texels texels_for(const GL& api, FormatInfo format,
                                           bool writing) noexcept {
        if (api.es && writing && format.group == FormatInfo::packed && format.packed_size < 4) {
            format.type = ElementType::uint8; // GLES converts no floats to the 16-bit formats.
            format.normalized = true;
        }
        return format.transferred(!(api.es && writing));
    }

    [[nodiscard]] static bool may_refuse_write(const GL& api, const GLObject& image,
                                               const Storage& storage) noexcept {
        return api.es || storage.format.group == FormatInfo::opaque ||
               needs_relay({image, &storage, {}}, true);
    }

    /// Does all that could refuse a `write`, without writing.
    void prepare_write(const ImageBox& image, const Attempt& attempt) {
        const FormatInfo& format = image.format();
        if (format.group == FormatInfo::opaque)
            fail(Reason::unsupported_format, attempt, "its format is ", format,
                 ", which can only be read. Use an uncompressed texture.");
        gl_.require(!gl_.es || (image.storage->samples == 0 &&
                                (!format.is_depth() || format.gl_format == 0x8CAC)),
                    "desktop GL", attempt);
        if (!needs_relay(image, true)) return;
        require_blits(attempt);
        relay_for(image, attempt);
    }

    void write(const Pixels& from, const ImageBox& image, const Attempt& attempt) {
        if (!needs_relay(image, true)) return write_texture(from, image);
        for (unsigned z = 0; z < image.box.extent.depth; ++z) {
            const ImageBox relay = relay_for(image, attempt);
            write_texture(from.slice(image.box.extent, z), relay);
            gl_.barrier();
            blit(gl_, image.object, relay.object, false, image.format(), image.box.slice(z));
        }
    }

    void read(const ImageBox& image, const Pixels& to, const Attempt& attempt) {
        for_each_readable(image, attempt, [&](const ImageBox& source, unsigned z) {
            const Pixels part = to.slice(image.box.extent, z);
            if (const unsigned program = reader(source, 0))
                return run(program, &source, nullptr, part);
            const bool whole =
                source.storage->skipped_layers == 0 &&
                source.box.extent == source.storage->stacked_extent(source.box.level) &&
                (source.storage->layers > 1 || !has_depth(source.object.target));
            read_pixels(gl_, source.object, source.format(), source.box, whole, part);
        });
    }

    /// Into a texture whose bits are the image's `texels_for` reading.
    void read(const ImageBox& image, const ImageBox& texture, const Attempt& attempt) {
        const bool same_values =
            image.format().transferred().normalized == texture.format().normalized &&
            !image.format().ten_bit();
        if (!gl_.es && same_values &&
            reader({{0, gl::texture_2d}, image.storage, {}}, gl::texture_2d) != 0)
            return for_each_readable(image, attempt, [&](const ImageBox& source, unsigned z) {
                ImageBox target = texture;
                target.box.z += z;
                run(reader(source, texture.object.target), &source, &target, {});
            });
        Pixels pixels{image.format().transferred(), 1, 0};
        const GLName buffer =
            make_buffer(gl_, pixels.slice_bytes(image.box.extent) * image.box.extent.depth, nullptr,
                        gl::dynamic_copy);
        pixels.buffer = buffer.get();
        read(image, pixels, attempt);
        gl_.barrier();
        pixels.texels = texture.format().transferred();
        write_texture(pixels, texture);
    }

    /// Makes the results visible, and throws if GL refused any of it.
    void finish(const Attempt& attempt) const {
        gl_.barrier();
        trap_.check(attempt, "It could not move the texels: a bindless handle locks a texture, and "
                             "without compute shaders the format must be renderable.");
    }

private:
    /// A pixel transfer to a texture with depth and stencil would clear the stencil.
    static bool needs_relay(const ImageBox& image, bool writing) noexcept {
        return image.object.kind() != gl::texture || image.storage->samples > 0 ||
               (writing && image.format().group == FormatInfo::depth_stencil);
    }

    void require_blits(const Attempt& attempt) const {
        if (conditional_)
            fail(Reason::gl_failure, attempt, "it takes a blit, which conditional rendering may ",
                 "discard. Call glEndConditionalRender first.");
    }

    ImageBox relay_for(const ImageBox& image, const Attempt& attempt) {
        relay_.format = describe_format(image.format().sized_name());
        relay_.base_extent = {image.storage->base_extent.width, image.storage->base_extent.height};
        const Box& box = image.box;
        return {tools_.relay(gl_, image.format(), relay_.base_extent, attempt),
                &relay_,
                {0, box.x, box.y, 0, {box.extent.width, box.extent.height}}};
    }

    /// Calls `use(part, z)` with parts that can be sampled or, with no shaders, read.
    template <class Use>
    void for_each_readable(const ImageBox& image, const Attempt& attempt, Use use) {
        if (!needs_relay(image, false) || (!shaders_ && image.storage->samples == 0))
            return use(image, 0U);
        require_blits(attempt);
        for (unsigned z = 0; z < image.box.extent.depth; ++z) {
            const ImageBox relay = relay_for(image, attempt);
            if (gl_.has_copy_image && image.object.target == gl::renderbuffer &&
                image.storage->samples == 0 && image.format().gl_format == relay.format().gl_format)
                copy_bits(gl_, image.object, relay.object, image.box);
            else blit(gl_, image.object, relay.object, true, image.format(), image.box.slice(z));
            use(relay, z);
        }
    }

    unsigned reader(const ImageBox& source, unsigned to) {
        const bool as_stored = source.format().group != FormatInfo::srgb || gl_.has_srgb_decode;
        return shaders_ && as_stored
                   ? tools_.program(gl_, source.format(), source.object.target, to)
                   : 0;
    }

    void write_texture(const Pixels& from, const ImageBox& texture) {
        const unsigned program =
            shaders_ && !gl_.es && texture.format().storable()
                ? tools_.program(gl_, texture.format(), 0, texture.object.target)
                : 0;
        if (program != 0) run(program, nullptr, &texture, from);
        else write_pixels(gl_, texture.object, texture.box, from);
    }

    /// A null side is `pixels`.
    void run(unsigned program, const ImageBox* from, const ImageBox* to, const Pixels& pixels) {
        GLScope scope{gl_};
        if (to != nullptr) {
            scope.make_complete(to->object, to->format().integer(), to->lod() > 0);
            gl_.bind_image_texture(gl_.name(gl::max_image_units) - 1, to->object.name,
                                   as_int(to->box.level), 1, 0, gl::write_only,
                                   to->format().gl_format);
        }
        if (from != nullptr) {
            const unsigned target = from->object.target;
            scope.bind_image(from->object);
            scope.bind_sampler(tools_.sampler(gl_, from->lod() > 0));
            for (unsigned i = 0; i < 4; ++i)
                scope.tex_parameter(target, gl::texture_swizzle_r + i, gl::red + i);
            if (from->format().group == FormatInfo::depth_stencil)
                scope.tex_parameter(target, gl::depth_stencil_texture_mode, gl::depth_component);
        }
        gl_.use_program(program);

        // A shader reaches only so much of a buffer, so a large box goes in bands of rows.
        const Box source = from != nullptr ? from->box : Box{},
                  target = to != nullptr ? to->box : Box{};
        const Extent size = (from != nullptr ? source : target).extent;
        const std::size_t pitch = pixels.pitch(size), slice = pixels.slice_bytes(size),
                          reach = std::size_t{1} << 26U;
        const auto rows = static_cast<unsigned>(slice <= reach ? size.height : reach / pitch);
        const auto slices = static_cast<unsigned>(slice <= reach ? reach / slice : 1);
        const auto texels_per_thread = static_cast<unsigned>(
            to != nullptr || pixels.texels.size() >= 4 ? 1 : 4 / pixels.texels.size());
        for (unsigned z = 0; z < size.depth; z += slices)
            for (unsigned y = 0; y < size.height; y += rows) {
                const unsigned height = size.height - y < rows ? size.height - y : rows,
                               depth = size.depth - z < slices ? size.depth - z : slices;
                const std::size_t start = pixels.address + z * slice + y * pitch,
                                  skipped = start % 256;
                if (pixels.buffer != 0)
                    gl_.bind_buffer_range(gl::shader_storage_buffer,
                                          gl_.name(gl::max_storage_bindings) - 1, pixels.buffer,
                                          as_size(start - skipped),
                                          as_size(skipped + (depth - 1) * slice + height * pitch));
                const int job[16] = {as_int(size.width),
                                     as_int(height),
                                     as_int(depth),
                                     0,
                                     as_int(source.x),
                                     as_int(source.y + y),
                                     as_int(source.z + z),
                                     from != nullptr ? as_int(from->lod()) : 0,
                                     as_int(target.x),
                                     as_int(target.y + y),
                                     as_int(target.z + z),
                                     0,
                                     as_int(skipped / 4),
                                     as_int(pitch / 4),
                                     depth > 1 ? as_int(slice / 4) : 0,
                                     0};
                gl_.uniform_4i(0, 4, job);
                gl_.dispatch_compute((size.width - 1) / (64 * texels_per_thread) + 1,
                                     (height + 15) / 16, depth);
            }
    }

    const GL& gl_;
    PassTools& tools_;
    GLErrorTrap trap_;
    GLScope scope_;
    bool conditional_, shaders_;
    Storage relay_;
};

GLCUDA_END_DETAIL
