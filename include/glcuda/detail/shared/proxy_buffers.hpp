#pragma once

#include <glcuda/detail/common/shared_objects.hpp>
#include <glcuda/detail/core/link.hpp>

#include <vector>

GLCUDA_BEGIN_DETAIL

/// Tiny registered buffers that are mapped on behalf of shared memory, which has nothing to map.
/// Mapping any resource orders all of GL's work against all of a stream's, so one of these orders
/// any number of shared buffers and images. Each open mapping borrows its own.
class ProxyBuffers final : public GLBound {
public:
    /// Null for a queue's memory, which is never mapped. If the fallback is allowed, this registers
    /// a buffer now, so that a refusal comes in time for it.
    static std::shared_ptr<ProxyBuffers> of(const Placement& placement, const Attempt& attempt) {
        if (placement.ordering == Ordering::by_queue) return nullptr;
        auto proxies = SharedObjects::get<ProxyBuffers>(
            {SharedObjects::proxy_buffers, key_of(placement.group), placement.cuda->id()},
            [&] { return own(*placement.group, new ProxyBuffers{placement}); });
        if (placement.fallback != Fallback::never) proxies->give_back(proxies->borrow(attempt));
        return proxies;
    }

    explicit ProxyBuffers(Placement placement) : placement_{std::move(placement)} {}

    CUgraphicsResource borrow(const Attempt& attempt) {
        const std::lock_guard lock{mutex_};
        for (Proxy& proxy : proxies_)
            if (!std::exchange(proxy.lent, true)) return proxy.registration.get();
        Proxy proxy{make_buffer(placement_.group->gl(), 4, nullptr, gl::dynamic_copy), {}, true};
        proxy.registration = make_handle(placement_.cuda, attempt, driver().register_buffer,
                                         driver().unregister, proxy.buffer.get(), 0U);
        return proxies_.emplace_back(std::move(proxy)).registration.get();
    }

    void give_back(CUgraphicsResource handle) noexcept {
        const std::lock_guard lock{mutex_};
        for (Proxy& proxy : proxies_)
            if (proxy.registration.get() == handle) proxy.lent = false;
    }

    void release_cuda_side() noexcept override {
        if (!can_unregister_here(*placement_.cuda)) return;
        for (Proxy& proxy : proxies_) proxy.registration.reset();
    }

private:
    struct Proxy {
        GLName buffer;
        CudaHandle<CUgraphicsResource> registration;
        bool lent;
    };

    Placement placement_;
    std::mutex mutex_;
    std::vector<Proxy> proxies_;
};

GLCUDA_END_DETAIL
