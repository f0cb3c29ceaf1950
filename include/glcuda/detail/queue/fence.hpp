#pragma once

#include <glcuda/detail/core/share_group.hpp>

GLCUDA_BEGIN_DETAIL

struct FenceGL : GL {
    static constexpr const char* feature = "queue";

    using GL::GL;

    void (*flush)() = system.find("glFlush");
    void* (*fence_sync)(U, U) = system.find("glFenceSync");
    U (*client_wait_sync)(void*, U, std::uint64_t) = system.find("glClientWaitSync");
    void (*delete_sync)(void*) = system.find("glDeleteSync");
};

/// A point in a GL context's commands that any context of the share group can test.
class Fence final : public GLBound {
public:
    explicit Fence(const ShareGroup& owner)
        : group{owner}, api_{owner.gl<FenceGL>()}, sync_{api_.fence_sync(
                                                       gl::sync_gpu_commands_complete, 0)} {
        api_.flush(); // Without a flush, another context could wait for the fence for ever.
    }
    ~Fence() override { api_.delete_sync(sync_); }

    /// A context of the group must be current.
    [[nodiscard]] bool has_passed() const noexcept {
        return api_.client_wait_sync(sync_, 0, 0) != gl::timeout_expired;
    }

    const ShareGroup& group;

private:
    const FenceGL& api_;
    void* sync_;
};

GLCUDA_END_DETAIL
