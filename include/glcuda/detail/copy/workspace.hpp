#pragma once

#include <glcuda/detail/common/shared_objects.hpp>
#include <glcuda/detail/copy/pass_tools.hpp>
#include <glcuda/detail/core/resource.hpp>

GLCUDA_BEGIN_DETAIL

/// What the GL passes of one GL context work with. The images that have used it hold it, so it is
/// reused while any of them lives and freed with the last.
class Workspace : Immovable {
public:
    /// The workspace of the current GL context.
    GLCUDA_OUTLINE static std::shared_ptr<Workspace> of(const Placement& placement) {
        const void* context = placement.group->gl<CopyGL>().system.current_context();
        return SharedObjects::get<Workspace>(
            {SharedObjects::workspace, key_of(placement.group), key_of(context),
             2 * placement.cuda->id() + (placement.staged ? 1 : 0)},
            [&] { return std::make_shared<Workspace>(placement); });
    }

    explicit Workspace(Placement placement)
        : placement_{std::move(placement)}, tools_{own(*placement_.group, new PassTools)} {}

    [[nodiscard]] const CopyGL& api() const { return placement_.group->gl<CopyGL>(); }
    [[nodiscard]] PassTools& tools() const noexcept { return *tools_; }

    /// A buffer of at least this size, for texels on their way to GL or from it.
    GLCUDA_COLD const LinkPtr& scratch(bool to_gl, std::size_t bytes, const Attempt& attempt) {
        LinkPtr& link = scratch_[to_gl ? 1 : 0];
        if (link && link->spec.storage.bytes >= bytes) return link;
        link.reset();
        const GLErrorTrap trap{api()};
        GLName buffer = make_buffer(api(), bytes, nullptr, gl::dynamic_copy);
        trap.check(attempt, "It refused a scratch buffer. Copy less at a time.");
        // With no storage flags in its spec, the link takes it that the host never writes to the
        // buffer.
        LinkSpec spec{placement_,
                      {buffer.get(), gl::buffer},
                      {},
                      to_gl ? Access::write_discard : Access::read_only};
        spec.storage.bytes = bytes;
        link = own(*placement_.group, make_link(spec, attempt));
        link->backing.name = std::move(buffer);
        link->subject = {};
        return link;
    }

private:
    Placement placement_;
    std::shared_ptr<PassTools> tools_;
    LinkPtr scratch_[2];
};

GLCUDA_END_DETAIL
