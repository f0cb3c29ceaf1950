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

#include <glcuda/detail/copy/copy_impl.hpp>
#include <glcuda/detail/copy/gl_image_impl.hpp>
#include <glcuda/detail/core/context_impl.hpp>
#include <glcuda/detail/core/handle_impl.hpp>
#include <glcuda/detail/core/image_view_impl.hpp>
#include <glcuda/detail/core/mapping_impl.hpp>
#include <glcuda/detail/diagnosis/diagnose_impl.hpp>
#include <glcuda/detail/fallback/fallback_impl.hpp>
#include <glcuda/detail/headless/context_impl.hpp>
#include <glcuda/detail/queue/handles_impl.hpp>
#include <glcuda/detail/shared/allocator_impl.hpp>
#include <glcuda/detail/shared/handle_impl.hpp>
