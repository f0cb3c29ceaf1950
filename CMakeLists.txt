cmake_minimum_required(VERSION 3.22)
project(glcuda VERSION 0.4.0 LANGUAGES NONE
        DESCRIPTION "Zero-copy sharing of buffers and images between CUDA and OpenGL")

# A project that consumes glcuda keeps its own languages, which may be CUDA alone.
if(PROJECT_IS_TOP_LEVEL)
    enable_language(CXX)
endif()

option(GLCUDA_DEVELOP "Build glcuda's own tests, examples and benchmarks" OFF)
option(GLCUDA_INSTALL "Install the headers and the CMake package" ${PROJECT_IS_TOP_LEVEL})

option(GLCUDA_NVTX "Build glcuda::compiled with NVTX ranges, which Nsight shows" OFF)

include(GNUInstallDirs)

add_library(glcuda INTERFACE)
add_library(glcuda::glcuda ALIAS glcuda)
target_compile_features(glcuda INTERFACE cxx_std_17)
set(glcuda_as_system "")
if(NOT PROJECT_IS_TOP_LEVEL)
    set(glcuda_as_system SYSTEM) # As when installed: out of reach of the consumer's warning flags.
endif()
target_include_directories(glcuda ${glcuda_as_system} INTERFACE
                           $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                           $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)

add_library(glcuda_egl INTERFACE)
add_library(glcuda::egl ALIAS glcuda_egl)
set_target_properties(glcuda_egl PROPERTIES EXPORT_NAME egl)
target_link_libraries(glcuda_egl INTERFACE glcuda)

add_library(glcuda_compiled INTERFACE)
add_library(glcuda::compiled ALIAS glcuda_compiled)
set_target_properties(glcuda_compiled PROPERTIES EXPORT_NAME compiled)
target_link_libraries(glcuda_compiled INTERFACE glcuda)

# The installed package finds these again, wherever it is used.
include(cmake/glcuda-dependencies.cmake)
if(glcuda_problem)
    message(FATAL_ERROR "${glcuda_problem}")
endif()
target_link_libraries(glcuda INTERFACE $<BUILD_INTERFACE:glcuda::system>)
target_link_libraries(glcuda_egl INTERFACE "$<BUILD_INTERFACE:${glcuda_egl_library}>")

if(GLCUDA_INSTALL)
    include(CMakePackageConfigHelpers)
    set(package_dir ${CMAKE_INSTALL_DATADIR}/cmake/glcuda)
    write_basic_package_version_file(glcuda-config-version.cmake COMPATIBILITY AnyNewerVersion
                                     ARCH_INDEPENDENT)
    install(DIRECTORY include/glcuda TYPE INCLUDE)
    install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR})
    install(TARGETS glcuda glcuda_egl glcuda_compiled EXPORT glcuda-targets)
    install(EXPORT glcuda-targets NAMESPACE glcuda:: DESTINATION ${package_dir})
    install(DIRECTORY cmake/compiled DESTINATION ${package_dir})
    install(FILES cmake/glcuda-config.cmake cmake/glcuda-dependencies.cmake cmake/glcuda-compiled.cmake
                  ${PROJECT_BINARY_DIR}/glcuda-config-version.cmake DESTINATION ${package_dir})
endif()

if(GLCUDA_DEVELOP AND PROJECT_IS_TOP_LEVEL)
    include(cmake/develop.cmake)
endif()

include(cmake/glcuda-compiled.cmake)
glcuda_link_implementation(glcuda_compiled)

if(GLCUDA_ONLY_DEMO)
    add_subdirectory(tests/driver)
    add_subdirectory(examples)
elseif(GLCUDA_DEVELOP AND PROJECT_IS_TOP_LEVEL)
    add_subdirectory(doctor)
    add_subdirectory(tests)
    add_subdirectory(examples)
endif()
