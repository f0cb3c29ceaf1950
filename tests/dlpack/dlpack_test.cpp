#include "../support/test.hpp"

#include <glcuda/copy.hpp>
#include <glcuda/dlpack.hpp>

#include <dlpack/dlpack.h>

#ifndef DLPACK_MAJOR_VERSION // Debian's dlpack.h may predate 1.0.
struct DLManagedTensorVersioned {
    struct {
        std::uint32_t major, minor;
    } version;
    void* manager_ctx;
    void (*deleter)(DLManagedTensorVersioned*);
    std::uint64_t flags;
    DLTensor dl_tensor;
};
#endif

using namespace test;
using glcuda::RegisteredBuffer;
using glcuda::SharedBuffer;
using glcuda::to_dlpack;
using Sizes = std::vector<std::int64_t>;

namespace {

template <class Managed> auto own(Managed* managed) {
    return std::unique_ptr<Managed, void (*)(Managed*)>{managed, managed->deleter};
}

Sizes shape_of(const DLTensor& tensor) { return {tensor.shape, tensor.shape + tensor.ndim}; }
CUdeviceptr address_of(const DLTensor& tensor) {
    return reinterpret_cast<CUdeviceptr>(tensor.data);
}

} // namespace

TEST_SUITE_BEGIN("dlpack");

TEST_CASE("a mapped buffer is exported with its type, shape and read-only flag") {
    const Buffer buffer{pattern(48, 1)};
    const RegisteredBuffer<const float4> registered{buffer};
    CHECK_ERROR(not_mapped, (), to_dlpack(registered));
    const auto mapping = registered.map(stream());
    const auto managed = own(to_dlpack(registered));
    const DLTensor& tensor = managed->dl_tensor;
    CHECK(managed->flags == 1);
    CHECK(tensor.device.device_type == kDLCUDA);
    CHECK((tensor.dtype.code == kDLFloat && tensor.dtype.bits == 32 && tensor.dtype.lanes == 1));
    CHECK(shape_of(tensor) == Sizes{3, 4});
    CHECK(Sizes(tensor.strides, tensor.strides + 2) == Sizes{4, 1});
    CHECK(read_device(address_of(tensor), 48, stream()) == pattern(48, 1));
    CHECK_ERROR(wrong_access, ("1.0"), to_dlpack<DLManagedTensor>(registered));
}

TEST_CASE("a layout is checked against the buffer") {
    const SharedBuffer<short> shared{12};
    CHECK(shape_of(own(to_dlpack<DLManagedTensor>(shared, {{2, -1}}))->dl_tensor) == Sizes{2, 6});
    const auto part = own(to_dlpack(shared, {{2, 2}, {3, 1}, kDLUInt, 32, 4}));
    CHECK(address_of(part->dl_tensor) == shared.device_ptr() + 4);
    CHECK_ERROR(out_of_range, ("(2, 2)", "20 bytes"),
                to_dlpack(shared, {{2, 2}, {4, 1}, kDLUInt, 32, 4}));
    CHECK_ERROR(out_of_range, ("(13)", "24 bytes"), to_dlpack(shared, {{13}}));
    CHECK_ERROR(out_of_range, (), to_dlpack(shared, {{INT64_MAX, INT64_MAX}}));
    CHECK_ERROR(wrong_type, ("divide"), to_dlpack(shared, {{5, -1}}));
}

TEST_CASE("a tensor's memory outlives its mapping, its resource and GL's storage") {
    const Buffer buffer{4096};
    RegisteredBuffer<> registered{buffer};
    auto mapping = registered.map(stream());
    const auto first = own(to_dlpack(registered));
    mapping.unmap();
    buffer.assign(Bytes(8192));
    buffer.assign(Bytes(4096));
    static_cast<void>(registered.map(stream()));
    buffer.assign(Bytes(64));
    static_cast<void>(registered.map(stream()));
    registered.unregister();
    auto second = own(to_dlpack(SharedBuffer<>{4096}));
    for (const DLTensor& tensor : {first->dl_tensor, second->dl_tensor}) {
        write_device(address_of(tensor), pattern(4096, 2), stream());
        CHECK(read_device(address_of(tensor), 4096, stream()) == pattern(4096, 2));
    }
    on_another_thread([&] { second.reset(); });
    CHECK(glcuda::collect() == 1);
}

