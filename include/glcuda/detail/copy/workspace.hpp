#pragma once

#include <glcuda/detail/common/shared_objects.hpp>
#include <glcuda/detail/copy/pass_tools.hpp>
#include <glcuda/detail/core/resource.hpp>

#include <chrono>

GLCUDA_BEGIN_DETAIL

/// What the GL passes of one GL context work with. The images that have used it hold it, so it is
/// reused while any of them lives and freed with the last.
///
/// A program that makes its image anew in each frame would pay for a new workspace each time. So
/// one that is made just after another was freed stays until it has been idle for a moment.
class Workspace : Immovable {
public:
    /// The workspace of the current GL context.
    GLCUDA_OUTLINE static std::shared_ptr<Workspace> of(const Placement& placement) {
        const void* context = placement.group->gl<CopyGL>().system.current_context();
        const auto make = [&] {
            auto made = std::make_shared<Workspace>(placement);
            if (is_recent(last_freed())) placement.group->defer(new Keeper{made});
            return made;
        };
        std::shared_ptr<Workspace> found = SharedObjects::get<Workspace>(
            {SharedObjects::workspace, key_of(placement.group), key_of(context),
             2 * placement.cuda->id() + (placement.staged ? 1 : 0)},
            make);
        found->last_used_ = Clock::now();
        return found;
    }

    GLCUDA_OUTLINE ~Workspace() { last_freed() = last_used_.load(); }

    explicit Workspace(Placement placement)
        : placement_{std::move(placement)}, tools_{own(*placement_.group, new PassTools)} {}

    [[nodiscard]] const CopyGL& api() const { return placement_.group->gl<CopyGL>(); }
    [[nodiscard]] PassTools& tools() const noexcept { return *tools_; }

    /// A buffer of at least this size, for texels on their way to GL or from it.
    GLCUDA_OUTLINE const LinkPtr& scratch(bool to_gl, std::size_t bytes, const Attempt& attempt) {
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
    using Clock = std::chrono::steady_clock;

    /// Holds a workspace from among the deferred objects, which every call of glcuda's releases.
    struct Keeper final : GLBound {
        explicit Keeper(std::shared_ptr<Workspace> workspace) noexcept
            : kept{std::move(workspace)} {}

        ~Keeper() override {
            if (!kept || collections != process().collections || !is_recent(kept->last_used_))
                return;
            ShareGroup& group = *kept->placement_.group;
            if (auto* successor = new (std::nothrow) Keeper{std::move(kept)})
                group.defer(successor);
        }

        void release_cuda_side() noexcept override { kept.reset(); }

        std::shared_ptr<Workspace> kept;
        const unsigned collections = process().collections;
    };

    static bool is_recent(Clock::time_point time) noexcept {
        return Clock::now() - time < std::chrono::milliseconds{100};
    }

    /// When the workspace that was freed last had been used.
    static std::atomic<Clock::time_point>& last_freed() noexcept {
        static std::atomic<Clock::time_point> time{Clock::time_point{}};
        return time;
    }

    std::atomic<Clock::time_point> last_used_{Clock::time_point{}};
    Placement placement_;
    std::shared_ptr<PassTools> tools_;
    LinkPtr scratch_[2];
};

GLCUDA_END_DETAIL
