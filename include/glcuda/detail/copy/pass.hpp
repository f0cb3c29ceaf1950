#pragma once

#include <glcuda/detail/copy/move_runner.hpp>
#include <glcuda/detail/copy/pass_state.hpp>

#include <optional>

GLCUDA_BEGIN_DETAIL

/// Moves texels between images and buffers with GL alone, so that CUDA need not register the
/// images. It uses a compute shader if it can, and GL's pixel transfers if it cannot. When it is
/// destroyed, GL's state is as it was.
class GLPass : Immovable {
public:
    GLCUDA_OUTLINE GLPass(const CopyGL& api, PassTools& tools)
        : gl_{api}, tools_{tools}, trap_{api}, conditional_{conditional_rendering(api, trap_)} {
        api.require_no_list({"move texels"});
        if (api.has_compute && conditional_ == Conditional::off && can_change_program(api))
            shaders_.emplace(api, tools);
        gl_.barrier(); // The application's shaders may have written the images.
    }

    /// How texels of a format lie in the buffer.
    [[nodiscard]] static Texels texels_for(const CopyGL& api, const FormatInfo& format,
                                           bool writing) noexcept {
        return writing ? uploaded_texels(api, format) : format.transferred();
    }

    [[nodiscard]] static bool may_refuse_write(const CopyGL& api, const GLObject& image,
                                               const Storage& storage) noexcept {
        return api.es || storage.format.group == FormatInfo::opaque ||
               needs_relay({image, &storage, {}}, true);
    }

    /// Does all that could refuse a `write`, without writing.
    GLCUDA_OUTLINE void prepare_write(const ImageBox& image, const Attempt& attempt) {
        const FormatInfo& format = image.format();
        if (image.storage->is_compressed || format.is_stencil())
            fail(Reason::unsupported_format, attempt,
                 "its format is %s, which can only be read. Use an uncompressed colour or depth "
                 "format.",
                 format_text(format).c_str());
        gl_.require(!gl_.es || (image.storage->samples == 0 &&
                                (!format.is_depth() || format.gl_format == 0x8CAC)),
                    "desktop GL", attempt);
        if (!needs_relay(image, true)) return;
        require_blits(attempt);
        relay_for(image, true, attempt);
    }

    /// The image's storage must last until `finish`.
    GLCUDA_OUTLINE void write(const Pixels& from, const ImageBox& image, const Attempt& attempt) {
        GLScope scope{gl_};
        end_chain_at_last_level(scope, image);
        if (!needs_relay(image, true)) return write_texture(from, image, true);
        for (unsigned z = 0; z < image.box.extent.depth; ++z) {
            const ImageBox relay = relay_for(image, true, attempt);
            write_texture(from.slice(image.box.extent, z), relay);
            gl_.barrier();
            blit(gl_, image.object, relay.object, false, image.format(), image.box.slice(z));
        }
    }

    GLCUDA_OUTLINE void read(const ImageBox& image, const Pixels& to, const Attempt& attempt) {
        for_each_readable(image, attempt, [&](const ImageBox& source, unsigned z) {
            const Pixels part = to.slice(image.box.extent, z);
            const unsigned program = reader(source, 0);
            if (program != 0 && shaders_->run(program, &source, nullptr, part)) return;
            const bool whole =
                source.storage->skipped_layers == 0 &&
                source.box.extent == source.storage->stacked_extent(source.box.level) &&
                (source.storage->layers > 1 || !has_depth(source.object.target));
            if (shaders_) shaders_->make_way_for_pixels();
            if (source.storage->is_compressed && !whole) read_from_whole_level(source, part);
            else read_pixels(gl_, source.object, source.format(), source.box, whole, part);
        });
    }

    /// Into a texture whose bits are the image's `texels_for` reading.
    void read(const ImageBox& image, const ImageBox& texture, const Attempt& attempt) {
        const bool same_values =
            image.format().transferred().normalized == texture.format().normalized &&
            !image.format().ten_bit();
        bool done = !gl_.es && same_values && shaders_;
        if (done)
            for_each_readable(image, attempt, [&](const ImageBox& source, unsigned z) {
                ImageBox target = texture;
                target.box.z += z;
                const unsigned program = reader(source, texture.object.target);
                done = done && program != 0 && shaders_->run(program, &source, &target, {});
            });
        if (done) return;
        Pixels pixels{image.format().transferred(), 1, 0};
        const GLName buffer =
            make_buffer(gl_, pixels.slice_bytes(image.box.extent) * image.box.extent.depth, nullptr,
                        gl::dynamic_copy);
        pixels.buffer = buffer.get();
        read(image, pixels, attempt);
        gl_.barrier();
        pixels.texels = texture.format().transferred();
        write_texture(pixels, texture);
        if (shaders_) shaders_->forget_buffer();
    }

    /// Makes the results visible, and throws if GL refused any of it.
    GLCUDA_OUTLINE void finish(const Attempt& attempt) {
        if (shaders_) shaders_->flush();
        gl_.barrier();
        trap_.check(attempt, shaders_ ? "It refused to move texels of this format."
                                      : "It refused to move the texels. Without compute shaders, "
                                        "the format must be renderable.");
    }

private:
    /// Whether a shader can store to it.
    [[nodiscard]] bool is_storable(const ImageBox& texture) const {
        const FormatInfo& format = texture.format();
        if (gl_.es)
            return has_gles_qualifier(format) && TextureQuery{gl_, texture.object}.is_immutable();
        return format.ten_bit() || format.gl_format == 0x8C3A ||
               (format.group == FormatInfo::sized && format.layout <= rgba && format.layout != rgb);
    }

