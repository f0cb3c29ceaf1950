#pragma once

#include <glcuda/detail/base/shared_objects.hpp>
#include <glcuda/detail/gl/identity.hpp>
#include <glcuda/detail/interop/reused_name.hpp>
#include <glcuda/detail/resource/element.hpp>

GLCUDA_BEGIN_DETAIL

/// The one state machine behind every buffer and image: what GL holds, the link that matches it,
/// and whether it is claimed. Handles and mappings share it, so either may go first.
class Resource : Immovable {
public:
    /// Makes the link for a storage, or refuses it. Null if there is nothing to link.
    using MakeLink = Link* (*)(const LinkSpec&, const Element&, const Attempt&);

    /// For the application's object. `connect` links it.
    Resource(LinkSpec spec, const Element& element, MakeLink make_link, const Attempt& attempt)
        : spec_{std::move(spec)}, element_{element}, make_link_{make_link} {
        const GL& api = group().gl();
        const unsigned target = object().target;
        if (object().kind() == gl::texture && gl::describe_target(target).binding == 0)
            fail(Reason::unsupported_target, attempt, "CUDA cannot use ",
                 gl::describe_target(target).name, " (", Hex{target},
                 "). Use a 2D, rectangle, cube map, 3D or 2D array texture, or a renderbuffer; ",
                 "for a buffer texture, register its buffer.");
        if (!exists(api, object()))
            fail(Reason::no_such_object, attempt, "the current GL context has no such object. ",
                 "Create it, bind it and give it storage first, in this context or a shared one.");
        spec_.storage = query_storage(api, object(), attempt);
        identify();
    }

    /// For whichever image is attached at a point of a framebuffer.
    Resource(Placement placement, const AttachmentPoint& point, MakeLink make_link)
        : spec_{std::move(placement), {}, {}}, make_link_{make_link}, attachment_{point} {
        follow_attachment();
    }

    /// For an object that glcuda made: a link that is never renewed.
    Resource(LinkPtr link, const Element& element)
        : spec_{link->spec()}, element_{element}, link_{std::move(link)}, transport_{
                                                                              link_->transport()} {
        identify();
    }

    [[nodiscard]] ShareGroup& group() const noexcept { return *spec_.placement.group; }
    [[nodiscard]] const ContextPtr& cuda() const noexcept { return spec_.placement.cuda; }
    [[nodiscard]] const GLObject& object() const noexcept { return spec_.object; }
    [[nodiscard]] const Storage& storage() const noexcept { return spec_.storage; }
    [[nodiscard]] const Element& element() const noexcept { return element_; }
    [[nodiscard]] Access access() const noexcept { return spec_.access; }
    [[nodiscard]] Transport transport() const noexcept { return transport_; }
    [[nodiscard]] bool is_claimed() const noexcept { return busy_; }

    /// Null for an empty buffer; and until the next claim, null if it could not be made or was
    /// dropped.
    [[nodiscard]] const LinkPtr& link() const noexcept { return link_; }

    void require_gl_context(const Attempt& attempt) const {
        if (!group().can_call_gl() || !identity_.recognised(*last_api_, object()))
            group().require_current(attempt);
    }

    /// Takes this resource, and through it the GL object, from every other thread and registration.
    /// Then brings it up to date with GL, and links it. The CUDA context must be current.
    /// With `shared`, it may be that the caller has the object already.
    void claim(const char* verb, bool shared = false) {
        take({verb, object()});
        try {
            if (attachment_) follow_attachment();
            const Attempt attempt{verb, object()};
            holds_object_ = !shared;
            if (holds_object_ && object_claimed_->exchange(true)) {
                holds_object_ = false;
                fail_as_mapped(attempt);
            }
            if (!attachment_) refresh(attempt);
            connect(attempt);
        } catch (...) {
            unclaim();
            throw;
        }
    }

    /// What GL holds now.
    [[nodiscard]] Storage current_storage(const char* verb) {
        const ContextScope scope{*cuda(), {verb, object()}};
        claim(verb);
        const Storage now = storage();
        unclaim();
        return now;
    }

    void unclaim() noexcept {
        if (std::exchange(holds_object_, false))
            object_claimed_->store(false, std::memory_order_release);
        busy_.store(false, std::memory_order_release);
    }

    /// Makes the link, if there is none. The CUDA context must be current.
    void connect(const Attempt& attempt) {
        if (link_) return;
        GLScope scope{group().gl()};
        scope.silence_debug_output();
        if (Link* made = make_link_(spec_, element_, attempt)) {
            link_ = own(group(), made);
            transport_ = made->transport();
        }
    }

    /// Drops the link now, which takes a suitable context and no mapping.
    void disconnect(const Attempt& attempt) {
        const DriverUse use;
        if (process().exiting && cuda()->gone()) return link_.reset();
        require_live_drivers(attempt);
        group().require_current(attempt);
        release_deferred(group());
        take(attempt);
        link_.reset();
        unclaim();
    }

    /// Keeps a buffer's present device memory allocated, whatever becomes of the resource.
    [[nodiscard]] std::shared_ptr<void> keep_memory() const {
        if (link_) link_->note_export();
        return link_;
    }

private:
    [[noreturn]] static void fail_as_mapped(const Attempt& attempt) {
        fail(Reason::already_mapped, attempt, "it is mapped already, is listed twice, or is ",
             "mapped through another registration. End that mapping first.");
    }

