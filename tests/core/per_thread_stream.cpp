// What `nvcc --default-stream per-thread` defines, in one file of a program that otherwise lacks
// it.
#define CUDA_API_PER_THREAD_DEFAULT_STREAM
#include "../support/test.hpp"

#include <glcuda/mapping.hpp>

void fill_slowly_in_per_thread_null_stream(const glcuda::RegisteredBuffer<>& buffer,
                                           unsigned word) {
    CHECK(glcuda::Stream{nullptr}.get() == CU_STREAM_PER_THREAD);
    const auto mapping = buffer.map(nullptr);
    test::stall(CU_STREAM_PER_THREAD);
    test::fill_words(mapping.view().device_ptr(), mapping.view().size() / 4, word,
                     CU_STREAM_PER_THREAD);
}
