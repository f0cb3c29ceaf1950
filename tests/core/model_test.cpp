// Random operations, checked against a model that is only a list of bytes for each GL object.
#include "../support/test.hpp"

#include <glcuda/copy.hpp>

#include <cstring>
#include <memory>
#include <optional>
#include <random>

using namespace test;
using Registered = glcuda::RegisteredBuffer<unsigned>;

namespace {

struct Object {
    explicit Object(GLenum hint) : usage{hint} {}

    GLenum usage; ///< Each keeps its own, as the guide asks.
    Buffer buffer{16};
    Bytes expected = Bytes(16);
    bool deleted = false, mapped = false;

    /// Its last operations, for the message of a failure.
    void note(const std::string& operation) {
        history += " " + operation;
        if (history.size() > 800) history.erase(0, 400);
    }
    std::string history = std::to_string(usage) + ":";
};

struct Slot {
    Registered resource;
    std::shared_ptr<Object> object;
    unsigned number = 0;

    void note(const char* operation) const {
        if (object) object->note(operation + std::to_string(number));
    }
};

struct Open {
    glcuda::ScopedMapping<Registered[]> mapping;
    std::vector<std::shared_ptr<Object>> objects;
};

class World {
public:
    explicit World(unsigned seed)
        : switches_{seed % 2 == 0}, by_pointer_{seed % 4 >= 2}, random_{seed} {
        const GLenum usages[] = {GL_DYNAMIC_DRAW, GL_DYNAMIC_COPY, GL_STREAM_READ};
        for (auto& object : objects_) {
            object = std::make_shared<Object>(usages[random_() % 3]);
            object->buffer.assign(object->expected, object->usage);
        }
    }

    void step() {
        Slot& slot = pick(slots_);
        std::shared_ptr<Object>& object = pick(objects_);
        switch (random_() % 16) {
        case 15: use_by_gl(*object); break;
        case 14: write_by_pointer(object, slot); break;
        case 10: relabel(*object); break;
        case 11: switch_context(); break;
        case 12: step_beside_a_capture(); break;
        case 13: copy_with(slot); break;
        case 0:
        case 1: make_resource(slot, object, transports()[random_() % transports().size()]); break;
        case 2: std::swap(slot, pick(slots_)); break;
        case 3:
            slot.note("drop");
            if (random_() % 2 == 0) on_another_thread([&] { slot.resource = {}; });
            slot = {};
            break;
        case 4: respecify(*object); break;
        case 5:
            if (object->mapped || random_() % 3 != 0) break;
            object = remake(*object);
            break;
        case 6:
        case 7: map_some(); break;
        default: unmap_one();
        }
    }

    void unmap_one() {
        if (open_.empty()) return;
        std::swap(pick(open_), open_.back());
        const auto objects = open_.back().objects;
        if (random_() % 2 == 0) open_.back().mapping.unmap(other_.get());
        open_.pop_back();
        for (const auto& object : objects) {
            object->mapped = false;
            object->note("unmap,read");
            INFO(object->history);
            REQUIRE(read_buffer(object->buffer) == object->expected);
            ++checked;
        }
    }

    int checked = 0, refused = 0;

private:
    template <class List> typename List::reference pick(List& list) {
        return list[random_() % list.size()];
    }
    unsigned word() { return static_cast<unsigned>(random_()); }

    void make_resource(Slot& slot, const std::shared_ptr<Object>& object,
                       glcuda::Fallback fallback) {
        slot.note("drop");
        slot = {Registered{object->buffer, fallback}, object, ++resources_made_};
        slot.note(fallback == glcuda::Fallback::always ? "stage" : "register");
    }

    void relabel(Object& object) {
        const char* labels[] = {nullptr, "mesh", "particles"};
        const char* label = labels[random_() % 3];
        object.note(label != nullptr ? "label" : "unlabel");
        glObjectLabel(GL_BUFFER, object.buffer, -1, label);
    }

    /// Under the same name, and with no label.
    std::shared_ptr<Object> remake(Object& old) {
        glFinish();
        auto made = std::make_shared<Object>(old.usage);
        glDeleteBuffers(1, &made->buffer.name);
        glDeleteBuffers(1, &old.buffer.name);
        made->buffer.name = std::exchange(old.buffer.name, 0);
        old.deleted = true;
        made->buffer.assign(made->expected, made->usage);
        for (Slot& slot : slots_) // Before the new object can get a label, which would hide it.
            if (slot.object.get() == &old) settle(slot, made);
        return made;
    }

    /// A resource either refuses the object that now has its name or, if it cannot tell, takes it.
    static void settle(Slot& slot, const std::shared_ptr<Object>& twin) {
        try {
            slot.resource.map(stream()).unmap();
            slot.object = twin;
            slot.note("follow");
        } catch (const glcuda::Error& error) {
            REQUIRE(error.reason() == glcuda::Reason::object_deleted);
        }
        glObjectLabel(GL_BUFFER, twin->buffer, -1, nullptr);
    }

    void switch_context() {
        if (!switches_ || capturing_ || random_() % 8 != 0) return;
        glFinish();
        if (elsewhere_) elsewhere_.reset();
        else elsewhere_.emplace(OtherGL::shared);
    }

