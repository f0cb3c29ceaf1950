// The driver faults that glcuda steers round. Checks for the caller's mistakes are not listed here,
// because they hold on every driver and cannot be turned off.
//
// Each fault that does not harm the GPU has a reproduction in raw calls, in doctor/reproductions/,
// under the same name.
#pragma once

#include <glcuda/detail/core/failure.hpp>

#include <cstdint>
#include <cstdlib>
#include <cstring>

// Each entry: the name, the drivers on which the fault was seen, and its symptom.
// clang-format off
#define GLCUDA_DRIVER_FAULTS(X) \
    X(unordered_upload, "580 on Linux", "glBufferSubData and glBufferData overtake CUDA's work on a buffer that was unmapped, and a write by pointer") \
    X(system_heap, "580 on Linux", "a buffer that was filled by pointer loses one mapping's writes after a read-back") \
    X(buffer_on_host, "580 on Linux", "registering fails for a buffer that GL has moved to host memory") \
    X(replaced_for_reading, "580 on Linux", "after glBufferData with a GL_*_READ usage, a registered buffer's read-backs miss a shader's writes") \
    X(replaced_on_host, "580 on Linux", "mapping says \"out of memory\" after glBufferData with a GL_*_READ usage") \
    X(persistent_mapping, "580 on Linux", "registering parts a buffer from its persistent, readable pointer") \
    X(mapped_by_gl, "580 on Linux", "registering between glMapBuffer and glUnmapBuffer loses what the host writes") \
    X(mapped_unregister, "580 on Linux", "unregistering a buffer that GL has mapped makes GL crash when its context is destroyed") \
    X(overtaken_copy, "580 on Linux", "glBufferSubData overtakes GL's own earlier write to the buffer") \
    X(dispatch_after_pixels, "580 on Linux", "after a pixel transfer, a dispatch's writes to any other part of the buffer are lost") \
    X(transfer_past_4gib, "580 on Linux", "glBufferSubData of over 4 GiB writes only a part") \
    X(mixed_contexts, "580 on Linux", "one map call refuses resources that were registered in different GL contexts") \
    X(context_wait, "580 on Linux", "cuCtxSynchronize ruins every stream capture, whatever its mode") \
    X(base_level, "580 on Linux", "with a raised GL_TEXTURE_BASE_LEVEL, a level's array holds other texels") \
    X(offset_view, "580 on Linux", "a texture view that starts past level or layer 0 maps as other texels") \
    X(whole_cube, "580 on Linux", "the array of a whole cube map does not hold its faces") \
    X(cube_faces, "580 on Linux", "GL reads back zeros from a cube map's face that only CUDA has written") \
    X(mipmapped_layers, "580 on Linux", "a texture object on one level of mipmapped layers finds only the first layer") \
    X(layers_past_4gib, "580 on Linux", "the array of a layer that starts past 4 GiB is that of another layer") \
    X(dedicated_import, "580 on Linux", "GL does not see parts of imported memory that is not marked as dedicated") \
    X(buffer_read_back, "580 on Linux", "a second read-back of a buffer on imported memory returns the first one's bytes") \
    X(texture_read_back, "580 on Linux", "a read-back of a texture on imported memory returns what GL last uploaded") \
    X(full_mip_chain, "580 on Linux", "GL leaves room for every level between imported layers, and CUDA does not") \
    X(exit_with_threads, "580 on Linux", "EGL crashes at exit if memory is imported and another thread has a context current") \
    X(forked_exit, "580 on Linux", "the exit of a forked child destroys its parent's GL objects")
// clang-format on

GLCUDA_BEGIN_DETAIL

enum class Fault {
#define GLCUDA_X(name, ...) name,
    GLCUDA_DRIVER_FAULTS(GLCUDA_X)
#undef GLCUDA_X
};

GLCUDA_OUTLINE inline bool works_around(Fault fault) noexcept {
    return (process().disabled_workarounds >> static_cast<unsigned>(fault) & 1U) == 0;
}

/// Reads GLCUDA_DISABLE_WORKAROUNDS: `all`, or names with commas or spaces between them. Returns
/// a complaint, which is empty unless the variable holds a name that is not in the table.
GLCUDA_OUTLINE inline Text read_workaround_switches() noexcept {
#define GLCUDA_X(name, ...) #name,
    static constexpr const char* names[] = {GLCUDA_DRIVER_FAULTS(GLCUDA_X)};
#undef GLCUDA_X
    Text complaint;
    const char* word = std::getenv("GLCUDA_DISABLE_WORKAROUNDS");
    while (word != nullptr && *(word += std::strspn(word, ", ")) != '\0') {
        const std::size_t length = std::strcspn(word, ", ");
        const auto is = [&](const char* name) {
            return std::strncmp(word, name, length) == 0 && name[length] == '\0';
        };
        std::uint64_t bits = is("all") ? UINT64_MAX : 0, bit = 1;
        for (const char* name : names) {
            if (is(name)) bits = bit;
            bit *= 2;
        }
        process().disabled_workarounds |= bits;
        if (bits == 0)
            complaint = text("glcuda: GLCUDA_DISABLE_WORKAROUNDS names no such workaround: %.*s. "
                             "diagnose() lists the names.",
                             static_cast<int>(length), word);
        word += length;
    }
    return complaint;
}

GLCUDA_END_DETAIL
