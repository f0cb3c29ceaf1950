// Resources on memory that CUDA allocated.
#pragma once

#include <glcuda/detail/common/device_range.hpp>
#include <glcuda/detail/shared/layout_check.hpp>
#include <glcuda/detail/shared/mirrored_link.hpp>
#include <glcuda/detail/shared/shared_link.hpp>
#include <glcuda/detail/fallback/staged_link.hpp>
#include <glcuda/detail/resource/element.hpp>
#include <glcuda/detail/core/mapping_impl.hpp>

GLCUDA_BEGIN_DETAIL

/// A buffer or a texture that glcuda made. It keeps its one link for as long as it lives.
class OwnObject final : public Resource {
public:
    OwnObject(const LinkPtr& link, const Element& expected) : Resource{link->spec(), expected} {
        set_link(link);
        identify();
    }

private:
    void refresh(const Attempt& attempt) override {
        const GL& api = group().gl();
        if (check_identity(api, attempt)) identity_ = {api, object()};
        if (object().target != gl::buffer) return; // A texture's storage is immutable.
        const Storage now = query_buffer(api, object().name, attempt);
        if (now.bytes != storage().bytes)
            fail(Reason::wrong_type, attempt, "GL changed it from ", storage().bytes, " to ",
                 now.bytes, " bytes. A SharedBuffer cannot be resized; make another.");
        require_no_stray_pointer(api, now, attempt);
    }
};

/// Device memory, and whatever keeps it allocated.
struct SharedMemory {
    CUdeviceptr address = 0;
    std::size_t bytes = 0;
    std::shared_ptr<Block> block{};
    std::shared_ptr<void> owner{};

    static SharedMemory allocate(const ContextPtr& context, std::size_t bytes,
                                 const Attempt& attempt) {
        auto block = allocate_block(context, bytes, attempt);
        return {block ? block->address : 0, bytes, std::move(block)};
    }
};

/// A GL buffer on the memory. Without the fallback, it throws if there can be none.
inline GLName make_buffer_on(const Placement& placement, const SharedMemory& memory,
                             Sharing& sharing, const Attempt& attempt) {
    const GL& api = placement.group->gl();
    Exportable exportable{memory.address, memory.bytes, attempt};
    if (placement.fallback == Fallback::never) {
        api.require(api.has_memory_import, "GL_EXT_memory_object_fd or _win32, or a fallback",
                    attempt);
        if (!exportable.obstacle.empty())
            fail(Reason::not_shareable, attempt,
                 can_export(placement.cuda->device(), attempt) ? exportable.obstacle
                                                               : "this device exports no memory.",
                 " Draw it with ", copy_name(), " to a buffer, pass ", fallback_name(),
                 " to mirror it, or allocate it with ",
                 spelled("glcuda::allocate_shareable or ShareableAllocator.",
                         "glcuda.torch.memory_pool() or glcuda.cupy.memory_pool()."));
    }
    if (!api.has_memory_import || !exportable.obstacle.empty()) return {};
    const CUdeviceptr offset = memory.address - exportable.start;
    const Sharing made{Import::of(*placement.group, exportable, attempt),
                       ProxyBuffers::of(placement, attempt), memory.block};
    const GLErrorTrap trap{api};
    GLName buffer = made.import->make_buffer(api, offset, memory.bytes);
    const bool refused = trap.take() != 0 || buffer_parameter(api, buffer.get(), gl::buffer_size) !=
                                                 as_size(memory.bytes);
    if (refused && placement.fallback != Fallback::never) return {};
    sharing = made;
    return buffer;
}

/// `access` says which way a link that copies must do so.
inline ResourcePtr share_buffer(const Placement& placement, const SharedMemory& memory,
                                const Element& element, Access access, const Attempt& attempt) {
    ShareGroup& group = *placement.group;
    const GL& api = group.gl();
    const ContextScope context{*placement.cuda, attempt};
    const GLErrorTrap trap{api};
    Backing backing{memory.address, std::make_shared<SharedMemory>(memory)};
    Sharing sharing;
    if (!placement.staged && memory.bytes > 0)
        unless_refused(placement.fallback != Fallback::never,
                       [&] { backing.name = make_buffer_on(placement, memory, sharing, attempt); });
    if (!sharing.import) backing.name = make_buffer(api, memory.bytes, nullptr, gl::dynamic_copy);
    const unsigned name = backing.name.get();
    if (trap.take() != 0 || buffer_parameter(api, name, gl::buffer_size) != as_size(memory.bytes))
        fail(Reason::out_of_range, attempt, "GL cannot make a buffer of ", memory.bytes,
             " bytes. Use several smaller ones.");

    const LinkSpec spec{placement, {name, gl::buffer}, query_buffer(api, name, attempt), access};
    if (sharing.import || memory.bytes == 0)
        return std::make_shared<OwnObject>(
            own(group, new SharedLink{spec, std::move(backing), sharing}), element);
    ResourcePtr resource = std::make_shared<OwnObject>(
        own(group, link_two_copies(spec, std::move(backing), attempt)), element);
    if (access == Access::read_write) { // GL starts with what the memory holds.
        wait_for_context(attempt);
        const auto stream = make_stream(placement.cuda, attempt);
        ResourcePtr mapped = resource;
        map_and_unmap(stream.get(), &mapped, 1);
        driver().stream_synchronize.checked(attempt, stream.get());
    }
    return resource;
}

