#pragma once

#include <glcuda/detail/common/shared_objects.hpp>
#include <glcuda/detail/core/share_group.hpp>

GLCUDA_BEGIN_DETAIL

/// Keeps two mappings or copies from using one resource at once, or one GL object through two
/// resources. It never waits: taking a lock that is held fails with `already_mapped`.
class ResourceLock : Immovable {
public:
    /// Says which GL object `lock_object` locks.
    void set_object(const ShareGroup& group, const GLObject& object) {
        const void* owner = &group;
        if (object.target == gl::window) owner = group.gl().system.current_context();
        object_holder_ = SharedObjects::get<Holder>(
            {SharedObjects::object_lock, key_of(owner), object.kind(), object.name},
            [] { return std::make_shared<Holder>(nullptr); });
    }

    void lock_resource(const Attempt& attempt) {
        if (locked_.exchange(true)) fail_as_mapped(attempt);
    }

    /// Call this after `lock_resource`. Resources that pass the same `holder` can all have the
    /// object.
    void lock_object(const void* holder, const Attempt& attempt) {
        const void* present = nullptr;
        holds_object_ = object_holder_->compare_exchange_strong(present, holder);
        if (!holds_object_ && present != holder) fail_as_mapped(attempt);
    }

    void unlock() noexcept {
        if (std::exchange(holds_object_, false))
            object_holder_->store(nullptr, std::memory_order_release);
        locked_.store(false, std::memory_order_release);
    }

    [[nodiscard]] bool is_locked() const noexcept { return locked_; }

    /// Whether this resource is idle while another has the GL object mapped.
    [[nodiscard]] bool is_object_locked_elsewhere() const noexcept {
        return !locked_ && *object_holder_ != nullptr;
    }

private:
    using Holder = std::atomic<const void*>;

    [[noreturn]] static void fail_as_mapped(const Attempt& attempt) {
        fail(Reason::already_mapped, attempt,
             "it is mapped already, is listed twice, or is mapped through another registration. "
             "End that mapping first.");
    }

    std::atomic<bool> locked_{false};
    std::shared_ptr<Holder> object_holder_; ///< Shared by all the resources of one GL object.
    bool holds_object_ = false;
};

GLCUDA_END_DETAIL
