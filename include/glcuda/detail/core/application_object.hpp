#pragma once

#include <glcuda/detail/gl/witness.hpp>
#include <glcuda/detail/interop/reused_name.hpp>
#include <glcuda/detail/resource/element.hpp>
#include <glcuda/detail/core/resource.hpp>

GLCUDA_BEGIN_DETAIL

/// A buffer or an image that the application made, and may resize or delete at any time. It gets a
/// new link whenever its storage has changed.
class ApplicationObject : public Resource {
public:
    /// Makes the link, if there is none. The CUDA context must be current.
    void connect(const Attempt& attempt) {
        if (link_) return;
        GLScope scope{group().gl()};
        scope.silence_debug_output();
        if (Link* made = make_link(attempt)) set_link(own(group(), made));
        witness_ = needs_witness() ? Witness{group().gl(), object()} : Witness{};
    }

protected:
    using Resource::Resource;

    /// Returns a new link for the present storage, or null if there is nothing to link yet.
    virtual Link* make_link(const Attempt&) = 0;

    /// For a constructor: checks the object that the application named, and asks for its storage.
    void examine(const Attempt& attempt) {
        const GL& api = group().gl();
        const unsigned target = object().target;
        if (object().kind() == gl::texture && gl::describe_target(target).binding == 0)
            fail(Reason::unsupported_target, attempt, "CUDA cannot use ",
                 gl::describe_target(target).name, " (", Hex{target},
                 "). Give the target that the texture was created with. For a buffer texture, "
                 "register its buffer.");
        if (!exists(api, object()))
            fail(Reason::no_such_object, attempt,
                 "the current GL context has no such object. "
                 "Create it, bind it and give it storage first, in this context or a shared one.");
        spec_.storage = query_storage(api, object(), attempt);
        identify();
    }

    /// The next link is then made for whichever object has the name.
    void drop_link_unless_vouched(const GL& api, const Attempt& attempt) {
        if (!needs_witness() || witness_.vouches(api, object())) return;
        link_->note_new_address(attempt);
        link_.reset();
    }

    void refresh(const Attempt& attempt) override {
        const GL& api = group().gl();
        const bool label_lost = check_identity(api, attempt);
        const Storage now = query_storage(api, object(), attempt);
        require_no_stray_pointer(api, now, attempt);
        const bool changed = !now.same_as(storage()) || now.buffer_flags != storage().buffer_flags;
        const bool exported = link_.use_count() > 1;
        if (label_lost) explain_lost_label(api, !changed && !exported, attempt);
        if (!changed) drop_link_unless_vouched(api, attempt);
        if (changed || (link_ && link_->is_outdated(api, exported, attempt))) {
            link_.reset();
            spec_.storage = now;
        }
        connect(attempt);
    }

private:
    /// The links that copy go by the name, and so reach whichever object has it.
    [[nodiscard]] bool needs_witness() const {
        return link_ && link_->is_registration_of_object() && identity_.has_foreign_label();
    }

    Witness witness_;

    /// Throws if the name is a new object's. Where that cannot be told, the resource follows the
    /// name.
    void explain_lost_label(const GL& api, bool can_compare, const Attempt& attempt) {
        const Sameness found =
            link_ && can_compare ? compare_with_name(api, *link_, attempt) : Sameness::unknown;
        if (found == Sameness::different) fail_as_deleted(attempt);
        if (found == Sameness::unknown) link_.reset();
        identity_ = {api, object()};
    }
};

/// Replaces a target that is not an image's by one that `examine` refuses.
inline GLObject image_object(unsigned name, unsigned target) noexcept {
    return {name, target == gl::buffer || target == gl::window ? 0 : target};
}

GLCUDA_END_DETAIL
