// The version and the namespace change together, so that two releases in one process share no
// symbol.
#pragma once

#define GLCUDA_VERSION 400 ///< 10000 * major + 100 * minor + patch.
#define GLCUDA_ABI_NAMESPACE v0_4_0

// clang-format off
// GLCUDA_DEFINE marks the definition of a GLCUDA_API function. g++ takes any code that is sure to
// reach a cold function for cold too, and so would stop optimising the application's own functions.
// The attribute keeps it from looking inside. It warns of that for an inline function, but obeys.
#if defined(__GNUC__) && !defined(__clang__)
#define GLCUDA_DEFINE __attribute__((noipa)) GLCUDA_API
#define GLCUDA_PUSH_WARNINGS _Pragma("GCC diagnostic push") _Pragma("GCC diagnostic ignored \"-Wattributes\"")
#define GLCUDA_POP_WARNINGS _Pragma("GCC diagnostic pop")
#else
#define GLCUDA_DEFINE GLCUDA_API
#define GLCUDA_PUSH_WARNINGS
#define GLCUDA_POP_WARNINGS
#endif

#define GLCUDA_BEGIN_NAMESPACE GLCUDA_PUSH_WARNINGS namespace glcuda { inline namespace GLCUDA_ABI_NAMESPACE {
#define GLCUDA_END_NAMESPACE } } GLCUDA_POP_WARNINGS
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

// Most of what a header-only library costs to build is code generation, and most of a call's time
// is the driver's. So all but the smallest functions stay out of line, and are compiled for size.
#ifdef __GNUC__
#define GLCUDA_OUTLINE __attribute__((cold, noinline))
#else
#define GLCUDA_OUTLINE
#endif

// For a function that a header declares and the *_impl.hpp beside it defines. With separate
// compilation, one file of the program includes those definitions.
#ifdef GLCUDA_SEPARATE_COMPILATION
#define GLCUDA_API
#else
#define GLCUDA_API inline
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
