#pragma once

#include <glcuda/detail/core/buffer_link.hpp>
#include <glcuda/detail/core/element.hpp>
#include <glcuda/detail/core/identity.hpp>
#include <glcuda/detail/core/image_link.hpp>
#include <glcuda/detail/core/image_view.hpp>

GLCUDA_BEGIN_DETAIL

/// The caller owns what these three return.
GLCUDA_OUTLINE inline Registration* make_registration(const LinkSpec& spec,
                                                      const Attempt& attempt) {
    if (spec.object.target == gl::buffer) return new BufferLink{spec, attempt};
    return new ImageLink{spec, attempt};
}

/// A registration or, where the fallback has to step in, a link that copies through the host. Only
/// that one takes over `backing`, and uses its memory as CUDA's side.
inline Link* make_link(const LinkSpec& spec, Backing& backing, const Attempt& attempt) {
    if (spec.placement.may_fall_back()) return spec.placement.fall_back(spec, backing, attempt);
    return make_registration(spec, attempt);
}

GLCUDA_OUTLINE inline Link* make_link(const LinkSpec& spec, const Attempt& attempt) {
    Backing none;
    return make_link(spec, none, attempt);
}

GLCUDA_OUTLINE inline void require_texel_fits(const Element& texel, const FormatInfo& format,
                                              const Attempt& attempt) {
    const Texels stored = format.stored();
    const ElementType expected =
        stored.type == ElementType::float16 ? ElementType::uint16 : stored.type;
    if (texel.size == 0 ||
        (texel.size == stored.size() && (!texel.has_type || texel.type == expected)))
        return;
    const std::size_t size = size_of(expected);
    fail(Reason::wrong_type, attempt,
         "its format is %s, which CUDA stores as %u channels of %zu bits, and the %zu-byte texel "
         "type does not match that. Use %s%s%u, or glcuda::copy, which pads and converts.",
         format_text(format).c_str(), stored.channels, size * 8, texel.size,
         is_real(expected) || is_signed_integer(expected) ? "" : "u",
         is_real(expected) ? "float"
         : size == 1       ? "char"
         : size == 2       ? "short"
                           : "int",
         stored.channels);
}

/// The state behind every public buffer and image: a GL object, the storage that it had when it was
/// last used, and the link that joins that storage to CUDA. Handles and mappings share it, so
/// either may be destroyed first.
///
/// This class registers an object of the application's, which may be resized or deleted at any
/// time. A feature overrides `choose_link` or `refresh` for another kind of resource.
class Resource : Immovable {
public:
    GLCUDA_OUTLINE Resource(const LinkSpec& spec, const Element& element)
        : spec_{spec}, element_{element} {}

    GLCUDA_OUTLINE virtual ~Resource() { forget_object_lock(); }

    [[nodiscard]] ShareGroup& group() const noexcept { return *spec_.placement.group; }
    [[nodiscard]] const ContextPtr& cuda() const noexcept { return spec_.placement.cuda; }
    [[nodiscard]] const GLObject& object() const noexcept { return spec_.object; }
    [[nodiscard]] const Storage& storage() const noexcept { return spec_.storage; }
    [[nodiscard]] const Element& element() const noexcept { return element_; }
    [[nodiscard]] Access access() const noexcept { return spec_.access; }
    [[nodiscard]] Transport transport() const noexcept { return transport_; }

    /// The mapping or the copy that has locked it, or null.
    [[nodiscard]] const void* holder() const noexcept { return holder_; }

    /// Null for an empty buffer. It is also null until the next `lock`, if it has been dropped.
    [[nodiscard]] const LinkPtr& link() const noexcept { return link_; }

    /// Call this once, on a new resource of the application's. Checks the object, and asks for its
    /// storage.
    GLCUDA_OUTLINE void examine(const Attempt& attempt) {
        const GL& api = group().gl();
        const gl::Target target = gl::describe_target(object().target);
        if (object().kind() == gl::texture && target.binding == 0)
            fail(Reason::unsupported_target, attempt,
                 "CUDA cannot use %s (0x%04X). Give the target that the texture was created with. "
                 "For a buffer texture, register its buffer. Draw an external texture into a "
                 "GL_TEXTURE_2D first.",
                 target.name, target.value);
        if (!exists(api, object()))
            fail(Reason::no_such_object, attempt,
                 "the current GL context has no such object. Create it, bind it and give it "
                 "storage first, in this context or a shared one.");
        spec_.storage = query_storage(api, object(), attempt);
        identify(api);
    }

