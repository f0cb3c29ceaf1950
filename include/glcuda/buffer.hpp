#pragma once

#include <glcuda/detail/core/handle.hpp>
#include <glcuda/span.hpp>

#include <cstddef>

GLCUDA_BEGIN_NAMESPACE

/// A GL buffer that CUDA can map as an array of `T`. Owns the registration, never the buffer.
///
/// If GL resizes the buffer, the next mapping has the new size. It may be moved or destroyed at any
/// time and on any thread; destroying it blocks until CUDA's work on it is done.
template <class T = std::byte> class RegisteredBuffer : public detail::RegisteredHandle {
public:
    using view_type = MappedSpan<T>;

    RegisteredBuffer() = default;

    /// Needs a GL context that has the buffer. A view has as many whole elements as fit in it.
    explicit RegisteredBuffer(unsigned buffer, Access access = detail::default_access<T>,
                              Fallback fallback = Fallback::never,
                              Workarounds workarounds = Workarounds::all)
        : RegisteredHandle{detail::Registering{buffer, std::nullopt, detail::element_of<T>(),
                                               access, fallback, workarounds}} {}

    RegisteredBuffer(unsigned buffer, Fallback fallback)
        : RegisteredBuffer{buffer, detail::default_access<T>, fallback} {}

    RegisteredBuffer(unsigned buffer, Workarounds workarounds)
        : RegisteredBuffer{buffer, detail::default_access<T>, Fallback::never, workarounds} {}

    /// As the first constructor, but returns the error in place of throwing it.
    static Expected<RegisteredBuffer> try_register(unsigned buffer,
                                                   Access access = detail::default_access<T>,
                                                   Fallback fallback = Fallback::never,
                                                   Workarounds workarounds = Workarounds::all) {
        return try_to_make<RegisteredBuffer>(
            {buffer, std::nullopt, detail::element_of<T>(), access, fallback, workarounds});
    }

    /// `glcuda::map(stream, *this)`. To map several resources, map them in one call.
    [[nodiscard]] ScopedMapping<RegisteredBuffer> map(Stream stream) const {
        return {stream, *this};
    }
};

GLCUDA_END_NAMESPACE