    void take(const Attempt& attempt) {
        if (busy_.exchange(true)) fail_as_mapped(attempt);
    }

    void identify() {
        identity_ = {group().gl(), object()};
        const std::uint64_t owner = object().target == gl::window
                                        ? key_of(group().gl().system.current_context())
                                        : key_of(&group());
        object_claimed_ = SharedObjects::get<std::atomic<bool>>(
            {SharedObjects::object_lock, owner, object().kind(), object().name},
            [] { return std::shared_ptr<void>{new std::atomic<bool>{false}}; });
    }

    /// Drops the link if the storage is no longer the one that it joins.
    void refresh(const Attempt& attempt) {
        const GL& api = *(last_api_ = &group().gl());
        // Each kind of GL call costs a map its cache misses, so the usual case makes only this one.
        if (!group().can_call_gl() || !identity_.recognised(api, object())) {
            group().require_current(attempt);
            Identity::Finding found = identity_.check(api, object());
            if (found == Identity::Finding::label_lost) found = explain_lost_label(api, attempt);
            if (found == Identity::Finding::deleted)
                fail(
                    Reason::object_deleted, attempt,
                    "GL has deleted it. Keep the GL object for as long as the resource, and make a "
                    "new resource for a new object, even of the same name.");
        }
        if (make_link_ == nullptr && object().target != gl::buffer)
            return; // Its storage is immutable.
        const Storage now = query_storage(api, object(), attempt);
        const bool changed = !now.same_as(storage());
        if (make_link_ == nullptr && changed)
            fail(Reason::wrong_type, attempt, "GL changed it from ", storage().bytes, " to ",
                 now.bytes, " bytes. A SharedBuffer cannot be resized; make another.");
        if (object().target == gl::buffer) require_no_stray_pointer(api, now, attempt);
        if (make_link_ == nullptr) return;
        if (changed || now.buffer_flags != storage().buffer_flags ||
            (link_ && link_->is_outdated(api, link_.use_count() > 1, attempt))) {
            link_.reset();
            spec_.storage = now;
        }
    }

    /// Where it cannot be told whether the object is a new one, the resource follows the name.
    Identity::Finding explain_lost_label(const GL& api, const Attempt& attempt) {
        if (make_link_ != nullptr && link_) {
            const Storage now = query_storage(api, object(), attempt);
            if (object().target == gl::buffer) require_no_stray_pointer(api, now, attempt);
            const bool comparable = now.same_as(storage()) && link_.use_count() == 1 &&
                                    now.buffer_flags == storage().buffer_flags;
            const Sameness found =
                comparable ? compare_with_name(api, *link_, attempt) : Sameness::unknown;
            if (found == Sameness::different) return identity_.mark_deleted();
            if (found == Sameness::unknown) link_.reset();
        }
        identity_ = {api, object()};
        return Identity::Finding::same;
    }

    /// A new link would not help: the pointer has parted from the buffer already.
    void require_no_stray_pointer(const GL& api, const Storage& now, const Attempt& attempt) const {
        const HostMapping mapping = host_mapping(api, object().name);
        if (mapping == HostMapping::ordinary)
            fail(Reason::wrong_access, attempt,
                 "GL has it mapped, and what is written through that "
                 "pointer would be lost. Call glUnmapBuffer first.");
        if (mapping == HostMapping::persistent && link_ &&
            !link_->keeps_host_pointer(now.buffer_flags))
            fail(Reason::wrong_access, attempt,
                 "it was persistently mapped while it was registered, and that pointer is not its "
                 "memory. Call glUnmapBuffer. To keep a pointer, make the resource after "
                 "glBufferStorage; "
                 "with GL_MAP_READ_BIT or GL_CLIENT_STORAGE_BIT, pass ",
                 fallback_name(), " too.");
    }

    void follow_attachment() {
        group().require_current({"use a framebuffer"});
        const GL& api = group().gl();
        const auto [image, now] = attachment_.query(api);
        const bool same = image.name == object().name && image.target == object().target &&
                          identity_.check(api, image) == Identity::Finding::same;
        if (!same || !now.same_as(storage())) link_.reset();
        spec_.object = image;
        spec_.storage = now;
        if (!same) identify();
    }

    LinkSpec spec_;
    const GL* last_api_ = &group().gl();
    Element element_;
    MakeLink make_link_ = nullptr;
    AttachmentPoint attachment_{nullptr, 0, 0};
    Identity identity_;
    LinkPtr link_;
    std::atomic<Transport> transport_{spec_.placement.staged ? Transport::staged
                                                             : Transport::registered};
    std::atomic<bool> busy_{false};
    std::shared_ptr<std::atomic<bool>> object_claimed_; ///< Shared by all its registrations.
    bool holds_object_ = false;
};

using ResourcePtr = std::shared_ptr<Resource>;

inline Resource& require_resource(const ResourcePtr& resource, const char* verb) {
    if (!resource)
        fail(Reason::not_registered, {verb}, "the resource is empty, because it was ",
             "unregistered, moved from or default-constructed. Assign it a new one.");
    return *resource;
}

GLCUDA_END_DETAIL
