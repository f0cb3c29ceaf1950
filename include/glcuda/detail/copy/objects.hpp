#pragma once

#include <glcuda/detail/interop/pass_link.hpp>
#include <glcuda/detail/plain/copy_request.hpp>
#include <glcuda/detail/resource/locked_resources.hpp>
#include <glcuda/detail/resource/image_view.hpp>

#include <deque>

GLCUDA_BEGIN_DETAIL

/// A buffer or an image that a batch copies to or from, and the way to reach it.
struct CopiedObject {
    GLObject object;
    Storage storage;
    Element element;
    std::uint64_t key = 0;   ///< The same for every handle of one object.
    CUdeviceptr address = 0; ///< Of a span.
    ArraysPtr arrays;        ///< Of an image that CUDA reaches by itself.
    LinkPtr link;            ///< To map.
    bool by_pass = false;
};

/// Claims the resources of a batch, each once, for as long as it lives.
class CopiedObjects {
public:
    /// The context that a target has to be used in, or null for a span, which can be in any.
    static ContextPtr context_of(const CopyTarget& target) {
        if (!target.is_view) return require_resource(target.resource, "copy with").cuda();
        return target.view.is_image ? live_arrays(target.view.image)->cuda : nullptr;
    }

    const CopiedObject& find(const CopyTarget& target, bool upload, const CudaContext& cuda) {
        if (target.is_view) return add_view(target, cuda);
        Resource& resource = require_resource(target.resource, "copy with");
        const CopiedObject*& known = by_resource_[{key_of(&resource)}];
        if (known == nullptr) known = &add_resource(target.resource, upload, cuda);
        if (upload && known->link && known->link->spec().access == Access::read_only &&
            resource.access() != Access::read_only)
            fail(Reason::already_mapped, {"copy to", known->object},
                 "the batch has it through a read-only registration too. Use one.");
        return *known;
    }

    [[nodiscard]] const std::vector<LinkPtr>& links() const noexcept { return links_; }

    /// Null unless there is a resource, and unless there is one that takes a pass.
    ShareGroup* group = nullptr;
    Workspace* workspace = nullptr;
    const GL* api = nullptr;

private:
    const CopiedObject& add_view(const CopyTarget& target, const CudaContext& cuda) {
        CopiedObject& view = objects_.emplace_back();
        view.element = target.element;
        view.address = target.view.address;
        view.storage.bytes = target.view.bytes;
        if (!target.view.is_image) return view;
        view.arrays = live_arrays(target.view.image);
        view.object = view.arrays->object;
        view.storage = view.arrays->storage;
        view.key = key_of(view.arrays.get());
        require_same_cuda_context(*view.arrays->cuda, cuda, viewing(*view.arrays));
        return view;
    }

    const CopiedObject& add_resource(const ResourcePtr& resource, bool upload,
                                     const CudaContext& cuda) {
        const char* verb = upload ? "copy to" : "copy from";
        const auto key = [&] {
            return std::uint64_t{resource->object().kind()} << 48U | resource->object().name;
        };
        require_same_cuda_context(*resource->cuda(), cuda, {verb, resource->object()});
        if (group == nullptr) release_deferred(*(group = &resource->group()));
        claims_.add(resource, verb, by_key_[{key()}].claimed);

        const LinkPtr& link = resource->link();
        Workspace* const needed = link ? link->workspace(workspace) : nullptr;
        Known& known = by_key_[{key()}]; // A framebuffer's claim may have found another image.
        known.claimed = true;
        const CopiedObject*& mapped = known.mapped;
        if (needed == nullptr && mapped != nullptr)
            return *mapped; // Two registrations would be two copies.
        CopiedObject& added = objects_.emplace_back(
            CopiedObject{resource->object(), resource->storage(), resource->element(), key(), 0,
                         nullptr, nullptr, needed != nullptr});
        if (workspace == nullptr && needed != nullptr) workspace = needed, api = &group->gl();
        if (needed != nullptr || !link) return added;
        added.arrays = link->arrays();
        added.link = links_.emplace_back(link);
        return *(mapped = &added);
    }

    struct Known {
        bool claimed = false;
        const CopiedObject* mapped = nullptr;
    };

    LockedResources claims_;
    std::deque<CopiedObject> objects_;
    std::map<std::uint64_t, const CopiedObject*> by_resource_;
    std::map<std::uint64_t, Known> by_key_;
    std::vector<LinkPtr> links_;
};

GLCUDA_END_DETAIL