/// Checks what a shared image is to be. `extent.depth` counts slices or layers.
inline Storage describe_shared_image(unsigned target, const Extent& extent, unsigned gl_format,
                                     unsigned levels, const Element& texel,
                                     const Attempt& attempt) {
    if (target != gl::texture_2d && target != gl::texture_2d_array && target != gl::texture_3d)
        fail(Reason::unsupported_target, attempt, "its target is ",
             gl::describe_target(target).name,
             ". Use GL_TEXTURE_2D, GL_TEXTURE_2D_ARRAY or GL_TEXTURE_3D.");
    if (extent.width == 0 || extent.height == 0 || extent.depth == 0 || is_negative(extent) ||
        (target == gl::texture_2d && extent.depth != 1))
        fail(Reason::invalid_argument, attempt, "its extent is ", extent_text(extent),
             ". Give at least one texel, and a depth only with GL_TEXTURE_2D_ARRAY or "
             "GL_TEXTURE_3D.");
    Storage storage;
    storage.format = describe_format(describe_format(gl_format).sized_name());
    if (!storage.format.shareable())
        fail(Reason::unsupported_format, attempt, "CUDA and GL do not agree on the bits of ",
             storage.format,
             storage.format.is_depth() ? ". Write depth to GL_R32F, or read it as a GLImage."
                                       : ". Use 8-, 16- or 32-bit channels, or GL_RGB10_A2.");
    require_texel_fits(texel, storage.format, attempt);
    storage.base_extent = extent;
    if (target == gl::texture_2d_array)
        storage.layers = std::exchange(storage.base_extent.depth, 1);
    if (levels > storage.full_levels())
        fail(Reason::out_of_range, attempt, "an image of ", extent_text(extent), " has at most ",
             storage.full_levels(), " levels, not ", levels, ". Give 0 for all of them.");
    storage.levels = levels != 0 ? levels : storage.full_levels();
    return storage;
}

/// How the images of one target and format are made. It takes a GL context to find out, and none to
/// allocate them afterwards.
class ImageMaker {
public:
    ImageMaker() = default;

    ImageMaker(const Placement& placement, unsigned target, const FormatInfo& format,
               const Attempt& attempt)
        : target_{target}, may_fall_back_{placement.fallback != Fallback::never} {
        const ContextScope scope{*placement.cuda, attempt};
        const GL& api = placement.group->gl();
        shared_ = can_share_images(placement, target, format.stored().size(), attempt);
        if (!shared_ && !may_fall_back_ && !format.registrable())
            fail(Reason::unsupported_format, attempt, "this driver cannot put a texture on CUDA's ",
                 "memory, and CUDA cannot register ", format, ". Pass ", fallback_name(), ".");
        widest_ =
            api.name(target == gl::texture_3d ? gl::max_3d_texture_size : gl::max_texture_size);
        deepest_ = api.name(target == gl::texture_3d ? gl::max_3d_texture_size
                                                     : gl::max_array_texture_layers);
    }

    [[nodiscard]] ArraysPtr allocate(const ContextPtr& cuda, const Storage& storage,
                                     const Attempt& attempt) const {
        const Extent size = storage.stacked_extent(0);
        if (size.width > widest_ || size.height > widest_ || size.depth > deepest_)
            fail(Reason::gl_failure, attempt, "its extent is ", extent_text(size),
                 ", and GL allows ",
                 extent_text({widest_, widest_, target_ == gl::texture_2d ? 1 : deepest_}),
                 ". Ask for less.");
        const ContextScope scope{*cuda, attempt};
        ArraysPtr arrays;
        if (shared_ && unless_refused(may_fall_back_, [&] {
                arrays = std::make_shared<SharedArrays>(cuda, target_, storage, attempt);
            }))
            return arrays;
        return std::make_shared<PrivateArrays>(cuda, GLObject{0, target_}, storage, true, attempt);
    }

    /// Gives GL a texture of what `allocate` made. `access` is as for `share_buffer`.
    [[nodiscard]] ResourcePtr share(const Placement& placement, const ArraysPtr& arrays,
                                    Access access, const Attempt& attempt,
                                    Workarounds workarounds = Workarounds::all) const {
        ShareGroup& group = *placement.group;
        const ContextScope scope{*placement.cuda, attempt};
        const GLErrorTrap trap{group.gl()};
        Backing backing;
        backing.arrays = arrays;
        Sharing sharing;
        const bool is_shared = arrays->shareable_block() && unless_refused(may_fall_back_, [&] {
                                   sharing.proxies = ProxyBuffers::of(placement, attempt);
                                   sharing.block = arrays->shareable_block();
                                   backing.name =
                                       make_texture_on(group, *arrays, sharing.import, attempt);
                               });
        if (!is_shared) backing.name = make_texture(group.gl(), target_, arrays->storage, attempt);
        trap.check(attempt, "It refused a texture of that format and extent. Check both.");
        const LinkSpec spec{
            placement, {backing.name.get(), target_}, arrays->storage, access, workarounds};
        Link* link = is_shared ? new SharedLink{spec, std::move(backing), sharing}
                               : link_two_copies(spec, std::move(backing), attempt);
        return std::make_shared<OwnObject>(own(group, link), Element{});
    }

private:
    unsigned target_ = 0, widest_ = 0, deepest_ = 0;
    bool may_fall_back_ = false, shared_ = false;
};

GLCUDA_END_DETAIL
