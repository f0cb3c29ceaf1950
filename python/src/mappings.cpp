#include "resources.hpp"

#include <glcuda/detail/core/mapping.hpp>

namespace binding {
namespace {

class MappingTurn final : public Turn {
public:
    MappingTurn(Mappable* const* resources, std::size_t count, nb::handle stream) {
        CUstream handle = choose_stream(stream);
        for (std::size_t i = 0; i < count; ++i) {
            if (resources[i]->is_region)
                refuse(Reason::invalid_argument,
                       "map a region of a texture: its view would be of the whole atlas. Copy to "
                       "the region, or map the atlas.");
            mapping_.add(&resources[i]->state);
        }
        without_gil([&] { mapping_.start(handle); });
        join_the_rest();
    }

    ~MappingTurn() override { settle_quietly(); }

    [[nodiscard]] bool is_open() const override { return !ending_ && mapping_; }
    [[nodiscard]] core::StreamSet& streams() override { return mapping_.streams(); }
    [[nodiscard]] core::UntypedView view(std::size_t index) const override {
        return mapping_.view_at(index);
    }
    [[nodiscard]] std::shared_ptr<void> keep_memory(std::size_t index) const override {
        return mapping_.resource_at(index)->keep_memory();
    }
    [[nodiscard]] std::shared_ptr<void> keep_link(std::size_t index) const override {
        return mapping_.resource_at(index)->link();
    }

    /// If the mapping is open, ends it after the work in every stream that joined it, and in
    /// `also`.
    void end(CUstream also) {
        if (is_open()) settle();
        if (!is_open()) return;
        const FlagScope ending{ending_}; // Other threads must leave the mapping alone from here on.
        without_gil([&] {
            if (also != nullptr) mapping_.unmap(also);
            else mapping_.unmap();
        });
    }

private:
    core::Mapping mapping_;
    bool ending_ = false;
};

/// Python's glcuda.Mapping, which is also the view of its one resource.
struct SingleMapping : View {};

struct MappingGroup {
    std::shared_ptr<Turn> turn;
    std::vector<View> views;
};

View view_in(std::shared_ptr<Turn> turn, Mappable& resource, std::size_t index,
             TensorLayout layout) {
    resource.turn = turn;
    resource.index = index;
    return {std::move(turn),    index,          std::move(layout),
            resource.read_only, resource.lasts, resource.record};
}

template <class Class> void def_unmap(Class& type) {
    using Self = typename Class::Type;
    type.def(
            "unmap",
            [](Self& self, nb::handle stream) {
                if (!self.turn->is_open())
                    refuse(Reason::not_mapped, "unmap: the mapping has ended already. Unmap once.");
                static_cast<MappingTurn&>(*self.turn)
                    .end(stream.is_none() ? nullptr : stream_of(stream));
            },
            "stream"_a = nb::none(),
            "Gives the memory back to GL, after the work in the mapping's streams and in `stream`.")
        .def(
            "__exit__",
            [](Self& self, nb::handle, nb::handle, nb::handle) {
                static_cast<MappingTurn&>(*self.turn).end(nullptr);
            },
            nb::arg().none(), nb::arg().none(), nb::arg().none());
}

} // namespace

void def_map(nb::class_<Mappable, ResourceHandle>& type) {
    type.def(
        "map",
        [](Mappable* self, nb::handle stream, nb::handle dtype, nb::handle shape) {
            TensorLayout layout = layout_of(self->layout, dtype, shape);
            SingleMapping mapping{view_in(std::make_shared<MappingTurn>(&self, 1, stream), *self, 0,
                                          std::move(layout))};
            if (dtype.is_none() && shape.is_none()) return mapping;
            mapping.record = record_of(self->record, dtype, shape);
            static_cast<void>(mapping.exported());
            return mapping;
        },
        "stream"_a = nb::none(), nb::kw_only(), "dtype"_a = nb::none(), "shape"_a = nb::none(),
        "Begins CUDA's turn on this resource. `dtype` and `shape` say how a buffer's view is laid "
        "out.");
}

void bind_mappings(nb::module_& module) {
    nb::class_<SingleMapping, View> one{
        module, "Mapping", nb::pooled{8},
        "CUDA's turn on one resource, and also its view. It ends with its `with` block."};
    def_unmap(one);
    one.def("__enter__", [](nb::handle self) { return nb::borrow(self); });

    nb::class_<MappingGroup> group{
        module, "MappingGroup", "CUDA's turn on several resources. `with` gives a view of each."};
    def_unmap(group);
    const auto views = [](const MappingGroup& self) {
        return nb::typed<nb::tuple, View, nb::ellipsis>{nb::cast(self.views, nb::rv_policy::copy)};
    };
    group.def("views", views, "A view of each resource, in the order given.")
        .def("__enter__", views);

    module.def(
        "map",
        [](const std::vector<Mappable*>& resources, nb::handle stream) {
            for (const Mappable* resource : resources)
                if (resource == nullptr) throw nb::type_error("glcuda: cannot map None");
            MappingGroup mapped{
                std::make_shared<MappingTurn>(resources.data(), resources.size(), stream), {}};
            for (Mappable* resource : resources)
                mapped.views.push_back(
                    view_in(mapped.turn, *resource, mapped.views.size(), resource->layout));
            return mapped;
        },
        "resources"_a, "stream"_a.none());
}

} // namespace binding
