#pragma once

#include <glcuda/error.hpp>

GLCUDA_BEGIN_DETAIL

/// Something that may be destroyed only while a context of its share group is current.
struct GLBound : Immovable {
    virtual ~GLBound() = default;

    /// Frees what can be freed while an unrelated context is current. GL gives no notice of a share
    /// group's end, so the destructor's chance may never come.
    virtual void release_cuda_side() noexcept {}

    /// False for what belongs to another context of the group, or has to wait for the application.
    [[nodiscard]] virtual bool can_release_here() const noexcept { return true; }

    Subject subject;         ///< Set for what the user knows as a resource.
    GLBound* next = nullptr; ///< Lists without allocation, as destructors add to them.
};

/// The objects of one share group that were dropped where they could not be destroyed.
class ReleaseQueue : Immovable {
public:
    void defer(GLBound* object) noexcept { push(waiting_, object); }

    /// For one whose `can_release_here` has said no.
    void set_aside(GLBound* object) noexcept { push(aside_, object); }

    [[nodiscard]] bool has_work(bool thorough) const noexcept {
        return waiting_ != nullptr || half_released_ != nullptr || (thorough && aside_ != nullptr);
    }

    /// With a context of the group current. Returns how many resources that was.
    std::size_t release() noexcept {
        std::size_t count = 0;
        const auto release_one = [&](GLBound* object) {
            if (!object->can_release_here()) return push(aside_, object);
            count += object->subject.kind != nullptr ? 1 : 0;
            delete object;
        };
        drain(aside_, release_one);
        drain(half_released_, release_one);
        drain(waiting_, release_one);
        return count;
    }

    /// With an unrelated context current.
    void release_cuda_sides() noexcept {
        drain(waiting_, [this](GLBound* object) {
            object->release_cuda_side();
            push(half_released_, object);
        });
    }

    void report_unreleased() noexcept {
        const auto report_one = [this](GLBound* object) {
            if (object->subject.kind != nullptr)
                report_failure_of([&] {
                    fail(Reason::never_released, {"release", object->subject},
                         "the process is ending, and the resource was destroyed with no suitable "
                         "GL context current. Destroy it before its context, or ",
                         "call glcuda::collect() there.");
                });
            push(aside_, object); // Where leak checkers still find it.
        };
        drain(half_released_, report_one);
        drain(waiting_, report_one);
    }

private:
    using List = std::atomic<GLBound*>;

    static void push(List& list, GLBound* object) noexcept {
        object->next = list;
        while (!list.compare_exchange_weak(object->next, object)) {}
    }

    template <class Use> static void drain(List& list, Use use) noexcept {
        for (GLBound *object = list.exchange(nullptr), *next = nullptr; object != nullptr;
             object = next) {
            next = object->next;
            use(object);
        }
    }

    List waiting_{nullptr}, half_released_{nullptr};
    List aside_{nullptr}; ///< Their chance may never come, so they are seldom retried.
};

GLCUDA_END_DETAIL
