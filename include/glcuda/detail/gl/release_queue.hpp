#pragma once

#include <glcuda/detail/core/failure.hpp>

GLCUDA_BEGIN_DETAIL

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

/// The objects of one share group that were dropped where they could not be destroyed. Any thread
/// may add to it.
class ReleaseQueue : Immovable {
public:
    /// For an object that was dropped with no context of the group current.
    void defer(GLBound* object) noexcept { push(waiting_, object); }

    /// For an object whose `can_release_now` has said no.
    void block(GLBound* object) noexcept { push(blocked_, object); }

    [[nodiscard]] bool has_deferred() const noexcept {
        return waiting_ != nullptr || half_released_ != nullptr;
    }

    /// Needs a context of the group. Returns how many of the user's resources it released.
    std::size_t release() noexcept {
        std::size_t count = 0;
        for (List* list : {&blocked_, &half_released_, &waiting_})
            for (GLBound* rest = list->exchange(nullptr); GLBound* object = pop(rest);) {
                if (!object->can_release_now()) {
                    block(object);
                    continue;
                }
                count += object->subject.kind != nullptr ? 1 : 0;
                delete object;
            }
        return count;
    }

    /// Needs a context of another group.
    void release_cuda_sides() noexcept {
        for (GLBound* rest = waiting_.exchange(nullptr); GLBound* object = pop(rest);) {
            object->release_cuda_side();
            push(half_released_, object);
        }
    }

    void report_unreleased() noexcept {
        for (List* list : {&half_released_, &waiting_})
            for (GLBound* rest = list->exchange(nullptr); GLBound* object = pop(rest);) {
                block(object); // The object stays in the list, so leak checkers do not report it.
                if (object->subject.kind == nullptr) continue;
                report_failure_of([object] {
                    fail(
                        Reason::never_released, {"release", object->subject},
                        "the process is ending, and the resource was destroyed with no suitable GL "
                        "context current. Destroy it before its context, or call collect() there.");
                });
            }
    }

private:
    using List = std::atomic<GLBound*>;

    static void push(List& list, GLBound* object) noexcept {
        object->next = list;
        while (!list.compare_exchange_weak(object->next, object)) {}
    }

    static GLBound* pop(GLBound*& rest) noexcept {
        GLBound* first = rest;
        if (first != nullptr) rest = first->next;
        return first;
    }

    List waiting_{nullptr};
    List half_released_{nullptr}; ///< Only their GL side is left.
    List blocked_{nullptr};       ///< Retried by collect() and at registration, not by every map.
};

GLCUDA_END_DETAIL
