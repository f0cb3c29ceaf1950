// GL's share groups, and the release of the objects that need one to be current.
#pragma once

#include <glcuda/detail/core/gl_scope.hpp>

#include <map>
#include <memory>

GLCUDA_BEGIN_DETAIL

inline bool has_gl_context() noexcept {
    return !process().forked && WindowSystem::current().current_context != nullptr;
}

GLCUDA_OUTLINE inline void require_gl_context(const Attempt& attempt) {
    require_not_forked(attempt);
    if (!has_gl_context())
        fail(Reason::no_gl_context, attempt,
             "no GL context is current on this thread. Make the object's context current, or one "
             "that shares with it.");
}

/// Something that may be destroyed only while a context of its share group is current.
struct GLBound : Immovable {
    virtual ~GLBound() = default;

    /// Frees what can be freed while an unrelated context is current. The share group may be gone
    /// for good, and then the destructor never runs.
    virtual void release_cuda_side() noexcept {}

    /// False while the application still does something that rules the release out.
    [[nodiscard]] virtual bool can_release_now() const noexcept { return true; }

    Subject subject;         ///< Set for what the user knows as a resource.
    GLBound* next = nullptr; ///< Destructors put objects in lists, and so must not allocate.
};

/// The contexts that share one set of GL objects.
///
/// GL cannot be asked which group a context is in, and context handles are reused. So each group
/// gets a marker, an uncompiled shader with unique text: a context that sees it is in the group.
/// GL gives no notice of a group's end either, so these records last as long as the process.
class ShareGroup : Immovable {
public:
    /// The current context's group, or null if glcuda has not seen it.
    GLCUDA_OUTLINE static ShareGroup* find() noexcept {
        ShareGroup* group = process().newest_group;
        while (group != nullptr && !group->is_current()) group = group->older_;
        return group;
    }

    GLCUDA_OUTLINE static ShareGroup& current(const Attempt& attempt) {
        if (ShareGroup* known = find()) return *known;
        require_gl_context(attempt);
        const std::lock_guard lock{process().mutex};
        if (ShareGroup* raced = find()) return *raced;
        auto* group = new ShareGroup{attempt};
        if (group->older_ == nullptr) {
            keep_module_loaded();
            std::atexit(report_unreleased);
            watch_for_fork_and_exit();
        }
        process().newest_group = group;
        return *group;
    }

    /// The functions and abilities of the current context, as the core or a feature declares them.
    /// The contexts of one group may differ in version and profile.
    template <class Functions = GL> [[nodiscard]] const Functions& gl() const {
        const auto load = [](const WindowSystem& system) -> const GL* {
            return new Functions{system};
        };
        return static_cast<const Functions&>(find_functions(Functions::feature, load));
    }

    /// Whether the functions may be called at all, whichever context is current, if any.
    [[nodiscard]] bool can_call_gl() const noexcept {
#ifdef _WIN32
        // A WGL function may be called only in a context of the driver that handed it out.
        const decltype(GL::is_shader) theirs =
            Address{first_.system.get_proc_address("glIsShader")};
        if (theirs != first_.is_shader) return false;
#endif
        return !process().forked && first_.system.may_call();
    }

    [[nodiscard]] GLCUDA_OUTLINE bool is_current() const noexcept {
        // Under EGL with no context, glIsShader gives 0. That is ten times faster than asking EGL.
        if (!can_call_gl() || first_.is_shader(marker_) == 0) return false;
        char source[64] = "";
        first_.get_shader_source(marker_, sizeof source, nullptr, source);
        return std::strcmp(marker_text_.c_str(), source) == 0;
    }

    GLCUDA_OUTLINE void require_current(const Attempt& attempt) const {
        if (is_current()) return;
        require_gl_context(attempt);
        if (can_call_gl()) require_not_lost(attempt);
        fail(Reason::wrong_gl_context, attempt,
             "the current GL context does not share objects with the one it was made in. Make that "
             "context current, or one that shares with it.");
    }

    /// Call this with one of its contexts current. Returns whether glcuda has met any other.
    bool note_current_context() noexcept {
        if (first_.system.current_context() != first_context_) has_other_contexts_ = true;
        return has_other_contexts_;
    }

    /// Destroys an object at once if a context of this group is current, and otherwise leaves that
    /// to a later call. Any thread may call this at any time.
    GLCUDA_OUTLINE void release(GLBound* object) noexcept {
        // In a fork the object is the parent's, and at exit GL may have shut down. It then stays in
        // a list, so that leak checkers do not report it.
        if (process().forked || process().exiting) return push(blocked_, object);
        if (is_current()) {
            destroy(object);
            return;
        }
        defer(object);
        if (has_gl_context()) release_cuda_sides(find());
    }

    /// Leaves an object for the next call that has a context of this group.
    void defer(GLBound* object) noexcept {
        push(waiting_, object);
        process().has_deferred = true;
    }

    /// Releases all that the current context can, if it is in this group. Returns how many
    /// resources.
    GLCUDA_OUTLINE std::size_t release_all() noexcept {
        if (process().exiting || !is_current()) return 0;
        note_current_context();
        release_cuda_sides(this);
        std::size_t count = 0;
        for (List* list : {&blocked_, &half_released_, &waiting_})
            for (GLBound* rest = list->exchange(nullptr); GLBound* object = pop(rest);) {
                const bool is_resource = object->subject.kind != nullptr;
                if (destroy(object) && is_resource) ++count;
            }
        return count;
    }

