#pragma once

#include <glcuda/detail/base/mutex.hpp>
#include <glcuda/detail/base/workarounds.hpp>
#include <glcuda/detail/gl/api.hpp>
#include <glcuda/detail/gl/release_queue.hpp>

#include <memory>

GLCUDA_BEGIN_DETAIL

[[noreturn]] inline void fail_without_context(const Attempt& attempt) {
    require_not_forked(attempt);
    fail(Reason::no_gl_context, attempt, "no GL context is current on this thread. Make the ",
         "object's context current, or one that shares with it.");
}

/// The contexts that share one set of GL objects.
///
/// GL cannot be asked which group a context is in, and context handles are reused. So each group
/// gets a marker, an uncompiled shader with unique text: a context that sees it is in the group.
/// GL gives no notice of a group's end either, so these records last as long as the process.
class ShareGroup : Immovable {
public:
    /// The current context's group, if glcuda has seen it.
    static ShareGroup* find() noexcept {
        ShareGroup* group = process_part<All>().newest;
        while (group != nullptr && !group->is_current()) group = group->older_;
        return group;
    }

    static ShareGroup& current(const Attempt& attempt) {
        ShareGroup* group = find();
        return group != nullptr ? *group : add_current(attempt);
    }

    /// The functions and abilities of the current context, which may differ within a group.
    [[nodiscard]] const GL& gl() const {
        const char* description = callable() ? first_.api.get_string(gl::version) : nullptr;
        for (const Kind* kind = &first_;; kind = kind->next) {
            if (description == nullptr ||
                std::strcmp(kind->api.description.c_str(), description) == 0)
                return kind->api;
            if (kind->next != nullptr) continue;
            Kind *none = nullptr, *added = new Kind{GL{first_.api.system}};
            if (!kind->next.compare_exchange_strong(none, added)) delete added;
        }
    }

    /// Whether the functions of `gl()` may be called, whichever context is current, if any.
    [[nodiscard]] bool callable() const noexcept {
#ifdef _WIN32
        // A WGL function may be called only in a context of the driver that handed it out.
        decltype(GL::is_shader) theirs = nullptr;
        assign(theirs, first_.api.system.get_proc_address("glIsShader"));
        if (theirs != first_.api.is_shader) return false;
#endif
        return !process().forked && first_.api.system.may_call();
    }

    [[nodiscard]] bool is_current() const noexcept {
        // Under EGL with no context this does nothing and gives 0, ten times faster than asking.
        if (!callable() || first_.api.is_shader(marker_) == 0) return false;
        char source[64] = "";
        first_.api.get_shader_source(marker_, sizeof source, nullptr, source);
        return marker_text_ == source;
    }

    void require_current(const Attempt& attempt) const {
        if (is_current()) return;
        if (!any_context_is_current()) fail_without_context(attempt);
        fail(Reason::wrong_gl_context, attempt, "the current GL context does not share objects ",
             "with the one it was made in. Make that context current, or one that shares with "
             "it.");
    }

    /// Makes a GLBound that its last owner may drop on any thread, at any time.
    template <class T, class... Args> std::shared_ptr<T> make(Args&&... args) {
        return own(new T(std::forward<Args>(args)...));
    }
    template <class T> std::shared_ptr<T> own(T* object) { return {object, Dispose{this}}; }

    /// Leaves `object` for the next `collect`.
    void defer(GLBound* object) noexcept {
        releases_.defer(object);
        process_part<All>().any_deferred = true;
    }

    /// Releases what the current context can, of this group and of the others. Costs next to
    /// nothing unless something is waiting, or `thorough` is set.
    std::size_t collect(bool thorough = false) noexcept {
        if (!releases_.has_work(thorough) && !process_part<All>().any_deferred) return 0;
        if (process().exiting() || !is_current()) return 0;
        release_cuda_sides(this);
        return releases_.release();
    }

    /// The same for whichever context is current.
    static std::size_t collect_current() noexcept {
        const DriverUse use;
        if (process().exiting()) return 0;
        if (ShareGroup* group = find()) return group->collect(true);
        if (any_context_is_current()) release_cuda_sides(nullptr);
        return 0;
    }

private:
    struct All {
        static constexpr Process::Part part = Process::share_groups;
        Mutex mutex;
        std::atomic<ShareGroup*> newest{nullptr};
        std::atomic<bool> any_deferred{false};
    };

    struct Kind {
        GL api;
        mutable std::atomic<Kind*> next{nullptr};
    };

    struct Dispose {
        ShareGroup* group;

        void operator()(GLBound* object) const noexcept {
            if (process().forked) return;
            const DriverUse use;
            // GL may have shut down, and the operating system is about to free everything anyway.
            if (process().exiting()) return group->releases_.set_aside(object);
            const bool current = group->is_current();
            if (current && object->can_release_here()) {
                delete object;
                return;
            }
            if (current) return group->releases_.set_aside(object);
            group->defer(object);
            if (any_context_is_current()) release_cuda_sides(find());
        }
    };

    explicit ShareGroup(GL first)
        : first_{std::move(first)},
          marker_text_{text("// glcuda ", Hex{reinterpret_cast<std::uintptr_t>(this)})} {
        const char* source = marker_text_.c_str();
        marker_ = first_.api.create_shader(gl::vertex_shader);
        first_.api.shader_source(marker_, 1, &source, nullptr);
    }

    static bool any_context_is_current() noexcept {
        return !process().forked && WindowSystem::current().current_context != nullptr;
    }

    static void release_cuda_sides(const ShareGroup* current) noexcept {
        All& all = process_part<All>();
        if (!all.any_deferred.exchange(false)) return;
        for (ShareGroup* group = all.newest; group != nullptr; group = group->older_)
            if (group != current) group->releases_.release_cuda_sides();
    }

    static ShareGroup& add_current(const Attempt& attempt) {
        if (!any_context_is_current()) fail_without_context(attempt);
        All& all = process_part<All>();
        const Lock lock{all.mutex};
        if (ShareGroup* raced = find()) return *raced;

        GL first{WindowSystem::current()};
        first.require(first.at_least(33, 30), "GL 3.3 or GLES 3.0", attempt);
        auto* group = new ShareGroup{std::move(first)};
        if (all.newest == nullptr) watch_for_fork_and_exit(at_exit);
        group->older_ = all.newest;
        all.newest = group;
        return *group;
    }

    static void at_exit() {
        begin_exit();
        for (ShareGroup* group = process_part<All>().newest; group != nullptr && !process().forked;
             group = group->older_)
            group->releases_.report_unreleased();
    }

    Kind first_;
    unsigned marker_ = 0;
    std::string marker_text_;
    ShareGroup* older_ = nullptr;
    ReleaseQueue releases_;
};

GLCUDA_END_DETAIL