TEST_CASE("a buffer for reading back can be orphaned while a tensor is held") {
    for (const auto workarounds : {glcuda::Workarounds::all, glcuda::Workarounds::costless}) {
        const Buffer buffer{4};
        buffer.assign(Bytes(16), GL_STREAM_READ);
        const RegisteredBuffer<> registered{buffer, workarounds};
        std::vector<decltype(own(to_dlpack(registered)))> tensors;
        for (unsigned frame = 0; frame < 4; ++frame) {
            use_on_gpu(buffer);
            buffer.assign(pattern(16, frame), GL_STREAM_READ);
            const auto mapping = registered.map(stream());
            CHECK(read(mapping.view(), stream()) == pattern(16, frame));
            tensors.push_back(own(to_dlpack(registered)));
        }
        GLint usage = 0;
        glGetNamedBufferParameteriv(buffer, GL_BUFFER_USAGE, &usage);
        CHECK(usage == GL_STREAM_READ);
    }
}

TEST_CASE("a buffer can be mapped after its new storage was read back, while a tensor is held") {
    const Buffer buffer{16};
    const RegisteredBuffer<> registered{buffer};
    auto mapping = registered.map(stream());
    fill(mapping.view(), 1, stream());
    const auto held = own(to_dlpack(registered));
    mapping.unmap();
    glNamedBufferData(buffer, 16, nullptr, GL_DYNAMIC_DRAW);
    read_buffer(buffer);
    mapping = registered.map(stream());
    fill(mapping.view(), 2, stream());
    mapping.unmap();
    CHECK(read_buffer(buffer) == filled(16, 2));
}

TEST_CASE("a context can end with a buffer in glMapBuffer, after a tensor was made of it") {
    const OtherGL context;
    GLuint buffer = 0; // It goes with the context.
    glCreateBuffers(1, &buffer);
    glNamedBufferData(buffer, 64, nullptr, GL_DYNAMIC_DRAW);
    RegisteredBuffer<> registered{buffer};
    if (const auto mapping = registered.map(stream())) {
        fill(mapping.view(), 2, stream());
        own(to_dlpack(registered));
    }
    registered.unregister();
    CHECK(*static_cast<unsigned*>(glMapNamedBuffer(buffer, GL_READ_ONLY)) == 2);
}

TEST_CASE("a tensor is the source of a copy, with its axes named") {
    const SharedBuffer<unsigned char> shared{6};
    write_device(shared.device_ptr(), {1, 2, 3, 4, 5, 6}, stream());
    const auto managed = own(to_dlpack(shared, {{3, 1, 2}}));
    const Image image{rgba8, {GL_TEXTURE_2D, 2, 1}};
    glcuda::copy(stream(), glcuda::to_device_array(*managed, "CHW"),
                 glcuda::GLImage{image, GL_TEXTURE_2D});
    CHECK(image.read() == Bytes{1, 3, 5, 255, 2, 4, 6, 255});

    CHECK(glcuda::to_device_array(managed->dl_tensor).extent == glcuda::Extent{1, 3});
    CHECK_ERROR(invalid_argument, ("(3, 1, 2)", "HW"), glcuda::to_device_array(*managed, "HW"));
    CHECK_ERROR(invalid_argument, ("HHW"), glcuda::to_device_array(*managed, "HHW"));
    managed->flags = 1;
    CHECK(glcuda::to_device_array(*managed).read_only);
    managed->dl_tensor.dtype = {kDLComplex, 64, 1};
    CHECK_ERROR(wrong_type, ("64"), glcuda::to_device_array(*managed));
    managed->dl_tensor.device.device_type = kDLCPU;
    CHECK_ERROR(invalid_argument, ("host"), glcuda::to_device_array(*managed));
}

TEST_CASE("an adopted tensor is deleted with its buffer, and a refused one is left alone") {
    const SharedBuffer<float> memory{64};
    static int deletions = 0;
    std::int64_t shape[] = {8, 8}, strides[] = {1, 8};
    DLManagedTensor tensor{{memory.data(), {kDLCUDA, 0}, 2, {kDLFloat, 32, 1}, shape, strides, 0},
                           nullptr,
                           [](DLManagedTensor*) { ++deletions; }};
    CHECK_ERROR(not_shareable, ("contiguous"), glcuda::adopt_dlpack<float>(&tensor));
    std::swap(strides[0], strides[1]);
    {
        const auto adopted = glcuda::adopt_dlpack<float>(&tensor);
        if (const auto mapping = memory.map(stream())) fill(memory, 5, stream());
        CHECK(read_buffer(adopted.gl_handle()) == filled(256, 5));
        CHECK(deletions == 0);
    }
    CHECK(deletions == 1);
}

TEST_SUITE_END();
