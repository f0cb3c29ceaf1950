#pragma once

#include <glcuda/detail/core/image_arrays.hpp>
#include <glcuda/detail/core/placement.hpp>

GLCUDA_BEGIN_DETAIL

/// What a link joins: one storage of a GL object, and a CUDA context.
struct LinkSpec {
    Placement placement;
    GLObject object{};
    Storage storage{};
    Access access = Access::read_write;
    Workarounds workarounds = Workarounds::all;

    /// For the workarounds that cost time, which a resource can do without.
    [[nodiscard]] bool pays_to_work_around(Fault fault) const {
        return workarounds == Workarounds::all && works_around(fault);
    }
};

/// CUDA's side of a link, and what the link keeps alive.
struct Backing {
    CUdeviceptr address = 0;        ///< Of a buffer.
    std::shared_ptr<void> memory{}; ///< Whatever has to stay allocated.
    ArraysPtr arrays{};             ///< Of an image.
    GLName name{};                  ///< A GL object that glcuda made.
};

class Registration;

/// Joins one storage of a GL object to CUDA. There is a subclass for each way that the bytes can
/// travel. A link never maps: HandOver does that, and calls these steps with both contexts current.
class Link : public GLBound {
public:
    GLCUDA_OUTLINE ~Link() override = default;

    /// Gets ready, and sets `registration`. A link that has no registration of its own must offer
    /// one if `offer` is true, since the driver orders the two APIs only when it maps something.
    virtual void prepare(bool /*offer*/, const Attempt&) {}
    virtual void after_map(CUstream, const Attempt&) {}
    virtual void before_unmap(CUstream, const Attempt&) {}

    /// Follows every `prepare`, even if the hand-over has failed.
    virtual void after_unmap() {}

    GLCUDA_OUTLINE void release_cuda_side() noexcept override {
        backing.arrays.reset();
        backing.memory.reset();
    }

    /// Whether CUDA has registered the GL object itself, after which GL refuses to resize a
    /// texture.
    [[nodiscard]] bool is_registration() const noexcept;

    const LinkSpec spec;
    const Transport transport;
    Backing backing;
    Registration* registration = nullptr; ///< What the driver must map, if anything.
    bool needs_empty_write = false;       ///< Of its buffer, before each map. See EmptyWrite.

protected:
    GLCUDA_OUTLINE Link(const LinkSpec& of, Transport how) : spec{of}, transport{how} {
        subject = spec.object;
    }

    [[nodiscard]] const GL& api() const { return spec.placement.group->gl(); }
    [[nodiscard]] const ContextPtr& cuda() const noexcept { return spec.placement.cuda; }
    [[nodiscard]] bool is_buffer() const noexcept { return spec.object.target == gl::buffer; }
};

using LinkPtr = std::shared_ptr<Link>;

/// GL's own memory, registered with the driver.
class Registration : public Link {
public:
    GLCUDA_OUTLINE ~Registration() override = default;

    [[nodiscard]] CUgraphicsResource handle() const noexcept { return handle_.get(); }

    /// Called after the driver has failed a map. Returns true if this was the cause and has mended
    /// itself. `first` says that no earlier one of the call was.
    virtual bool recover(CUresult /*failure*/, bool /*first*/, const Attempt&) { return false; }

    /// Whether the object that has the name now, which has lost its label, is known to be this one.
    /// Nothing means that it cannot be told. It may block.
    virtual std::optional<bool> has_same_object(const GL&, const Attempt&) = 0;

    // Unregistering takes some GL context on the resource's GPU, of whichever share group. It must
    // not be tried without: it would fail, and crash when it is tried again.
    GLCUDA_OUTLINE void release_cuda_side() noexcept override {
        report_failure_of([this] {
            if (!GLDevice::query().is(cuda()->device())) return;
            handle_.reset();
            Link::release_cuda_side();
        });
    }

    const void* const gl_context = api().system.current_context(); ///< The one that registered it.

protected:
    GLCUDA_OUTLINE explicit Registration(const LinkSpec& of) : Link{of, Transport::registered} {
        registration = this;
    }

    [[nodiscard]] unsigned access_flags() const noexcept {
        // A framework's tensor can write to a read-only buffer. With the driver's flag, GL's
        // commands would then see that write and its read-backs would not. The flag saves a buffer
        // no time.
        if (spec.access == Access::read_only && !is_buffer())
            return CU_GRAPHICS_REGISTER_FLAGS_READ_ONLY;
        if (spec.access == Access::write_discard) return CU_GRAPHICS_REGISTER_FLAGS_WRITE_DISCARD;
        return CU_GRAPHICS_REGISTER_FLAGS_NONE;
    }

    GLCUDA_OUTLINE void take(CudaHandle<CUgraphicsResource>& owner, CUgraphicsResource made) const {
        owner = {made, {cuda(), &driver().unregister}};
    }

    // Unregistering waits for the kernels that use the image objects, which the base frees next.
    CudaHandle<CUgraphicsResource> handle_;
};

inline bool Link::is_registration() const noexcept { return registration == this; }

GLCUDA_END_DETAIL
