// The device memory that `show` copies arrays to, and that the viewer's process imports.
#include "view.hpp"

#include <glcuda/detail/shared/exportable.hpp>

namespace binding {
namespace {

constexpr core::Attempt showing{"show an array"};

/// An allocation of its own, so that an importer may keep it for as long as it likes.
class SnapshotMemory : core::Immovable {
public:
    explicit SnapshotMemory(std::size_t bytes) : context_{core::ambient_context(showing)} {
        const core::ContextScope scope{*context_, showing};
        written_ = core::make_event(context_, showing);
        chunk_.emplace(context_, bytes, showing);
    }

    ~SnapshotMemory() { free(); }

    /// Waits for the copies to it. Nothing may use it or its views afterwards.
    void free() noexcept {
        if (!chunk_) return;
        context_->clean_up([this] { core::common_driver().event_synchronize(written_.get()); });
        chunk_.reset();
    }

    [[nodiscard]] std::size_t size() const { return chunk_.value().size(); }

    /// It orders no stream.
    [[nodiscard]] View view() const {
        const core::UntypedView all{chunk_.value().address(), size()};
        return {std::make_shared<EndlessTurn>(all, nullptr, context_), 0, {}, false, true};
    }

    /// Makes `stream` wait for the earlier copies. Returns false, having done nothing, if it or any
    /// of the `others` is being captured.
    [[nodiscard]] bool begin_writing(nb::handle stream,
                                     const nb::typed<nb::list, nb::any>& others) const {
        const core::ContextScope scope{*context_, showing};
        for (const nb::handle other : others)
            if (core::is_capturing(stream_of(other))) return false;
        CUstream handle = stream_of(stream);
        if (core::is_capturing(handle)) return false;
        core::driver().stream_wait_event.checked(showing, handle, written_.get(), 0);
        return true;
    }

    void end_writing(nb::handle stream) const {
        const core::ContextScope scope{*context_, showing};
        core::driver().event_record.checked(showing, written_.get(), stream_of(stream));
    }

    /// `begin_writing` and `end_writing`, round a plain copy of bytes.
    [[nodiscard]] bool write(CUdeviceptr source, std::size_t bytes,
                             std::uintptr_t in_stream) const {
        auto* const stream = reinterpret_cast<CUstream>(in_stream);
        const core::ContextScope scope{*context_, showing};
        if (core::is_capturing(stream)) return false;
        core::driver().stream_wait_event.checked(showing, stream, written_.get(), 0);
        core::common_driver().copy_on_device.checked(showing, chunk_.value().address(), source,
                                                     bytes, stream);
        core::driver().event_record.checked(showing, written_.get(), stream);
        return true;
    }

    [[nodiscard]] bool is_written() const {
        const core::ContextScope scope{*context_, showing};
        return core::has_passed(written_.get(), showing);
    }

    [[nodiscard]] nb::bytes device_uuid() const {
        CUuuid uuid{};
        core::common_driver().device_uuid.checked(showing, &uuid, context_->device());
        return nb::bytes{uuid.bytes, sizeof uuid.bytes};
    }

    /// A file descriptor, which the caller closes. There is none on Windows, or if the device
    /// exports no memory.
    [[nodiscard]] std::optional<int> exported() const {
#ifndef _WIN32
        const core::ContextScope scope{*context_, showing};
        if (const core::Exportable memory{chunk_.value().address(), size(), showing};
            memory.is_importable()) {
            core::ExportedHandle handle{memory.physical, showing};
            return std::exchange(handle.value, -1);
        }
#endif
        return std::nullopt;
    }

    /// Copies its first bytes to that host address, and waits for no other work.
    void read_into(std::uintptr_t host, std::size_t bytes) const {
        const core::ContextScope scope{*context_, showing};
        const auto stream = core::make_stream(context_, showing);
        core::driver().copy_to_host.checked(showing, reinterpret_cast<void*>(host),
                                            chunk_.value().address(), bytes, stream.get());
        core::driver().stream_synchronize.checked(showing, stream.get());
    }

private:
    core::ContextPtr context_;
    core::CudaHandle<CUevent> written_;
    std::optional<core::Chunk> chunk_;
};

} // namespace

void bind_snapshot_memory(nb::module_& module) {
    nb::class_<SnapshotMemory>(module, "SnapshotMemory")
        .def(nb::init<std::size_t>())
        .def("free", &SnapshotMemory::free, nb::call_guard<Unlocked>())
        .def("size", &SnapshotMemory::size)
        .def("view", &SnapshotMemory::view)
        .def("begin_writing", &SnapshotMemory::begin_writing)
        .def("end_writing", &SnapshotMemory::end_writing)
        .def("write", &SnapshotMemory::write, nb::call_guard<Unlocked>())
        .def("is_written", &SnapshotMemory::is_written)
        .def("device_uuid", &SnapshotMemory::device_uuid)
        .def("exported", &SnapshotMemory::exported, nb::call_guard<Unlocked>())
        .def("read_into", &SnapshotMemory::read_into, nb::call_guard<Unlocked>());
}

} // namespace binding
