#pragma once

#include "loans.hpp"

namespace binding {

/// A mapping or a held frame, as Python holds it. It finds out which streams the frameworks use for
/// the memory, joins those streams, and keeps their Python objects alive.
class Turn {
public:
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;
    virtual ~Turn() = default;

    [[nodiscard]] virtual bool is_open() const = 0;
    [[nodiscard]] virtual core::StreamSet& streams() = 0;
    [[nodiscard]] virtual core::UntypedView view(std::size_t index) const = 0;
    [[nodiscard]] virtual std::shared_ptr<void> keep_memory(std::size_t index) const = 0;

    /// Like `keep_memory`, but costs the next mapping nothing. That mapping frees the memory if GL
    /// has given the buffer new storage of the same size.
    [[nodiscard]] virtual std::shared_ptr<void> keep_link(std::size_t index) const {
        return keep_memory(index);
    }

    /// Throws if the turn has ended, or if it is a frame that GL holds.
    virtual void require_cuda() const;

    /// Joins the stream that a DLPack consumer names.
    void lend_by_dlpack(nb::handle stream, bool to_jax);

    /// For a consumer of the CUDA array interface, which names no stream.
    void lend_by_array_interface();

    /// Joins the current stream of each framework.
    void lend_to_current_streams();

    [[nodiscard]] const core::ContextPtr& context() { return streams().context(); }
    [[nodiscard]] CUstream main_stream() { return streams().main(); }

    Loans loans;

protected:
    Turn() = default;

    /// Returns the stream to work in. For None, that is the first framework's current stream, and
    /// `join_the_rest` then joins those of the other frameworks.
    CUstream choose_stream(nb::handle stream);
    void join_the_rest();

    /// Joins the streams that have become current since the memory was lent, and ends the loans.
    /// Call it with the GIL, just before the turn ends.
    void settle();

    /// The same, for the destructor of a turn that may still be open.
    void settle_quietly() noexcept;

private:
    void join(nb::handle stream);

    nb::object chosen_, current_;
    std::vector<nb::object> joined_;
    bool lent_ = false, lent_to_jax_ = false;
};

using Interface = nb::typed<nb::dict, nb::str, nb::any>;

/// A buffer or an image during a turn.
struct View {
    std::shared_ptr<Turn> turn;
    std::size_t index = 0;
    TensorLayout layout;
    bool read_only = false;
    bool lasts = false; ///< Whether its arrays may be used after the turn, as a SharedBuffer's may.
    nb::object record{};            ///< The NumPy record that the last axis holds, if there is one.
    std::shared_ptr<void> memory{}; ///< For consumers that hold this object and a bare pointer.

    [[nodiscard]] core::UntypedView get() const;
    [[nodiscard]] core::Exported exported() const;
    [[nodiscard]] nb::object dlpack(nb::handle stream, nb::handle max_version, nb::handle device,
                                    nb::handle copy) const;
    Interface array_interface();

    /// A copy in host memory. Blocks.
    [[nodiscard]] core::Exported on_host() const;
    [[nodiscard]] nb::object to_numpy(nb::handle dtype, nb::handle copy) const;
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
        .def(
            "__array__",
            [view_of](Self& self, nb::handle dtype, nb::handle copy) {
                return view_of(self).to_numpy(dtype, copy);
            },
            "dtype"_a = nb::none(), "copy"_a = nb::none(),
            "Copies the elements to a NumPy array, and waits for that.")
        .def("__dlpack_device__",
             [view_of](Self& self) {
                 const View& view = view_of(self);
                 view.turn->require_cuda();
                 return std::pair{int{kDLCUDA}, view.turn->context()->device()};
             })
        .def_prop_ro("__cuda_array_interface__",
                     [view_of](Self& self) { return view_of(self).array_interface(); });
}

/// A turn that never ends, on shared memory or on the result of `read`.
class EndlessTurn final : public Turn {
public:
    /// Without a stream, consumers are not ordered after anything.
    EndlessTurn(core::UntypedView view, std::shared_ptr<void> memory,
                const core::ContextPtr& context, nb::handle stream = {})
        : view_{std::move(view)}, memory_{std::move(memory)} {
        streams_.reset(context, stream.is_valid() ? choose_stream(stream) : nullptr);
    }

    [[nodiscard]] bool is_open() const override { return true; }
    [[nodiscard]] core::StreamSet& streams() override { return streams_; }
    [[nodiscard]] core::UntypedView view(std::size_t) const override { return view_; }
    [[nodiscard]] std::shared_ptr<void> keep_memory(std::size_t) const override { return memory_; }

private:
    core::UntypedView view_;
    std::shared_ptr<void> memory_;
    core::StreamSet streams_;
};

} // namespace binding
