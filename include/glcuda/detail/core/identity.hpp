#pragma once

#include <glcuda/detail/core/gl.hpp>

#include <array>

GLCUDA_BEGIN_DETAIL

/// Tells a GL object from a later one that reuses its name, by its debug label. An object without a
/// label is given one that no other object has had. The application's own labels are left alone.
class Identity {
public:
    enum class Finding {
        same,
        deleted,
        label_lost, ///< Either the application cleared the label, or this is a new object.
    };

    Identity() = default;

    /// The object must exist.
    Identity(const GL& api, const GLObject& object) noexcept {
        if (!api.has_labels || object.target == gl::window) return;
        label_ = label_of(api, object);
        if (label_[0] != '\0') return;
        // The address makes it differ from the labels of another copy of glcuda.
        std::snprintf(label_.data(), label_.size(), "glcuda #%llu @%p", ++process().labels_given,
                      static_cast<void*>(&process()));
        api.object_label(object.kind(), object.name, -1, label_.data());
    }

    /// Whether the current context has the object under a label that glcuda gave it. As those
    /// labels are unique, this also proves that the context is in the object's share group.
    [[nodiscard]] bool recognised(const GL& api, const GLObject& object) const noexcept {
        return is_ours(label_) && api.has_labels && exists(api, object) &&
               label_of(api, object) == label_;
    }

    /// A context of the object's share group must be current. A label of the application's proves
    /// nothing either way, and takes a Witness.
    Finding check(const GL& api, const GLObject& object) noexcept {
        if (deleted_ || !exists(api, object)) return mark_deleted();
        if (label_[0] == '\0' || !api.has_labels) return Finding::same;
        const Label now = label_of(api, object);
        if (now != label_ && (now[0] == '\0' || is_ours(now))) return Finding::label_lost;
        label_ = now;
        return Finding::same;
    }

    [[nodiscard]] bool has_foreign_label() const noexcept {
        return label_[0] != '\0' && !is_ours(label_);
    }

    Finding mark_deleted() noexcept {
        deleted_ = true;
        return Finding::deleted;
    }

private:
    using Label = std::array<char, 48>;

    static Label label_of(const GL& api, const GLObject& object) noexcept {
        Label label{};
        api.get_object_label(object.kind(), object.name, sizeof label, nullptr, label.data());
        return label;
    }

    static bool is_ours(const Label& label) noexcept {
        return std::strncmp(label.data(), "glcuda #", 8) == 0;
    }

    Label label_{};
    bool deleted_ = false;
};

GLCUDA_END_DETAIL
