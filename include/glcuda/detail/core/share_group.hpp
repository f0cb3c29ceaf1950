#pragma once

#include <glcuda/detail/shared/exit_hazard.hpp>
#include <glcuda/detail/gl/function_tables.hpp>
#include <glcuda/detail/gl/release_queue.hpp>

GLCUDA_BEGIN_DETAIL

inline bool has_gl_context() noexcept {
    return !process().forked && WindowSystem::current().current_context != nullptr;
}

inline void require_gl_context(const Attempt& attempt) {
    require_not_forked(attempt);
    if (!has_gl_context())
        fail(Reason::no_gl_context, attempt,
             "no GL context is current on this thread. Make the object's context current, or one "
             "that shares with it.");
}

/// A robust context that a GPU reset has hit answers no query. Asking that way leaves its error and
/// its reset status for the application.
inline void require_not_lost(const GL& api, const Attempt& attempt) {
    if (api.integer(gl::max_texture_size) == 0)
        fail(Reason::gl_failure, attempt,
             "the current GL context answers no query, as after GL_CONTEXT_LOST. Make a new "
             "context, and new objects and resources in it.");
}

/// The contexts that share one set of GL objects.
///
/// GL cannot be asked which group a context is in, and context handles are reused. So each group
/// gets a marker, an uncompiled shader with unique text: a context that sees it is in the group.
/// GL gives no notice of a group's end either, so these records last as long as the process.
class ShareGroup : Immovable {
public:
    /// The start of the list of all groups, which `older` continues.
    GLCUDA_PROCESS_WIDE static std::atomic<ShareGroup*>& newest() noexcept {
        static std::atomic<ShareGroup*> group{nullptr};
        return group;
    }
    [[nodiscard]] ShareGroup* older() const noexcept { return older_; }

    /// The current context's group, or null if glcuda has not seen it.
    static ShareGroup* find() noexcept {
        ShareGroup* group = newest();
        while (group != nullptr && !group->is_current()) group = group->older_;
        return group;
    }

    static ShareGroup& current(const Attempt& attempt) {
        ShareGroup* group = find();
        return group != nullptr ? *group : add_current(attempt);
    }

    /// The functions and abilities of the current context.
    [[nodiscard]] const GL& gl() const { return functions_.current(); }
    [[nodiscard]] bool can_call_gl() const noexcept { return functions_.can_be_called(); }

    [[nodiscard]] bool is_current() const noexcept {
        // Under EGL with no context, glIsShader gives 0. That is ten times faster than asking EGL.
        const GL& api = functions_.first();
        if (!can_call_gl() || api.is_shader(marker_) == 0) return false;
        char source[64] = "";
        api.get_shader_source(marker_, sizeof source, nullptr, source);
        return marker_text_ == source;
    }

    void require_current(const Attempt& attempt) const {
        if (is_current()) return;
        require_gl_context(attempt);
        if (can_call_gl()) require_not_lost(functions_.first(), attempt);
        fail(Reason::wrong_gl_context, attempt,
             "the current GL context does not share objects with the one it was made in. Make that "
             "context current, or one that shares with it.");
    }

    /// Call this with one of its contexts current. Returns whether glcuda has met any other.
    bool note_current_context() noexcept {
        if (functions_.first().system.current_context() != first_context_)
            has_other_contexts_ = true;
        return has_other_contexts_;
    }

    /// The group's objects that were dropped where they could not be destroyed.
    ReleaseQueue releases;

private:
    explicit ShareGroup(GL first)
        : functions_{std::move(first)},
          marker_text_{text("// glcuda ", Hex{reinterpret_cast<std::uintptr_t>(this)})} {
        const char* source = marker_text_.c_str();
        marker_ = functions_.first().create_shader(gl::vertex_shader);
        functions_.first().shader_source(marker_, 1, &source, nullptr);
    }

    GLCUDA_PROCESS_WIDE static std::mutex& adding() {
        static auto* const mutex = new std::mutex;
        return *mutex;
    }

    GLCUDA_COLD static ShareGroup& add_current(const Attempt& attempt) {
        require_gl_context(attempt);
        const std::lock_guard lock{adding()};
        if (ShareGroup* raced = find()) return *raced;

        GL first{WindowSystem::current()};
        require_not_lost(first, attempt);
        first.require(first.at_least(33, 30), "GL 3.3 or GLES 3.0", attempt);
        auto* group = new ShareGroup{std::move(first)};
        if (newest() == nullptr) {
            keep_module_loaded();
            std::atexit(report_unreleased);
            watch_for_fork_and_exit();
        }
        group->older_ = newest();
        newest() = group;
        return *group;
    }

    static void report_unreleased() {
        for (ShareGroup* group = newest(); group != nullptr && !process().forked;
             group = group->older_)
            group->releases.report_unreleased();
    }

    FunctionTables functions_;
    const void* first_context_ = functions_.first().system.current_context();
    std::atomic<bool> has_other_contexts_{false};
    unsigned marker_ = 0;
    std::string marker_text_;
    ShareGroup* older_ = nullptr;
};

GLCUDA_END_DETAIL
