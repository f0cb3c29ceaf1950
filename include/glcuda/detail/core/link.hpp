#pragma once

#include <glcuda/detail/gl/buffer_steering.hpp>
#include <glcuda/detail/core/image_arrays.hpp>
#include <glcuda/detail/core/placement.hpp>

GLCUDA_BEGIN_DETAIL

/// What a link joins: one storage of a GL object, and a CUDA context.
struct LinkSpec {
    Placement placement;
    GLObject object;
    Storage storage;
    Access access = Access::read_write;
    Workarounds workarounds = Workarounds::all;
    bool is_scratch = false; ///< Only glcuda's own GL commands use the object.

    /// For the workarounds that cost time, which a resource can do without.
    [[nodiscard]] bool pays_to_work_around(Fault fault) const {
        return workarounds == Workarounds::all && works_around(fault);
    }
};

/// The memory that a link keeps alive.
struct Backing {
    CUdeviceptr address = 0;        ///< Of a buffer.
    std::shared_ptr<void> memory{}; ///< Keeps the buffer's memory, or a pass's scratch, allocated.
    ArraysPtr arrays{};             ///< Of an image.
    GLName name{};                  ///< A GL object that glcuda made.
};

/// Joins one storage of a GL object to CUDA. There is a subclass for each way that the bytes can
/// travel. A link never maps: HandOver does that, and calls the link's steps with both contexts
/// current.
class Link : public GLBound {
public:
    /// Only for telling the user. Code that has to decide asks one of the next three functions.
    [[nodiscard]] virtual Transport transport() const noexcept = 0;

    /// Whether CUDA has registered the GL object itself, after which GL refuses to resize a
    /// texture.
    [[nodiscard]] virtual bool is_registration_of_object() const noexcept { return false; }

    /// Whether each API has a copy of its own, which only a hand-over brings up to date.
    [[nodiscard]] virtual bool has_two_copies() const noexcept { return false; }

    /// Whether what CUDA writes to `arrays()` can reach the image. If not, `copy` uses a GL pass.
    [[nodiscard]] virtual bool reaches_texels() const noexcept { return true; }

    // The steps of a hand-over, in their order.

    virtual void before_map(BufferSteering&, const Attempt&) {}

    /// What the driver must map, if anything.
    [[nodiscard]] virtual CUgraphicsResource handle() const noexcept { return nullptr; }

    /// If no link has a handle: some other registration, whose mapping orders this link's memory.
    virtual CUgraphicsResource borrow_proxy(const Attempt&) { return nullptr; }

    /// Called after the driver has failed a map with CUDA_ERROR_OUT_OF_MEMORY. Returns true if this
    /// link was the cause and has mended itself. `first` says that no earlier link of the call was.
    virtual bool recover(bool /*first*/, const Attempt&) { return false; }

    /// Gives up a registration that a failed map has ruined, without the usual driver calls on it.
    virtual void discard_registration() {}

    virtual void after_map(CUstream, const Attempt&) {}
    virtual void before_unmap(CUstream, const Attempt&) {}

    /// Tells GL that CUDA has used the memory, and may have written to it.
    virtual void after_unmap(BufferSteering&) {}
    virtual void return_proxy(CUgraphicsResource) noexcept {}

    // What a resource asks between hand-overs.

    /// Whether a persistent pointer to a buffer with these storage flags is still its memory.
    [[nodiscard]] virtual bool keeps_host_pointer(unsigned /*flags*/) const { return true; }

    /// Whether the link must be made anew, although the storage looks the same. `exported` says
    /// that a tensor still holds the link, which `note_export` was told of.
    [[nodiscard]] virtual bool is_outdated(const GL&, bool /*exported*/, const Attempt&) {
        return false;
    }
    virtual void note_export() {}
    /// GL has been asked for the address of storage that this link has not seen.
    virtual void note_new_address(const Attempt&) {}

    /// Takes over the GL object, which glcuda made.
    void own_object(GLName name) noexcept { backing_.name = std::move(name); }

    /// For a link that does not reach the texels: keeps what the GL passes work with.
    void keep_scratch(const std::shared_ptr<void>& scratch) noexcept {
        if (backing_.memory != scratch) backing_.memory = scratch;
    }

    [[nodiscard]] CUdeviceptr pointer() const noexcept { return backing_.address; }
    [[nodiscard]] const ArraysPtr& arrays() const noexcept { return backing_.arrays; }
    [[nodiscard]] const LinkSpec& spec() const noexcept { return spec_; }

    /// The GL context that was current when the link was made.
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
