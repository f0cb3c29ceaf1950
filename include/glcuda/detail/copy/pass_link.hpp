#pragma once

#include <glcuda/detail/copy/workspace.hpp>

GLCUDA_BEGIN_DETAIL

/// An image that CUDA cannot or should not register. `copy` moves its texels by GL passes. A
/// mapping gets a stand-in texture, which a GL pass fills before the hand-over.
class PassLink final : public Link {
public:
    explicit PassLink(const LinkSpec& spec) : Link{spec, {}} {}

    [[nodiscard]] Transport transport() const noexcept override {
        return spec_.placement.staged ? Transport::staged : Transport::registered;
    }

    [[nodiscard]] bool reaches_texels() const noexcept override { return false; }

    void before_map(BufferSteering&, const Attempt& attempt) override {
        if (!stand_in_) make_stand_in(attempt);
        const Storage& storage = spec_.storage;
        const LinkSpec& copy = stand_in_->spec();
        const auto workspace = Workspace::of(spec_.placement);
        keep_scratch(workspace);
        PassTools& tools = workspace->tools();
        tools.trim();
        GLPass pass{api(), tools};
        for (unsigned level = 0; level < storage.levels; ++level) {
            const Extent extent = copy.storage.stacked_extent(level);
            pass.read({spec_.object,
                       &storage,
                       {storage.first_level + level, 0, 0, storage.skipped_layers, extent}},
                      ImageBox{copy.object, &copy.storage, {level, 0, 0, 0, extent}}, attempt);
        }
        pass.finish(attempt);
    }

    [[nodiscard]] CUgraphicsResource handle() const noexcept override {
        return stand_in_ ? stand_in_->handle() : nullptr;
    }
    void after_map(CUstream stream, const Attempt& attempt) override {
        stand_in_->after_map(stream, attempt);
    }
    void before_unmap(CUstream stream, const Attempt& attempt) override {
        stand_in_->before_unmap(stream, attempt);
    }

    void release_cuda_side() noexcept override {

        Link::release_cuda_side();
        if (stand_in_) stand_in_->release_cuda_side();
    }

private:
    void make_stand_in(const Attempt& attempt) {
        const Storage& image = spec_.storage;
        const Texels texels = image.format.transferred();
        FormatInfo bits = image.format;
        bits.normalized = texels.normalized && !texels.ten_bit && !is_signed_integer(texels.type);

        LinkSpec spec{spec_.placement, {}, {}, Access::read_only};
        spec.storage.format = describe_format(layouts[texels.channels == 1   ? r
                                                      : texels.channels == 2 ? rg
                                                                             : rgba]
                                                  .sized[bits.column()]);
        spec.storage.base_extent = image.base_extent;
        spec.storage.layers = image.layers;
        spec.storage.levels = image.levels;
        spec.object.target = image.base_extent.depth > 1 ? gl::texture_3d
                             : image.layers > 1          ? gl::texture_2d_array
                                                         : gl::texture_2d;
        const GLErrorTrap trap{api()};
        GLName texture = make_texture(api(), spec.object.target, spec.storage, attempt);
        trap.check(attempt, text("It refused a stand-in texture. Read parts of the image with ",
                                 copy_name(), ".")
                                .c_str());
        spec.object.name = texture.get();
        stand_in_.reset(link_gl_memory(spec, attempt));
        stand_in_->own_object(std::move(texture));
        backing_.arrays = stand_in_->arrays();
    }

    std::unique_ptr<Link> stand_in_;
};

GLCUDA_END_DETAIL
