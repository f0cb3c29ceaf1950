#pragma once

#include <glcuda/detail/gl/release.hpp>

GLCUDA_BEGIN_DETAIL

/// A point in a GL context's commands that any context of the share group can test.
class Fence final : public GLBound {
public:
    explicit Fence(const ShareGroup& owner)
        : group{owner}, api_{owner.gl()}, sync_{
                                              api_.fence_sync(gl::sync_gpu_commands_complete, 0)} {
        api_.flush(); // Without a flush, another context could wait for the fence for ever.
    }
    ~Fence() override { api_.delete_sync(sync_); }

    /// A context of the group must be current.
    [[nodiscard]] bool has_passed() const noexcept {
        return api_.client_wait_sync(sync_, 0, 0) != gl::timeout_expired;
    }

    const ShareGroup& group;

private:
    const GL& api_;
    void* sync_;
};

GLCUDA_END_DETAIL
