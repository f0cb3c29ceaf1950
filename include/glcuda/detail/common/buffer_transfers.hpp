// The GL functions that move a buffer's bytes to and from the host.
#pragma once

#include <glcuda/detail/core/gl.hpp>

GLCUDA_BEGIN_DETAIL

struct BufferTransferGL : GL {
    static constexpr const char* feature = "buffer transfers";

    using GL::GL;

    void (*buffer_sub_data)(U, Size, Size, const void*) = system.find("glBufferSubData");
    void (*named_buffer_sub_data)(U, Size, Size, const void*) = system.find("glNamedBufferSubData");
    void (*get_buffer_sub_data)(U, Size, Size, void*) = system.find("glGetBufferSubData");
    void (*get_named_buffer_data)(U, Size, Size, void*) = system.find("glGetNamedBufferSubData");
    void* (*map_buffer_range)(U, Size, Size, U) = system.find("glMapBufferRange");
    Flag (*unmap_buffer)(U) = system.find("glUnmapBuffer");
};

GLCUDA_END_DETAIL
