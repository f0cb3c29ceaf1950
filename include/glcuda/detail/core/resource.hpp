#pragma once

#include <glcuda/detail/core/identity.hpp>
#include <glcuda/detail/core/link.hpp>
#include <glcuda/detail/core/element.hpp>
#include <glcuda/detail/plain/view.hpp>
#include <glcuda/detail/resource/resource_lock.hpp>

GLCUDA_BEGIN_DETAIL

/// The state behind every public buffer and image: a GL object, the storage that it had when it was
/// last used, and the link that joins that storage to CUDA. Handles and mappings share it, so
/// either may be destroyed first. Each subclass keeps one kind of object up to date.
class Resource : Immovable {
public:
    virtual ~Resource() = default;

    [[nodiscard]] ShareGroup& group() const noexcept { return *spec_.placement.group; }
    [[nodiscard]] const ContextPtr& cuda() const noexcept { return spec_.placement.cuda; }
    [[nodiscard]] const GLObject& object() const noexcept { return spec_.object; }
    [[nodiscard]] const Storage& storage() const noexcept { return spec_.storage; }
    [[nodiscard]] const Element& element() const noexcept { return element_; }
    [[nodiscard]] Access access() const noexcept { return spec_.access; }
    [[nodiscard]] Transport transport() const noexcept { return transport_; }
    [[nodiscard]] bool is_locked() const noexcept { return lock_.is_locked(); }

    /// Null for an empty buffer. It is also null until the next `lock`, if it has been dropped.
    [[nodiscard]] const LinkPtr& link() const noexcept { return link_; }

    void require_gl_context(const Attempt& attempt) const {
        if (!is_recognised()) group().require_current(attempt);
    }

    /// Locks the resource and its GL object, and brings the link up to date with GL. The CUDA
    /// context must be current. `holder` is as for ResourceLock::lock_object.
    void lock(const char* verb, const void* holder) {
        lock_.lock_resource({verb, object()});
        try {
            find_object();
            const Attempt attempt{verb, object()};
            lock_.lock_object(holder, attempt);
            refresh(attempt);
        } catch (...) {
            unlock();
            throw;
        }
    }

    void unlock() noexcept { lock_.unlock(); }

    /// Asks GL what it holds now.
    [[nodiscard]] Storage current_storage(const char* verb) {
        const ContextScope scope{*cuda(), {verb, object()}};
        lock(verb, this);
        const Storage now = storage();
        unlock();
        return now;
    }

    /// Drops the link now. That takes a suitable GL context, and the resource must not be mapped.
    void drop_link(const Attempt& attempt) {
        if (process().exiting && cuda()->gone()) return link_.reset();
        require_live_drivers(attempt);
        group().require_current(attempt);
        release_deferred(group());
        lock_.lock_resource(attempt);
        link_.reset();
        unlock();
    }

    /// The same for a resource that the caller has locked.
    void drop_locked_link() noexcept { link_.reset(); }

    /// Keeps a buffer's present device memory allocated, whatever becomes of the resource.
    [[nodiscard]] std::shared_ptr<void> keep_memory() const {
        if (link_) link_->note_export();
        return link_;
    }

protected:
    Resource(LinkSpec spec, const Element& element) : spec_{std::move(spec)}, element_{element} {}

    /// For a resource whose GL object may be another one at each use.
    virtual void find_object() {}

    /// Checks the object, and leaves a link that matches its present storage.
    virtual void refresh(const Attempt&) = 0;

    /// Call this whenever `spec_.object` has become another object.
    void identify() {
        identity_ = {group().gl(), object()};
        lock_.set_object(group(), object());
    }

    /// Throws unless the object's share group is current and the object still exists. Returns true
    /// if the object has lost its label, so that it may be a new one with the old name.
    bool check_identity(const GL& api, const Attempt& attempt) {
        last_api_ = &api;
        // Each kind of GL call costs a map its cache misses, so the usual case makes only this one.
        if (is_recognised()) return false;
        group().require_current(attempt);
        const Identity::Finding found = identity_.check(api, object());
        if (found == Identity::Finding::deleted) fail_as_deleted(attempt);
        return found == Identity::Finding::label_lost;
    }

    [[noreturn]] void fail_as_deleted(const Attempt& attempt) {
        identity_.mark_deleted();
        fail(Reason::object_deleted, attempt,
             "GL has deleted it. Keep the GL object for as long as the resource, and make a "
             "new resource for a new object, even of the same name.");
    }

    /// Throws if the application holds a pointer to a buffer that would miss CUDA's turn.
    void require_no_stray_pointer(const GL& api, const Storage& now, const Attempt& attempt) const {
        if (object().target != gl::buffer) return;
        const HostMapping mapping = host_mapping(api, object().name);
        if (mapping == HostMapping::ordinary)
            fail(Reason::wrong_access, attempt,
                 "GL has it mapped, and what is written through that pointer would be lost. Call "
                 "glUnmapBuffer first.");
        if (mapping == HostMapping::persistent && link_ &&
            !link_->keeps_host_pointer(now.buffer_flags))
            fail(Reason::wrong_access, attempt,
                 "it was persistently mapped while it was registered, and that pointer is not its "
                 "memory. Call glUnmapBuffer. To keep a pointer, make the resource after "
                 "glBufferStorage; with GL_MAP_READ_BIT or GL_CLIENT_STORAGE_BIT, pass ",
                 fallback_name(), " too.");
    }

    void set_link(LinkPtr link) noexcept {
        link_ = std::move(link);
        transport_ = link_->transport();
    }

    LinkSpec spec_;
    Identity identity_;
    LinkPtr link_;
    ResourceLock lock_;

private:
    [[nodiscard]] bool is_recognised() const noexcept {
        return group().can_call_gl() && identity_.recognised(*last_api_, object());
    }

    Element element_;
    const GL* last_api_ = &group().gl();
    std::atomic<Transport> transport_{spec_.placement.staged ? Transport::staged
                                                             : Transport::registered};
};

inline Resource& require_resource(const ResourcePtr& resource, const char* verb) {
    if (!resource)
        fail(Reason::not_registered, {verb},
             "the resource is empty, because it was unregistered, moved from or "
             "default-constructed. Assign it a new one.");
    return *resource;
}

GLCUDA_END_DETAIL
