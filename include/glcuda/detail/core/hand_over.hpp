#pragma once

#include <glcuda/detail/base/trace.hpp>
#include <glcuda/detail/core/link.hpp>

#include <exception>
#include <vector>

GLCUDA_BEGIN_DETAIL

/// Gives some links to CUDA and back to GL: the driver's map and unmap, and each link's steps round
/// them. The links must outlive it, and both contexts must be current for `begin` and `end`.
class HandOver : Immovable {
public:
    void add(Link& link) { entries_.push_back({&link, not_mapped}); }

    /// If it throws, nothing is mapped.
    void begin(CUstream stream, const Attempt& attempt) {
        if (entries_.empty()) return;
        const TraceRange trace{"glcuda map"};
        const GL& api = placement().group->gl();
        GLScope scope{api};
        scope.silence_debug_output();
        {
            BufferSteering steering{api};
            for (const Entry& entry : entries_)
                entry.link->before_map(steering, entry.attempt("map"));
        }
        try {
            map(stream, attempt);
            for (const Entry& entry : entries_) {
                entry.link->after_map(stream, entry.attempt("map"));
                if (const auto& arrays = entry.link->arrays())
                    arrays->begin_turn(stream, entry.attempt("map"));
            }
        } catch (...) {
            unmap(stream);
            throw;
        }
    }

    /// GL gets the memory back after the work in `stream`. It does so even if this throws.
    void end(CUstream stream, const Attempt& attempt) {
        if (entries_.empty()) return;
        const TraceRange trace{"glcuda unmap"};
        const GL& api = placement().group->gl();
        GLScope scope{api};
        scope.silence_debug_output();
        std::exception_ptr failure;
        for (const Entry& entry : entries_) {
            try {
                if (const auto& arrays = entry.link->arrays())
                    arrays->finish_work(stream, entry.attempt("unmap"));
                entry.link->before_unmap(stream, entry.attempt("unmap"));
            } catch (...) {
                failure = std::current_exception();
            }
        }
        if (const CUresult result = unmap(stream); result != CUDA_SUCCESS)
            fail_call(driver().unmap.name, result, attempt);
        BufferSteering steering{api};
        for (const Entry& entry : entries_) entry.link->after_unmap(steering);
        if (failure) std::rethrow_exception(failure);
    }

    /// Makes the views of the images invalid.
    void end_views() const noexcept {
        for (const Entry& entry : entries_)
            if (const auto& arrays = entry.link->arrays()) arrays->end_turn();
    }

    /// Forgets the links, and keeps the lists' memory for the next hand-over.
    void clear() noexcept {
        if (proxy_ != nullptr) lender_->return_proxy(std::exchange(proxy_, nullptr));
        entries_.clear();
        calls_ = 0;
    }

    ~HandOver() { clear(); }

private:
    static constexpr unsigned not_mapped = ~0U;

    struct Entry {
        Link* link;
        unsigned call; ///< Which of the driver's map calls mapped it.

        [[nodiscard]] Attempt attempt(const char* verb) const noexcept {
            return {verb, link->spec().object};
        }
    };

    [[nodiscard]] const Placement& placement() const noexcept {
        return entries_.front().link->spec().placement;
    }

    void map(CUstream stream, const Attempt& attempt) {
        handles_.reserve(entries_.size()); // Unmapping must not have to allocate.
        unsigned registered = 0;
        for (Entry& entry : entries_) {
            if (entry.link->handle() == nullptr) continue;
            entry.call = 0;
            ++registered;
        }
        for (const Entry& entry : entries_)
            if (registered == 0 && proxy_ == nullptr)
                proxy_ = (lender_ = entry.link)->borrow_proxy(attempt);
        if (registered == 0 && proxy_ == nullptr) return;

        CUresult result = map_next_call(stream);
        if (result == CUDA_ERROR_INVALID_HANDLE && registered > 1 &&
            works_around(Fault::mixed_contexts))
            result = map_by_context(stream);
        if (result != CUDA_SUCCESS) fail_call(driver().map.name, result, attempt);
    }

    /// One call takes only what one GL context registered. As a context's handle may be reused, a
    /// call that is still refused is made for one link alone.
    GLCUDA_COLD CUresult map_by_context(CUstream stream) {
        CUresult result = CUDA_SUCCESS;
        for (Entry& next : entries_) {
            if (result != CUDA_SUCCESS || next.call != not_mapped || next.link->handle() == nullptr)
                continue;
            for (Entry& entry : entries_)
                if (entry.call == not_mapped && entry.link->handle() != nullptr &&
                    entry.link->gl_context == next.link->gl_context)
                    entry.call = calls_;
            result = map_next_call(stream);
            if (result != CUDA_ERROR_INVALID_HANDLE) continue;
            next.call = calls_;
            result = map_next_call(stream);
        }
        return result;
    }

    /// Maps the entries that are marked for the next call. If that fails, it clears their marks.
    CUresult map_next_call(CUstream stream) {
        CUresult result = CUDA_SUCCESS;
        for (int tries = 0; tries < 2; ++tries) {
            const unsigned count = gather_handles(calls_);
            result = driver().map(count, handles_.data(), stream);
            if (result != CUDA_ERROR_OUT_OF_MEMORY || !recover()) break;
        }
        if (result == CUDA_SUCCESS) ++calls_;
        for (Entry& entry : entries_)
            if (entry.call == calls_) entry.call = not_mapped;
        return result;
    }

    /// Lets the links of a failed call mend themselves. Returns whether any did.
    GLCUDA_COLD bool recover() {
        bool any = false;
        for (const Entry& entry : entries_)
            if (entry.call == calls_ && works_around(Fault::replaced_on_host))
                any = entry.link->recover(!any, entry.attempt("map")) || any;
        return any;
    }

    unsigned gather_handles(unsigned call) {
        handles_.clear();
        if (proxy_ != nullptr) handles_.push_back(proxy_);
        for (const Entry& entry : entries_)
            if (entry.call == call) handles_.push_back(entry.link->handle());
        return static_cast<unsigned>(handles_.size());
    }

    CUresult unmap(CUstream stream) {
        end_views();
        CUresult failure = CUDA_SUCCESS;
        for (; calls_ > 0; --calls_) {
            const unsigned count = gather_handles(calls_ - 1);
            const CUresult result = driver().unmap(count, handles_.data(), stream);
            if (result == CUDA_SUCCESS) continue;
            failure = result;
            // If the stream is at fault, a second try in another stream still ends the mapping.
            const ContextPtr& context = placement().cuda;
            context->clean_up([&] {
                wait_for_context({"unmap"});
                driver().unmap(count, handles_.data(), make_stream(context, {"unmap"}).get());
            });
        }
        return failure;
    }

    std::vector<Entry> entries_;
    std::vector<CUgraphicsResource> handles_; ///< The argument of one driver call.
    unsigned calls_ = 0;                      ///< How many map calls have succeeded.
    Link* lender_ = nullptr;                  ///< Of `proxy_`, if no link has anything to map.
    CUgraphicsResource proxy_ = nullptr;
};

GLCUDA_END_DETAIL