    /// A pixel transfer to a texture with depth and stencil would clear the stencil.
    static bool needs_relay(const ImageBox& image, bool writing) noexcept {
        return image.object.kind() != gl::texture || image.storage->samples > 0 ||
               (writing && image.format().group == FormatInfo::depth_stencil);
    }

    /// Shaders and framebuffers reach past the base level only in a complete chain.
    static void end_chain_at_last_level(GLScope& scope, const ImageBox& image) {
        const Storage& storage = *image.storage;
        if (image.box.level == storage.first_level || storage.levels == storage.full_levels())
            return;
        scope.bind_image(image.object);
        scope.tex_parameter(image.object.target, gl::texture_max_level, storage.end_level() - 1);
    }

    void require_blits(const Attempt& attempt) const {
        if (conditional_ == Conditional::on) fail_as_conditional(attempt);
        if (conditional_ == Conditional::unknown) require_working_blits(gl_, attempt);
    }

    GLCUDA_OUTLINE ImageBox relay_for(const ImageBox& image, bool writing, const Attempt& attempt) {
        // No shader stores to RGB, which many windows are. A blit drops the alpha.
        const FormatInfo& format = image.format();
        const bool pads = writing && !gl_.es && image.storage->samples == 0 &&
                          format.group == FormatInfo::sized && format.layout == rgb;
        relay_.format =
            describe_format(pads ? layouts[rgba].sized[format.column()] : format.sized_name());
        relay_.base_extent = {image.storage->base_extent.width, image.storage->base_extent.height};
        const Box& box = image.box;
        return {tools_.relay(gl_, relay_.format, relay_.base_extent, attempt),
                &relay_,
                {0, box.x, box.y, 0, {box.extent.width, box.extent.height}}};
    }

    /// Calls `use(part, z)` with parts that can be sampled or, with no shaders, read.
    template <class Use>
    GLCUDA_OUTLINE void for_each_readable(const ImageBox& image, const Attempt& attempt, Use use) {
        GLScope scope{gl_};
        end_chain_at_last_level(scope, image);
        // glReadPixels clamps signed formats and changes NaNs, so it is the last resort.
        const bool can_relay = image.object.target == gl::renderbuffer && !gl_.es &&
                               gl_.has_copy_image && gl_.has_texture_storage &&
                               conditional_ == Conditional::off;
        if (!needs_relay(image, false) || (!shaders_ && !can_relay && image.storage->samples == 0))
            return use(image, 0U);
        require_blits(attempt);
        for (unsigned z = 0; z < image.box.extent.depth; ++z) {
            const ImageBox relay = relay_for(image, false, attempt);
            if (gl_.has_copy_image && image.object.target == gl::renderbuffer &&
                image.storage->samples == 0 && image.format().gl_format == relay.format().gl_format)
                copy_bits(gl_, image.object, relay.object, image.box);
            else blit(gl_, image.object, relay.object, true, image.format(), image.box.slice(z));
            use(relay, z);
        }
    }

    /// GL reads back a compressed texture only in whole blocks.
    GLCUDA_OUTLINE void read_from_whole_level(const ImageBox& source, const Pixels& to) const {
        const Box& box = source.box;
        const Box level{box.level, 0, 0, 0, source.storage->stacked_extent(box.level)};
        const std::size_t pitch = buffer_pitch(to.texels, level.extent), row = to.pitch(box.extent);
        const GLName all = make_buffer(gl_, pitch * level.extent.height * level.extent.depth,
                                       nullptr, gl::dynamic_copy);
        read_pixels(gl_, source.object, source.format(), level, true, {to.texels, all.get(), 0});
        GLScope scope{gl_};
        scope.bind_buffer(gl::copy_read_buffer, all.get());
        scope.bind_buffer(gl::copy_write_buffer, to.buffer);
        for (std::size_t z = 0; z < box.extent.depth; ++z)
            for (std::size_t y = 0; y < box.extent.height; ++y)
                gl_.copy_buffer_sub_data(
                    gl::copy_read_buffer, gl::copy_write_buffer,
                    as_size(((box.z + z) * level.extent.height + box.y + y) * pitch +
                            box.x * to.texels.size()),
                    as_size(to.address + (z * box.extent.height + y) * row), as_size(row));
    }

    unsigned reader(const ImageBox& source, unsigned to) {
        const bool as_stored = source.format().group != FormatInfo::srgb || gl_.has_srgb_decode;
        return shaders_ && as_stored
                   ? tools_.program(gl_, source.format(), source.object.target, to)
                   : 0;
    }

    GLCUDA_OUTLINE void write_texture(const Pixels& from, const ImageBox& texture,
                                      bool can_wait = false) {
        const unsigned program =
            shaders_ && is_storable(texture)
                ? tools_.program(gl_, texture.format(), 0, texture.object.target)
                : 0;
        const bool done =
            program != 0 && (can_wait ? shaders_->write_later(program, texture, from)
                                      : shaders_->run(program, nullptr, &texture, from));
        if (done) return;
        if (shaders_) shaders_->make_way_for_pixels();
        write_pixels(gl_, texture.object, texture.box, from);
    }

    const CopyGL& gl_;
    PassTools& tools_;
    GLErrorTrap trap_;
    Conditional conditional_;
    std::optional<MoveRunner> shaders_; ///< Unless GL's state rules them out.
    Storage relay_;
};

GLCUDA_END_DETAIL
