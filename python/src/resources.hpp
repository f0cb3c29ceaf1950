#pragma once

#include "view.hpp"

namespace binding {

/// Any of the C++ handles, with its kind, element type and access left to run time.
struct Resource : core::ImageRegistration {
    Resource() = default;

    template <class Typed, class = typename Typed::view_type>
    explicit Resource(Typed typed, TensorLayout usual = {})
        : ImageRegistration{std::move(static_cast<Handle&>(typed))}, layout{std::move(usual)},
          read_only{is_read_only(static_cast<typename Typed::view_type*>(nullptr))} {}

    using ImageRegistration::state;
    [[nodiscard]] const core::ResourcePtr& pointer() const noexcept { return state_; }

    /// Another handle on it, for a thread to use without the GIL.
    template <class View = glcuda::MappedImage<>> [[nodiscard]] auto share() const {
        struct Shared : ImageRegistration {
            using ImageRegistration::ImageRegistration;
            using view_type [[maybe_unused]] = View;
        };
        return Shared{state_};
    }

    void forget() noexcept { state_.reset(); }

    /// Of shared memory, at any time. While it is mapped, exports join that mapping.
    [[nodiscard]] View lasting_view() const {
        if (auto open = turn.lock(); open && open->is_open() && !core::View::of(state_).is_image)
            return {std::move(open), index, layout, read_only};
        return {std::make_shared<Lasting>(core::View::of(state_, true), state().keep_memory(),
                                          core::StreamSet{state().cuda(), nullptr}),
                0, layout, read_only};
    }

    TensorLayout layout;
    bool read_only = false;
    std::weak_ptr<Turn> turn; ///< Its latest mapping, and its place in that.
    std::size_t index = 0;

private:
    template <template <class> class View, class T> static bool is_read_only(View<T>*) {
        return std::is_const_v<T>;
    }
};

struct Mappable : Resource {
    using Resource::Resource;
};

void def_map(nb::class_<Mappable, Resource>& type);

} // namespace binding
