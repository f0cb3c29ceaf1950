// Resources on memory that CUDA allocated.
#pragma once

#include <glcuda/detail/common/private_arrays.hpp>
#include <glcuda/detail/core/mapping.hpp>
#include <glcuda/detail/shared/layout_check.hpp>
#include <glcuda/detail/shared/mirrored_link.hpp>
#include <glcuda/detail/shared/shared_link.hpp>

GLCUDA_BEGIN_DETAIL

/// A buffer or a texture that glcuda made. It keeps its one link for as long as it lives.
class OwnObject final : public Resource {
public:
    OwnObject(const LinkPtr& link, const Element& expected) : Resource{link->spec, expected} {
        set_link(link);
        identify(group().gl());
    }

private:
    void refresh(const GL& api, const char* verb, const void* object_holder) override {
        const Attempt attempt{verb, object()};
        lock_object(object_holder, attempt);
        if (check_identity(api, attempt)) identity_ = {api, object()};
        if (object().target != gl::buffer) return; // A texture's storage is immutable.
        const Storage now = query_buffer(api, object().name, attempt);
        if (now.bytes != storage().bytes)
            fail(Reason::wrong_type, attempt,
                 "GL changed it from %zu to %zu bytes. A SharedBuffer cannot be resized; make "
                 "another.",
                 storage().bytes, now.bytes);
        require_no_stray_pointer(api, now, attempt);
    }
};

/// Whether mappings order the memory against GL. A frame queue uses events and fences.
enum class Ordering { by_mapping, by_queue };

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
                             Ordering ordering, Sharing& sharing, const Attempt& attempt) {
    const SharedGL& api = placement.group->gl<SharedGL>();
    Exportable exportable{memory.address, memory.bytes, attempt};
    if (!placement.may_fall_back()) {
        api.require(api.has_memory_import, "GL_EXT_memory_object_fd or _win32, or a fallback",
                    attempt);
        if (!exportable.is_importable())
            fail(Reason::not_shareable, attempt,
                 "%s Draw it with glcuda::copy to a buffer, pass Fallback::if_needed to mirror it, "
                 "or allocate it with glcuda::allocate_shareable or ShareableAllocator.",
                 can_export(placement.cuda->device(), attempt) ? exportable.obstacle.c_str()
                                                               : "this device exports no memory.");
    }
    if (!api.has_memory_import || !exportable.is_importable()) return {};
    const CUdeviceptr offset = memory.address - exportable.start;
    const Sharing made{Import::of(*placement.group, exportable, attempt),
                       ordering == Ordering::by_mapping ? ProxyBuffers::of(placement, attempt)
                                                        : nullptr,
                       memory.block};
    const GLErrorTrap trap{api};
    GLName buffer = made.import->make_buffer(api, offset, memory.bytes);
    const bool refused = trap.take() != 0 || buffer_parameter(api, buffer.get(), gl::buffer_size) !=
                                                 as_size(memory.bytes);
    if (refused && placement.may_fall_back()) return {};
    sharing = made;
    return buffer;
}

/// `spec` has no object yet. Its `access` says which way a link that copies must do so.
inline ResourcePtr share_buffer(LinkSpec spec, const SharedMemory& memory, const Element& element,
                                const Attempt& attempt, Ordering ordering = Ordering::by_mapping) {
    const Placement& placement = spec.placement;
    ShareGroup& group = *placement.group;
    const GL& api = group.gl();
    const ContextScope context{*placement.cuda, attempt};
    const GLErrorTrap trap{api};
    Backing backing{memory.address, std::make_shared<SharedMemory>(memory)};
    Sharing sharing;
    if (!placement.staged && memory.bytes > 0)
        unless_refused(placement.may_fall_back(), [&] {
            backing.name = make_buffer_on(placement, memory, ordering, sharing, attempt);
        });
    if (!sharing.import) backing.name = make_buffer(api, memory.bytes, nullptr, gl::dynamic_copy);
    const unsigned name = backing.name.get();
    if (trap.take() != 0 || buffer_parameter(api, name, gl::buffer_size) != as_size(memory.bytes))
        fail(Reason::out_of_range, attempt,
             "GL cannot make a buffer of %zu bytes. Use several smaller ones.", memory.bytes);

    spec.object = {name, gl::buffer};
    spec.storage = query_buffer(api, name, attempt);
    if (sharing.import || memory.bytes == 0)
        return std::make_shared<OwnObject>(
            own(group, new SharedLink{spec, std::move(backing), sharing}), element);
    ResourcePtr resource = std::make_shared<OwnObject>(
        own(group, link_two_copies(spec, std::move(backing), attempt)), element);
    if (spec.access == Access::read_write) { // GL starts with what the memory holds.
        wait_for_context(attempt);
        const auto stream = make_stream(placement.cuda, attempt);
        Mapping mapping;
        mapping.add(&resource);
        mapping.start(stream.get());
        mapping.unmap();
        driver().stream_synchronize.checked(attempt, stream.get());
    }
    return resource;
}

