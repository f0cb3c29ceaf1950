// The version and the namespace change together, so that two releases in one process share no
// symbol.
#pragma once

#define GLCUDA_VERSION 400 ///< 10000 * major + 100 * minor + patch.
#define GLCUDA_ABI_NAMESPACE v0_4_0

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

// For a function that a header declares and the *_impl.hpp beside it defines. With separate
// compilation, one file of the program includes those definitions.
#ifdef GLCUDA_SEPARATE_COMPILATION
#define GLCUDA_API
#else
#define GLCUDA_API inline
#endif

// Most of what a header-only library costs to build is code generation. So a function with many
// callers stays out of line, and one that no steady frame calls is also compiled for size.
#ifdef __GNUC__
#define GLCUDA_OUTLINE __attribute__((noinline))
#define GLCUDA_COLD __attribute__((cold, noinline))
#else
#define GLCUDA_OUTLINE
#define GLCUDA_COLD
#endif

// For a function whose parameter of that number is printf's format.
#if defined(__clang__) || (defined(__GNUC__) && defined(__CUDACC__))
#define GLCUDA_PRINTF(at) __attribute__((cold, noinline, format(printf, at, at + 1)))
#elif defined(__GNUC__)
#define GLCUDA_PRINTF(at) __attribute__((cold, noinline, format(gnu_printf, at, at + 1)))
#else
#define GLCUDA_PRINTF(at)
#endif

#ifndef __CUDACC_RTC__ // The kernel's own compiler has no headers.
#include <cuda.h>

#if CUDA_VERSION < 12000
#error "glcuda needs the cuda.h of CUDA 12.0 or newer"
#endif
#endif
