#pragma once

#include <glcuda/detail/core/link.hpp>

GLCUDA_BEGIN_DETAIL

/// GL's own memory, registered with the driver.
class RegisteredLink : public Link {
public:
    [[nodiscard]] Transport transport() const noexcept override { return Transport::registered; }
    [[nodiscard]] CUgraphicsResource handle() const noexcept override {
        return registration_.get();
    }

    [[nodiscard]] bool is_registration_of_object() const noexcept override {
        return handle() != nullptr;
    }

    void release_cuda_side() noexcept override {
        if (!can_unregister_here(*cuda())) return;
        registration_.reset();
        Link::release_cuda_side();
    }

protected:
    using Link::Link;

    [[nodiscard]] unsigned access_flags() const noexcept {
        if (spec_.access == Access::read_only) return CU_GRAPHICS_REGISTER_FLAGS_READ_ONLY;
        if (spec_.access == Access::write_discard) return CU_GRAPHICS_REGISTER_FLAGS_WRITE_DISCARD;
        return CU_GRAPHICS_REGISTER_FLAGS_NONE;
    }

    // Unregistering waits for the kernels that use the image objects, which the base frees next.
    CudaHandle<CUgraphicsResource> registration_;
};

GLCUDA_END_DETAIL
