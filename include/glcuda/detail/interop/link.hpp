#pragma once

#include <glcuda/detail/gl/buffer_steering.hpp>
#include <glcuda/detail/interop/image_arrays.hpp>
#include <glcuda/detail/interop/placement.hpp>

GLCUDA_BEGIN_DETAIL

class Workspace;

/// What a link joins: one storage of a GL object, and a CUDA context.
struct LinkSpec {
    Placement placement;
    GLObject object;
    Storage storage;
    Access access = Access::read_write;
    Workarounds workarounds = Workarounds::all;

    /// For the workarounds that cost time, which a resource can do without.
    [[nodiscard]] bool pays_to_work_around(Fault fault) const {
        return workarounds == Workarounds::all && works_around(fault);
    }
};

/// The memory on each side, as far as a link keeps it alive.
struct Backing {
    CUdeviceptr address = 0;        ///< Of a buffer.
    std::shared_ptr<void> memory{}; ///< What keeps that allocated.
    ArraysPtr arrays{};             ///< Of an image.
    GLName name{};                  ///< A GL object that glcuda made.
};

/// How the bytes of one storage travel between GL and CUDA: the seam behind `Transport`.
/// The steps of a turn are called with both contexts current, in the order that they have here.
class Link : public GLBound {
public:
    [[nodiscard]] virtual Transport transport() const noexcept = 0;

    virtual void before_map(BufferSteering&, const Attempt&) {}

    /// What the driver must map, if anything; or else where to get something that orders this link.
    [[nodiscard]] virtual CUgraphicsResource handle() const noexcept { return nullptr; }
    [[nodiscard]] virtual bool is_registration_of_object() const noexcept { return false; }
    virtual CUgraphicsResource borrow_proxy(const Attempt&) { return nullptr; }
    virtual void return_proxy(CUgraphicsResource) noexcept {}

    /// After the driver has failed a map for want of memory. True if this link was in the way, and
    /// no longer is. `first` says that no earlier link of the batch was, so the driver stopped
    /// here.
    virtual bool recover(bool /*first*/, const Attempt&) { return false; }

    virtual void after_map(CUstream, const Attempt&) {}
    virtual void before_unmap(CUstream, const Attempt&) {}

    /// Tells GL that CUDA has used the memory, and may have written.
    virtual void after_unmap(BufferSteering&) {}

    /// Whether a persistent pointer to a buffer with these storage flags is still its memory.
    [[nodiscard]] virtual bool keeps_host_pointer(unsigned /*flags*/) const { return true; }

    /// Whether it must be made anew, although the storage looks the same. `exported` says that a
    /// tensor still holds the link, as noted by `note_export`.
    [[nodiscard]] virtual bool is_outdated(const GL&, bool /*exported*/, const Attempt&) {
        return false;
    }
    virtual void note_export() {}

    /// Set for an image that only a GL pass reaches. `current` is that of the current GL context,
    /// if the caller knows it.
    [[nodiscard]] virtual Workspace* workspace(Workspace* /*current*/) { return nullptr; }

    [[nodiscard]] CUdeviceptr pointer() const noexcept { return backing_.address; }
    [[nodiscard]] const ArraysPtr& arrays() const noexcept { return backing_.arrays; }
    [[nodiscard]] const LinkSpec& spec() const noexcept { return spec_; }

    /// The one that was current when it was made.
    const void* const gl_context;

    void release_cuda_side() noexcept override {
        backing_.arrays.reset();
        backing_.memory.reset();
    }

protected:
    Link(LinkSpec spec, Backing backing)
        : gl_context{spec.placement.group->gl().system.current_context()}, spec_{std::move(spec)},
          backing_{std::move(backing)} {
        subject = spec_.object;
    }

    [[nodiscard]] const GL& api() const { return spec_.placement.group->gl(); }
    [[nodiscard]] const ContextPtr& cuda() const noexcept { return spec_.placement.cuda; }
    [[nodiscard]] bool is_buffer() const noexcept { return spec_.object.target == gl::buffer; }

    LinkSpec spec_;
    Backing backing_;
};

using LinkPtr = std::shared_ptr<Link>;

/// Unregistering takes some GL context on the resource's GPU, of whichever share group. It must
/// not be tried without: it would fail, and crash when it is tried again.
inline bool can_unregister_here(const CudaContext& cuda) noexcept {
    bool can = false;
    report_failure_of([&] { can = GLDevice::query().is(cuda.device()); });
    return can;
}

GLCUDA_END_DETAIL
