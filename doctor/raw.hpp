// Raw GL and CUDA calls, for the reproductions and for the other side of each check. Each part of
// the self-test has a process to itself, so nothing here is ever freed.
#pragma once

#include "gl_context.hpp"
#include "raw_gl.hpp"

#include <cuda.h>

#include <vector>

/// A driver function by its name in cuda.h. TRY_CU returns its result, and CU throws on failure.
#define DOCTOR_TEXT(name) #name
#define TRY_CU(name, ...)                                                                          \
    reinterpret_cast<decltype(&name)>(doctor::cuda_function(DOCTOR_TEXT(name)))(__VA_ARGS__)
#define CU(name, ...) doctor::require_success(TRY_CU(name, __VA_ARGS__), #name)

namespace doctor {

using Words = std::vector<unsigned>;

void (*cuda_function(const char* name))();
void require_success(CUresult result, const char* call);
void require_no_gl_error();

/// Makes a GL context and a CUDA context current. Later calls return the same GL context.
const GLContext& start_drivers();
CUstream stream();
void wait_for_both_apis();

/// Throws unless the device has this much memory free.
void require_free_gibibytes(std::size_t count);

// GL's buffers, with every word the same.
U make_buffer(Size bytes, unsigned word = 0, U usage = GL_DYNAMIC_DRAW);
void store(U buffer, Size bytes, unsigned word, U usage);
unsigned read_back(U buffer);

/// Reads a word by a copy on the GPU, so that GL sees no read-back of the buffer.
unsigned word_on_gpu(U buffer, Size offset = 0);

/// Gives GL a pending command that reads the buffer.
void use_on_gpu(U buffer);

// GL's RGBA8 textures. Each texel is one word.
U make_texture(U target, int width, int height, int depth = 1, int levels = 1);
void fill_layer(U texture, int level, int layer, int width, int height, unsigned word);
Words read_texture(U texture, std::size_t texels);

// Registrations, mapped in `stream()`.
CUresult try_to_register(U buffer, CUgraphicsResource* resource);
CUgraphicsResource register_buffer(U buffer);
CUgraphicsResource register_image(U texture, U target);
void map(CUgraphicsResource resource);
void unmap(CUgraphicsResource resource);
CUdeviceptr mapped_pointer(CUgraphicsResource resource);

// Each of these is one mapping, on a buffer's first word.
void write_in_cuda(CUgraphicsResource resource, unsigned word);
unsigned read_in_cuda(CUgraphicsResource resource);

Words read_device(CUdeviceptr address, std::size_t count);
void write_device(CUdeviceptr address, const Words& words);

/// The first texel of a slice or layer of an array.
unsigned first_texel(CUarray array, std::size_t z = 0);

} // namespace doctor
