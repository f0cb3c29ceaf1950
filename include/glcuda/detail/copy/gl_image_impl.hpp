// Resources for any image that GL can read. They leave a texture unregistered, and so unrestricted.
#pragma once

#include <glcuda/detail/copy/attachment.hpp>
#include <glcuda/detail/copy/pass_link.hpp>
#include <glcuda/gl_image.hpp>

// NOLINTBEGIN(misc-definitions-in-headers)
GLCUDA_BEGIN_NAMESPACE

namespace detail {

/// The state of a GLImage.
class AnyImage : public Resource {
public:
    explicit AnyImage(const LinkSpec& spec) : Resource{spec, {}} {}

private:
    // Registering restricts what GL can do with a texture, but not with a renderbuffer.
    GLCUDA_OUTLINE Link* choose_link(const Attempt& attempt) override {
        if (object().target == gl::renderbuffer && storage().samples == 0 &&
            storage().format.registrable())
            return make_link(spec_, attempt);
        if (object().kind() == gl::texture && storage().format.group == FormatInfo::opaque)
            describe_uncommon_format();
        return new PassLink{spec_};
    }

    /// For a format that is not in glcuda's tables, whose values travel as floats.
    void describe_uncommon_format() {
        const GL& api = group().gl();
        const TextureQuery query{api, object()};
        Storage& found = spec_.storage;
        const auto has = [&](unsigned name) { return query.get(name, found.first_level) != 0; };
        found.is_compressed = has(gl::texture_compressed);
        if (!api.is_compatibility() || has(gl::texture_red_size)) return;
        if (has(gl::texture_luminance_size))
            found.format.layout = has(gl::texture_alpha_size) ? luminance_alpha : luminance;
        else if (has(gl::texture_intensity_size)) found.format.layout = intensity;
        else if (has(gl::texture_alpha_size)) found.format.layout = alpha;
    }
};

/// Whichever image is attached at one point of a framebuffer, each time that it is used.
class AttachedImage final : public AnyImage {
public:
    AttachedImage(const Placement& placement, const AttachmentPoint& point)
        : AnyImage{{placement}}, point_{point} {
        follow_attachment();
    }

private:
    void refresh(const GL& api, const char* verb, const void* object_holder) override {
        follow_attachment();
        const Attempt attempt{verb, object()};
        lock_object(object_holder, attempt);
        renew_link(api, attempt);
    }

    GLCUDA_OUTLINE void follow_attachment() {
        group().require_current({"use a framebuffer"});
        const CopyGL& api = group().gl<CopyGL>();
        const auto [image, now] = point_.query(api);
        const bool same = image.name == object().name && image.target == object().target &&
                          identity_.check(api, image) == Identity::Finding::same;
        if (same && now.same_as(storage())) return;
        drop_locked_link();
        spec_.object = image;
        spec_.storage = now;
        if (!same) identify(api);
    }

    AttachmentPoint point_;
};

} // namespace detail

GLCUDA_DEFINE GLImage::GLImage(unsigned image, unsigned target, Fallback fallback) {
    using namespace detail;
    const GLObject object = image_object(image, target);
    const Attempt attempt{"use", object};
    state_ = std::make_shared<AnyImage>(LinkSpec{{fallback, attempt}, object});
    state_->examine(attempt);
}

/// It keeps a resource for each attachment point that is used.
struct GLFramebuffer::State {
    detail::Placement placement;
    void* context = placement.group->gl().system.current_context();
    std::map<unsigned, detail::ResourcePtr> images{};
};

GLCUDA_DEFINE GLFramebuffer::GLFramebuffer(unsigned framebuffer, Fallback fallback)
    : state_{std::make_shared<State>(State{{fallback, {"use", {"framebuffer", framebuffer}}}})},
      name_{framebuffer} {}

GLCUDA_DEFINE GLImage GLFramebuffer::image_at(unsigned point) const {
    using namespace detail;
    if (!state_)
        fail(Reason::not_registered, {"use a framebuffer"},
             "it was moved from. Use the one it was moved to.");
    ResourcePtr& known = state_->images[point];
    if (!known)
        known = std::make_shared<AttachedImage>(state_->placement,
                                                AttachmentPoint{state_->context, name_, point});
    GLImage image;
    Internals::of(image) = known;
    return image;
}

GLCUDA_DEFINE GLImage GLFramebuffer::color(unsigned index) const {
    return image_at(detail::gl::color_attachment0 + (index < 32 ? index : 31));
}
GLCUDA_DEFINE GLImage GLFramebuffer::depth() const {
    return image_at(detail::gl::depth_attachment);
}

GLCUDA_END_NAMESPACE
// NOLINTEND(misc-definitions-in-headers)
