// Resources for any image that GL can read. They leave a texture unregistered, and so unrestricted.
#pragma once

#include <glcuda/detail/copy/pass_link.hpp>
#include <glcuda/detail/core/application_object.hpp>

GLCUDA_BEGIN_DETAIL

/// The state of a GLImage.
class AnyImage : public ApplicationObject {
public:
    AnyImage(const Placement& placement, const GLObject& image, const Attempt& attempt)
        : ApplicationObject{{placement, image, {}}, {}} {
        examine(attempt);
    }

protected:
    explicit AnyImage(const Placement& placement) : ApplicationObject{{placement, {}, {}}, {}} {}

private:
    // Registering restricts what GL can do with a texture, but not with a renderbuffer.
    Link* make_link(const Attempt& attempt) override {
        if (object().target == gl::renderbuffer && storage().samples == 0 &&
            storage().format.registrable())
            return link_gl_memory(spec_, attempt);
        return new PassLink{spec_};
    }
};

inline ResourcePtr make_any_image(const GLObject& image, Fallback fallback) {
    const Attempt attempt{"use", image};
    return std::make_shared<AnyImage>(place(fallback, attempt), image, attempt);
}

/// Whichever image is attached at one point of a framebuffer, each time that it is used.
class AttachedImage final : public AnyImage {
public:
    AttachedImage(const Placement& placement, const AttachmentPoint& point)
        : AnyImage{placement}, point_{point} {
        follow_attachment();
    }

private:
    void find_object() override { follow_attachment(); }
    void refresh(const Attempt& attempt) override {
        drop_link_unless_vouched(group().gl(), attempt);
        connect(attempt);
    }

    void follow_attachment() {
        group().require_current({"use a framebuffer"});
        const GL& api = group().gl();
        const auto [image, now] = point_.query(api);
        const bool same = image.name == object().name && image.target == object().target &&
                          identity_.check(api, image) == Identity::Finding::same;
        if (!same || !now.same_as(storage())) link_.reset();
        spec_.object = image;
        spec_.storage = now;
        if (!same) identify();
    }

    AttachmentPoint point_;
};

/// A framebuffer of one GL context. It keeps a resource for each attachment point that is used.
class Framebuffer : Immovable {
public:
    Framebuffer(unsigned name, Fallback fallback)
        : placement_{place(fallback, {"use", {"framebuffer", name}})}, name_{name},
          context_{placement_.group->gl().system.current_context()} {}

    const ResourcePtr& image_at(unsigned point) {
        ResourcePtr& image = images_[point];
        if (!image)
            image = std::make_shared<AttachedImage>(placement_,
                                                    AttachmentPoint{context_, name_, point});
        return image;
    }

private:
    Placement placement_;
    unsigned name_;
    void* context_;
    std::map<unsigned, ResourcePtr> images_;
};

GLCUDA_END_DETAIL
