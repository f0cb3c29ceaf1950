#pragma once

#include <glcuda/detail/core/config.hpp>

GLCUDA_BEGIN_NAMESPACE

/// The kind of GL context to create. It gets the driver's newest version of that kind.
enum class GLProfile { core, compatibility, es };

GLCUDA_END_NAMESPACE
