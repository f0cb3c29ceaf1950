#pragma once

#include <glcuda/diagnosis.hpp>
#include <glcuda/error.hpp>

GLCUDA_BEGIN_NAMESPACE

/// Examines the driver and the current GL context, and tries a round trip, which blocks briefly.
/// What is missing is reported, not thrown.
GLCUDA_API Diagnosis diagnose();

GLCUDA_END_NAMESPACE

#ifndef GLCUDA_SEPARATE_COMPILATION
#include <glcuda/detail/diagnosis/diagnose_impl.hpp>
#endif
