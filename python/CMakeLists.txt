# Built by pip, through pyproject.toml. The C++ project does not know of it.
cmake_minimum_required(VERSION 3.22)
project(glcuda_python LANGUAGES CXX)

find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
execute_process(COMMAND ${Python_EXECUTABLE} -c "import sys; print(*sys.path, sep=';', end='')"
                OUTPUT_VARIABLE package_dirs)
find_package(nanobind CONFIG REQUIRED PATHS ${package_dirs})

# Both headers come from wheels. Without build isolation, the frameworks' copies of dlpack.h serve.
find_path(GLCUDA_CUDA_INCLUDE_DIR cuda.h PATHS ${package_dirs} PATH_SUFFIXES nvidia/cu13/include NO_DEFAULT_PATH)
find_path(GLCUDA_DLPACK_INCLUDE_DIR dlpack.h PATHS ${package_dirs} NO_DEFAULT_PATH REQUIRED
          PATH_SUFFIXES tvm_ffi/include/dlpack cupy/_core/include/cupy/_dlpack cuda/core/cu13/_include
          DOC "The folder that holds dlpack.h, of DLPack 1.0 or later")

set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
add_subdirectory(.. glcuda)
add_subdirectory(../doctor doctor EXCLUDE_FROM_ALL)

# A wheel for the stable ABI leaves what depends on Python's version to the package nanobind-backend.
set(stable_abi "")
if(SKBUILD_SABI_COMPONENT)
    set(stable_abi BACKEND_MODULE nanobind_backend)
endif()
nanobind_add_module(_core NOMINSIZE NB_SUPPRESS_WARNINGS ${stable_abi} src/arguments.cpp src/arrays.cpp
                    src/copy.cpp src/errors.cpp src/host_arrays.cpp src/loans.cpp src/mappings.cpp
                    src/module.cpp src/queue.cpp src/resources.cpp src/snapshot_memory.cpp
                    src/streams.cpp src/view.cpp)
target_include_directories(_core SYSTEM PRIVATE ${GLCUDA_DLPACK_INCLUDE_DIR})
target_link_libraries(_core PRIVATE glcuda::compiled glcuda_self_test)
install(TARGETS _core LIBRARY DESTINATION glcuda)

nanobind_add_stub(stub MODULE _core OUTPUT _core.pyi PYTHON_PATH $<TARGET_FILE_DIR:_core> DEPENDS _core
                  PATTERN_FILE ${CMAKE_CURRENT_SOURCE_DIR}/src/stub-patterns.txt)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/_core.pyi DESTINATION glcuda)
