// Raw driver calls, with the same expectations of the test double and of the real driver.
#include "../support/test.hpp"

using namespace test;

namespace {

class Raw {
public:
    explicit Raw(GLuint buffer, unsigned flags = 0) {
        ok(cuGraphicsGLRegisterBuffer(&handle, buffer, flags));
    }
    Raw(const Image& image, GLenum target) {
        ok(cuGraphicsGLRegisterImage(&handle, image, target, 0));
    }
    Raw(const Raw&) = delete;
    ~Raw() { CHECK(cuGraphicsUnregisterResource(handle) == CUDA_SUCCESS); }

    CUresult map(CUstream in = stream()) { return cuGraphicsMapResources(1, &handle, in); }
    CUresult unmap() { return cuGraphicsUnmapResources(1, &handle, stream()); }

    [[nodiscard]] CUdeviceptr device_ptr() const { return span().first; }
    [[nodiscard]] std::size_t size_bytes() const { return span().second; }

    [[nodiscard]] CUDA_ARRAY3D_DESCRIPTOR level(unsigned number) const {
        CUarray array = nullptr;
        CUDA_ARRAY3D_DESCRIPTOR desc{};
        if (cuGraphicsSubResourceGetMappedArray(&array, handle, 0, number) == CUDA_SUCCESS)
            ok(cuArray3DGetDescriptor(&desc, array));
        return desc;
    }

    CUgraphicsResource handle = nullptr;

private:
    [[nodiscard]] std::pair<CUdeviceptr, std::size_t> span() const {
        std::pair<CUdeviceptr, std::size_t> found;
        ok(cuGraphicsResourceGetMappedPointer(&found.first, &found.second, handle));
        return found;
    }
};

struct Mapped {
    explicit Mapped(Raw& resource) : raw{resource} { ok(raw.map()); }
    Mapped(const Mapped&) = delete;
    ~Mapped() { CHECK(raw.unmap() == CUDA_SUCCESS); }
    Raw& raw;
};

CUresult try_buffer(GLuint name) {
    CUgraphicsResource handle = nullptr;
    return cuGraphicsGLRegisterBuffer(&handle, name, 0);
}

CUresult try_image(GLuint name, GLenum target, unsigned flags = 0) {
    CUgraphicsResource handle = nullptr;
    return cuGraphicsGLRegisterImage(&handle, name, target, flags);
}

} // namespace

TEST_SUITE_BEGIN("conformance");

TEST_CASE("bytes cross both ways") {
    const Buffer buffer{pattern(64, 1)};
    Raw raw{buffer};
    {
        const Mapped mapped{raw};
        CHECK(read(raw, stream()) == pattern(64, 1));
        fill(raw, 7, stream());
    }
    CHECK(read_buffer(buffer) == filled(64, 7));
}

TEST_CASE("a resized buffer maps at its old size") {
    const Buffer buffer{4096};
    Raw raw{buffer};
    buffer.assign(Bytes(64));
    const Mapped mapped{raw};
    CHECK(raw.size_bytes() == 4096);
}

TEST_CASE("a registration follows new storage of the same size") {
    const Buffer buffer{64};
    Raw raw{buffer};
    buffer.assign(pattern(64, 2));
    const Mapped mapped{raw};
    CHECK(read(raw, stream()) == pattern(64, 2));
}

TEST_CASE("GL refuses to resize a registered texture, but not a renderbuffer") {
    for (const GLenum target : {GLenum{GL_TEXTURE_2D}, GLenum{GL_RENDERBUFFER}}) {
        Image image{rgba8, {target, 8, 8}};
        Raw raw{image, target};
        image.allocate({target, 16, 16});
        CHECK(glGetError() == (target == GL_TEXTURE_2D ? GL_INVALID_OPERATION : GL_NO_ERROR));
        const Mapped mapped{raw};
        CHECK(raw.level(0).Width == 8);
    }
}

TEST_CASE("a deleted object, or an unrelated context, goes unnoticed") {
    Buffer buffer{64};
    Raw raw{buffer};
    {
        const OtherGL unrelated;
        const Mapped mapped{raw};
    }
    glDeleteBuffers(1, &buffer.name);
    const Mapped mapped{raw};
    CHECK(raw.size_bytes() == 64);
}

// The driver's state is undefined after this case and the one without a GL context, so each has a
// suite, and with it a process, of its own.
TEST_CASE("RGB8 has four channels, and a wrong target or level is accepted" *
          doctest::test_suite("conformance_past_the_end")) {
    const OtherGL core;
    const Image rgb{{GL_RGB8, GL_RGBA, GL_UNSIGNED_BYTE, 4, 1}};
    Raw as_3d{rgb, GL_TEXTURE_3D};
    const Mapped first{as_3d};
    CHECK(as_3d.level(0).NumChannels == 4);

    Image immutable{rgba8, {GL_TEXTURE_2D, 0, 0}};
    glTexStorage2D(GL_TEXTURE_2D, 3, GL_RGBA8, 64, 32);
    Raw levels{immutable, GL_TEXTURE_2D};
    const Mapped second{levels};
    CHECK(levels.level(3).Width == 8);
}

