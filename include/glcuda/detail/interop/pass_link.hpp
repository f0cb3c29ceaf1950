#pragma once

#include <glcuda/detail/base/shared_objects.hpp>
#include <glcuda/detail/gl/pass.hpp>
#include <glcuda/detail/interop/gl_memory.hpp>

GLCUDA_BEGIN_DETAIL

/// What the GL passes of one GL context work with. The images that have used it hold it, so it is
/// reused while any of them lives and freed with the last.
class Workspace : Immovable {
public:
    explicit Workspace(Placement placement)
        : placement_{std::move(placement)}, tools_{own(*placement_.group, new PassTools)} {}

    [[nodiscard]] PassTools& tools() const noexcept { return *tools_; }

    /// A buffer of at least this size, for texels on their way to GL or from it.
    const LinkPtr& scratch(bool to_gl, std::size_t bytes, const Attempt& attempt) {
        LinkPtr& link = scratch_[to_gl ? 1 : 0];
        if (link && link->spec().storage.bytes >= bytes) return link;
        link.reset();
        const GL& api = placement_.group->gl();
        const GLErrorTrap trap{api};
        Backing backing{0, {}, {}, make_buffer(api, bytes, nullptr, gl::dynamic_copy)};
        trap.check(attempt, "It refused a scratch buffer. Copy less at a time.");
        const unsigned name = backing.name.get();
        const LinkSpec spec{placement_,
                            {name, gl::buffer},
                            query_buffer(api, name, attempt),
                            to_gl ? Access::write_discard : Access::read_only};
        link = own(*placement_.group, link_gl_memory(spec, std::move(backing), attempt));
        link->subject = {};
        return link;
    }

private:
    Placement placement_;
    std::shared_ptr<PassTools> tools_;
    LinkPtr scratch_[2];
};

/// An image that CUDA cannot or should not register. `copy` uses its workspace. A mapping gets a
/// stand-in texture, which a GL pass fills before the hand-over.
class PassLink final : public Link {
public:
    explicit PassLink(const LinkSpec& spec) : Link{spec, {}} {}

    [[nodiscard]] Transport transport() const noexcept override {
        return spec_.placement.staged ? Transport::staged : Transport::registered;
    }

    [[nodiscard]] Workspace* workspace(Workspace* current) override {
        if (current != nullptr && current == workspace_.get()) return current;
        const Placement& placement = spec_.placement;
        void* context = api().system.current_context();
        if (!workspace_ || context != context_)
            workspace_ = SharedObjects::get<Workspace>(
                {SharedObjects::workspace, key_of(placement.group), key_of(context),
                 2 * cuda()->id() + (placement.staged ? 1 : 0)},
                [&] { return std::make_shared<Workspace>(placement); });
        context_ = context;
        return workspace_.get();
    }

    void before_map(BufferSteering&, const Attempt& attempt) override {
        if (!stand_in_) make_stand_in(attempt);
        const Storage& storage = spec_.storage;
        const LinkSpec& copy = stand_in_->spec();
        PassTools& tools = workspace(nullptr)->tools();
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
        workspace_.reset();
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
        Backing backing{0, {}, {}, make_texture(api(), spec.object.target, spec.storage, attempt)};
        trap.check(attempt, text("It refused a stand-in texture. Read parts of the image with ",
                                 copy_name(), ".")
                                .c_str());
        spec.object.name = backing.name.get();
        stand_in_.reset(link_gl_memory(spec, std::move(backing), attempt));
        backing_.arrays = stand_in_->arrays();
    }

    void* context_ = nullptr;
    std::shared_ptr<Workspace> workspace_;
    std::unique_ptr<Link> stand_in_;
};

GLCUDA_END_DETAIL
