// Where shared resources lie in memory.
#include "../support/test.hpp"

#include <glcuda/allocator.hpp>
#include <glcuda/copy.hpp>
#include <glcuda/shared_image.hpp>

#include <deque>
#include <map>
#include <random>
#include <set>

using namespace test;

TEST_SUITE_BEGIN("shared_data");

TEST_CASE(
    "small shared buffers that come and go hold at most four times their live bytes, or 8 MiB") {
    const OtherGL only_context;
    std::mt19937 random{1};
    std::vector<glcuda::SharedBuffer<>> kept;
    std::deque<glcuda::SharedBuffer<>> passing;
    for (int i = 0; i < 1500; ++i) {
        passing.emplace_back(std::size_t{300} << random() % 11, transports()[0]);
        if (i % 50 == 0) kept.push_back(std::move(passing.back()));
        if (passing.size() > 8) passing.pop_front();
    }
    std::set<CUdeviceptr> chunks;
    std::size_t live = 0;
    for (const auto& buffer : kept) {
        CUdeviceptr start = 0;
        ok(cuPointerGetAttribute(&start, CU_POINTER_ATTRIBUTE_MAPPING_BASE_ADDR,
                                 buffer.device_ptr()));
        chunks.insert(start);
        live += buffer.size();
    }
    CHECK((chunks.size() << 21U) <= std::max(4 * live, std::size_t{8} << 20U));
}

TEST_CASE("blocks of any sizes never overlap, and are aligned to their size") {
    std::mt19937 random{2};
    std::map<unsigned char*, std::size_t> blocks;
    for (int i = 0; i < 1500; ++i) {
        const std::size_t size = 1 + random() % (std::size_t{256} << random() % 13);
        const auto block =
            blocks.emplace(static_cast<unsigned char*>(glcuda::allocate_shareable(size)), size)
                .first;
        REQUIRE(block->second == size);
        if (block != blocks.begin())
            REQUIRE(std::prev(block)->first + std::prev(block)->second <= block->first);
        if (std::next(block) != blocks.end())
            REQUIRE(block->first + size <= std::next(block)->first);
        if (on_real_driver() && size > 4096)
            REQUIRE(reinterpret_cast<std::uintptr_t>(block->first) % 8192 == 0);
        if (blocks.size() < 60) continue;
        const auto dropped =
            std::next(blocks.begin(), static_cast<std::ptrdiff_t>(random() % blocks.size()));
        glcuda::free_shareable(dropped->first);
        blocks.erase(dropped);
    }
    for (const auto& block : blocks) glcuda::free_shareable(block.first);
}

TEST_CASE("a place that another GL context may still use is not given out again at once") {
    const glcuda::SharedBuffer<> neighbour{4096, transports()[0]};
    const OtherGL loader{OtherGL::shared};
    const CUdeviceptr dropped = glcuda::SharedBuffer<>{4096, transports()[0]}.device_ptr();
    const glcuda::SharedBuffer<> next{4096, transports()[0]};
    CHECK((next.device_ptr() != dropped || next.transport() != glcuda::Transport::shared));
}

TEST_CASE("one layer's array of a mipmapped shared image is that layer, at every height") {
    for (unsigned height = 1; height <= 180; ++height) {
        CAPTURE(height);
        const glcuda::SharedImage<unsigned> image{
            {17, height, 3}, GL_R32UI, {GL_TEXTURE_2D_ARRAY, 0}, transports()[0]};
        const std::size_t bytes = std::size_t{4} * 17 * height;
        if (const auto mapping = image.map(stream()))
            for (unsigned layer = 0; layer < 3; ++layer)
                write_array(mapping.view().array(layer), pattern(bytes, layer), stream());
        Bytes expected;
        for (unsigned layer = 0; layer < 3; ++layer)
            for (const unsigned char byte : pattern(bytes, layer)) expected.push_back(byte);
        REQUIRE(read_texture(image.gl_handle(), r32ui, 3 * bytes, GL_TEXTURE_2D_ARRAY) == expected);
    }
}

TEST_SUITE_END();
