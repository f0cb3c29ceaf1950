#pragma once

#include <glcuda/detail/core/empty_write.hpp>
#include <glcuda/detail/core/link.hpp>

#include <optional>
#include <vector>

#ifdef GLCUDA_NVTX
#include <nvtx3/nvToolsExt.h>
#endif

GLCUDA_BEGIN_DETAIL

/// A range that Nsight shows, if GLCUDA_NVTX is defined. Otherwise it is nothing.
struct TraceRange : Immovable {
#ifdef GLCUDA_NVTX
    explicit TraceRange(const char* name) noexcept { nvtxRangePushA(name); }
    ~TraceRange() { nvtxRangePop(); }
#else
    explicit TraceRange(const char*) noexcept {}
#endif
};

/// Gives some links to CUDA and back to GL: the driver's map and unmap, and each link's steps round
/// them. The links must outlive it. For `begin` and `end`, both contexts must be current, and `api`
/// be the GL context's.
class HandOver : Immovable {
public:
    GLCUDA_OUTLINE void add(Link& link) { entries_.push_back({&link, {}, not_mapped}); }

    /// If it throws, nothing is mapped.
    GLCUDA_OUTLINE void begin(const GL& api, CUstream stream, const Attempt& attempt) {
        if (entries_.empty()) return;
        const TraceRange trace{"glcuda map"};
        GLScope scope{api};
        scope.silence_debug_output();
        try {
            prepare_links();
            write_emptily();
            CUresult result = CUDA_SUCCESS;
            if (const unsigned count = gather_handles(0); count > 0) {
                result = driver().map(count, handles_.get(), stream);
                if (result == CUDA_SUCCESS) calls_ = 1;
                else result = map_another_way(result, count, stream);
            }
            driver().map.check(result, attempt);
            for (const Entry& entry : entries_) entry.link->after_map(stream, entry.attempt);
            for (const Entry& entry : entries_)
                if (const ArraysPtr& arrays = entry.link->backing.arrays)
                    arrays->begin_turn(stream, entry.attempt);
        } catch (...) {
            unmap(stream);
            throw;
        }
    }

    /// GL gets the memory back after the work in `stream`. It does so even if this throws.
    GLCUDA_OUTLINE void end(const GL& api, CUstream stream, const Attempt& attempt) {
        if (entries_.empty()) return;
        const TraceRange trace{"glcuda unmap"};
        GLScope scope{api};
        scope.silence_debug_output();
        std::exception_ptr failure;
        for (Entry& entry : entries_) {
            entry.attempt.verb = "unmap";
            try {
                if (const ArraysPtr& arrays = entry.link->backing.arrays)
                    arrays->finish_turn(stream, entry.attempt);
                entry.link->before_unmap(stream, entry.attempt);
            } catch (...) {
                failure = std::current_exception();
            }
        }
        driver().unmap.check(unmap(stream), attempt);
        if (failure) std::rethrow_exception(failure);
    }

    /// Makes the views of the images invalid.
    GLCUDA_OUTLINE void end_views() const noexcept {
        for (const Entry& entry : entries_)
            if (const ArraysPtr& arrays = entry.link->backing.arrays) arrays->end_turn();
    }

    /// Forgets the links, and keeps the lists' memory for the next hand-over.
    void clear() noexcept {
        end_views();
        entries_.clear();
        prepared_ = calls_ = 0;
    }

private:
    static constexpr unsigned not_mapped = ~0U;

    struct Entry {
        Link* link;
        Attempt attempt;
        unsigned call; ///< Which of the driver's map calls maps it.
    };

    /// Marks each link that has a registration for the first call.
    GLCUDA_OUTLINE void prepare_links() {
        // Unmapping must not have to allocate.
        if (room_ < entries_.size()) {
            handles_.reset(new CUgraphicsResource[entries_.capacity()]);
            room_ = entries_.capacity();
        }
        bool has_registration = false;
        for (const Entry& entry : entries_)
            has_registration = has_registration || entry.link->registration != nullptr;
        for (Entry& entry : entries_) {
            entry.attempt = {"map", entry.link->spec.object};
            entry.link->prepare(!has_registration, entry.attempt);
            ++prepared_;
            if (entry.link->registration == nullptr) continue;
            has_registration = true;
            entry.call = 0;
        }
    }