    /// Makes the link for the present storage. The CUDA context must be current.
    GLCUDA_OUTLINE void connect(const Attempt& attempt) {
        const GL& api = group().gl();
        GLScope scope{api};
        scope.silence_debug_output();
        Link* made = choose_link(attempt);
        if (made == nullptr) return;
        set_link(own(group(), made));
        if (registered_buffer() != nullptr) unregistrations_ = object_lock_->unregistrations;
        witness_ = needs_witness() ? Witness{api, object()} : Witness{};
    }

    /// Locks the resource and its GL object, and brings the link up to date with GL. It never
    /// waits. The CUDA context must be current, and `api` be the share group's. Resources that pass
    /// the same `object_holder` can all lock one GL object.
    GLCUDA_OUTLINE void lock(const GL& api, const char* verb, const void* holder,
                             const void* object_holder) {
        lock_resource(verb, holder);
        try {
            refresh(api, verb, object_holder);
        } catch (...) {
            unlock();
            throw;
        }
    }

    void unlock() noexcept {
        if (std::exchange(holds_object_, false))
            object_lock_->holder.store(nullptr, std::memory_order_release);
        holder_.store(nullptr, std::memory_order_release);
    }

    void require_gl_context(const GL& api, const Attempt& attempt) const {
        if (!is_recognised(api)) group().require_current(attempt);
    }

    /// Drops the link now. That takes a suitable GL context, and the resource must not be mapped.
    GLCUDA_OUTLINE void drop_link(const char* verb) {
        if (process().exiting && cuda()->gone()) return drop_locked_link();
        const Attempt attempt{verb, object()};
        require_live_drivers(attempt);
        group().require_current(attempt);
        group().release_deferred();
        lock_resource(verb, this);
        drop_locked_link();
        unlock();
    }

    GLCUDA_OUTLINE void drop_locked_link() noexcept {
        kept_link_.reset();
        link_.reset();
    }

    /// Of a mapped resource, or of shared memory at any time.
    [[nodiscard]] GLCUDA_OUTLINE UntypedView view() const noexcept {
        if (!link_) return {};
        const Backing& backing = link_->backing;
        if (backing.arrays) return {0, 0, {backing.arrays, backing.arrays->turn()}, true};
        return {backing.address, storage().bytes};
    }

    /// Keeps a buffer's present device memory allocated, whatever becomes of the resource. While
    /// that is held, the next mapping registers a registered buffer anew.
    [[nodiscard]] std::shared_ptr<void> keep_memory() const { return kept_link_; }

protected:
    /// Returns a new link for the present storage, or null if there is nothing to link yet.
    GLCUDA_OUTLINE virtual Link* choose_link(const Attempt& attempt) {
        if (object().target != gl::buffer) require_registrable_image(attempt);
        else if (!can_register_buffer_now()) return nullptr;
        return make_link(spec_, attempt);
    }

    /// Locks and checks the GL object, and leaves a link that matches its present storage.
    GLCUDA_OUTLINE virtual void refresh(const GL& api, const char* verb,
                                        const void* object_holder) {
        const Attempt attempt{verb, object()};
        lock_object(object_holder, attempt);
        const bool label_lost = check_identity(api, attempt);
        const Storage now = query_storage(api, object(), attempt);
        if (object().target == gl::buffer) require_no_stray_pointer(api, now, attempt);
        const bool changed = !now.same_as(storage());
        if (label_lost) explain_lost_label(api, !changed && !is_exported(), attempt);
        if (changed) {
            drop_locked_link();
            spec_.storage = now;
        }
        renew_link(api, attempt);
    }

