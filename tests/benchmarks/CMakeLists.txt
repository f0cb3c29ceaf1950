find_package(benchmark REQUIRED)
add_executable(glcuda_benchmarks compare.cpp engine_bench.cpp habits_bench.cpp image_bench.cpp kernels.cu
               mapping_bench.cpp queue_bench.cpp)
target_compile_options(glcuda_benchmarks PRIVATE -O2)
target_link_libraries(glcuda_benchmarks PRIVATE test_helpers benchmark::benchmark)
