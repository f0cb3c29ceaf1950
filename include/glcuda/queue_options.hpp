#pragma once

#include <glcuda/options.hpp>

GLCUDA_BEGIN_NAMESPACE

/// What a FrameQueue does when the consumer is the slower side.
enum class QueuePolicy {
    in_order,    ///< Every frame arrives, in order; the producer waits for room.
    newest_only, ///< The consumer gets the newest finished frame; the producer never waits for it.
};

/// How a FrameQueue behaves.
struct QueueOptions {
    QueuePolicy policy = QueuePolicy::in_order;

    /// The most frames that exist at once: at least 1, and 3 for `newest_only`. Five let a viewer
    /// hold one and give one back while a producer has one finished and two in flight.
    unsigned depth = 5;

    Fallback fallback = Fallback::never;
};

GLCUDA_END_NAMESPACE
