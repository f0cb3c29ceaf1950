# What the tests, examples and benchmarks share. A project that consumes glcuda never reads this.

set(GLCUDA_SANITIZE "" CACHE STRING "Passed to -fsanitize=; such a build has no kernels")
option(GLCUDA_ONLY_DEMO "Leave out all that ./dev demo does not run" OFF)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_SKIP_RPATH ON) # Or the test double would load in place of the real driver.
enable_testing()
enable_language(C)
set(OpenGL_GL_PREFERENCE GLVND)

if(GLCUDA_SANITIZE)
    add_compile_options(-fsanitize=${GLCUDA_SANITIZE} -fno-sanitize-recover=all -g1)
    add_link_options(-fsanitize=${GLCUDA_SANITIZE})
else()
    # Machine code for the oldest GPU that CUDA 13 knows, and PTX for all later ones.
    set(CMAKE_CUDA_ARCHITECTURES 75 CACHE STRING "")
    set(CMAKE_CUDA_STANDARD 17)
    enable_language(CUDA)
endif()

set(warnings -Wall -Wextra -Wconversion -Wshadow -Werror)
list(JOIN warnings "," host_warnings) # nvcc's own generated code fails -Wpedantic.
add_library(glcuda_warnings INTERFACE)
target_compile_options(glcuda_warnings INTERFACE
                       "$<$<COMPILE_LANGUAGE:CXX>:${warnings};-Wpedantic>"
                       "$<$<COMPILE_LANGUAGE:CUDA>:-Werror=all-warnings;-Xcompiler=${host_warnings}>")

find_program(GLCUDA_GLAD_PYTHON python3 HINTS /usr/bin REQUIRED DOC "A Python that has glad 2")
set(glad_dir ${PROJECT_BINARY_DIR}/glad)
set(glad_extensions GL_ARB_texture_float GL_EXT_texture_integer GL_EXT_texture_compression_s3tc)
list(JOIN glad_extensions "," glad_extensions)
add_custom_command(OUTPUT ${glad_dir}/src/gl.c ${glad_dir}/include/glad/gl.h
                   COMMAND ${GLCUDA_GLAD_PYTHON} -m glad --quiet --reproducible --out-path ${glad_dir}
                           --api gl:compatibility=4.6 --extensions ${glad_extensions} c)
add_library(glad STATIC ${glad_dir}/src/gl.c)
target_include_directories(glad SYSTEM PUBLIC ${glad_dir}/include)

set(run_on_driver ${PROJECT_BINARY_DIR}/tests/driver/run)

# A test of COMMAND..., on the real driver if there is one. Exit status 77 counts as skipped.
function(glcuda_add_test name)
    add_test(NAME ${name} COMMAND ${run_on_driver} ${ARGN})
    set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 600 ENVIRONMENT
                         "LSAN_OPTIONS=suppressions=${PROJECT_SOURCE_DIR}/tests/support/lsan.supp;TSAN_OPTIONS=halt_on_error=1:suppressions=${PROJECT_SOURCE_DIR}/tests/support/tsan.supp")
endfunction()
