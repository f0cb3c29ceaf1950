#pragma once

#include <glcuda/detail/core/handle.hpp>
#include <glcuda/detail/core/resource.hpp>

// NOLINTBEGIN(misc-definitions-in-headers)
GLCUDA_BEGIN_DETAIL

GLCUDA_DEFINE bool abort_on_failure() noexcept { return process().aborts_on_failure = true; }

GLCUDA_DEFINE unsigned Handle::gl_handle() const noexcept {
    return state_ && state_->object().target != gl::window ? state_->object().name : 0;
}

GLCUDA_DEFINE bool Handle::is_mapped() const noexcept {
    return state_ && state_->holder() != nullptr;
}

GLCUDA_DEFINE Transport Handle::transport() const {
    return require_resource(state_, "use a resource").transport();
}

GLCUDA_DEFINE RegisteredHandle::RegisteredHandle(const Registering& how) {
    const GLObject object = how.image_target ? image_object(how.name, *how.image_target)
                                             : GLObject{how.name, gl::buffer};
    const Attempt attempt{"register", object};
    // The driver lets a kernel write to a read-only registration, and drops the write. Only a
    // `const` type stops the kernel.
    if (how.element.is_const != (how.access == Access::read_only))
        fail(Reason::wrong_access, attempt,
             "Access::read_only and a const element type go together, so that no kernel makes "
             "writes that GL never sees. Use both, as in RegisteredBuffer<const float>, or "
             "neither.");
    if (takes_pixel_transfers(object.target))
        fail(Reason::unsupported_target, attempt,
             "CUDA cannot register a %s. Use it as a GLImage, with glcuda::copy or a mapping.",
             gl::describe_target(object.target).name);
    state_ = std::make_shared<Resource>(
        LinkSpec{{how.fallback, attempt}, object, {}, how.access, how.workarounds}, how.element);
    state_->examine(attempt);
    const ContextScope scope{*state_->cuda(), attempt};
    state_->connect(attempt);
}

GLCUDA_DEFINE std::optional<Error> RegisteredHandle::try_to_register(const Registering& how) {
    return error_from([&] { *this = RegisteredHandle{how}; });
}

GLCUDA_DEFINE CUgraphicsResource RegisteredHandle::get() const noexcept {
    const Link* link = state_ ? state_->link().get() : nullptr;
    return link != nullptr && link->registration != nullptr ? link->registration->handle()
                                                            : nullptr;
}

GLCUDA_DEFINE void RegisteredHandle::unregister() {
    if (state_) state_->drop_link("unregister");
    state_.reset();
}

GLCUDA_DEFINE void ImageHandle::allow_resize() {
    require_resource(state_, "use a resource").drop_link("allow resizing");
}

GLCUDA_END_DETAIL
// NOLINTEND(misc-definitions-in-headers)
