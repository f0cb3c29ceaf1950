// Defines the functions of api.hpp for headless GL contexts.
#pragma once

#include <glcuda/detail/api.hpp>
#include <glcuda/detail/headless/context_impl.hpp>

// NOLINTBEGIN(misc-definitions-in-headers): GLCUDA_API is `inline`, or this is included once.
GLCUDA_BEGIN_API

inline const HeadlessEGL& require_headless(const HeadlessPtr& context, const Attempt& attempt) {
    require_not_forked(attempt);
    if (!context)
        fail(Reason::no_gl_context, attempt,
             "this HeadlessContext was moved from. Use the one it was moved to.");
    context->require_alive(attempt);
    return *context;
}

GLCUDA_API HeadlessPtr make_headless(std::optional<int> cuda_device, GLProfile profile) {
    keep_module_loaded();
    require_not_forked(creating_context);
    return std::make_shared<HeadlessEGL>(cuda_device ? display_of(*cuda_device) : default_display(),
                                         profile, nullptr);
}

GLCUDA_API HeadlessPtr make_headless_beside(const HeadlessPtr& shared) {
    const Attempt attempt{"create a shared GL context"};
    const HeadlessEGL& other = require_headless(shared, attempt);
    return std::make_shared<HeadlessEGL>(other.display, other.profile, other.get());
}

GLCUDA_API void make_headless_current(const HeadlessPtr& context) {
    const Attempt attempt{"make a GL context current"};
    require_headless(context, attempt).make_current(attempt);
}

GLCUDA_API void release_headless(const HeadlessPtr& context) {
    if (context) context->release();
}

GLCUDA_API void* egl_context_of(const HeadlessPtr& context) noexcept {
    return context ? context->get() : nullptr;
}
GLCUDA_API void* egl_display_of(const HeadlessPtr& context) noexcept {
    return context ? context->display : nullptr;
}
GLCUDA_API void (*egl_function(const char* name))() { return egl().get_proc_address(name); }

GLCUDA_END_API
// NOLINTEND(misc-definitions-in-headers)
