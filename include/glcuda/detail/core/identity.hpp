// GL hands a deleted name out again at once. These tell an object from a later one with its name.
#pragma once

#include <glcuda/detail/core/queries.hpp>

GLCUDA_BEGIN_DETAIL

/// Goes by the debug label. An object without a label is given one that no other object has had.
class Identity {
public:
    enum class Finding {
        same, ///< Or the object has the application's own label, which takes a Witness.
        deleted,
        label_lost, ///< Either the application cleared the label, or this is a new object.
    };

    Identity() = default;

    /// The object must exist.
    GLCUDA_OUTLINE Identity(const GL& api, const GLObject& object) noexcept {
        if (!api.has_labels || object.target == gl::window) return;
        label_ = label_of(api, object);
        if (label_[0] != '\0') return;
        // The address makes it differ from the labels of another copy of glcuda.
        std::snprintf(label_.data(), label_.size(), "glcuda #%llu @%p", ++process().marks_given,
                      static_cast<void*>(&process()));
        api.object_label(object.kind(), object.name, -1, label_.data());
    }

    /// Whether the current context has the object under a label that glcuda gave it. As those
    /// labels are unique, this also proves that the context is in the object's share group.
    [[nodiscard]] GLCUDA_OUTLINE bool recognised(const GL& api,
                                                 const GLObject& object) const noexcept {
        return is_ours(label_) && api.has_labels && exists(api, object) &&
               label_of(api, object) == label_;
    }

    /// A context of the object's share group must be current.
    GLCUDA_OUTLINE Finding check(const GL& api, const GLObject& object) noexcept {
        deleted_ = deleted_ || !exists(api, object);
        if (deleted_) return Finding::deleted;
        if (label_[0] == '\0' || !api.has_labels) return Finding::same;
        const Label now = label_of(api, object);
        if (now != label_ && (now[0] == '\0' || is_ours(now))) return Finding::label_lost;
        label_ = now;
        return Finding::same;
    }

    [[nodiscard]] bool has_foreign_label() const noexcept {
        return label_[0] != '\0' && !is_ours(label_);
    }

    void mark_deleted() noexcept { deleted_ = true; }

private:
    using Label = std::array<char, 48>;

    GLCUDA_OUTLINE static Label label_of(const GL& api, const GLObject& object) noexcept {
        Label label{};
        api.get_object_label(object.kind(), object.name, sizeof label, nullptr, label.data());
        return label;
    }

    static bool is_ours(const Label& label) noexcept {
        return std::memcmp(label.data(), "glcuda #", 8) == 0;
    }

    Label label_{};
    bool deleted_ = false;
};

/// For an object that has the application's own label, which a later object may well have too. A
/// texture gets a mark in a parameter, and any other object a suffix on its label. A buffer's GPU
/// address would tell too, but asking for it fixes the buffer's storage, even in host memory.
class Witness {
public:
    /// One that vouches for nothing.
    Witness() = default;

    GLCUDA_OUTLINE Witness(const GL& api, const GLObject& object) {
        if (object.kind() == gl::texture && mark_least_lod(api, object)) return;
        label_ = label_of(api, object);
        if (std::strstr(label_.c_str(), " (glcuda #") != nullptr) return;
        // Every GL takes labels of 255 characters.
        label_ = text("%.220s (glcuda #%llu)", label_.c_str(), ++process().marks_given);
        api.object_label(object.kind(), object.name, -1, label_.c_str());
    }

    /// False if the name may be another object's now.
    [[nodiscard]] GLCUDA_OUTLINE bool vouches(const GL& api, const GLObject& object) const {
        if (least_lod_ != 0) return least_lod_ == least_lod_of(api, object);
        return std::strcmp(label_.c_str(), label_of(api, object).c_str()) == 0;
    }

private:
    static Text label_of(const GL& api, const GLObject& object) noexcept {
        Text label;
        api.get_object_label(object.kind(), object.name, sizeof label.chars, nullptr, label.chars);
        return label;
    }

    GLCUDA_OUTLINE static float least_lod_of(const GL& api, const GLObject& texture) {
        GLScope scope{api};
        scope.bind_image(texture);
        float lod = 0;
        api.get_tex_float(texture.target, gl::texture_min_lod, &lod);
        return lod;
    }

    /// GL_TEXTURE_MIN_LOD starts at -1000, and every lower value samples the same.
    bool mark_least_lod(const GL& api, const GLObject& texture) {
        if (least_lod_of(api, texture) == -1000) {
            const GLErrorTrap trap{api}; // GL refuses for a texture with a bindless handle.
            GLScope scope{api};
            scope.bind_image(texture);
            api.tex_parameter_float(texture.target, gl::texture_min_lod,
                                    -1001 -
                                        static_cast<float>(++process().marks_given % 1'000'000));
        }
        const float lod = least_lod_of(api, texture);
        if (lod < -1000) least_lod_ = lod;
        return lod < -1000;
    }

    float least_lod_ = 0;
    Text label_;
};

GLCUDA_END_DETAIL
