// The back end, for separate compilation. Define GLCUDA_SEPARATE_COMPILATION for every file of the
// program, and include this header in exactly one. That file must be built with exceptions.
// With CMake, linking glcuda::compiled does all of this.
#pragma once

#ifndef GLCUDA_SEPARATE_COMPILATION
#ifdef GLCUDA_API
#error                                                                                             \
    "Define GLCUDA_SEPARATE_COMPILATION, or include <glcuda/implementation.hpp> before glcuda's other headers."
#endif
#define GLCUDA_SEPARATE_COMPILATION
#endif

#include <glcuda/detail/entry/context.hpp>
#include <glcuda/detail/entry/copy.hpp>
#include <glcuda/detail/entry/diagnosis.hpp>
#include <glcuda/detail/entry/gl_image.hpp>
#include <glcuda/detail/entry/headless.hpp>
#include <glcuda/detail/entry/image_view.hpp>
#include <glcuda/detail/entry/mapping.hpp>
#include <glcuda/detail/entry/memory.hpp>
#include <glcuda/detail/entry/queue.hpp>
#include <glcuda/detail/entry/resource.hpp>
#include <glcuda/detail/entry/shared.hpp>
#include <glcuda/detail/entry/streams.hpp>
