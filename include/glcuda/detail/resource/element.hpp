// Checks a C++ element type against the access and the storage that it is used with.
#pragma once

#include <glcuda/detail/core/storage.hpp>
#include <glcuda/detail/core/element.hpp>
#include <glcuda/options.hpp>

GLCUDA_BEGIN_DETAIL

/// The driver lets a kernel write to a read-only registration, and drops the write. So the access
/// must agree with the type, because only a `const` type stops the kernel.
inline void require_access_fits(const Element& element, Access access, const Attempt& attempt) {
    if (element.is_const != (access == Access::read_only))
        fail(Reason::wrong_access, attempt,
             "Access::read_only and a const element type go together, so that no kernel makes "
             "writes "
             "that GL never sees. Use both, as in RegisteredBuffer<const float>, or neither.");
}

inline void require_texel_fits(const Element& texel, const FormatInfo& format,
                               const Attempt& attempt) {
    const Texels stored = format.stored();
    const ElementType expected =
        stored.type == ElementType::float16 ? ElementType::uint16 : stored.type;
    if (texel.size == 0 ||
        (texel.size == stored.size() && (!texel.has_type || texel.type == expected)))
        return;
    const std::size_t size = size_of(expected);
    fail(Reason::wrong_type, attempt, "its format is ", format, ", which CUDA stores as ",
         stored.channels, " channels of ", size * 8, " bits, and the ", texel.size,
         "-byte texel type does not match that. Use ",
         is_real(expected) || is_signed_integer(expected) ? "" : "u",
         is_real(expected) ? "float"
         : size == 1       ? "char"
         : size == 2       ? "short"
                           : "int",
         stored.channels, ", or ", copy_name(), ", which pads and converts.");
}

GLCUDA_END_DETAIL
