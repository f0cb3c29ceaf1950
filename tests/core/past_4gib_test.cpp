// Objects of over 4 GiB. They are a suite of their own, since they take most of the time and
// memory.
#include "../support/test.hpp"

#include <glcuda/copy.hpp>

using namespace test;
using glcuda::RegisteredBuffer;
using glcuda::RegisteredImage;

TEST_SUITE_BEGIN("past_4gib");

GPU_TEST_CASE("layers past 4 GiB are the ones asked for") {
    GLuint name = 0;
    glCreateTextures(GL_TEXTURE_2D_ARRAY, 1, &name);
    glTextureStorage3D(name, 1, GL_R32UI, 2048, 2048, 260);
    glClearTexImage(name, 0, GL_RED_INTEGER, GL_UNSIGNED_INT, nullptr);
    const auto corner = [name](int layer) {
        unsigned found = 1;
        glGetTextureSubImage(name, 0, 2047, 2047, layer, 1, 1, 1, GL_RED_INTEGER, GL_UNSIGNED_INT,
                             4, &found);
        return found;
    };
    const DeviceMemory memory{std::size_t{260} << 24U};
    const auto all = glcuda::DeviceArray::interleaved(memory.as<unsigned>(), {2048, 2048, 260}, 1);
    const auto last_word = [&](std::size_t layer) {
        return memory.address + ((layer + 1) << 24U) - 4;
    };
    const auto check = [&](const auto& image, unsigned word) {
        for (const unsigned layer : {0U, 129U, 256U})
            fill_words(last_word(layer), 1, word + layer, stream());
        glcuda::copy(stream(), all, image);
        for (const unsigned layer : {0U, 129U, 256U})
            CHECK(corner(static_cast<int>(layer)) == word + layer);
        fill_words(last_word(256), 1, 0, stream());
        glcuda::copy(stream(), image, all);
        CHECK(first_word(read_device(last_word(256), 4, stream())) == word + 256);
    };
    check(glcuda::GLImage{name, GL_TEXTURE_2D_ARRAY}, 1000);
    if (const RegisteredImage<> registered{name, GL_TEXTURE_2D_ARRAY}) {
        check(registered, 2000);
        const auto mapping = registered.map(stream());
        CHECK_ERROR(out_of_range, ("4 GiB"), mapping.view().array(256));
    }
    glDeleteTextures(1, &name);
}

GPU_TEST_CASE("a buffer past 4 GiB that was filled by pointer loses no writes") {
    const std::size_t size = (std::size_t{1} << 32U) + 4096;
    const Buffer buffer{0};
    glNamedBufferData(buffer, size, nullptr, GL_DYNAMIC_DRAW);
    *static_cast<unsigned*>(glMapNamedBufferRange(buffer, 0, 4, GL_MAP_WRITE_BIT)) = 1;
    glUnmapNamedBuffer(buffer);
    use_on_gpu(buffer);
    const RegisteredBuffer<> registered{buffer};
    for (unsigned word = 1; word < 4; ++word) {
        if (const auto mapping = registered.map(stream())) {
            CHECK(first_word(read(mapping.view().subspan(0, 4), stream())) == word);
            for (const std::size_t at : {std::size_t{0}, size - 4})
                fill(mapping.view().subspan(at, 4), word + 1, stream());
        }
        unsigned last = 0;
        glGetNamedBufferSubData(buffer, size - 4, 4, &last);
        CHECK(last == word + 1);
    }
}

GPU_TEST_CASE("a buffer past 4 GiB is copied to its last word, by each transport") {
    constexpr std::size_t words = (std::size_t{1} << 30U) + 1024;
    const DeviceMemory memory{4 * words};
    const Buffer buffer{0};
    glNamedBufferData(buffer, 4 * words, nullptr, GL_DYNAMIC_COPY);
    unsigned word = 0;
    for (const auto fallback : transports()) {
        auto backwards = glcuda::DeviceArray::linear(memory.as<unsigned>() + words - 1, words);
        backwards.batch_stride = -4;
        fill_words(memory.address, 1, ++word, stream());
        glcuda::copy(stream(), backwards,
                     RegisteredBuffer<>{buffer, glcuda::Access::write_discard, fallback});
        // Reading the buffer itself back could make GL lose what is past 4 GiB, as the guide says.
        const Buffer last{4};
        glCopyNamedBufferSubData(buffer, last, 4 * words - 4, 0, 4);
        CHECK(first_word(read_buffer(last)) == word);
    }
}

TEST_SUITE_END();
