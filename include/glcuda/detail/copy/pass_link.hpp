#pragma once

#include <glcuda/detail/copy/pass.hpp>
#include <glcuda/detail/copy/workspace.hpp>

GLCUDA_BEGIN_DETAIL

/// An image that CUDA cannot or should not register. `copy` moves its texels by GL passes. A
/// mapping gets a stand-in texture, which a GL pass fills before the hand-over.
class PassLink final : public Link {
public:
    explicit PassLink(const LinkSpec& of)
        : Link{of, of.placement.staged ? Transport::staged : Transport::registered} {}

    GLCUDA_OUTLINE void prepare(bool, const Attempt& attempt) override {
        if (!stand_in_) make_stand_in(attempt);
        const Storage& storage = spec.storage;
        const LinkSpec& copy = stand_in_->spec;
        const auto workspace = Workspace::of(spec.placement);
        backing.memory = workspace;
        PassTools& tools = workspace->tools();
        tools.trim();
        GLPass pass{workspace->api(), tools};
        for (unsigned level = 0; level < storage.levels; ++level) {
            const Extent extent = copy.storage.stacked_extent(level);
            pass.read({spec.object,
                       &storage,
                       {storage.first_level + level, 0, 0, storage.skipped_layers, extent}},
                      ImageBox{copy.object, &copy.storage, {level, 0, 0, 0, extent}}, attempt);
        }
        pass.finish(attempt);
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
    GLCUDA_OUTLINE void make_stand_in(const Attempt& attempt) {
        const Storage& image = spec.storage;
        const Texels texels = image.format.transferred();
        FormatInfo bits = image.format;
        bits.normalized = texels.normalized && !texels.ten_bit && !is_signed_integer(texels.type);

        LinkSpec copy{spec.placement, {}, {}, Access::read_only};
        copy.storage.format = describe_format(layouts[texels.channels == 1   ? r
                                                      : texels.channels == 2 ? rg
                                                                             : rgba]
                                                  .sized[bits.column()]);
        copy.storage.base_extent = image.base_extent;
        copy.storage.layers = image.layers;
        copy.storage.levels = image.levels;
        copy.object.target = image.base_extent.depth > 1 ? gl::texture_3d
                             : image.layers > 1          ? gl::texture_2d_array
                                                         : gl::texture_2d;
        const GLErrorTrap trap{api()};
        GLName texture = make_texture(spec.placement.group->gl<CopyGL>(), copy.object.target,
                                      copy.storage, attempt);
        trap.check(attempt,
                   "It refused a stand-in texture. Read parts of the image with glcuda::copy.");
        copy.object.name = texture.get();
        stand_in_.reset(make_link(copy, attempt));
        stand_in_->backing.name = std::move(texture);
        backing.arrays = stand_in_->backing.arrays;
        registration = stand_in_->registration;
    }

    std::unique_ptr<Link> stand_in_;
};

GLCUDA_END_DETAIL
