find_path(GLCUDA_STB_DIR stb_image_write.h PATH_SUFFIXES stb REQUIRED)
file(CONFIGURE OUTPUT stb.c CONTENT "#define STB_IMAGE_WRITE_IMPLEMENTATION\n#include <stb_image_write.h>\n")
add_library(stb STATIC ${CMAKE_CURRENT_BINARY_DIR}/stb.c)
target_include_directories(stb SYSTEM PUBLIC ${GLCUDA_STB_DIR})

# The examples that make driver calls of their own link the test double, for its symbols.
function(glcuda_add_example source)
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE glcuda::compiled glad glcuda_warnings ${ARGN})
endfunction()

glcuda_add_example(no_kernels.cpp stb test_double)
if(GLCUDA_ONLY_DEMO)
    glcuda_add_example(attractor.cu stb)
    return()
endif()

find_package(glfw3 REQUIRED)
glcuda_add_example(window.cpp glfw test_double)
glcuda_add_test(example_no_kernels $<TARGET_FILE:no_kernels>)
set(on_a_display ${PROJECT_SOURCE_DIR}/tests/with-display)
glcuda_add_test(example_window ${on_a_display} $<TARGET_FILE:window> --check)
glcuda_add_test(example_window_gl33 env MESA_GL_VERSION_OVERRIDE=3.3
                MESA_EXTENSION_OVERRIDE=-GL_ARB_buffer_storage
                ${on_a_display} $<TARGET_FILE:window> --check)
# Closing the display unloads Mesa, whose own leaks then have no name to suppress them by.
set_tests_properties(example_window example_window_gl33 PROPERTIES RESOURCE_LOCK display
                     ENVIRONMENT ASAN_OPTIONS=detect_leaks=0)
if(NOT GLCUDA_SANITIZE)
    foreach(name attractor renderer_to_kernel simulation_to_viewer)
        glcuda_add_example(${name}.cu stb)
        glcuda_add_test(example_${name} $<TARGET_FILE:${name}>)
    endforeach()
    glcuda_add_example(path_tracer.cu glfw)
    glcuda_add_test(example_path_tracer ${on_a_display} $<TARGET_FILE:path_tracer> --check)
    set_tests_properties(example_path_tracer PROPERTIES RESOURCE_LOCK display)

    find_package(Qt6 QUIET COMPONENTS OpenGLWidgets)
    if(Qt6_FOUND)
        glcuda_add_example(qt_widget.cpp Qt6::OpenGLWidgets test_double)
        glcuda_add_test(example_qt_widget ${on_a_display} $<TARGET_FILE:qt_widget> --check)
        set_tests_properties(example_qt_widget PROPERTIES RUN_SERIAL TRUE)
    else()
        glcuda_add_test(example_qt_widget sh -c "echo Qt 6 is missing. && exit 77")
    endif()
endif()
