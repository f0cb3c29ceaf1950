#pragma once

#include "binding.hpp"

namespace binding {

/// CUDA's turn on a mapping or a frame, as Python holds it. It finds out which streams the
/// frameworks use, and keeps their Python objects alive.
class Turn {
public:
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;
    virtual ~Turn() = default;

    [[nodiscard]] virtual bool is_open() const = 0;
    [[nodiscard]] virtual core::StreamSet& streams() = 0;
    [[nodiscard]] virtual core::View view(std::size_t index) const = 0;
    [[nodiscard]] virtual std::shared_ptr<void> keep_memory(std::size_t index) const = 0;

    /// Throws if it has ended, or is GL's.
    virtual void require_cuda() const;

    /// For a consumer that names its stream, for one that does not, and for bare handles.
    void lend_by_dlpack(nb::handle stream, bool to_jax);
    void lend_by_array_interface();
    void lend_to_current_streams();

protected:
    Turn() = default;

    /// The stream to work in. With None, it is the first of the frameworks' current ones.
    CUstream choose_stream(nb::handle stream);
    void join_the_rest();

    /// Call with the GIL before the turn ends.
    void settle();

private:
    void join(nb::handle stream);

    nb::object chosen_, current_;
    std::vector<nb::object> joined_;
    bool lent_ = false, lent_to_jax_ = false;
};

/// A buffer or an image during a turn.
struct View {
    std::shared_ptr<Turn> turn;
    std::size_t index = 0;
    TensorLayout layout;
    bool read_only = false;
    std::shared_ptr<void> memory{}; ///< For consumers that hold this object and a bare pointer.

    [[nodiscard]] core::View get() const;
    [[nodiscard]] core::Exported exported() const;
    [[nodiscard]] nb::object dlpack(nb::handle stream, nb::handle max_version, nb::handle device,
                                    nb::handle copy) const;
    nb::dict array_interface();
};

/// Gives a class the DLPack protocol and the CUDA array interface. `view_of` finds its View.
template <class Class, class ViewOf> void def_exports(Class& type, ViewOf view_of) {
    using Self = typename Class::Type;
    type.def(
            "__dlpack__",
            [view_of](Self& self, nb::handle stream, nb::handle max_version, nb::handle device,
                      nb::handle copy) {
                return view_of(self).dlpack(stream, max_version, device, copy);
            },
            nb::kw_only(), "stream"_a = nb::none(), "max_version"_a = nb::none(),
            "dl_device"_a = nb::none(), "copy"_a = nb::none())
        .def("__dlpack_device__",
             [view_of](Self& self) {
                 const View& view = view_of(self);
                 view.turn->require_cuda();
                 return std::pair{int{kDLCUDA}, view.turn->streams().context()->device()};
             })
        .def_prop_ro("__cuda_array_interface__",
                     [view_of](Self& self) { return view_of(self).array_interface(); });
}

/// A turn that never ends, on shared memory or on the result of `read`.
class Lasting final : public Turn {
public:
    /// Without a stream, nothing is ordered.
    Lasting(core::View view, std::shared_ptr<void> memory, const core::StreamSet& like,
            nb::handle stream = {})
        : view_{std::move(view)}, memory_{std::move(memory)}, streams_{like.context(),
                                                                       stream.is_valid()
                                                                           ? choose_stream(stream)
                                                                           : nullptr} {}

    [[nodiscard]] bool is_open() const override { return true; }
    [[nodiscard]] core::StreamSet& streams() override { return streams_; }
    [[nodiscard]] core::View view(std::size_t) const override { return view_; }
    [[nodiscard]] std::shared_ptr<void> keep_memory(std::size_t) const override { return memory_; }

private:
    core::View view_;
    std::shared_ptr<void> memory_;
    core::StreamSet streams_;
};

} // namespace binding
