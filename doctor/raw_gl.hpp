// The part of GL that the self-test calls, under GL's own names. It is declared here so that the
// self-test builds without GL's headers, as the library does.
#pragma once

#include <cstddef>
#include <cstdint>

// Each entry: the name, the result and the parameters.
#define DOCTOR_GL_FUNCTIONS(X)                                                                     \
    X(glBindBuffer, void, U, U)                                                                    \
    X(glBindBufferBase, void, U, U, U)                                                             \
    X(glBindTexture, void, U, U)                                                                   \
    X(glClearTexSubImage, void, U, int, int, int, int, int, int, int, U, U, const void*)           \
    X(glCopyNamedBufferSubData, void, U, U, Size, Size, Size)                                      \
    X(glCreateBuffers, void, int, U*)                                                              \
    X(glCreateFramebuffers, void, int, U*)                                                         \
    X(glCreateMemoryObjectsEXT, void, int, U*)                                                     \
    X(glCreateRenderbuffers, void, int, U*)                                                        \
    X(glCreateShaderProgramv, U, U, int, const char* const*)                                       \
    X(glCreateTextures, void, U, int, U*)                                                          \
    X(glBufferStorageMemEXT, void, U, Size, U, std::uint64_t)                                      \
    X(glDeleteBuffers, void, int, const U*)                                                        \
    X(glDeleteMemoryObjectsEXT, void, int, const U*)                                               \
    X(glDispatchCompute, void, U, U, U)                                                            \
    X(glCopyImageSubData, void, U, U, int, int, int, int, U, U, int, int, int, int, int, int, int) \
    X(glFinish, void)                                                                              \
    X(glGenTextures, void, int, U*)                                                                \
    X(glGetBufferSubData, void, U, Size, Size, void*)                                              \
    X(glGetError, U)                                                                               \
    X(glGetNamedBufferSubData, void, U, Size, Size, void*)                                         \
    X(glGetTextureImage, void, U, int, U, U, int, void*)                                           \
    X(glImportMemoryFdEXT, void, U, std::uint64_t, U, int)                                         \
    X(glMapNamedBuffer, void*, U, U)                                                               \
    X(glMapNamedBufferRange, void*, U, Size, Size, U)                                              \
    X(glMemoryBarrier, void, U)                                                                    \
    X(glMemoryObjectParameterivEXT, void, U, U, const int*)                                        \
    X(glNamedBufferData, void, U, Size, const void*, U)                                            \
    X(glNamedBufferStorage, void, U, Size, const void*, U)                                         \
    X(glNamedBufferSubData, void, U, Size, Size, const void*)                                      \
    X(glNamedFramebufferRenderbuffer, void, U, U, U, U)                                            \
    X(glNamedRenderbufferStorage, void, U, U, int, int)                                            \
    X(glTexImage2D, void, U, int, int, int, int, int, U, U, const void*)                           \
    X(glTexParameteri, void, U, U, int)                                                            \
    X(glTexStorageMem2DEXT, void, U, int, U, int, int, U, std::uint64_t)                           \
    X(glTexStorageMem3DEXT, void, U, int, U, int, int, int, U, std::uint64_t)                      \
    X(glTextureStorage2D, void, U, int, U, int, int)                                               \
    X(glTextureStorage3D, void, U, int, U, int, int, int)                                          \
    X(glTextureSubImage2D, void, U, int, int, int, int, int, U, U, const void*)                    \
    X(glTextureSubImage3D, void, U, int, int, int, int, int, int, int, U, U, const void*)          \
    X(glTextureView, void, U, U, U, U, U, U, U, U)                                                 \
    X(glUniform1ui, void, int, U)                                                                  \
    X(glUnmapNamedBuffer, unsigned char, U)                                                        \
    X(glUseProgram, void, U)

namespace doctor {

using U = unsigned;
using Size = std::ptrdiff_t;

template <class Result, class... Args> using GLFunction = Result (*)(Args...);
#define DOCTOR_X(name, ...) inline GLFunction<__VA_ARGS__> name = nullptr;
DOCTOR_GL_FUNCTIONS(DOCTOR_X)
#undef DOCTOR_X

constexpr U GL_ARRAY_BUFFER = 0x8892, GL_COPY_WRITE_BUFFER = 0x8F37,
            GL_SHADER_STORAGE_BUFFER = 0x90D2, GL_DYNAMIC_DRAW = 0x88E8, GL_DYNAMIC_COPY = 0x88EA,
            GL_STREAM_READ = 0x88E1, GL_WRITE_ONLY = 0x88B9, GL_MAP_READ_BIT = 1,
            GL_MAP_WRITE_BIT = 2, GL_MAP_PERSISTENT_BIT = 0x40, GL_MAP_COHERENT_BIT = 0x80,
            GL_COMPUTE_SHADER = 0x91B9, GL_PIXEL_PACK_BUFFER = 0x88EB,
            GL_ALL_BARRIER_BITS = 0xFFFFFFFF;
constexpr U GL_TEXTURE_2D = 0x0DE1, GL_TEXTURE_3D = 0x806F, GL_TEXTURE_2D_ARRAY = 0x8C1A,
            GL_TEXTURE_CUBE_MAP = 0x8513, GL_TEXTURE_CUBE_MAP_POSITIVE_X = 0x8515,
            GL_RENDERBUFFER = 0x8D41, GL_TEXTURE_BASE_LEVEL = 0x813C,
            GL_TEXTURE_MIN_FILTER = 0x2801, GL_NEAREST = 0x2600, GL_COLOR_ATTACHMENT0 = 0x8CE0,
            GL_RGBA8 = 0x8058, GL_RGBA = 0x1908, GL_UNSIGNED_BYTE = 0x1401, GL_FLOAT = 0x1406;
constexpr U GL_DEDICATED_MEMORY_OBJECT_EXT = 0x9581, GL_HANDLE_TYPE_OPAQUE_FD_EXT = 0x9586;

} // namespace doctor
