#pragma once

#include <glcuda/detail/core/failure.hpp>

#include <map>
#include <memory>

GLCUDA_BEGIN_DETAIL

/// The blocks that glcuda has cut from larger allocations. The driver knows only those allocations.
struct Suballocations {
    struct Record {
        std::size_t size = 0;
        std::weak_ptr<void> block;
        std::shared_ptr<void> held; ///< Keeps the block alive until the application frees it.
    };

    GLCUDA_PROCESS_WIDE static Suballocations& all() {
        static auto* const one = new Suballocations;
        return *one;
    }

    /// The one that holds an address, or null. The mutex must be held.
    [[nodiscard]] const std::pair<const CUdeviceptr, Record>* find(CUdeviceptr address) const {
        auto found = by_address.upper_bound(address);
        if (found == by_address.begin()) return nullptr;
        --found;
        return address - found->first < found->second.size ? &*found : nullptr;
    }

    std::mutex mutex;
    std::map<CUdeviceptr, Record> by_address;
};

GLCUDA_END_DETAIL
