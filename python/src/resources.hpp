#pragma once

#include "view.hpp"

#include <glcuda/detail/core/resource.hpp>

namespace binding {

/// Python's glcuda.Resource: any buffer or image, with its element type and access.
struct ResourceHandle {
    /// Throws once it has been released.
    [[nodiscard]] core::Resource& get() const {
        return core::require_resource(state, "use a resource");
    }

    /// A view of shared memory that is valid at any time. While the resource is mapped, the view
    /// belongs to that mapping, so that a tensor made from it is ordered against GL.
    [[nodiscard]] View lasting_view() const {
        if (auto open = turn.lock(); open && open->is_open() && !is_image)
            return {std::move(open), index, layout, read_only, true, record};
        const core::Resource& resource = get();
        return {
            std::make_shared<EndlessTurn>(resource.view(), resource.keep_memory(), resource.cuda()),
            0,
            layout,
            read_only,
            true,
            record};
    }

    core::ResourcePtr state; ///< Copy it before using it without the GIL.
    bool is_image = false, read_only = false;
    bool is_region = false; ///< It was made of another library's region of a texture.
    bool lasts = false;     ///< As for a View, and so is `record`.
    nb::object record;
    TensorLayout layout;

    std::weak_ptr<Turn> turn; ///< Its latest mapping,
    std::size_t index = 0;    ///< and its place in that mapping.
};

struct Mappable : ResourceHandle {};

void def_map(nb::class_<Mappable, ResourceHandle>& type);

} // namespace binding
