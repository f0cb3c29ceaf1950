// The host's turn and CUDA's turn with a registered buffer.
#pragma once

#include "test.hpp"

#include <glcuda/mapping.hpp>

#include <cstring>

namespace test {

inline void write_by_pointer(GLuint buffer, const Bytes& bytes) {
    std::memcpy(glMapNamedBuffer(buffer, GL_WRITE_ONLY), bytes.data(), bytes.size());
    glUnmapNamedBuffer(buffer);
}

/// CUDA checks that it finds `before`, and fills the buffer with `word`.
inline void check_turn(const glcuda::RegisteredBuffer<>& resource, const Bytes& before,
                       unsigned word) {
    const auto mapping = resource.map(stream());
    CHECK(read(mapping.view(), stream()) == before);
    fill(mapping.view(), word, stream());
}

} // namespace test
