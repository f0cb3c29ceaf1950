// Defines the functions of api.hpp for shareable memory.
#pragma once

#include <glcuda/detail/api.hpp>
#include <glcuda/detail/common/device_range.hpp>
#include <glcuda/detail/shared/exportable.hpp>
#include <glcuda/detail/core/placement.hpp>

// NOLINTBEGIN(misc-definitions-in-headers): GLCUDA_API is `inline`, or this is included once.
GLCUDA_BEGIN_API

GLCUDA_API void* allocate_memory(std::size_t count, std::size_t size, std::optional<int> device) {
    keep_module_loaded();
    const Attempt attempt{"allocate shareable memory"};
    const std::size_t bytes = checked_bytes(count, size, attempt);
    return allocate_held(device ? CudaContext::primary(device_at(*device, attempt), attempt)
                                : ambient_context(attempt),
                         bytes);
}

GLCUDA_API void free_memory(void* pointer) noexcept {
    if (pointer == nullptr || process().forked) return;
    report_failure_of([pointer] { free_held(reinterpret_cast<CUdeviceptr>(pointer)); });
}

GLCUDA_API bool can_adopt_memory(const void* data, std::size_t bytes) {
    bool can = false;
    error_from([&] {
        const Attempt attempt{"adopt device memory"};
        const auto address = reinterpret_cast<CUdeviceptr>(data);
        const ContextPtr context = context_of(ambient_context(attempt), address, bytes, attempt);
        const ContextScope scope{*context, attempt};
        can = (bytes == 0 || Exportable{address, bytes, attempt}.obstacle.empty()) &&
              (!has_gl_context() || GLDevice::query().is(context->device()));
    });
    return can;
}

GLCUDA_END_API
// NOLINTEND(misc-definitions-in-headers)
