# A project that consumes glcuda. `check` copies it elsewhere, beside a recipe from the README.
cmake_minimum_required(VERSION 3.22)
project(consumer LANGUAGES CXX)
enable_testing()

add_executable(app main.cpp)
include(recipe.cmake)
target_link_libraries(app PRIVATE glcuda::egl)

add_executable(compiled_app EXCLUDE_FROM_ALL main.cpp)
target_link_libraries(compiled_app PRIVATE glcuda::compiled)
set_target_properties(compiled_app PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
