#pragma once

#include <glcuda/detail/common/shared_objects.hpp>
#include <glcuda/detail/core/buffer_link.hpp>

#include <vector>

GLCUDA_BEGIN_DETAIL

/// Tiny registered buffers that are mapped on behalf of shared memory, which has nothing to map.
/// Mapping any resource orders all of GL's work against all of a stream's, so one of these orders
/// any number of shared buffers and images. Each open mapping borrows its own.
class ProxyBuffers final : public GLBound {
public:
    /// If the fallback is allowed, this registers a buffer now, so that a refusal comes in time for
    /// it.
    static std::shared_ptr<ProxyBuffers> of(const Placement& placement, const Attempt& attempt) {
        auto proxies = SharedObjects::get<ProxyBuffers>(
            {SharedObjects::proxy_buffers, key_of(placement.group), placement.cuda->id()},
            [&] { return own(*placement.group, new ProxyBuffers{placement}); });
        if (placement.may_fall_back()) proxies->give_back(proxies->borrow(attempt));
        return proxies;
    }

    explicit ProxyBuffers(const Placement& placement) : placement_{placement} {}

    Registration* borrow(const Attempt& attempt) {
        const std::lock_guard lock{mutex_};
        for (Proxy& proxy : proxies_)
            if (!std::exchange(proxy.lent, true)) return proxy.link.get();
        GLName buffer = make_buffer(placement_.group->gl(), 4, nullptr, gl::dynamic_copy);
        // With no storage flags in its spec, the link takes it that the host never writes to the
        // buffer.
        auto link =
            std::make_unique<BufferLink>(LinkSpec{placement_, {buffer.get(), gl::buffer}}, attempt);
        link->backing.name = std::move(buffer);
        return proxies_.emplace_back(Proxy{std::move(link), true}).link.get();
    }

    void give_back(const Registration* link) noexcept {
        const std::lock_guard lock{mutex_};
        for (Proxy& proxy : proxies_)
            if (proxy.link.get() == link) proxy.lent = false;
    }

    void release_cuda_side() noexcept override {
        for (Proxy& proxy : proxies_) proxy.link->release_cuda_side();
    }

private:
    struct Proxy {
        std::unique_ptr<BufferLink> link;
        bool lent;
    };

    Placement placement_;
    std::mutex mutex_;
    std::vector<Proxy> proxies_;
};

GLCUDA_END_DETAIL