    void step_beside_a_capture() {
        if (std::exchange(capturing_, true)) return;
        std::optional<Capture> capture;
        on_another_thread([&] {
            ok(cuCtxSetCurrent(cuda_));
            capture.emplace(CU_STREAM_CAPTURE_MODE_RELAXED);
        });
        for (int i = 0; i < 3; ++i) step();
        REQUIRE(capture->replay());
        capturing_ = false;
    }

    void copy_with(Slot& slot) {
        if (!slot.object || slot.object->deleted || slot.object->mapped) return;
        Bytes& expected = slot.object->expected;
        expected = pattern(expected.size(), word());
        slot.note("copy,read");
        INFO(slot.object->history);
        write_device(source_.address, expected, stream());
        glcuda::copy(stream(),
                     glcuda::DeviceArray::linear(source_.as<unsigned>(), expected.size() / 4),
                     slot.resource);
        REQUIRE(read_buffer(slot.object->buffer) == expected);
    }

    void respecify(Object& object) {
        if (object.mapped) return;
        const std::size_t size = random_() % 2 == 0 ? object.expected.size() : 16 * (random_() % 4);
        object.note("data" + std::to_string(size));
        object.expected = pattern(size, word());
        object.buffer.assign(object.expected, object.usage);
    }

    void use_by_gl(Object& object) {
        if (object.mapped || object.expected.empty()) return;
        const bool reads = random_() % 2 == 0;
        object.note(reads ? "gl_reads" : "gl_writes");
        if (reads) return use_on_gpu(object.buffer);
        object.expected = pattern(object.expected.size(), word());
        write_buffer(object.buffer, object.expected);
    }

    /// While GL has the object mapped, a resource is made, and its others may be dropped.
    void write_by_pointer(const std::shared_ptr<Object>& object, Slot& slot) {
        Bytes& expected = object->expected;
        if (!by_pointer_ || object->mapped || expected.empty()) return;
        void* host = glMapNamedBuffer(object->buffer, GL_WRITE_ONLY);
        object->note("pointer");
        for (Slot& other : slots_) {
            if (other.object != object || random_() % 4 == 0) continue;
            other.note("drop");
            other = {};
        }
        make_resource(slot, object, transports()[0]);
        REQUIRE_THROWS_AS(static_cast<void>(slot.resource.map(stream())), glcuda::Error);
        expected = pattern(expected.size(), word());
        std::memcpy(host, expected.data(), expected.size());
        REQUIRE(glUnmapNamedBuffer(object->buffer) == GL_TRUE);
        glFinish(); // Or a later upload could overtake it, as the guide says.
    }

    void map_some() {
        std::vector<const Registered*> batch;
        std::vector<std::shared_ptr<Object>> objects;
        std::vector<const Slot*> chosen;
        bool possible = true;
        for (auto count = 1 + random_() % 3; count > 0; --count) {
            Slot& slot = pick(slots_);
            // One resource may be listed twice, but not two resources of one object.
            possible = possible && slot.object && !slot.object->deleted && !slot.object->mapped &&
                       std::count(objects.begin(), objects.end(), slot.object) ==
                           std::count(chosen.begin(), chosen.end(), &slot);
            batch.push_back(&slot.resource);
            chosen.push_back(&slot);
            objects.push_back(slot.object);
        }
        if (!possible) {
            ++refused;
            for (const Slot* slot : chosen) slot->note("refused");
            REQUIRE_THROWS_AS(static_cast<void>(glcuda::map(stream(), batch)), glcuda::Error);
            return;
        }
        const Open& open = open_.emplace_back(Open{glcuda::map(stream(), batch), objects});
        for (std::size_t i = 0; i < objects.size(); ++i) {
            chosen[i]->note("map");
            INFO(objects[i]->history);
            REQUIRE(read(open.mapping[i], stream()) == objects[i]->expected);
            const unsigned value = word();
            fill(open.mapping[i], value, stream());
            objects[i]->expected = filled(objects[i]->expected.size(), value);
            objects[i]->mapped = true;
        }
    }

    std::optional<OtherGL> elsewhere_;
    bool switches_, by_pointer_;
    bool capturing_ = false;
    unsigned resources_made_ = 0;
    CUcontext cuda_ = current_cuda_context();
    DeviceMemory source_{64};
    std::mt19937 random_;
    Stream other_;
    std::array<std::shared_ptr<Object>, 5> objects_;
    std::array<Slot, 6> slots_;
    std::vector<Open> open_;
};

} // namespace

TEST_SUITE_BEGIN("model");

TEST_CASE(
    "random storage, labels, pointers, deletions, contexts, captures and drops keep the data") {
    const unsigned first = setting("GLCUDA_SEED", 1),
                   count = setting("GLCUDA_SEEDS", on_real_driver() ? 64 : 8);
    for (unsigned seed = first; seed < first + count; ++seed) {
        CAPTURE(seed);
        World world{seed};
        const auto run = [&] {
            for (int i = 0; i < 2000; ++i) world.step();
        };
        CHECK_NOTHROW(run()); // So that the other seeds still run.
        CHECK(world.checked > 20);
        CHECK(world.refused > 20);
    }
    glcuda::collect();
}

TEST_SUITE_END();
