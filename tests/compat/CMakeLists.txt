find_package(OpenGL REQUIRED)
find_package(GLEW REQUIRED)
find_library(GLCUDA_EPOXY_LIBRARY epoxy REQUIRED)

# A program of two files, which include a neighbour's header before glcuda's and after them.
function(glcuda_add_neighbour name header)
    add_library(before_${name} OBJECT neighbour.cpp)
    add_executable(beside_${name} neighbour.cpp)
    target_compile_definitions(before_${name} PRIVATE GLCUDA_FIRST)
    target_link_libraries(beside_${name} PRIVATE before_${name})
    foreach(target before_${name} beside_${name})
        target_compile_definitions(${target} PRIVATE NEIGHBOUR=<${header}>)
        target_link_libraries(${target} PRIVATE glcuda::egl glcuda_warnings ${ARGN})
    endforeach()
    glcuda_add_test(beside_${name} $<TARGET_FILE:beside_${name}>)
endfunction()

glcuda_add_neighbour(glad glad/gl.h glad)
glcuda_add_neighbour(glew GL/glew.h GLEW::GLEW OpenGL::OpenGL)
glcuda_add_neighbour(epoxy epoxy/gl.h ${GLCUDA_EPOXY_LIBRARY})
glcuda_add_neighbour(cudaGL cudaGL.h OpenGL::OpenGL)
glcuda_add_neighbour(cuda_gl_interop cuda_gl_interop.h OpenGL::OpenGL)
glcuda_add_neighbour(x11 GL/glx.h OpenGL::OpenGL)

foreach(name maker user)
    add_library(hidden_${name} SHARED hidden_${name}.cpp)
    target_link_libraries(hidden_${name} PRIVATE glcuda::egl glcuda_warnings)
    set_target_properties(hidden_${name} PROPERTIES CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON
                          LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
endforeach()
add_executable(hidden_visibility hidden_main.cpp)
target_link_libraries(hidden_visibility PRIVATE hidden_maker hidden_user glcuda::egl glcuda_warnings)
glcuda_add_test(hidden_visibility $<TARGET_FILE:hidden_visibility>)
set_tests_properties(hidden_visibility PROPERTIES ENVIRONMENT_MODIFICATION
                     LD_LIBRARY_PATH=path_list_prepend:${CMAKE_RUNTIME_OUTPUT_DIRECTORY})

# The headers again, under another version number.
file(GLOB_RECURSE headers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/include/*.hpp)
add_custom_command(OUTPUT other/glcuda/detail/core/config.hpp DEPENDS ${headers} VERBATIM
                   COMMAND ${CMAKE_COMMAND} -E copy_directory ${PROJECT_SOURCE_DIR}/include other
                   COMMAND sed -Ei "s/v[0-9]+_[0-9]+_[0-9]+/v0_99_99/; s/(define GLCUDA_VERSION) .*/\\1 9999/"
                           other/glcuda/detail/core/config.hpp)
add_library(plugin MODULE plugin.cpp)
add_library(other_plugin MODULE plugin.cpp ${CMAKE_CURRENT_BINARY_DIR}/other/glcuda/detail/core/config.hpp)
target_include_directories(other_plugin BEFORE PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/other)
target_link_libraries(plugin PRIVATE glcuda::glcuda glcuda_warnings)
target_link_libraries(other_plugin PRIVATE glcuda::system)
foreach(exports 0 1)
    add_executable(host_${exports} host.cpp)
    target_link_libraries(host_${exports} PRIVATE glcuda::glcuda glcuda_warnings)
    target_compile_definitions(host_${exports} PRIVATE EXPORTS=${exports})
    set_target_properties(host_${exports} PROPERTIES ENABLE_EXPORTS ${exports})
    glcuda_add_test(plugins_${exports} $<TARGET_FILE:host_${exports}> $<TARGET_FILE:plugin> $<TARGET_FILE:other_plugin>)
endforeach()

add_library(values_plugin MODULE values_plugin.cpp)
target_link_libraries(values_plugin PRIVATE glcuda::glcuda glcuda_warnings)
add_executable(unloading_host unloading_host.cpp)
target_link_libraries(unloading_host PRIVATE glcuda::system glcuda_warnings)
glcuda_add_test(plugin_unloads $<TARGET_FILE:unloading_host> $<TARGET_FILE:values_plugin>)

# One program, with files of both modes.
add_library(header_only_maker OBJECT hidden_maker.cpp)
target_link_libraries(header_only_maker PRIVATE glcuda::glcuda glcuda_warnings)
add_executable(mixed_modes hidden_main.cpp hidden_user.cpp $<TARGET_OBJECTS:header_only_maker>)
target_link_libraries(mixed_modes PRIVATE glcuda::compiled glcuda_warnings)
glcuda_add_test(mixed_modes $<TARGET_FILE:mixed_modes>)

add_executable(no_exceptions no_exceptions.cpp)
target_compile_options(no_exceptions PRIVATE -fno-exceptions -fno-rtti)
target_link_libraries(no_exceptions PRIVATE glcuda::compiled glad glcuda_warnings)
glcuda_add_test(no_exceptions $<TARGET_FILE:no_exceptions>)
foreach(failure map subspan)
    glcuda_add_test(no_exceptions_failed_${failure} $<TARGET_FILE:no_exceptions> ${failure})
endforeach()

glcuda_add_test(must_not_compile ${CMAKE_CURRENT_SOURCE_DIR}/must-not-compile ${CMAKE_CXX_COMPILER} ${GLCUDA_CUDA_INCLUDE_DIR})

if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    glcuda_add_test(callers_stay_optimised ${CMAKE_CURRENT_SOURCE_DIR}/stays-optimised ${CMAKE_CXX_COMPILER} ${GLCUDA_CUDA_INCLUDE_DIR})
endif()

add_library(mapping_plugin MODULE ../benchmarks/four_types.cpp)
target_link_libraries(mapping_plugin PRIVATE glcuda::compiled)
target_compile_options(mapping_plugin PRIVATE -O2)
set_target_properties(mapping_plugin PROPERTIES CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON EXPORT_COMPILE_COMMANDS OFF)
glcuda_add_test(plugin_takes_only_the_core ${CMAKE_CURRENT_SOURCE_DIR}/only-the-core $<TARGET_FILE:mapping_plugin>)
