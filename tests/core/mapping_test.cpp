// Batches, ownership and contexts.
#include "../support/test.hpp"

#include <glcuda/mapping.hpp>

#include <list>
#include <memory>
#include <optional>

using namespace test;
using glcuda::RegisteredBuffer;
using glcuda::RegisteredImage;

// In per_thread_stream.cpp.
void fill_slowly_in_per_thread_null_stream(const RegisteredBuffer<>& buffer, unsigned word);

TEST_SUITE_BEGIN("mapping");

TEST_CASE("a run-time range gives a view of each resource, in order") {
    std::vector<Buffer> buffers;
    std::vector<RegisteredBuffer<unsigned>> registered;
    for (std::size_t i = 0; i < 40; ++i) registered.emplace_back(buffers.emplace_back(4 * (i + 1)));
    if (const auto mapping = glcuda::map(stream(), registered)) {
        REQUIRE(mapping.size() == 40);
        CHECK(mapping[7].size() == 8);
        CHECK_ERROR(out_of_range, ("40"), mapping[40]);
        for (const auto view : mapping) fill(view, static_cast<unsigned>(view.size()), stream());
    }
    for (unsigned i = 1; i <= 40; ++i)
        CHECK(read_buffer(buffers[i - 1]) == filled(std::size_t{4} * i, i));
}

TEST_CASE("a range may hold pointers, or nothing") {
    const Image image;
    const RegisteredImage<uchar4> registered{image, GL_TEXTURE_2D};
    std::list<const RegisteredImage<uchar4>*> pointers;
    auto none = glcuda::map(stream(), pointers);
    CHECK(none.empty());
    none.unmap();
    pointers.push_back(&registered);
    if (const auto mapping = glcuda::map(stream(), pointers)) CHECK(mapping[0].extent().width == 7);
    pointers.push_back(nullptr);
    const auto mapping = glcuda::map(stream(), pointers);
    CHECK(mapping[0].extent().width == 7);
    CHECK_ERROR(not_mapped, ("absent"), mapping[1].extent());
}

TEST_CASE("whatever points to a buffer maps it, and an absent buffer's view is empty") {
    using Numbers = RegisteredBuffer<unsigned>;
    const std::array buffers{Buffer{4}, Buffer{8}, Buffer{12}, Buffer{16}};
    const Numbers first{buffers[0]}, second{buffers[1]};
    const auto third = std::make_unique<Numbers>(buffers[2]);
    const std::optional<Numbers> fourth{buffers[3]}, absent;
    auto mapping = glcuda::map(stream(), absent, &first, std::cref(second), third, fourth,
                               std::shared_ptr<Numbers>{});
    const auto [none, a, b, c, d, null] = mapping.views();
    CHECK((none.empty() && null.empty()));
    for (const auto view : {a, b, c, d}) fill(view, static_cast<unsigned>(view.size()), stream());
    mapping.unmap();
    for (unsigned i = 1; i <= 4; ++i)
        CHECK(read_buffer(buffers[i - 1]) == filled(std::size_t{4} * i, i));
    const auto nothing = glcuda::map(stream(), absent);
    CHECK(nothing.view().empty());
}

TEST_CASE("both views of a resource that is listed twice are the same memory") {
    for (const auto fallback : transports()) {
        const Buffer buffer{16};
        const RegisteredBuffer<> twice{buffer, fallback};
        auto mapping = glcuda::map(stream(), twice, twice);
        const auto [first, second] = mapping.views();
        fill(first, 5, stream());
        CHECK(read(second, stream()) == filled(16, 5));
        mapping.unmap();
        CHECK_FALSE(twice.is_mapped());
        CHECK(read_buffer(buffer) == filled(16, 5));
    }
}

TEST_CASE("a view has as many whole elements as fit in the buffer") {
    const Buffer pooled{4096};
    const RegisteredBuffer<float3> points{pooled};
    if (const auto mapping = points.map(stream())) CHECK(mapping.view().size() == 341);
    pooled.assign(Bytes(11));
    if (const auto mapping = points.map(stream())) CHECK(mapping.view().empty());
}

TEST_CASE("a batch maps all or none") {
    const Buffer one{16}, two{16};
    const RegisteredBuffer<> first{one}, second{two};
    const auto held = second.map(stream());
    CHECK_ERROR(already_mapped, ("buffer " + std::to_string(two)),
                glcuda::map(stream(), first, second));
    CHECK_ERROR(already_mapped, ("another registration"),
                glcuda::map(stream(), first, RegisteredBuffer<>{one}));
    CHECK_ERROR(not_registered, (), glcuda::map(stream(), first, RegisteredBuffer<>{}));
    CHECK_FALSE(first.is_mapped());
    CHECK(second.is_mapped());
    CHECK(static_cast<bool>(first.map(stream())));
}

