# A project for releases 0.1.0 and 0.2.0: their targets, options and variables. `check` builds it elsewhere.
cmake_minimum_required(VERSION 3.22)
project(released LANGUAGES CXX)

set(GLCUDA_INSTALL ON)
set(GLCUDA_DEVELOP OFF)
add_subdirectory(${GLCUDA_SOURCE} glcuda)
if(NOT EXISTS ${GLCUDA_CUDA_INCLUDE_DIR}/cuda.h)
    message(FATAL_ERROR "GLCUDA_CUDA_INCLUDE_DIR no longer names the folder of cuda.h")
endif()

add_executable(program names.cpp names_0_2.cpp program.cpp)
target_link_libraries(program PRIVATE glcuda::glcuda glcuda::egl)
