#pragma once

#include <glcuda/detail/interop/proxy_buffers.hpp>
#include <glcuda/detail/resource/claims.hpp>
#include <glcuda/detail/resource/stream_set.hpp>

#include <exception>

GLCUDA_BEGIN_DETAIL

/// One hand-over to CUDA and back: the driver's map and unmap, and each link's steps around them.
/// Both contexts must be current for `begin` and `end`.
struct Turn {
    Claims resources;
    std::vector<LinkPtr> links; ///< More to map, whose claims are the caller's business.
    StreamSet streams;
    ProxyBuffers::Loan proxy;
    /// What each of several calls mapped, with a null after each. Empty if one mapped them all.
    std::vector<CUgraphicsResource> batches{};

    /// If it throws, nothing is mapped.
    void begin(const ContextScope& scope, const Attempt& attempt) {
        CUstream stream = streams.main();
        with_steering([](Link& link, BufferSteering& steering) {
            link.before_map(steering, {"map", link.spec().object});
        });
        Handles handles{*this};
        for_each_link([&](Link& link) {
            if (handles.count > 0 || link.proxies() == nullptr) return;
            proxy = link.proxies()->borrow(attempt);
            handles.add(proxy.get());
        });
        CUresult result =
            handles.count > 0 ? map(handles.count, handles.list, stream) : CUDA_SUCCESS;
        if (works_around(Fault::mixed_contexts) && result == CUDA_ERROR_INVALID_HANDLE &&
            handles.count > 1)
            result = map_by_context(stream);
        if (result != CUDA_SUCCESS) fail_call(driver().map.name, result, attempt);
        try {
            for_each_link([&](Link& link) {
                const Attempt own{"map", link.spec().object};
                link.after_map(stream, own);
                if (link.arrays()) link.arrays()->begin_turn(stream, own);
            });
            if (scope.callers() != streams.context()->get()) streams.join(stream, scope, attempt);
        } catch (...) {
            unmap(stream);
            throw;
        }
    }

    /// After the work in `stream`. The turn is over even if it throws.
    void end(CUstream stream, const Attempt& attempt) {
        std::exception_ptr failure;
        for_each_link([&](Link& link) {
            try {
                const Attempt own{"unmap", link.spec().object};
                if (link.arrays()) link.arrays()->finish_work(stream, own);
                link.before_unmap(stream, own);
            } catch (...) {
                failure = std::current_exception();
            }
        });
        if (const CUresult result = unmap(stream); result != CUDA_SUCCESS)
            fail_call(driver().unmap.name, result, attempt);
        with_steering([](Link& link, BufferSteering& steering) { link.after_unmap(steering); });
        if (failure) std::rethrow_exception(failure);
    }

    /// Lets go of everything, the proxy before the link that lent it.
    void clear() noexcept {
        proxy.reset();
        streams = {};
        links.clear();
        resources.clear();
    }

    void end_views() const noexcept {
        for_each_link([](Link& link) {
            if (link.arrays()) link.arrays()->end_turn();
        });
    }

private:
    template <class Use> void for_each_link(Use use) const {
        for (std::size_t i = 0; i < resources.size(); ++i)
            if (const LinkPtr& link = resources[i]->link()) use(*link);
        for (const LinkPtr& link : links) use(*link);
    }

    template <class Use> void with_steering(Use use) const {
        const ShareGroup& group =
            resources.size() > 0 ? resources[0]->group() : *links[0]->spec().placement.group;
        BufferSteering steering{group.gl()};
        for_each_link([&](Link& link) { use(link, steering); });
    }

    /// The argument of the one driver call. Small batches do not allocate.
    struct Handles : Immovable {
        explicit Handles(const Turn& turn) {
            const std::size_t most = turn.resources.size() + turn.links.size();
            if (most > std::size(few)) many.resize(most);
            if (most > std::size(few)) list = many.data();
            turn.for_each_link([this](Link& link) { add(link.handle()); });
            add(turn.proxy.get());
        }

        void add(CUgraphicsResource handle) noexcept {
            if (handle != nullptr) list[count++] = handle;
        }

        CUgraphicsResource few[16] = {};
        std::vector<CUgraphicsResource> many;
        CUgraphicsResource* list = few;
        unsigned count = 0;
    };

    /// A link that recovers has a new handle, which takes the place of its old one.
    CUresult map(unsigned count, CUgraphicsResource* handles, CUstream stream) const {
        for (bool again = true;; again = false) {
            const CUresult result = driver().map(count, handles, stream);
            if (!works_around(Fault::replaced_on_host) || result != CUDA_ERROR_OUT_OF_MEMORY)
                return result;
            bool any = false;
            for (unsigned i = 0; i < count; ++i)
                for_each_link([&](Link& link) {
                    if (link.handle() != handles[i]) return;
                    any = link.recover(!any, {"map", link.spec().object}) || any;
                    handles[i] = link.handle();
                });
            if (!any || !again) return result;
        }
    }

    /// One call takes only what one GL context registered. As a context's handle may be reused, a
    /// batch that is still refused goes one by one.
    CUresult map_by_context(CUstream stream) {
        batches.reserve(2 * (resources.size() + links.size()));
        const auto map_those = [&](auto is_wanted) {
            const std::size_t first = batches.size();
            for_each_link([&](Link& link) {
                if (is_unmapped(link.handle()) && is_wanted(link)) batches.push_back(link.handle());
            });
            const CUresult result =
                map(static_cast<unsigned>(batches.size() - first), &batches[first], stream);
            if (result == CUDA_SUCCESS) batches.push_back(nullptr);
            else batches.resize(first);
            return result;
        };
        CUresult result = CUDA_SUCCESS;
        try {
            for_each_link([&](Link& next) {
                if (result != CUDA_SUCCESS || !is_unmapped(next.handle())) return;
                result = map_those([&](Link& link) { return link.gl_context == next.gl_context; });
                if (result == CUDA_ERROR_INVALID_HANDLE)
                    result = map_those([&](Link& link) { return &link == &next; });
            });
        } catch (...) {
            unmap(stream);
            throw;
        }
        if (result != CUDA_SUCCESS && !batches.empty()) unmap(stream);
        return result;
    }

    [[nodiscard]] bool is_unmapped(CUgraphicsResource handle) const noexcept {
        for (CUgraphicsResource mapped : batches)
            if (mapped == handle) return false;
        return handle != nullptr;
    }

    CUresult unmap(CUstream stream) {
        end_views();
        if (batches.empty()) {
            Handles handles{*this};
            return handles.count > 0 ? unmap(handles.count, handles.list, stream) : CUDA_SUCCESS;
        }
        CUresult failure = CUDA_SUCCESS;
        for (unsigned first = 0, end = 0; end < batches.size(); ++end) {
            if (batches[end] != nullptr) continue;
            if (const CUresult result = unmap(end - first, &batches[first], stream))
                failure = result;
            first = end + 1;
        }
        return failure;
    }

    /// If the stream is at fault, a second try in another still ends the mapping.
    CUresult unmap(unsigned count, CUgraphicsResource* handles, CUstream stream) const {
        const CUresult result = driver().unmap(count, handles, stream);
        if (result != CUDA_SUCCESS)
            streams.context()->clean_up([&] {
                wait_for_context({"unmap"});
                driver().unmap(count, handles, make_stream(streams.context(), {"unmap"}).get());
            });
        return result;
    }
};

GLCUDA_END_DETAIL
