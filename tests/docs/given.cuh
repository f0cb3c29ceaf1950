// What the manual's snippets take for granted.
#pragma once

#include "../compat/everything.hpp"

#include <dlpack/dlpack.h>
#include <glad/gl.h>

#include <iostream>

namespace given {

extern cudaStream_t stream;
extern cudaGraphicsResource_t not_ported;
extern GLuint vbo, ssbo, texture, depth_buffer;
extern int count, grid, block;
extern unsigned width, height;
extern unsigned char* device_rgb;
extern float *device_planes, *device_depth;

__global__ void advance(glcuda::MappedSpan<float4> points);
__global__ void recolour(glcuda::MappedSpan<float4> points, cudaTextureObject_t frame);
__global__ void analyse(cudaTextureObject_t frame);
void draw(GLuint buffer);
void render_into(GLuint image);
void hand_to_framework(DLManagedTensor* tensor);

} // namespace given