    /// Makes a link if there is none, or if the present one may be of other storage or another
    /// object.
    GLCUDA_OUTLINE void renew_link(const GL& api, const Attempt& attempt) {
        BufferLink* buffer = registered_buffer();
        // If GL has replaced the storage by one of the same size, mapping the old link would free
        // memory that a tensor still points to. GL has no harmless query for that.
        if ((buffer != nullptr && (is_exported() || buffer->is_outdated(api))) ||
            (needs_witness() && !witness_.vouches(api, object())))
            drop_locked_link();
        if (!link_) return connect(attempt);
        if (buffer == nullptr || unregistrations_ == object_lock_->unregistrations) return;
        unregistrations_ = object_lock_->unregistrations;
        GLScope scope{api};
        scope.silence_debug_output();
        buffer->renew_mark();
    }

    /// Call this whenever `spec_.object` has become another object.
    GLCUDA_OUTLINE void identify(const GL& api) {
        identity_ = {api, object()};
        forget_object_lock();
        // A window belongs to its context, and not to the share group.
        const bool is_window = object().target == gl::window;
        const std::uint64_t owner =
            is_window ? reinterpret_cast<std::uintptr_t>(api.system.current_context())
                      : object().kind();
        object_key_ = (owner << (is_window ? 16U : 32U)) ^ object().name;
        const std::lock_guard guard{process().mutex};
        object_lock_ = &group().object_locks.emplace(object_key_, 0).first->second;
        ++object_lock_->users;
    }

    GLCUDA_OUTLINE void lock_object(const void* holder, const Attempt& attempt) {
        const void* present = nullptr;
        holds_object_ = object_lock_->holder.compare_exchange_strong(present, holder);
        if (!holds_object_ && present != holder) fail_as_mapped(attempt.verb);
    }

    /// Throws unless the object's share group is current and the object still exists. Returns true
    /// if the object has lost its label, so that it may be a new one with the old name.
    bool check_identity(const GL& api, const Attempt& attempt) {
        // Each kind of GL call costs a map its cache misses, so the usual case makes only this one.
        if (is_recognised(api)) return false;
        group().require_current(attempt);
        const Identity::Finding found = identity_.check(api, object());
        if (found == Identity::Finding::deleted) fail_as_deleted(attempt);
        return found == Identity::Finding::label_lost;
    }

    /// Throws if the application holds a pointer to a buffer that would miss CUDA's turn.
    void require_no_stray_pointer(const GL& api, const Storage& now, const Attempt& attempt) const {
        const HostMapping mapping = host_mapping(api, object().name);
        if (mapping == HostMapping::none) return;
        if (mapping == HostMapping::ordinary)
            fail(Reason::wrong_access, attempt,
                 "GL has it mapped, and what is written through that pointer would be lost. Call "
                 "glUnmapBuffer first.");
        if (const BufferLink* buffer = registered_buffer();
            buffer != nullptr && !buffer->keeps_host_pointer(now.buffer_flags))
            fail(Reason::wrong_access, attempt,
                 "it was persistently mapped while it was registered, and that pointer is not its "
                 "memory. Call glUnmapBuffer. To keep a pointer, make the resource after "
                 "glBufferStorage; with GL_MAP_READ_BIT or GL_CLIENT_STORAGE_BIT, pass "
                 "Fallback::if_needed too.");
    }

    GLCUDA_OUTLINE void set_link(LinkPtr link) {
        kept_link_ = std::make_shared<LinkPtr>(link);
        link_ = std::move(link);
        transport_ = link_->transport;
    }

    LinkSpec spec_;
    Identity identity_;

private:
    [[nodiscard]] bool is_exported() const noexcept { return kept_link_.use_count() > 1; }

    [[nodiscard]] bool is_recognised(const GL& api) const noexcept {
        return group().can_call_gl() && identity_.recognised(api, object());
    }

    [[nodiscard]] BufferLink* registered_buffer() const noexcept {
        const bool is = link_ && link_->is_registration() && object().target == gl::buffer;
        return is ? static_cast<BufferLink*>(link_.get()) : nullptr;
    }

    /// The other links go by the name, and so reach whichever object has it.
    [[nodiscard]] GLCUDA_OUTLINE bool needs_witness() const noexcept {
        return identity_.has_foreign_label() && link_ && link_->is_registration();
    }

    void lock_resource(const char* verb, const void* holder) {
        const void* none = nullptr;
        if (!holder_.compare_exchange_strong(none, holder)) fail_as_mapped(verb);
    }

