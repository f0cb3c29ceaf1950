#pragma once

#include <glcuda/detail/api.hpp>
#include <glcuda/diagnosis.hpp>
#include <glcuda/span.hpp>

#ifndef GLCUDA_SEPARATE_COMPILATION
#include <glcuda/detail/core/context_impl.hpp>
#include <glcuda/detail/diagnosis/diagnose_impl.hpp>
#endif

GLCUDA_BEGIN_NAMESPACE

/// Examines the driver and the current GL context, and tries a round trip, which blocks briefly.
/// What is missing is reported, not thrown.
inline Diagnosis diagnose() {
    Diagnosis found;
    detail::diagnose_into(found);
    return found;
}

GLCUDA_END_NAMESPACE
