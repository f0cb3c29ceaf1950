#pragma once

#include <glcuda/detail/copy/request.hpp>
#include <glcuda/detail/core/resource.hpp>
#include <vector>

#include <deque>

GLCUDA_BEGIN_DETAIL

/// A buffer or an image that a batch copies to or from, and the way to reach it.
struct CopiedObject {
    GLObject object;
    Storage storage;
    Element element;
    std::uint64_t key = 0;   ///< The same for every resource of one GL object.
    CUdeviceptr address = 0; ///< Of a span.
    ArraysPtr arrays;        ///< Of an image that CUDA reaches by itself.
    Resource* resource = nullptr;
    LinkPtr link; ///< Null for a view, which is mapped already.

    /// Whether it is an image that CUDA has no arrays of, or only those of a stand-in.
    [[nodiscard]] bool takes_pass() const noexcept {
        if (!link || object.target == gl::buffer) return false;
        const ArraysPtr& own = link->backing.arrays;
        return !own || own->object.name != object.name || own->object.target != object.target;
    }

    /// Of a buffer, while it is mapped.
    [[nodiscard]] CUdeviceptr pointer() const noexcept {
        return link ? link->backing.address : address;
    }

    /// Of a span or of shared memory, which an array can point into now. Otherwise 0.
    [[nodiscard]] CUdeviceptr lasting_address() const noexcept {
        return link && link->is_registration() ? 0 : pointer();
    }

    [[nodiscard]] Attempt attempt(bool to_gl) const noexcept {
        if (object.name == 0) return {to_gl ? "copy to a view" : "copy from a view"};
        return {to_gl ? "copy to" : "copy from", object};
    }
};

/// The objects of one batch. It keeps their resources locked for as long as it lives.
class CopiedObjects : Immovable {
public:
    CopiedObjects(const CudaContext& cuda, CUstream stream) noexcept
        : cuda_{cuda}, stream_{stream} {}

    GLCUDA_OUTLINE ~CopiedObjects() {
        for (const ResourcePtr& resource : locked_)
            if (resource->holder() == this) resource->unlock();
    }

    GLCUDA_OUTLINE const CopiedObject& find(const CopyTarget& target, bool to_gl) {
        return target.is_view ? add_view(target) : find(target.resource, to_gl);
    }

    GLCUDA_OUTLINE const CopiedObject& find(const ResourcePtr& resource, bool to_gl) {
        const Access access = require_resource(resource, "copy with").access();
        const CopiedObject*& known = by_resource_[reinterpret_cast<std::uintptr_t>(resource.get())];
        if (known == nullptr) known = &add_resource(resource, to_gl ? "copy to" : "copy from");
        if (to_gl && known->link && known->link->spec.access == Access::read_only &&
            access != Access::read_only)
            fail(Reason::already_mapped, known->attempt(to_gl),
                 "the batch has it through a read-only registration too. Use one.");
        return *known;
    }

    /// Ends the registration of a texture that the batch has finished with.
    void unregister(const CopiedObject& texture) {
        for (CopiedObject& object : objects_) {
            if (&object != &texture) continue;
            object.arrays.reset();
            object.link.reset();
            object.resource->drop_locked_link();
        }
    }

    [[nodiscard]] const std::deque<CopiedObject>& all() const noexcept { return objects_; }

private:
    GLCUDA_OUTLINE const CopiedObject& add_view(const CopyTarget& target) {
        CopiedObject& view = objects_.emplace_back();
        view.element = target.element;
        view.address = target.view.address;
        view.storage.bytes = target.view.bytes;
        if (!target.view.is_image) return view;
        view.arrays = target.view.image.live_arrays();
        view.object = view.arrays->object;
        view.storage = view.arrays->storage;
        view.key = reinterpret_cast<std::uintptr_t>(view.arrays.get());
        require_same_cuda_context(*view.arrays->cuda, cuda_, view.attempt(true));
        return view;
    }

    GLCUDA_OUTLINE const CopiedObject& add_resource(const ResourcePtr& resource, const char* verb) {
        require_same_cuda_context(*resource->cuda(), cuda_, {verb, resource->object()});
        if (locked_.empty()) {
            require_not_capturing(stream_, {"copy"});
            resource->group().release_deferred();
        }
        locked_.push_back(resource);
        resource->lock(resource->group().gl(), verb, this, this);

        CopiedObject found;
        found.object = resource->object();
        found.storage = resource->storage();
        found.element = resource->element();
        found.key = std::uint64_t{found.object.kind()} << 48U | found.object.name;
        found.resource = resource.get();
        found.link = resource->link();
        if (!found.link || found.takes_pass()) return objects_.emplace_back(std::move(found));

        // One GL object is mapped only once, since two registrations of it could be two copies.
        const CopiedObject*& mapped = mapped_by_key_[found.key];
        found.arrays = found.link->backing.arrays;
        if (mapped == nullptr) mapped = &objects_.emplace_back(std::move(found));
        return *mapped;
    }

    const CudaContext& cuda_;
    CUstream stream_;
    std::vector<ResourcePtr> locked_;
    std::deque<CopiedObject> objects_;
    std::map<std::uint64_t, const CopiedObject*> by_resource_, mapped_by_key_;
};

GLCUDA_END_DETAIL
