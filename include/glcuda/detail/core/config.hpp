// The version and the namespace change together, so that two releases in one process share no
// symbol.
#pragma once

#define GLCUDA_VERSION 300 ///< 10000 * major + 100 * minor + patch.
#define GLCUDA_ABI_NAMESPACE v0_3_0

// clang-format off
#define GLCUDA_BEGIN_NAMESPACE namespace glcuda { inline namespace GLCUDA_ABI_NAMESPACE {
#define GLCUDA_END_NAMESPACE } }
#define GLCUDA_BEGIN_DETAIL GLCUDA_BEGIN_NAMESPACE namespace detail {
#define GLCUDA_END_DETAIL } GLCUDA_END_NAMESPACE
// clang-format on

#ifdef __CUDACC__
#define GLCUDA_HOST_DEVICE __host__ __device__
#define GLCUDA_NODISCARD_TYPE // nvcc would warn of every assignment to such a type.
#else
#define GLCUDA_HOST_DEVICE
#define GLCUDA_NODISCARD_TYPE [[nodiscard]]
#endif

// Marks what a process must have only one of, even across libraries built with hidden visibility.
#ifdef _WIN32
#define GLCUDA_PROCESS_WIDE
#else
#define GLCUDA_PROCESS_WIDE __attribute__((visibility("default")))
#endif

// For the functions of detail/api.hpp. With separate compilation, one file of the program defines
// them. Each mode has its own namespace, so that one program can hold files of both.
#ifdef GLCUDA_SEPARATE_COMPILATION
#define GLCUDA_API
#define GLCUDA_MODE separately_compiled
#else
#define GLCUDA_API inline
#define GLCUDA_MODE header_only
#endif
// clang-format off
#define GLCUDA_BEGIN_API GLCUDA_BEGIN_DETAIL inline namespace GLCUDA_MODE {
#define GLCUDA_END_API } GLCUDA_END_DETAIL
// clang-format on

// For the functions that build errors. They are kept small, and out of their callers.
#ifdef __GNUC__
#define GLCUDA_COLD __attribute__((cold, noinline))
#else
#define GLCUDA_COLD
#endif

#ifndef __CUDACC_RTC__ // The kernel's own compiler has no headers.
#include <cuda.h>

#if CUDA_VERSION < 12000
#error "glcuda needs the cuda.h of CUDA 12.0 or newer"
#endif
#endif