/// Checks what a shared image is to be. `extent.depth` counts slices or layers.
inline Storage describe_shared_image(unsigned target, const Extent& extent, unsigned gl_format,
                                     unsigned levels, const Element& texel,
                                     const Attempt& attempt) {
    if (target != gl::texture_2d && target != gl::texture_2d_array && target != gl::texture_3d)
        fail(Reason::unsupported_target, attempt,
             "its target is %s. Use GL_TEXTURE_2D, GL_TEXTURE_2D_ARRAY or GL_TEXTURE_3D.",
             gl::describe_target(target).name);
    if (extent.width == 0 || extent.height == 0 || extent.depth == 0 || is_negative(extent) ||
        (target == gl::texture_2d && extent.depth != 1))
        fail(Reason::invalid_argument, attempt,
             "its extent is %s. Give at least one texel, and a depth only with GL_TEXTURE_2D_ARRAY "
             "or GL_TEXTURE_3D.",
             extent_text(extent).c_str());
    Storage storage;
    storage.format = describe_format(describe_format(gl_format).sized_name());
    if (storage.format.group > FormatInfo::srgb && storage.format.packed_type == 0)
        fail(Reason::unsupported_format, attempt, "CUDA and GL do not agree on the bits of %s%s",
             format_text(storage.format).c_str(),
             storage.format.is_depth() ? ". Write depth to GL_R32F, or read it as a GLImage."
                                       : ". Use 8-, 16- or 32-bit channels, or GL_RGB10_A2.");
    require_texel_fits(texel, storage.format, attempt);
    storage.base_extent = extent;
    if (target == gl::texture_2d_array)
        storage.layers = std::exchange(storage.base_extent.depth, 1);
    if (levels > storage.full_levels())
        fail(Reason::out_of_range, attempt,
             "an image of %s has at most %u levels, not %u. Give 0 for all of them.",
             extent_text(extent).c_str(), storage.full_levels(), levels);
    storage.levels = levels != 0 ? levels : storage.full_levels();
    return storage;
}

/// CUDA's side of a shared image.
struct ImageMemory {
    ArraysPtr arrays;
    std::shared_ptr<Block> block; ///< Null unless GL can put a texture on the arrays too.
};

/// How the images of one target and format are made. It takes a GL context to find out, and none to
/// allocate them afterwards.
class ImageMaker {
public:
    ImageMaker() = default;

    ImageMaker(const Placement& placement, unsigned target, const FormatInfo& format,
               const Attempt& attempt)
        : target_{target}, may_fall_back_{placement.may_fall_back()} {
        const ContextScope scope{*placement.cuda, attempt};
        const SharedGL& api = placement.group->gl<SharedGL>();
        shared_ = can_share_images(placement, target, format.stored().size(), attempt);
        if (!shared_ && !may_fall_back_ && !format.registrable())
            fail(Reason::unsupported_format, attempt,
                 "this driver cannot put a texture on CUDA's memory, and CUDA cannot register %s. "
                 "Pass Fallback::if_needed.",
                 format_text(format).c_str());
        widest_ =
            api.name(target == gl::texture_3d ? gl::max_3d_texture_size : gl::max_texture_size);
        deepest_ = api.name(target == gl::texture_3d ? gl::max_3d_texture_size
                                                     : gl::max_array_texture_layers);
    }

    [[nodiscard]] ImageMemory allocate(const ContextPtr& cuda, const Storage& storage,
                                       const Attempt& attempt) const {
        const Extent size = storage.stacked_extent(0);
        if (size.width > widest_ || size.height > widest_ || size.depth > deepest_)
            fail(Reason::gl_failure, attempt, "its extent is %s, and GL allows %s. Ask for less.",
                 extent_text(size).c_str(),
                 extent_text({widest_, widest_, target_ == gl::texture_2d ? 1 : deepest_}).c_str());
        const ContextScope scope{*cuda, attempt};
        std::shared_ptr<SharedArrays> arrays;
        if (shared_ && unless_refused(may_fall_back_, [&] {
                arrays = std::make_shared<SharedArrays>(cuda, target_, storage, attempt);
            }))
            return {arrays, arrays->block()};
        return {std::make_shared<PrivateArrays>(cuda, GLObject{0, target_}, storage, true, attempt),
                nullptr};
    }

    /// Gives GL a texture of what `allocate` made. `spec` is as for `share_buffer`.
    [[nodiscard]] ResourcePtr share(LinkSpec spec, const ImageMemory& memory,
                                    const Attempt& attempt,
                                    Ordering ordering = Ordering::by_mapping) const {
        ShareGroup& group = *spec.placement.group;
        const SharedGL& api = group.gl<SharedGL>();
        const ContextScope scope{*spec.placement.cuda, attempt};
        const GLErrorTrap trap{api};
        Backing backing;
        backing.arrays = memory.arrays;
        spec.storage = memory.arrays->storage;
        Sharing sharing;
        const auto import = [&] {
            if (ordering == Ordering::by_mapping)
                sharing.proxies = ProxyBuffers::of(spec.placement, attempt);
            sharing.block = memory.block;
            backing.name =
                make_texture_on(group, *memory.arrays, *memory.block, sharing.import, attempt);
        };
        const bool is_shared = memory.block && unless_refused(may_fall_back_, import);
        if (!is_shared) backing.name = make_texture(api, target_, spec.storage, attempt);
        trap.check(attempt, "It refused a texture of that format and extent. Check both.");
        spec.object = {backing.name.get(), target_};
        Link* link = is_shared ? new SharedLink{spec, std::move(backing), sharing}
                               : link_two_copies(spec, std::move(backing), attempt);
        return std::make_shared<OwnObject>(own(group, link), Element{});
    }

private:
    unsigned target_ = 0, widest_ = 0, deepest_ = 0;
    bool may_fall_back_ = false, shared_ = false;
};

GLCUDA_END_DETAIL
