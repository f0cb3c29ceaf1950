// Each framework computes in a stream of its own, so the module joins streams to mappings and
// frames. These functions do nothing for a mapping of no resources, which has no CUDA context.
#pragma once

#include <glcuda/detail/core/stream_set.hpp>

namespace binding {

void join_stream(glcuda::detail::StreamSet& streams, CUstream stream);

/// Whether `stream` is being captured into a graph, and so cannot be joined.
bool is_being_captured(const glcuda::detail::StreamSet& streams, CUstream stream);

/// For a consumer whose stream is not known: the end of the mapping waits on the host for the whole
/// CUDA context. With `also_now`, the host first waits for the work so far.
void wait_for_context_at_end(glcuda::detail::StreamSet& streams, bool also_now);

/// Tells when the work so far in a set's main stream is done.
class Marker {
public:
    explicit Marker(const glcuda::detail::StreamSet& streams);

    [[nodiscard]] bool is_reached() const;

private:
    glcuda::detail::CudaHandle<CUevent> event_;
};

} // namespace binding