TEST_CASE("levels keep GL's numbers when the base level is raised") {
    const Image image{rgba8, {GL_TEXTURE_2D, 8, 8, 1, 4}};
    glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_BASE_LEVEL, 1);
    Raw raw{image, GL_TEXTURE_2D};
    const Mapped mapped{raw};
    CHECK(raw.level(0).Width == 0);
    CHECK(raw.level(1).Width == 4);
}

TEST_CASE("two registrations of a buffer can both be mapped") {
    const Buffer buffer{64};
    Raw first{buffer}, second{buffer};
    const Mapped one{first}, two{second};
    CHECK(second.size_bytes() == 64);
}

TEST_CASE("bad objects get misleading errors") {
    CHECK(try_buffer(0) == CUDA_ERROR_INVALID_VALUE);
    CHECK(try_buffer(987654) == CUDA_ERROR_INVALID_HANDLE);
    CHECK(try_buffer(Buffer{0}) == CUDA_ERROR_OUT_OF_MEMORY);
    CHECK(try_image(Image{rgba8, {GL_TEXTURE_2D, 0, 0}}, GL_TEXTURE_2D) ==
          CUDA_ERROR_INVALID_VALUE);
    CHECK(try_image(Image{{GL_RGB16F, GL_RGB, GL_FLOAT, 3, 4}}, GL_TEXTURE_2D) ==
          CUDA_ERROR_INVALID_VALUE);
    CHECK(try_image(Image{rgba8, {GL_TEXTURE_3D, 4, 4, 4}}, GL_TEXTURE_3D,
                    CU_GRAPHICS_REGISTER_FLAGS_TEXTURE_GATHER) == CUDA_ERROR_INVALID_VALUE);
}

TEST_CASE("bad batches are refused whole") {
    const Buffer one{64}, two{64};
    Raw first{one}, second{two};
    CUgraphicsResource batch[] = {first.handle, second.handle, second.handle};
    CHECK(cuGraphicsMapResources(0, batch, stream()) == CUDA_ERROR_INVALID_VALUE);
    CHECK(cuGraphicsMapResources(3, batch, stream()) == CUDA_ERROR_ALREADY_MAPPED);
    const Mapped mapped{first};
    CHECK(first.map() == CUDA_ERROR_ALREADY_MAPPED);
}

TEST_CASE("without a GL context, nothing can be registered, mapped or unmapped" *
          doctest::test_suite("conformance_without_gl")) {
    const Buffer buffer{64}, other{64};
    Raw unmapped{buffer};
    CUgraphicsResource mapped = nullptr;
    ok(cuGraphicsGLRegisterBuffer(&mapped, other, 0));
    ok(cuGraphicsMapResources(1, &mapped, stream()));
    {
        const NoGL none;
        CHECK(try_buffer(buffer) == CUDA_ERROR_INVALID_VALUE);
        CHECK(unmapped.map() == CUDA_ERROR_INVALID_GRAPHICS_CONTEXT);
        CHECK(cuGraphicsUnmapResources(1, &mapped, stream()) ==
              CUDA_ERROR_INVALID_GRAPHICS_CONTEXT);
    }
    // That failure leaves it stuck.
    CHECK(cuGraphicsUnmapResources(1, &mapped, stream()) != CUDA_SUCCESS);
    unmapped.unmap();
    cuGraphicsUnregisterResource(mapped);
}

TEST_CASE("another CUDA context cannot map") {
    const Buffer buffer{64};
    Raw raw{buffer};
    const OwnContext other;
    CHECK(raw.map(nullptr) == CUDA_ERROR_INVALID_HANDLE);
}

TEST_CASE("mapping ruins a capture") {
    const Buffer buffer{64};
    Raw raw{buffer};
    const Stream captured;
    ok(cuStreamBeginCapture(captured.get(), CU_STREAM_CAPTURE_MODE_GLOBAL));
    CHECK(raw.map(captured.get()) == CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    CUgraph graph = nullptr;
    CHECK(cuStreamEndCapture(captured.get(), &graph) == CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
}

// The control for the ordering tests: the same work, with the hand-over in the wrong stream.
TEST_CASE("GL does not wait for work in a stream that was not handed over") {
    const Buffer buffer{filled(64, 1)};
    Raw raw{buffer};
    const Stream other;
    {
        const Mapped mapped{raw};
        stall(other.get(), 300'000);
        fill(raw, 2, other.get());
    }
    CHECK(read_buffer(buffer) == filled(64, 1));
    ok(cuStreamSynchronize(other.get()));
}

TEST_SUITE_END();
