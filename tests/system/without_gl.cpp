// The CUDA layer, in a process that never has a GL context.
#include "../support/device.hpp"

#include <doctest/doctest.h>

#include <glcuda/allocator.hpp>
#include <glcuda/copy.hpp>
#include <glcuda/detail/core/stream_set.hpp>

using namespace test;

TEST_CASE("shareable memory is aligned, distinct and writable") {
    const OwnContext context;
    std::vector<CUdeviceptr> blocks;
    for (const std::size_t size : {4U, 1000U, 3U << 20U, 4U}) {
        blocks.push_back(reinterpret_cast<CUdeviceptr>(glcuda::allocate_shareable(size)));
        CHECK(blocks.back() % 512 == 0);
        fill_words(blocks.back(), size / 4, static_cast<unsigned>(blocks.size()), nullptr);
    }
    for (std::size_t i = 0; i < blocks.size(); ++i) {
        CHECK(first_word(read_device(blocks[i], 4, nullptr)) == i + 1);
        glcuda::free_shareable(reinterpret_cast<void*>(blocks[i]));
    }
}

TEST_CASE("a copy to a span gathers by a kernel") {
    const OwnContext context;
    const DeviceMemory from{6}, to{6};
    write_device(from.address, {1, 2, 3, 4, 5, 6}, nullptr);
    glcuda::copy(nullptr, glcuda::DeviceArray::planar(from.as<char>(), {3}, 2),
                 glcuda::MappedSpan<char>{to.as<char>(), 6});
    CHECK(read_device(to.address, 6, nullptr) == Bytes{1, 4, 2, 5, 3, 6});
}

TEST_CASE("a stream that joins again follows the work since") {
    const OwnContext context;
    const Stream main, side;
    const DeviceMemory memory{4};
    const auto cuda = glcuda::detail::CudaContext::current({});
    const glcuda::detail::ContextScope scope{*cuda, {}};
    glcuda::detail::StreamSet streams{cuda, main.get()};
    for (const unsigned word : {1U, 2U}) {
        stall(main.get());
        fill_words(memory.address, 1, word, main.get());
        streams.join(side.get(), scope, {});
        CHECK(first_word(read_device(memory.address, 4, side.get())) == word);
    }
}
