#pragma once

#include "resources.hpp"
#include "shape.hpp"

#include <glcuda/detail/copy/request.hpp>

namespace binding {

/// Another library's object, which may be only a part of a GL object: a region, or some bytes.
struct Part {
    nb::object resource;
    glcuda::Offset origin{};
    std::optional<glcuda::Extent> size{};
    std::size_t byte_offset = 0;
    std::optional<std::size_t> bytes{};
};

/// GL's side of a copy: a resource, a Part, a view or a frame.
class GLSide {
public:
    explicit GLSide(nb::handle object) {
        if (nb::try_cast(object, resource_) || nb::try_cast(object, view_)) return;
        if (!nb::try_cast(object, part_) || part_ == nullptr)
            throw nb::type_error("glcuda: a list takes only images, and no other lists");
        resource_ = nb::cast<ResourceHandle*>(part_->resource);
    }

    [[nodiscard]] bool is_image() const {
        return view_ != nullptr ? view_->get().is_image : resource_->is_image;
    }
    [[nodiscard]] const TensorLayout& layout() const {
        return view_ != nullptr ? view_->layout : resource_->layout;
    }

    [[nodiscard]] const core::ContextPtr& context() const {
        if (view_ == nullptr) return resource_->get().cuda();
        view_->turn->require_cuda();
        return view_->turn->context();
    }

    /// Orders a view's mapping or frame round the stream of the copy.
    void lend_to(CUstream stream) const {
        if (view_ == nullptr || view_->turn->main_stream() == nullptr) return;
        core::StreamSet& streams = view_->turn->streams();
        if (!streams.has_only(stream) && !is_being_captured(streams, stream))
            join_stream(streams, stream);
    }

    [[nodiscard]] core::CopyTarget target() const {
        core::CopyTarget target;
        if (view_ == nullptr) {
            target.resource = resource_->state;
            return target;
        }
        target.is_view = true;
        target.view = view_->get();
        if (!target.view.is_image) target.element = core::element_of<std::byte>();
        target.element.is_const = view_->read_only;
        return target;
    }

    [[nodiscard]] ArrayShape shape(unsigned level) const {
        if (view_ == nullptr) {
            ArrayShape shape = shape_of(resource_->get(), level);
            shape.extent = part().size.value_or(shape.extent);
            shape.bytes =
                part().bytes.value_or(shape.bytes - std::min(part().byte_offset, shape.bytes));
            return shape;
        }
        return shape_of(view_->get(), level);
    }

    [[nodiscard]] bool has_slices() const {
        if (part().size) return part().size->depth > 1;
        if (view_ != nullptr) return shape(glcuda::base_level).extent.depth > 1;
        const core::Storage& last_seen = resource_->get().storage();
        return last_seen.layers > 1 || last_seen.base_extent.depth > 1;
    }

    /// All of it, unless it is a Part.
    [[nodiscard]] const Part& part() const {
        static const Part* const whole = new Part;
        return part_ != nullptr ? *part_ : *whole;
    }

    [[nodiscard]] bool is_read_only_buffer() const {
        return view_ == nullptr && resource_->read_only;
    }

private:
    ResourceHandle* resource_ = nullptr;
    View* view_ = nullptr;
    Part* part_ = nullptr;
};

} // namespace binding
