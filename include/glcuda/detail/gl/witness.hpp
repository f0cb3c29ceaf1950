#pragma once

#include <glcuda/detail/core/queries.hpp>

GLCUDA_BEGIN_DETAIL

/// Tells an object that has the application's own debug label from a later one with the same name,
/// which may well have the same label. Each kind of object needs a way of its own.
class Witness {
public:
    /// One that vouches for nothing.
    Witness() = default;

    /// Call this once the object is registered, since asking for a buffer's address fixes its
    /// storage where it is.
    Witness(const GL& api, const GLObject& object) {
        if (object.target == gl::buffer && api.has_addresses) {
            address_ = gpu_address(api, object.name);
        } else if (object.kind() != gl::texture || !mark_least_lod(api, object)) {
            label_ = label_of(api, object);
            if (label_.find(suffix) == std::string::npos)
                label_ += text(suffix, ++process().labels_given, ")");
            // Every GL takes labels of 255 characters. A longer one proves nothing from now on.
            if (label_.size() < 256)
                api.object_label(object.kind(), object.name, -1, label_.c_str());
        }
    }

    /// False if the name may be another object's now.
    [[nodiscard]] bool vouches(const GL& api, const GLObject& object) const {
        if (address_ != 0) return address_ == gpu_address(api, object.name);
        if (least_lod_ != 0) return least_lod_ == least_lod_of(api, object);
        return !label_.empty() && label_ == label_of(api, object);
    }

private:
    static constexpr const char* suffix = " (glcuda #";

    static std::string label_of(const GL& api, const GLObject& object) {
        char label[256] = "";
        api.get_object_label(object.kind(), object.name, sizeof label, nullptr, label);
        return label;
    }

    static float least_lod_of(const GL& api, const GLObject& texture) {
        GLScope scope{api};
        scope.bind_image(texture);
        float lod = 0;
        api.get_tex_float(texture.target, gl::texture_min_lod, &lod);
        return lod;
    }

    /// GL_TEXTURE_MIN_LOD starts at -1000, and every lower value samples the same.
    bool mark_least_lod(const GL& api, const GLObject& texture) {
        if (least_lod_of(api, texture) == -1000) {
            GLScope scope{api};
            scope.bind_image(texture);
            api.tex_parameter_float(texture.target, gl::texture_min_lod,
                                    -1001 -
                                        static_cast<float>(++process().labels_given % 1'000'000));
        }
        const float lod = least_lod_of(api, texture);
        if (lod < -1000) least_lod_ = lod;
        return lod < -1000;
    }

    std::uint64_t address_ = 0;
    float least_lod_ = 0;
    std::string label_;
};

GLCUDA_END_DETAIL