TEST_CASE("a resource may be moved or destroyed while it is mapped") {
    const Buffer buffer{16};
    RegisteredBuffer<> original{buffer};
    auto mapping = original.map(stream());
    {
        const RegisteredBuffer<> moved = std::move(original);
        CHECK(moved.is_mapped());
    }
    fill(mapping.view(), 3, stream());
    mapping.unmap();
    CHECK(read_buffer(buffer) == filled(16, 3));
}

TEST_CASE("assigning to a mapping ends the old one at once") {
    const Buffer one{16}, two{16};
    const RegisteredBuffer<> first{one}, second{two};
    auto mapping = first.map(stream());
    fill(mapping.view(), 4, stream());
    mapping = second.map(stream());
    CHECK(read_buffer(one) == filled(16, 4));
    CHECK_FALSE(first.is_mapped());
    CHECK(second.is_mapped());
}

TEST_CASE("an exception in the scope hands the memory back to GL") {
    const Buffer buffer{16};
    const RegisteredBuffer<> registered{buffer};
    const auto work = [&] {
        const auto mapping = registered.map(stream());
        fill(mapping.view(), 6, stream());
        throw std::logic_error{"in the scope"};
    };
    CHECK_THROWS_AS(work(), std::logic_error);
    CHECK(read_buffer(buffer) == filled(16, 6));
}

TEST_CASE("a mapping that has ended, and its image views, refuse to be used") {
    const Image image;
    const RegisteredImage<uchar4> registered{image, GL_TEXTURE_2D};
    auto mapping = registered.map(stream());
    const auto view = mapping.view();
    mapping.unmap();
    CHECK_FALSE(static_cast<bool>(mapping));
    CHECK_ERROR(not_mapped, (), mapping.view());
    CHECK_ERROR(not_mapped, (), mapping.unmap());
    const auto next = registered.map(stream());
    CHECK_ERROR(not_mapped, ("texture"), view.surface());
}

TEST_CASE("unregister leaves the GL object, and refuses while mapped") {
    const Buffer buffer{pattern(16, 1)};
    RegisteredBuffer<> registered{buffer};
    if (const auto mapping = registered.map(stream()))
        CHECK_ERROR(already_mapped, (), registered.unregister());
    registered.unregister();
    registered.unregister();
    CHECK_FALSE(static_cast<bool>(registered));
    CHECK_ERROR(not_registered, (), registered.map(stream()));
    CHECK(read_buffer(buffer) == pattern(16, 1));
}

TEST_CASE("surface and texture objects are reused, one for each sampler") {
    const Image image;
    const RegisteredImage<uchar4> registered{image, GL_TEXTURE_2D};
    glcuda::Sampler smooth;
    smooth.filter = glcuda::Filter::linear;
    smooth.read_as_float = true;
    const auto objects = [&] {
        const auto mapping = registered.map(stream());
        const auto view = mapping.view();
        return std::vector{view.surface(), view.texture(), view.texture(smooth)};
    };
    const auto first = objects();
    CHECK(first[1] != first[2]);
    CHECK(objects() == first);
}

TEST_CASE("the null stream is the caller's own, legacy or per-thread") {
    const Buffer buffer{16};
    const RegisteredBuffer<> registered{buffer};
    if (const auto mapping = registered.map(nullptr)) {
        stall(nullptr);
        fill(mapping.view(), 8, nullptr);
    }
    CHECK(read_buffer(buffer) == filled(16, 8));
    fill_slowly_in_per_thread_null_stream(registered, 9);
    CHECK(read_buffer(buffer) == filled(16, 9));
    CHECK(glcuda::Stream{nullptr}.get() == CU_STREAM_LEGACY);
}

TEST_CASE("with no CUDA context current, a resource uses the primary one and leaves none") {
    const Buffer buffer{16};
    std::optional<RegisteredBuffer<>> registered;
    {
        const NoCudaContext none;
        registered.emplace(buffer);
        static_cast<void>(registered->map(nullptr));
        CHECK(current_cuda_context() == nullptr);
    }
    if (const auto mapping = registered->map(stream())) fill(mapping.view(), 1, stream());
    CHECK(read_buffer(buffer) == filled(16, 1));
}

