#pragma once

#include <glcuda/detail/core/resource.hpp>

#include <vector>

GLCUDA_BEGIN_DETAIL

/// Resources that stay alive and locked until this is cleared or destroyed.
class LockedResources : Immovable {
public:
    ~LockedResources() { clear(); }

    /// Calls Resource::lock.
    Resource& add(ResourcePtr resource, const char* verb, const void* holder) {
        resources_.push_back(std::move(resource));
        try {
            resources_.back()->lock(verb, holder);
        } catch (...) {
            resources_.pop_back();
            throw;
        }
        return *resources_.back();
    }

    void clear() noexcept {
        for (const ResourcePtr& resource : resources_) resource->unlock();
        resources_.clear();
    }

    [[nodiscard]] std::size_t size() const noexcept { return resources_.size(); }
    [[nodiscard]] const ResourcePtr& operator[](std::size_t index) const noexcept {
        return resources_[index];
    }

private:
    std::vector<ResourcePtr> resources_;
};

inline void require_same_cuda_context(const CudaContext& own, const CudaContext& first,
                                      const Attempt& attempt) {
    if (own.id() != first.id())
        fail(Reason::wrong_cuda_context, attempt,
             "it was made in another CUDA context than the first resource of the call. Use the two "
             "in separate calls.");
}

GLCUDA_END_DETAIL
