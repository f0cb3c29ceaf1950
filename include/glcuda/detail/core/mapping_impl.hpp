#pragma once

#include <glcuda/detail/core/stream_set.hpp>
#include <glcuda/detail/core/hand_over.hpp>
#include <glcuda/detail/resource/locked_resources.hpp>

GLCUDA_BEGIN_DETAIL

/// CUDA's turn on some resources: their locks, their hand-over, and the streams that work on them.
class Mapping : Immovable {
public:
    /// Maps all of the resources, which it moves from, or throws and maps none.
    void begin(CUstream stream, ResourcePtr* resources, std::size_t count) {
        try {
            if (count > 0) lock_and_map(stream, resources, count);
        } catch (...) {
            close();
            throw;
        }
        open_ = true;
    }

    /// Ends it in `stream`, after the work in all of its streams. If the thread or a stream is in
    /// no state for that, it throws and stays open. After any other failure it is over.
    void end(CUstream stream) {
        if (resources_.size() == 0) return close();
        const Attempt attempt{"unmap", resources_[0]->object()};
        bool handing_over = false;
        try {
            const ContextScope scope{*streams_.context(), attempt};
            resources_[0]->require_gl_context(attempt);
            streams_.gather(stream, attempt);
            handing_over = true;
            hand_over_.end(stream, attempt);
        } catch (const Error& error) {
            if (handing_over || error.reason() == Reason::cuda_context_gone) close();
            throw;
        }
        close();
    }

    /// Ends it after all the work in its CUDA context, since its streams may have been destroyed.
    void end_without_streams() noexcept {
        const ContextPtr context = streams_.context();
        context->clean_up([&] {
            const Attempt attempt{"unmap", resources_[0]->object()};
            streams_.wait_for_everything(attempt);
            hand_over_.end(make_stream(context, attempt).get(), attempt);
        });
        close();
    }

    void end_views() const noexcept { hand_over_.end_views(); }

    [[nodiscard]] bool is_open() const noexcept { return open_; }
    [[nodiscard]] const LockedResources& resources() const noexcept { return resources_; }
    [[nodiscard]] StreamSet& streams() noexcept { return streams_; }

private:
    void lock_and_map(CUstream stream, ResourcePtr* resources, std::size_t count) {
        const Resource& first = require_resource(resources[0], "map");
        const Attempt attempt{"map", first.object()};
        for (std::size_t i = 1; i < count; ++i) {
            const Resource& other = require_resource(resources[i], "map");
            require_same_cuda_context(*other.cuda(), *first.cuda(), {"map", other.object()});
        }
        const ContextScope scope{*first.cuda(), attempt};
        require_not_capturing(stream, attempt);
        release_deferred(first.group());
        streams_ = {first.cuda(), stream};
        for (std::size_t i = 0; i < count; ++i) {
            // Locking each GL object keeps it from being mapped twice.
            const void* holder = resources[i].get();
            if (const LinkPtr& link = resources_.add(std::move(resources[i]), "map", holder).link())
                hand_over_.add(*link);
        }

        hand_over_.begin(stream, attempt);
        if (scope.callers() == first.cuda()->get()) return;
        try { // A default stream means that of the caller's context, which has to wait as well.
            streams_.join(stream, scope, attempt);
        } catch (...) {
            hand_over_.end(stream, attempt);
            throw;
        }
    }

    void close() noexcept {
        open_ = false;
        hand_over_.end_views();
        hand_over_.clear();
        streams_ = {};
        resources_.clear();
    }

    LockedResources resources_;
    HandOver hand_over_;
    StreamSet streams_;
    bool open_ = false;
};

/// A mapping whose owner was destroyed where it could not be ended. A later call ends it.
class AbandonedMapping final : public GLBound {
public:
    explicit AbandonedMapping(Mapping* mapping) noexcept : mapping_{mapping} {
        mapping_->end_views();
        subject = mapping_->resources()[0]->object();
    }
    ~AbandonedMapping() override { mapping_->end_without_streams(); }

private:
    std::unique_ptr<Mapping> mapping_;
};

/// Closed mappings are kept here and used again, so that a frame allocates nothing.
inline std::atomic<Mapping*> spare_mappings[4] = {};

/// Ends a mapping if it is still open, and frees it.
inline void dispose_of(Mapping* mapping) noexcept {
    if (process().forked) return;
    report_failure_of([mapping] {
        const auto error = mapping->is_open()
                               ? error_from([mapping] { mapping->end(mapping->streams().main()); })
                               : std::nullopt;
        // A mapping in static storage may outlive the drivers, which is no mistake.
        if (error && !(process().exiting && error->reason() == Reason::cuda_context_gone))
            report(*error);
    });
    if (mapping->is_open()) {
        ShareGroup& group = mapping->resources()[0]->group();
        // NOLINTNEXTLINE(bugprone-unhandled-exception-at-new): report_failure_of handles it.
        return report_failure_of([&] { defer_release(group, new AbandonedMapping{mapping}); });
    }
    for (auto& spare : spare_mappings)
        if (mapping != nullptr) mapping = spare.exchange(mapping);
    delete mapping;
}

/// The caller passes the result to `dispose_of`.
inline Mapping* begin_mapping(CUstream stream, ResourcePtr* resources, std::size_t count) {
    std::unique_ptr<Mapping> mapping;
    for (auto& spare : spare_mappings)
        if (!mapping) mapping.reset(spare.exchange(nullptr));
    if (!mapping) mapping = std::make_unique<Mapping>();
    mapping->begin(stream, resources, count);
    return mapping.release();
}

/// Brings the copies up to date, for resources that have one on each side.
inline void map_and_unmap(CUstream stream, ResourcePtr* resources, std::size_t count) {
    const std::unique_ptr<Mapping, void (*)(Mapping*)> mapping{
        begin_mapping(stream, resources, count), dispose_of};
    mapping->end(stream);
}

GLCUDA_END_DETAIL
