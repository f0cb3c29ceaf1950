#pragma once

#include <glcuda/detail/gl/pixels.hpp>
#include <glcuda/detail/gl/share_group.hpp>

GLCUDA_BEGIN_DETAIL

/// An object's debug label, as far as glcuda reads it.
struct Label {
    std::array<char, 48> text{};

    static Label of(const GL& api, unsigned kind, unsigned name) noexcept {
        Label label;
        api.get_object_label(kind, name, sizeof label.text, nullptr, label.text.data());
        return label;
    }

    /// Gives an object a label that no other has had, even from another copy of glcuda.
    static Label give(const GL& api, unsigned kind, unsigned name) noexcept {
        Label label;
        std::snprintf(label.text.data(), label.text.size(), "%s%llu @%p", prefix,
                      ++process().serial, static_cast<void*>(&process()));
        api.object_label(kind, name, -1, label.text.data());
        return label;
    }

    [[nodiscard]] bool empty() const noexcept { return text[0] == '\0'; }
    [[nodiscard]] bool is_ours() const noexcept {
        return std::strncmp(text.data(), prefix, std::strlen(prefix)) == 0;
    }
    bool operator==(const Label& other) const noexcept { return text == other.text; }

    static constexpr const char* prefix = "glcuda #";
};

enum class Sameness { same, different, unknown };

/// A vertex array or framebuffer that holds an object. It keeps the very object, whatever becomes
/// of its name and label, so it can be compared with what has that name later. Such a container
/// belongs to one context, and its own label tells whether that is current.
class Witness final : public GLBound {
public:
    Witness(const ShareGroup& group, const GLObject& object) : group_{group}, object_{object} {
        const GL& api = group.gl();
        const GLErrorTrap trap{api};
        GLScope scope{api};
        if (is_buffer()) {
            container_ = make_name(api.gen_vertex_arrays, api.delete_vertex_arrays);
            scope.bind_vertex_array(container_.get());
            api.bind_buffer(gl::element_array_buffer, object.name);
        } else {
            container_ = make_name(api.gen_framebuffers, api.delete_framebuffers);
            scope.bind_framebuffer(gl::read_framebuffer, container_.get());
            attach(api, gl::read_framebuffer, gl::depth_attachment, object);
        }
        label_ = Label::give(api, kind(), container_.get());
    }

    [[nodiscard]] bool can_release_here() const noexcept override {
        const GL& api = group_.gl();
        return (is_buffer() ? api.is_vertex_array : api.is_framebuffer)(container_.get()) != 0 &&
               Label::of(api, kind(), container_.get()) == label_;
    }

    /// Its context must be current, and the name must exist.
    [[nodiscard]] Sameness compare(const GL& api) const {
        GLScope scope{api};
        if (is_buffer()) {
            scope.bind_vertex_array(container_.get());
            scope.bind_buffer(gl::copy_read_buffer, object_.name);
            return compare_buffers(api);
        }
        // GL answers for both points at once only if they hold one object.
        const GLErrorTrap trap{api};
        scope.bind_framebuffer(gl::read_framebuffer, container_.get());
        attach(api, gl::read_framebuffer, gl::stencil_attachment, object_);
        int name = 0;
        api.get_attachment(gl::read_framebuffer, gl::depth_stencil_attachment, gl::attachment_name,
                           &name);
        return trap.take() == 0 ? Sameness::same : Sameness::different;
    }

private:
    [[nodiscard]] bool is_buffer() const noexcept { return object_.target == gl::buffer; }
    [[nodiscard]] unsigned kind() const noexcept {
        return is_buffer() ? gl::vertex_array : gl::framebuffer;
    }

    // GL refuses to copy a byte onto itself, which changes nothing. If it does copy, the held
    // buffer is one that the application has deleted. Comparing GPU addresses would be simpler, but
    // asking for one fixes a buffer wherever it is, even in host memory, which CUDA cannot map.
    static Sameness compare_buffers(const GL& api) {
        constexpr unsigned held = gl::element_array_buffer, named = gl::copy_read_buffer;
        const auto verdict = [](bool same) { return same ? Sameness::same : Sameness::different; };
        std::int64_t size = 0, named_size = 0;
        api.get_buffer(held, gl::buffer_size, &size);
        api.get_buffer(named, gl::buffer_size, &named_size);
        if (size == 0 || size != named_size) return verdict(size == named_size);
        void *pointer = nullptr, *named_pointer = nullptr;
        api.get_buffer_pointer(held, gl::buffer_map_pointer, &pointer);
        api.get_buffer_pointer(named, gl::buffer_map_pointer, &named_pointer);
        if (pointer != nullptr || named_pointer != nullptr)
            return verdict(pointer == named_pointer);
        if (!api.reports_errors()) return Sameness::unknown;
        const GLErrorTrap trap{api};
        api.copy_buffer_sub_data(named, held, 0, 0, 1);
        return verdict(trap.take() == gl::invalid_value);
    }

    const ShareGroup& group_;
    GLObject object_;
    GLName container_;
    Label label_;
};

/// Tells a GL object from a later one that reuses its name. An object without a debug label is
/// given a unique one, which is quick to check. The application's own labels are left as they are,
/// and prove nothing, so a Witness decides then.
class Identity {
public:
    Identity() = default;

    /// The object must exist. One that glcuda owns needs no witness.
    Identity(ShareGroup& group, const GLObject& object, bool witnessed) {
        const GL& api = group.gl();
        if (!api.has_labels || object.target == gl::window) return;
        take_label(api, object);
        if (witnessed) witnesses_[0] = group.make<Witness>(group, object);
    }

    /// Whether the current context has the object under a label that glcuda gave. As those are
    /// unique, this also proves that the context is one of the object's share group.
    [[nodiscard]] bool recognised(const GL& api, const GLObject& object) const noexcept {
        return label_.is_ours() && api.has_labels && exists(api, object) &&
               Label::of(api, object.kind(), object.name) == label_;
    }

    /// For an object that was not recognised. A context of its share group must be current.
    Sameness confirm(ShareGroup& group, const GLObject& object) {
        const GL& api = group.gl();
        deleted_ = deleted_ || !exists(api, object);
        if (deleted_) return Sameness::different;
        if (!witnesses_[0] || !api.has_labels) return Sameness::same;
        const Witness* here = nullptr;
        for (const auto& witness : witnesses_)
            if (here == nullptr && witness && witness->can_release_here()) here = witness.get();
        const Sameness found = here != nullptr ? here->compare(api) : Sameness::unknown;
        deleted_ = found == Sameness::different;
        if (!deleted_) take_label(api, object);
        if (here == nullptr)
            witnesses_[1] = std::exchange(witnesses_[0], group.make<Witness>(group, object));
        return found;
    }

private:
    void take_label(const GL& api, const GLObject& object) noexcept {
        label_ = Label::of(api, object.kind(), object.name);
        if (label_.empty()) label_ = Label::give(api, object.kind(), object.name);
    }

    Label label_;
    std::array<std::shared_ptr<Witness>, 2>
        witnesses_; ///< In the last two contexts that needed one.
    bool deleted_ = false;
};

GLCUDA_END_DETAIL