    /// Every mapping calls this form, which costs next to nothing unless an object is waiting.
    void release_deferred() noexcept {
        if (waiting_ != nullptr || half_released_ != nullptr || process().has_deferred)
            release_all();
    }

    /// Frees the device memory of what the other groups have deferred. Some GL context is current.
    GLCUDA_OUTLINE static void release_cuda_sides(const ShareGroup* current) noexcept {
        if (!process().has_deferred.exchange(false)) return;
        for (ShareGroup* group = process().newest_group; group != nullptr; group = group->older_) {
            if (group == current) continue;
            for (GLBound* rest = group->waiting_.exchange(nullptr); GLBound* object = pop(rest);) {
                object->release_cuda_side();
                push(group->half_released_, object);
            }
        }
    }

    /// The lock that all the resources of one GL object share.
    struct ObjectLock {
        ObjectLock(int count) noexcept : users{count} {}

        std::atomic<const void*> holder{nullptr};
        std::atomic<unsigned> unregistrations{0}; ///< How many links to a buffer have ended.
        int users;
    };

    GLCUDA_OUTLINE void note_unregistered(const GLObject& buffer) noexcept {
        const std::lock_guard guard{process().mutex};
        const auto found = object_locks.find(std::uint64_t{gl::buffer} << 32U ^ buffer.name);
        if (found != object_locks.end()) ++found->second.unregistrations;
    }

    std::map<std::uint64_t, ObjectLock> object_locks; ///< Guarded by the process's mutex.
    std::atomic<unsigned> empty_write_program{0};     ///< It is made when first needed.

private:
    using List = std::atomic<GLBound*>;

    /// The list of these only grows, so that every mapping can read it without a lock.
    struct Table {
        const char* feature;
        const GL* functions;
        mutable std::atomic<const Table*> next{nullptr};
    };

    explicit ShareGroup(const Attempt& attempt) {
        require_not_lost(attempt);
        first_.require(first_.at_least(33, 30), "GL 3.3 or GLES 3.0", attempt);
        const char* source = marker_text_.c_str();
        marker_ = first_.create_shader(gl::vertex_shader);
        first_.shader_source(marker_, 1, &source, nullptr);
    }

    /// A robust context that a GPU reset has hit answers no query. Asking that way leaves its error
    /// and its reset status for the application.
    GLCUDA_OUTLINE void require_not_lost(const Attempt& attempt) const {
        if (first_.integer(gl::max_texture_size) == 0)
            fail(Reason::gl_failure, attempt,
                 "the current GL context answers no query, as after GL_CONTEXT_LOST. Make a new "
                 "context, and new objects and resources in it.");
    }

    /// With no context current, it gives the first table of that feature.
    GLCUDA_OUTLINE const GL& find_functions(const char* feature,
                                            const GL* (*load)(const WindowSystem&)) const {
        const char* kind = can_call_gl() ? first_.get_string(gl::version) : nullptr;
        for (const Table* table = &tables_;; table = table->next) {
            if ((table->feature == feature || std::strcmp(table->feature, feature) == 0) &&
                (kind == nullptr || std::strcmp(table->functions->description.c_str(), kind) == 0))
                return *table->functions;
            if (table->next != nullptr) continue;
            const std::lock_guard lock{process().mutex};
            if (table->next == nullptr) table->next = new Table{feature, load(first_.system)};
        }
    }

    /// Returns false if the object has to wait.
    GLCUDA_OUTLINE bool destroy(GLBound* object) noexcept {
        GLScope scope{gl()};
        scope.silence_debug_output();
        const bool can = object->can_release_now();
        if (can) delete object;
        else push(blocked_, object);
        return can;
    }

    GLCUDA_OUTLINE static void report_unreleased() {
        for (ShareGroup* group = process().newest_group; group != nullptr && !process().forked;
             group = group->older_)
            for (List* list : {&group->half_released_, &group->waiting_})
                for (GLBound* rest = list->exchange(nullptr); GLBound* object = pop(rest);) {
                    push(group->blocked_,
                         object); // It stays in a list, so leak checkers do not report it.
                    if (object->subject.kind == nullptr) continue;
                    report_failure_of([object] {
                        fail(Reason::never_released, {"release", object->subject},
                             "the process is ending, and the resource was destroyed with no "
                             "suitable GL context current. Destroy it before its context, or call "
                             "collect() there.");
                    });
                }
    }

    static void push(List& list, GLBound* object) noexcept {
        object->next = list;
        while (!list.compare_exchange_weak(object->next, object)) {}
    }

    static GLBound* pop(GLBound*& rest) noexcept {
        GLBound* first = rest;
        if (first != nullptr) rest = first->next;
        return first;
    }

    const GL first_{WindowSystem::current()};
    Table tables_{GL::feature, &first_};
    const void* first_context_ = first_.system.current_context();
    std::atomic<bool> has_other_contexts_{false};
    unsigned marker_ = 0;
    const Text marker_text_ = text("// glcuda %p", static_cast<void*>(this));
    ShareGroup* older_ = process().newest_group;

    List waiting_{nullptr};
    List half_released_{nullptr}; ///< Only their GL side is left.
    List blocked_{nullptr};       ///< Retried by collect() and at registration, not by every map.
};

struct ReleaseInGroup {
    ShareGroup* group;
    void operator()(GLBound* dropped) const noexcept { group->release(dropped); }
};

/// Owns a new object, which its last owner may drop on any thread and at any time.
template <class T> GLCUDA_OUTLINE std::shared_ptr<T> own(ShareGroup& group, T* object) {
    return {object, ReleaseInGroup{&group}};
}

GLCUDA_END_DETAIL
