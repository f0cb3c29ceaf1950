// When an object that needs a GL context is destroyed: at once if a suitable one is current, and
// otherwise by a later call.
#pragma once

#include <glcuda/detail/core/gl_scope.hpp>
#include <glcuda/detail/core/share_group.hpp>

#include <memory>

GLCUDA_BEGIN_DETAIL

/// Whether any group has had an object deferred since the last look.
GLCUDA_PROCESS_WIDE inline std::atomic<bool>& any_deferred() noexcept {
    static std::atomic<bool> any{false};
    return any;
}

/// Leaves an object for the next call that has a context of its group.
inline void defer_release(ShareGroup& group, GLBound* object) noexcept {
    group.releases.defer(object);
    any_deferred() = true;
}

/// Frees the device memory of what the other groups have deferred. Some GL context is current.
inline void release_cuda_sides(const ShareGroup* current) noexcept {
    if (!any_deferred().exchange(false)) return;
    for (ShareGroup* group = ShareGroup::newest(); group != nullptr; group = group->older())
        if (group != current) group->releases.release_cuda_sides();
}

/// Releases all that the current context can, if it is in `group`. Returns how many resources.
inline std::size_t release_all(ShareGroup& group) noexcept {
    if (process().exiting || !group.is_current()) return 0;
    group.note_current_context();
    GLScope scope{group.gl()};
    scope.silence_debug_output();
    release_cuda_sides(&group);
    return group.releases.release();
}

/// Every mapping calls this form, which costs next to nothing unless an object is waiting.
inline void release_deferred(ShareGroup& group) noexcept {
    if (group.releases.has_deferred() || any_deferred()) release_all(group);
}

/// The same for whichever context is current, if any.
inline std::size_t release_in_current_context() noexcept {
    if (process().exiting) return 0;
    if (ShareGroup* group = ShareGroup::find()) return release_all(*group);
    if (has_gl_context()) release_cuda_sides(nullptr);
    return 0;
}

inline void release(ShareGroup& group, GLBound* object) noexcept {
    if (process().forked) return;
    // At exit GL may have shut down, and the operating system is about to free everything anyway.
    if (process().exiting) return group.releases.block(object);
    if (!group.is_current()) {
        defer_release(group, object);
        if (has_gl_context()) release_cuda_sides(ShareGroup::find());
    } else if (!object->can_release_now()) {
        group.releases.block(object);
    } else {
        GLScope scope{group.gl()};
        scope.silence_debug_output();
        delete object;
    }
}

/// Owns a new object, which its last owner may drop on any thread and at any time.
template <class T> std::shared_ptr<T> own(ShareGroup& group, T* object) {
    return {object, [&group](GLBound* dropped) { release(group, dropped); }};
}

GLCUDA_END_DETAIL
