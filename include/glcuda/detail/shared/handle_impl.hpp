#pragma once

#include <glcuda/detail/common/device_range.hpp>
#include <glcuda/detail/shared/handle.hpp>
#include <glcuda/detail/shared/sharing.hpp>

// NOLINTBEGIN(misc-definitions-in-headers)
GLCUDA_BEGIN_NAMESPACE

namespace detail {

GLCUDA_DEFINE SharedHandle::SharedHandle(std::size_t count, const Element& element,
                                         Fallback fallback) {
    const Attempt attempt{"make a shared buffer"};
    const std::size_t bytes = checked_bytes(count, element.size, attempt);
    const LinkSpec spec{{fallback, attempt}};
    state_ = share_buffer(spec, SharedMemory::allocate(spec.placement.cuda, bytes, attempt),
                          element, attempt);
}

GLCUDA_DEFINE SharedHandle::SharedHandle(const void* data, std::size_t count,
                                         const Element& element, Fallback fallback,
                                         const std::shared_ptr<void>& owner) {
    const Attempt attempt{"adopt device memory"};
    const auto address = reinterpret_cast<CUdeviceptr>(data);
    const std::size_t bytes = checked_bytes(count, element.size, attempt);
    const LinkSpec spec{
        {fallback, attempt, context_of(ambient_context(attempt), address, bytes, attempt)}};
    state_ = share_buffer(spec, {address, bytes, find_block(address), owner}, element, attempt);
}

GLCUDA_DEFINE SharedHandle::SharedHandle(const Extent& extent, unsigned gl_format,
                                         const ImageOptions& options, const Element& texel,
                                         Fallback fallback) {
    const Attempt attempt{"make a shared image"};
    const Storage storage =
        describe_shared_image(options.target, extent, gl_format, options.levels, texel, attempt);
    const LinkSpec spec{{fallback, attempt}, {}, {}, Access::read_write, options.workarounds};
    const ImageMaker maker{spec.placement, options.target, storage.format, attempt};
    const ImageMemory memory = maker.allocate(spec.placement.cuda, storage, attempt);
    state_ = maker.share(spec, memory, attempt);
    memory.arrays->object = state_->object();
}

GLCUDA_DEFINE UntypedView SharedHandle::lasting_view() const noexcept {
    UntypedView view = state_ ? state_->view() : UntypedView{};
    view.image.turn = 0;
    return view;
}

GLCUDA_DEFINE KeptMemory::KeptMemory(const Handle& buffer) {
    const Resource& resource = require_resource(Internals::of(buffer), "use a resource");
    view = resource.view();
    device = resource.cuda()->device();
    owner = resource.keep_memory();
}

} // namespace detail

GLCUDA_DEFINE bool can_adopt(const void* data, std::size_t bytes) {
    using namespace detail;
    bool can = false;
    error_from([&] {
        const Attempt attempt{"adopt device memory"};
        const auto address = reinterpret_cast<CUdeviceptr>(data);
        const ContextPtr context = context_of(ambient_context(attempt), address, bytes, attempt);
        const ContextScope scope{*context, attempt};
        can = (bytes == 0 || Exportable{address, bytes, attempt}.is_importable()) &&
              (!has_gl_context() || GLDevice::query().is(context->device()));
    });
    return can;
}

GLCUDA_END_NAMESPACE
// NOLINTEND(misc-definitions-in-headers)