TEST_CASE("a resource works in a context that the caller made") {
    const Buffer buffer{16}, other{16};
    const RegisteredBuffer<> in_primary{other};
    const OwnContext own;
    const Stream own_stream;
    const RegisteredBuffer<> registered{buffer};
    if (const auto mapping = registered.map(own_stream.get()))
        fill(mapping.view(), 2, own_stream.get());
    CHECK(read_buffer(buffer) == filled(16, 2));
    CHECK_ERROR(wrong_cuda_context, ("separate calls"),
                glcuda::map(own_stream.get(), registered, in_primary));
    CHECK_ERROR(wrong_cuda_context, ("stream"), in_primary.map(own_stream.get()));
    CHECK(static_cast<bool>(in_primary.map(nullptr)));
    CHECK(current_cuda_context() == own.context);
}

TEST_CASE("Context makes the primary context current until it is destroyed") {
    CUcontext primary = current_cuda_context();
    const OwnContext own;
    {
        const glcuda::Context context;
        CHECK(context.get() == primary);
        CHECK(current_cuda_context() == primary);
    }
    CHECK(current_cuda_context() == own.context);
}

TEST_CASE("HeadlessContext takes a CUDA device, and refuses one that is not there") {
    CHECK_ERROR(no_device, ("99"), glcuda::HeadlessContext{99});
    {
        const glcuda::HeadlessContext chosen{0};
        CHECK(glcuda::Context{}.device() == 0);
    }
    gl_context().make_current();
    on_another_thread([] { CHECK_ERROR(gl_failure, ("release()"), gl_context().make_current()); });
}

TEST_CASE("ranges and single resources are mapped together, each with its own views") {
    for (const auto fallback : transports()) {
        const std::array buffers{Buffer{16}, Buffer{32}, Buffer{8}, Buffer{4}};
        const Image image;
        std::vector<glcuda::RegisteredBuffer<unsigned>> meshes, none;
        for (std::size_t i = 0; i < 2; ++i) meshes.emplace_back(buffers[i], fallback);
        const glcuda::RegisteredImage<> texels{image, GL_TEXTURE_2D, fallback};
        const glcuda::RegisteredBuffer<> counts{buffers[2], fallback}, last{buffers[3], fallback};
        auto mapping = glcuda::map(stream(), meshes, texels, none, counts, std::array{&last});
        const auto [mesh_views, image_view, no_views, count_view, last_views] = mapping.views();
        REQUIRE(mesh_views.size() == 2);
        CHECK(no_views.empty());
        for (const auto view : mesh_views) fill(view, static_cast<unsigned>(view.size()), stream());
        write_array(image_view.array(), pattern(140, 1), stream());
        fill(count_view, 2, stream());
        fill(last_views[0], 1, stream());
        mapping.unmap();
        for (const Buffer& buffer : buffers) {
            const Bytes bytes = read_buffer(buffer);
            CHECK(bytes == filled(bytes.size(), static_cast<unsigned>(bytes.size() / 4)));
        }
        CHECK(image.read() == pattern(140, 1));
        CHECK_ERROR(not_mapped, (), mapping.views());
    }
}

TEST_CASE("a span is seen as another type if its size and address suit that") {
    const Buffer buffer{48};
    const glcuda::RegisteredBuffer<> registered{buffer, transports()[0]};
    if (const auto mapping = registered.map(stream())) {
        const auto bytes = mapping.view();
        CHECK(bytes.as<const float4>().size() == 3);
        fill(bytes.subspan(16).as<unsigned>().subspan(1, 1), 9, stream());
        CHECK_ERROR(wrong_type, ("44 bytes", "16-byte"), bytes.subspan(0, 44).as<float4>());
        CHECK_ERROR(wrong_type, ("aligned to 16"), bytes.subspan(4, 32).as<float4>());
    }
    CHECK(read_buffer(buffer)[20] == 9);
}

TEST_CASE("a mapping by raw calls can be nested inside one of glcuda's") {
    const Buffer ported{16}, not_ported{16};
    const glcuda::RegisteredBuffer<> registered{ported};
    CUgraphicsResource raw = nullptr;
    ok(cuGraphicsGLRegisterBuffer(&raw, not_ported, 0));
    if (const auto mapping = registered.map(stream())) {
        CUdeviceptr address = 0;
        std::size_t size = 0;
        ok(cuGraphicsMapResources(1, &raw, stream()));
        ok(cuGraphicsResourceGetMappedPointer(&address, &size, raw));
        fill(mapping.view(), 1, stream());
        fill_words(address, 4, 2, stream());
        ok(cuGraphicsUnmapResources(1, &raw, stream()));
    }
    CHECK(read_buffer(ported) == filled(16, 1));
    CHECK(read_buffer(not_ported) == filled(16, 2));
    ok(cuGraphicsUnregisterResource(raw));
}

TEST_SUITE_END();
