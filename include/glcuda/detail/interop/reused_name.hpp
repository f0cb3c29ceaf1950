// A GL object that has lost its debug label either had the label cleared, or was deleted and its
// name given to a new object. The old registration can tell which. Both cases are rare.
#pragma once

#include <glcuda/detail/core/link.hpp>

GLCUDA_BEGIN_DETAIL

enum class Sameness { same, different, unknown };

/// The first byte that a registered buffer has in CUDA, or -1 if it cannot be mapped. Blocks.
inline int first_byte_in_cuda(Link& link, const Attempt& attempt) {
    const Driver& cu = driver();
    const auto stream = make_stream(link.spec().placement.cuda, attempt);
    CUgraphicsResource handle = link.handle();
    if (const CUresult result = cu.map(1, &handle, stream.get()); result != CUDA_SUCCESS) {
        if (result == CUDA_ERROR_OUT_OF_MEMORY) link.discard_registration();
        return -1;
    }
    CUdeviceptr address = 0;
    std::size_t size = 0;
    unsigned char byte = 0;
    const bool read = cu.mapped_pointer(&address, &size, handle) == CUDA_SUCCESS &&
                      cu.copy_to_host(&byte, address, 1, stream.get()) == CUDA_SUCCESS &&
                      cu.stream_synchronize(stream.get()) == CUDA_SUCCESS;
    cu.unmap.checked(attempt, 1, &handle, stream.get());
    return read ? byte : -1;
}

/// GL changes a byte of the buffer that has the name now, and then puts it back. The registration
/// sees the change only if it is of that same buffer. CUDA writes nothing.
inline Sameness compare_buffer(const GL& api, Link& link, const Attempt& attempt) {
    const unsigned name = link.spec().object.name;
    const int before = first_byte_in_cuda(link, attempt);
    if (before < 0 || link.spec().access == Access::write_discard) return Sameness::unknown;
    const auto changed = static_cast<unsigned char>(~before);
    const GLErrorTrap trap{api};
    const GLName saved = make_buffer(api, 1, nullptr, gl::dynamic_copy),
                 probe = make_buffer(api, 1, &changed, gl::dynamic_copy);
    api.barrier();
    copy_bytes(api, name, saved.get(), 1);
    copy_bytes(api, probe.get(), name, 1);
    int after = -1;
    report_failure_of([&] { after = first_byte_in_cuda(link, attempt); });
    copy_bytes(api, saved.get(), name, 1);
    api.finish();
    return after < 0 ? Sameness::unknown : after == changed ? Sameness::same : Sameness::different;
}

/// GL refuses to change the levels of a registered texture, so one that it changes is another.
inline Sameness compare_texture(const GL& api, const GLObject& texture) {
    const GLErrorTrap trap{api};
    GLScope scope{api};
    scope.bind_image(texture);
    int last_level = 0;
    api.get_tex(texture.target, gl::texture_max_level, &last_level);
    const bool changed = scope.tex_parameter(texture.target, gl::texture_max_level,
                                             static_cast<unsigned>(last_level ^ 1));
    // GL would also refuse for a new texture that another resource has registered.
    return changed ? Sameness::different : Sameness::unknown;
}

/// Whether `link` still joins the object that has its name, which has the same storage as before.
inline Sameness compare_with_name(const GL& api, Link& link, const Attempt& attempt) {
    const GLObject& object = link.spec().object;
    if (!link.is_registration_of_object() || !api.reports_errors()) return Sameness::unknown;
    if (object.target == gl::buffer) return compare_buffer(api, link, attempt);
    return object.kind() == gl::texture ? compare_texture(api, object) : Sameness::unknown;
}

GLCUDA_END_DETAIL
