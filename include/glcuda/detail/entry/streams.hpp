// Defines the functions of api.hpp for sets of streams.
#pragma once

#include <glcuda/detail/api.hpp>
#include <glcuda/detail/core/stream_set.hpp>
#include <glcuda/detail/core/placement.hpp>

// NOLINTBEGIN(misc-definitions-in-headers): GLCUDA_API is `inline`, or this is included once.
GLCUDA_BEGIN_API

GLCUDA_API std::shared_ptr<CUstream_st> make_own_stream() {
    const Attempt attempt{"make a stream"};
    const ContextPtr context = ambient_context(attempt);
    const ContextScope scope{*context, attempt};
    const auto owner = std::make_shared<CudaHandle<CUstream>>(make_stream(context, attempt));
    return {owner, owner->get()};
}

GLCUDA_API std::shared_ptr<StreamSet> make_stream_set(const CudaContext& context, CUstream main) {
    return std::make_shared<StreamSet>(context.shared_from_this(), main);
}

GLCUDA_API const CudaContext* context_of(const StreamSet& streams) noexcept {
    return streams.context().get();
}
GLCUDA_API CUstream main_stream_of(const StreamSet& streams) noexcept { return streams.main(); }
GLCUDA_API bool has_only(const StreamSet& streams, CUstream stream) noexcept {
    return streams.has_only(stream);
}
GLCUDA_API bool is_being_captured(const StreamSet& streams, CUstream stream) {
    return streams.is_being_captured(stream);
}
GLCUDA_API void join_stream(StreamSet& streams, CUstream stream) { streams.join(stream); }
GLCUDA_API void sync_context_at_end(StreamSet& streams, bool also_sync_now) {
    streams.sync_context_at_end(also_sync_now);
}
GLCUDA_API std::shared_ptr<StreamMark> mark_main_stream(const StreamSet& streams) {
    return std::make_shared<StreamMark>(streams);
}
GLCUDA_API bool is_reached(const StreamMark& mark) { return mark.is_reached(); }

GLCUDA_END_API
// NOLINTEND(misc-definitions-in-headers)