    GLCUDA_OUTLINE void forget_object_lock() noexcept {
        if (object_lock_ == nullptr || process().forked) return;
        const std::lock_guard guard{process().mutex};
        if (--std::exchange(object_lock_, nullptr)->users == 0)
            group().object_locks.erase(group().object_locks.find(object_key_));
    }

    /// Throws if the name is a new object's. Where that cannot be told, the resource follows the
    /// name.
    GLCUDA_OUTLINE void explain_lost_label(const GL& api, bool can_compare,
                                           const Attempt& attempt) {
        std::optional<bool> same;
        if (can_compare && link_ && link_->is_registration() && api.reports_errors())
            same = link_->registration->has_same_object(api, attempt);
        if (!same) drop_locked_link();
        else if (!*same) fail_as_deleted(attempt);
        identity_ = {api, object()};
    }

    /// Registering may move the buffer, which would lose what is written to it meanwhile, by CUDA
    /// through another resource or by the host through glMapBuffer's pointer. The first mapping
    /// registers it then.
    [[nodiscard]] bool can_register_buffer_now() const {
        const bool is_mapped_elsewhere = holder_ == nullptr && object_lock_->holder != nullptr;
        return storage().bytes != 0 && !is_mapped_elsewhere &&
               !(works_around(Fault::mapped_by_gl) &&
                 host_mapping(group().gl(), object().name) == HostMapping::ordinary);
    }

    void require_registrable_image(const Attempt& attempt) const {
        if (storage().samples > 0)
            fail(Reason::unsupported_target, attempt,
                 "it is multisampled, which CUDA cannot register. Read it resolved, as a GLImage, "
                 "with glcuda::copy or a mapping.");
        if (storage().starts_inside && works_around(Fault::offset_view))
            fail(Reason::unsupported_target, attempt,
                 "it is a view that starts past level or layer 0, or has layers and a raised "
                 "GL_TEXTURE_BASE_LEVEL, and CUDA would get the wrong texels. Register the whole "
                 "texture, from level 0, or use glcuda::copy.");
        if (!storage().format.registrable())
            fail(Reason::unsupported_format, attempt,
                 "CUDA cannot register %s. Use 8-, 16- or 32-bit R, RG or RGBA channels, or "
                 "glcuda::copy and a GLImage.",
                 format_text(storage().format).c_str());
        require_texel_fits(element(), storage().format, attempt);
    }

    [[noreturn]] GLCUDA_OUTLINE void fail_as_mapped(const char* verb) const {
        fail(Reason::already_mapped, {verb, object()},
             "it is mapped already, or is mapped through another registration. End that mapping "
             "first.");
    }

    [[noreturn]] GLCUDA_OUTLINE void fail_as_deleted(const Attempt& attempt) {
        identity_.mark_deleted();
        fail(Reason::object_deleted, attempt,
             "GL has deleted it. Keep the GL object for as long as the resource, and make a new "
             "resource for a new object, even of the same name.");
    }

    Element element_;
    LinkPtr link_;
    std::shared_ptr<LinkPtr> kept_link_; ///< The same, with a count of its own for `keep_memory`.
    std::atomic<Transport> transport_{spec_.placement.staged ? Transport::staged
                                                             : Transport::registered};
    std::atomic<const void*> holder_{nullptr};
    ShareGroup::ObjectLock* object_lock_ = nullptr;
    std::uint64_t object_key_ = 0;
    unsigned unregistrations_ = 0; ///< The count in `object_lock_` that the link knows of.
    bool holds_object_ = false;
    Witness witness_;
};

using ResourcePtr = std::shared_ptr<Resource>;

GLCUDA_OUTLINE inline Resource& require_resource(const ResourcePtr& resource, const char* verb) {
    if (!resource)
        fail(Reason::not_registered, {verb},
             "the resource is empty, because it was unregistered, moved from or "
             "default-constructed. Assign it a new one.");
    return *resource;
}

/// Replaces a target that is not an image's by one that `examine` refuses.
inline GLObject image_object(unsigned name, unsigned target) noexcept {
    return {name, target == gl::buffer || target == gl::window ? 0 : target};
}

GLCUDA_END_DETAIL
