#pragma once

#include <glcuda/detail/core/hand_over.hpp>
#include <glcuda/detail/core/mapping.hpp>
#include <glcuda/detail/core/resource.hpp>
#include <glcuda/detail/core/stream_set.hpp>

// NOLINTBEGIN(misc-definitions-in-headers)
GLCUDA_BEGIN_DETAIL

/// CUDA's turn on some resources: their locks, their hand-over, and the streams that work on them.
/// If its owner is destroyed where the mapping cannot be ended, a later call destroys this.
struct Mapping::State final : GLBound {
    struct Entry {
        ResourcePtr resource;
        bool is_present = false, is_locked = false;
    };

    /// It waits for all the work in the CUDA context, since the streams may have been destroyed.
    GLCUDA_OUTLINE ~State() override {
        if (!is_open) return;
        streams.context()->clean_up([this] {
            const Attempt attempt{"unmap", first->object()};
            streams.wait_for_everything(attempt);
            hand_over.end(first->group().gl(), make_stream(streams.context(), attempt).get(),
                          attempt);
        });
        close();
    }

    GLCUDA_OUTLINE void close() noexcept {
        is_open = false;
        hand_over.clear();
        streams.reset();
        for (const Entry& entry : entries)
            if (entry.is_locked) entry.resource->unlock();
        entries.clear();
        first = nullptr;
    }

    /// Closed ones are kept here and used again, so that a frame allocates nothing.
    static std::array<std::atomic<State*>, 4>& spares() noexcept {
        static std::array<std::atomic<State*>, 4> all{};
        return all;
    }

    GLCUDA_OUTLINE static State* make() {
        for (std::atomic<State*>& spare : spares())
            if (State* state = spare.exchange(nullptr)) return state;
        return new State;
    }

    GLCUDA_OUTLINE void add(const ResourcePtr* resource) {
        Entry& entry = entries.emplace_back();
        entry.is_present = resource != nullptr;
        if (entry.is_present) entry.resource = *resource;
    }

    std::vector<Entry> entries;
    const Resource* first = nullptr; ///< Null if there is nothing to map.
    HandOver hand_over;
    StreamSet streams;
    bool is_open = false;
};

GLCUDA_DEFINE void Mapping::add(const ResourcePtr* resource) {
    if (!state_) state_.reset(State::make());
    state_->add(resource);
}

GLCUDA_DEFINE void Mapping::start(CUstream stream) {
    if (!state_) state_.reset(State::make());
    State& state = *state_;
    try {
        for (const State::Entry& entry : state.entries) {
            if (!entry.is_present) continue;
            const Resource& resource = require_resource(entry.resource, "map");
            if (state.first == nullptr) state.first = &resource;
            else if (resource.cuda()->id() != state.first->cuda()->id())
                require_same_cuda_context(*resource.cuda(), *state.first->cuda(),
                                          {"map", resource.object()});
        }
        if (const Resource* first = state.first) {
            const Attempt attempt{"map", first->object()};
            const ContextScope scope{*first->cuda(), attempt};
            require_not_capturing(stream, attempt);
            first->group().release_deferred();
            const GL& api = first->group().gl();
            state.streams.reset(first->cuda(), stream);
            for (State::Entry& entry : state.entries) {
                Resource* resource = entry.resource.get();
                if (resource == nullptr || resource->holder() == &state)
                    continue; // It is absent, or listed twice.
                const bool is_of_group = &resource->group() == &first->group();
                resource->lock(is_of_group ? api : resource->group().gl(), "map", &state, resource);
                entry.is_locked = true;
                if (resource->link()) state.hand_over.add(*resource->link());
            }
            state.hand_over.begin(api, stream, attempt);
            state.is_open = true;
            // A default stream means that of the caller's context, which has to wait as well.
            if (scope.callers() != first->cuda()->get()) state.streams.join(stream, scope, attempt);
        }
    } catch (...) {
        state_.reset();
        throw;
    }
    state.is_open = true;
}

GLCUDA_DEFINE std::optional<Error> Mapping::try_to_start(CUstream stream) {
    return error_from([&] { start(stream); });
}

GLCUDA_DEFINE void Mapping::unmap() { unmap(open_state().streams.main()); }

// If the thread or a stream is in no state to end it, it throws and stays open. After any other
// failure it is over.
GLCUDA_DEFINE void Mapping::unmap(Stream stream) {
    State& state = open_state();
    if (state.first == nullptr) return state.close();
    const Attempt attempt{"unmap", state.first->object()};
    bool is_handing_over = false;
    try {
        const ContextScope scope{*state.streams.context(), attempt};
        const GL& api = state.first->group().gl();
        state.first->require_gl_context(api, attempt);
        state.streams.gather(stream.get(), attempt);
        is_handing_over = true;
        state.hand_over.end(api, stream.get(), attempt);
    } catch (const Error& error) {
        if (is_handing_over || error.reason() == Reason::cuda_context_gone) state.close();
        throw;
    }
    state.close();
}

GLCUDA_DEFINE void Mapping::Dispose::operator()(State* state) const noexcept {
    if (process().forked && state->is_open && state->first != nullptr)
        return state->first->group().release(state);
    if (state->is_open) {
        Mapping owner;
        owner.state_.reset(state);
        report_failure_of([&owner] {
            try {
                owner.unmap();
            } catch (const Error& error) {
                // A mapping in static storage may outlive the drivers, which is no mistake.
                if (!process().exiting || error.reason() != Reason::cuda_context_gone) throw;
            }
        });
        state = owner.state_.release();
    }
    if (state->is_open) {
        state->hand_over.end_views();
        state->subject = state->first->object();
        return state->first->group().defer(state);
    }
    state->close();
    for (std::atomic<State*>& spare : State::spares())
        if (state != nullptr) state = spare.exchange(state);
    delete state;
}

GLCUDA_DEFINE Mapping::operator bool() const noexcept { return state_ && state_->is_open; }

GLCUDA_DEFINE Mapping::State& Mapping::open_state() const {
    if (!*this)
        fail(Reason::not_mapped, {"use a mapping"},
             "it has ended or was moved from. Map the resources again.");
    return *state_;
}

GLCUDA_DEFINE std::size_t Mapping::size() const { return open_state().entries.size(); }
GLCUDA_DEFINE StreamSet& Mapping::streams() const { return open_state().streams; }

GLCUDA_DEFINE const ResourcePtr& Mapping::resource_at(std::size_t index) const {
    const std::size_t count = size();
    if (index >= count)
        fail(Reason::out_of_range, {"take a view"},
             "index %zu is past the mapping's %zu resources. Use one below size().", index, count);
    return state_->entries[index].resource;
}

GLCUDA_DEFINE UntypedView Mapping::view_at(std::size_t index) const {
    const ResourcePtr& resource = resource_at(index);
    return resource ? resource->view() : UntypedView{};
}

GLCUDA_END_DETAIL
// NOLINTEND(misc-definitions-in-headers)
