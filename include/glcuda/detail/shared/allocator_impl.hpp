#pragma once

#include <glcuda/allocator.hpp>
#include <glcuda/detail/shared/pool.hpp>

// NOLINTBEGIN(misc-definitions-in-headers)
GLCUDA_BEGIN_NAMESPACE

GLCUDA_DEFINE void* detail::allocate_elements(std::size_t count, std::size_t size,
                                              const int* device) {
    keep_module_loaded();
    const Attempt attempt{"allocate shareable memory"};
    const std::size_t bytes = checked_bytes(count, size, attempt);
    const ContextPtr context = device != nullptr
                                   ? CudaContext::primary(device_at(*device, attempt), attempt)
                                   : ambient_context(attempt);
    const std::shared_ptr<Block> block = allocate_block(context, bytes, attempt);
    if (!block) return nullptr;
    Suballocations& known = Suballocations::all();
    const std::lock_guard lock{known.mutex};
    known.by_address[block->address].held = block;
    return reinterpret_cast<void*>(block->address);
}

GLCUDA_DEFINE void free_shareable(void* pointer) noexcept {
    if (pointer == nullptr || detail::process().forked) return;
    detail::report_failure_of([pointer] {
        // The block's destructor takes the mutex, so the block must outlive this lock.
        std::shared_ptr<void> block;
        detail::Suballocations& known = detail::Suballocations::all();
        const std::lock_guard lock{known.mutex};
        const auto found = known.by_address.find(reinterpret_cast<CUdeviceptr>(pointer));
        if (found != known.by_address.end()) block = std::move(found->second.held);
        if (!block)
            detail::fail(Reason::invalid_argument, {"free shareable memory"},
                         "%p is not from allocate_shareable, or was freed already. Free each once.",
                         pointer);
    });
}

GLCUDA_END_NAMESPACE
// NOLINTEND(misc-definitions-in-headers)
