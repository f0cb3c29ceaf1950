#include "streams.hpp"

#include <glcuda/detail/common/driver.hpp>

namespace binding {

using namespace glcuda::detail;

namespace {
constexpr Attempt joining{"order two streams"};
}

void join_stream(StreamSet& streams, CUstream stream) {
    if (!streams.context() || streams.has_only(stream)) return;
    const ContextScope scope{*streams.context(), joining};
    streams.join(stream, scope, joining);
}

bool is_being_captured(const StreamSet& streams, CUstream stream) {
    if (!streams.context()) return false;
    const ContextScope scope{*streams.context(), joining};
    return is_capturing(stream);
}

void wait_for_context_at_end(StreamSet& streams, bool also_now) {
    if (!streams.context()) return;
    const ContextScope scope{*streams.context(), joining};
    // The consumer may work in the primary context, which has to be waited for as well.
    if (!streams.context()->is_primary()) streams.join(CU_STREAM_LEGACY, scope, joining);
    if (also_now) {
        streams.wait_for_context_at_end(false);
        streams.gather(streams.main(), joining);
        driver().stream_synchronize.checked(joining, streams.main());
    }
    streams.wait_for_context_at_end(true);
}

Marker::Marker(const StreamSet& streams) {
    const Attempt attempt{"mark a stream"};
    const ContextScope scope{*streams.context(), attempt};
    if (is_capturing(streams.main())) return;
    event_ = make_event(streams.context(), attempt);
    driver().event_record.checked(attempt, event_.get(), streams.main());
}

bool Marker::is_reached() const {
    if (!event_ || event_.deleter().context->gone()) return true;
    const RelaxedCapture relaxed;
    return common_driver().event_query(event_.get()) != CUDA_ERROR_NOT_READY;
}

} // namespace binding
