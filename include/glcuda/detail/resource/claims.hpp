#pragma once

#include <glcuda/detail/resource/resource.hpp>

#include <vector>

GLCUDA_BEGIN_DETAIL

/// Resources that are claimed for as long as this lives. A few take no allocation.
class Claims {
public:
    void add(ResourcePtr resource, const char* verb, bool shared = false) {
        if (count_ >= few_.size() && many_.size() == many_.capacity()) many_.reserve(2 * count_);
        Resource* claimed = resource.get();
        claimed->claim(verb, shared);
        Claim& place = count_ < few_.size() ? few_[count_] : many_.emplace_back();
        place.deleter().resource = std::move(resource);
        place.reset(claimed);
        ++count_;
    }

    void clear() noexcept {
        many_.clear();
        for (std::size_t i = 0; i < count_ && i < few_.size(); ++i) few_[i] = {};
        count_ = 0;
    }

    [[nodiscard]] std::size_t size() const noexcept { return count_; }

    [[nodiscard]] const ResourcePtr& operator[](std::size_t index) const noexcept {
        return (index < few_.size() ? few_[index] : many_[index - few_.size()]).deleter().resource;
    }

private:
    struct Unclaim {
        ResourcePtr resource;
        void operator()(Resource* claimed) const noexcept { claimed->unclaim(); }
    };
    using Claim = Owned<Resource*, Unclaim>;

    std::array<Claim, 4> few_;
    std::vector<Claim> many_;
    std::size_t count_ = 0;
};

inline void require_same_cuda_context(const CudaContext& own, const CudaContext& first,
                                      const Attempt& attempt) {
    if (own.id() != first.id())
        fail(Reason::wrong_cuda_context, attempt, "it was made in another CUDA context than the ",
             "first resource of the call. Use the two in separate calls.");
}

GLCUDA_END_DETAIL