    /// Gives an EmptyWrite to the buffers that the next call will map.
    GLCUDA_OUTLINE void write_emptily() const {
        std::optional<EmptyWrite> write;
        for (const Entry& entry : entries_) {
            if (!entry.link->needs_empty_write || entry.call != calls_) continue;
            const LinkSpec& spec = entry.link->spec;
            if (!write) write.emplace(spec.placement.group->gl(), *spec.placement.group);
            write->add(spec.object.name);
        }
        if (write) write->finish();
    }

    /// Puts the handles of one call in `handles_`, and returns how many there are.
    GLCUDA_OUTLINE unsigned gather_handles(unsigned call) noexcept {
        unsigned count = 0;
        for (const Entry& entry : entries_)
            if (entry.call == call) handles_[count++] = entry.link->registration->handle();
        return count;
    }

    /// After the first call has failed. One call takes only what one GL context registered. As a
    /// context's handle may be reused, a call that is still refused is made for one link alone.
    GLCUDA_OUTLINE CUresult map_another_way(CUresult result, unsigned count, CUstream stream) {
        result = finish_call(result, stream);
        if (result != CUDA_ERROR_INVALID_HANDLE || count == 1 ||
            !works_around(Fault::mixed_contexts))
            return result;
        const auto call = [&] {
            return finish_call(driver().map(gather_handles(calls_), handles_.get(), stream),
                               stream);
        };
        result = CUDA_SUCCESS;
        for (Entry& next : entries_) {
            const Registration* first = next.link->registration;
            if (result != CUDA_SUCCESS || next.call != not_mapped || first == nullptr) continue;
            for (Entry& entry : entries_)
                if (const Registration* own = entry.link->registration;
                    entry.call == not_mapped && own != nullptr &&
                    own->gl_context == first->gl_context)
                    entry.call = calls_;
            result = call();
            if (result != CUDA_ERROR_INVALID_HANDLE) continue;
            next.call = calls_;
            result = call();
        }
        return result;
    }

    /// Takes the result of the call for the marked entries. If a registration can mend itself, the
    /// call is made again. If it still fails, the marks are cleared.
    GLCUDA_OUTLINE CUresult finish_call(CUresult result, CUstream stream) {
        // Buffers can be refused with two errors, and one call reports only the first.
        for (int errors = 0; errors < 2 && result != CUDA_SUCCESS && recover(result); ++errors) {
            write_emptily();
            result = driver().map(gather_handles(calls_), handles_.get(), stream);
        }
        if (result == CUDA_SUCCESS) ++calls_;
        for (Entry& entry : entries_)
            if (entry.call == calls_) entry.call = not_mapped;
        return result;
    }

    [[nodiscard]] GLCUDA_OUTLINE bool recover(CUresult failure) const {
        bool any = false;
        for (const Entry& entry : entries_)
            if (entry.call == calls_ && works_around(Fault::replaced_on_host))
                any = entry.link->registration->recover(failure, !any, entry.attempt) || any;
        return any;
    }

    GLCUDA_OUTLINE CUresult unmap(CUstream stream) {
        end_views();
        CUresult failure = CUDA_SUCCESS;
        for (; calls_ > 0; --calls_) {
            const unsigned count = gather_handles(calls_ - 1);
            const CUresult result = driver().unmap(count, handles_.get(), stream);
            if (result == CUDA_SUCCESS) continue;
            failure = result;
            // If the stream is at fault, a second try in another stream still ends the mapping.
            const ContextPtr& context = entries_.front().link->spec.placement.cuda;
            context->clean_up([&] {
                wait_for_context({"unmap"});
                driver().unmap(count, handles_.get(), make_stream(context, {"unmap"}).get());
            });
        }
        for (std::size_t i = 0; i < prepared_; ++i) entries_[i].link->after_unmap();
        prepared_ = 0;
        return failure;
    }

    std::vector<Entry> entries_;
    std::unique_ptr<CUgraphicsResource[]> handles_; ///< The argument of one driver call.
    std::size_t room_ = 0;
    unsigned calls_ = 0;       ///< How many map calls have succeeded.
    std::size_t prepared_ = 0; ///< How many links are owed an `after_unmap`.
};

GLCUDA_END_DETAIL
