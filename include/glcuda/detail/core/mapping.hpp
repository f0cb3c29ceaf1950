#pragma once

#include <glcuda/detail/core/handle.hpp>

GLCUDA_BEGIN_DETAIL

class StreamSet;

/// A ScopedMapping without its types. Add the resources, and then start it. Move-only.
class Mapping {
public:
    /// Null stands for a resource that is absent, whose view is empty.
    GLCUDA_API void add(const ResourcePtr* resource);

    /// Maps all of the resources, or throws and maps none.
    GLCUDA_API void start(CUstream stream);
    GLCUDA_API std::optional<Error> try_to_start(CUstream stream);

    /// Ends CUDA's turn, in the mapping's stream. Throws on failure, and if it has ended already.
    GLCUDA_API void unmap();

    /// Ends it after the work in `stream` as well as the work in the mapping's own.
    GLCUDA_API void unmap(Stream stream);

    /// False once it has ended or been moved from.
    GLCUDA_API explicit operator bool() const noexcept;

    /// How many resources there are. Throws if it has ended.
    [[nodiscard]] GLCUDA_API std::size_t size() const;

    // These throw `not_mapped` too, unless it is open.
    [[nodiscard]] GLCUDA_API UntypedView view_at(std::size_t index) const;
    [[nodiscard]] GLCUDA_API const ResourcePtr& resource_at(std::size_t index) const;
    [[nodiscard]] GLCUDA_API StreamSet& streams() const;

private:
    struct State;

    /// Ends the mapping if it is still open.
    struct Dispose {
        GLCUDA_API void operator()(State* state) const noexcept;
    };

    [[nodiscard]] GLCUDA_API State& open_state() const;

    std::unique_ptr<State, Dispose> state_;
};

GLCUDA_END_DETAIL

#ifndef GLCUDA_SEPARATE_COMPILATION
#include <glcuda/detail/core/mapping_impl.hpp>
#endif
