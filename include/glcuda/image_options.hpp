#pragma once

#include <glcuda/options.hpp>

GLCUDA_BEGIN_NAMESPACE

/// The kind of texture that a SharedImage is.
struct ImageOptions {
    /// `GL_TEXTURE_2D`, which is the default, `GL_TEXTURE_2D_ARRAY` or `GL_TEXTURE_3D`. For the
    /// last two, the extent's depth counts layers or slices.
    unsigned target = 0x0DE1;

    unsigned levels = 1; ///< 0 gives all of them.

    Workarounds workarounds = Workarounds::all;
};

GLCUDA_END_NAMESPACE
