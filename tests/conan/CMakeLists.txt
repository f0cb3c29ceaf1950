cmake_minimum_required(VERSION 3.22)
project(consumer LANGUAGES CXX)

find_package(glcuda REQUIRED)
add_executable(app ../package/main.cpp)
target_link_libraries(app PRIVATE glcuda::glcuda glcuda::egl)
add_executable(compiled_app ../package/main.cpp)
target_link_libraries(compiled_app PRIVATE glcuda::compiled)
