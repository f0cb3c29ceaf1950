target_link_libraries(glcuda_implementation PRIVATE glcuda_warnings)
set_target_properties(glcuda_implementation PROPERTIES EXPORT_COMPILE_COMMANDS ON)
if(NOT GLCUDA_SANITIZE)
    target_compile_options(glcuda_implementation PRIVATE -O2) # The benchmarks link it too.
endif()

add_subdirectory(driver)
find_package(doctest REQUIRED)

add_library(test_helpers STATIC support/device.cpp support/gl_objects.cpp support/reference.cpp)
target_link_libraries(test_helpers PUBLIC glcuda::egl glad test_double glcuda_warnings)

# Every *_test.cpp and *_test.cu is built, and every suite in them becomes a test.
file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */*_test.cpp */*_test.cu)
if(GLCUDA_SANITIZE STREQUAL "thread")
    list(FILTER sources INCLUDE REGEX "queue|threads")
else()
    list(APPEND sources core/per_thread_stream.cpp)
endif()
if(GLCUDA_SANITIZE)
    list(FILTER sources EXCLUDE REGEX "\\.cu$")
endif()
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${sources})
set(suites "")
foreach(source IN LISTS sources)
    file(READ ${source} text)
    string(REGEX MATCHALL "(TEST_SUITE|TEST_SUITE_BEGIN|test_suite)\\(\"[a-z_0-9]+" found "${text}")
    list(TRANSFORM found REPLACE ".*\"" "")
    list(APPEND suites ${found})
endforeach()
list(REMOVE_DUPLICATES suites)

add_executable(glcuda_tests support/main.cpp ${sources})
target_link_libraries(glcuda_tests PRIVATE glcuda::compiled test_helpers doctest::doctest)
list(JOIN suites "," known_suites)
glcuda_add_test(every_test_is_in_a_suite $<TARGET_FILE:glcuda_tests> --count --test-suite-exclude=${known_suites})
set_tests_properties(every_test_is_in_a_suite PROPERTIES SKIP_RETURN_CODE 255 PASS_REGULAR_EXPRESSION "filters: 0\n")
list(REMOVE_ITEM suites double) # It runs on the test double even where there is a GPU.

# Most of a test file's cost is its headers, so several are compiled as one, each in a namespace.
set_target_properties(glcuda_tests PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 10 UNITY_BUILD_UNIQUE_ID TEST_FILE
                      UNITY_BUILD_CODE_BEFORE_INCLUDE "#include \"${CMAKE_CURRENT_SOURCE_DIR}/support/all_headers.hpp\"\nnamespace TEST_FILE {"
                      UNITY_BUILD_CODE_AFTER_INCLUDE "}")
set_source_files_properties(support/main.cpp copy/property_test.cpp dlpack/dlpack_test.cpp
                            core/mapping_test.cpp core/per_thread_stream.cpp core/sequences_test.cpp
                            system/kernel_test.cu system/soak_test.cu PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
if(NOT GLCUDA_SANITIZE)
    set_source_files_properties(copy/property_test.cpp  PROPERTIES COMPILE_OPTIONS -O1)
    target_compile_options(glcuda_tests PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:--extended-lambda>)
    add_executable(header_only_tests support/main.cpp core/mapping_test.cpp core/per_thread_stream.cpp)
    target_link_libraries(header_only_tests PRIVATE test_helpers doctest::doctest)
    glcuda_add_test(header_only $<TARGET_FILE:header_only_tests>)
    add_subdirectory(benchmarks)
    add_subdirectory(compat)
    add_subdirectory(docs)
    glcuda_add_test(structure ${CMAKE_CURRENT_SOURCE_DIR}/structure ${CMAKE_CXX_COMPILER} ${GLCUDA_CUDA_INCLUDE_DIR})
    foreach(way find_package add_subdirectory FetchContent_Declare)
        glcuda_add_test(consumer_${way} ${CMAKE_CURRENT_SOURCE_DIR}/package/check ${way})
    endforeach()
endif()
foreach(suite IN LISTS suites)
    glcuda_add_test(${suite} $<TARGET_FILE:glcuda_tests> --test-suite=${suite})
endforeach()
if(NOT GLCUDA_SANITIZE) # They watch the whole device's free memory.
    set_tests_properties(shared soak PROPERTIES RUN_SERIAL TRUE)
endif()
if(NOT GLCUDA_SANITIZE STREQUAL "thread")
    glcuda_add_test(double --double $<TARGET_FILE:glcuda_tests> --test-suite=double)
endif()

add_executable(tests_without_gl system/values.cpp system/without_gl.cpp)
target_link_libraries(tests_without_gl PRIVATE glcuda::compiled test_helpers doctest::doctest)
math(EXPR version "${PROJECT_VERSION_MAJOR} * 10000 + ${PROJECT_VERSION_MINOR} * 100 + ${PROJECT_VERSION_PATCH}")
target_compile_definitions(tests_without_gl PRIVATE PROJECT_VERSION=${version})
glcuda_add_test(without_gl env __EGL_VENDOR_LIBRARY_FILENAMES=/dev/null $<TARGET_FILE:tests_without_gl>)

add_executable(scenarios system/scenarios.cpp)
target_link_libraries(scenarios PRIVATE glcuda::egl glad glcuda_warnings)
foreach(scenario static_after_main local_static_after_main after_gl_context save_at_exit)
    glcuda_add_test(${scenario} $<TARGET_FILE:scenarios> ${scenario})
endforeach()
add_library(neighbours_log SHARED system/neighbours_log.cpp)
target_link_libraries(neighbours_log PRIVATE glcuda_warnings)
foreach(scenario fork exit_with_threads exit_with_strangers_context exit_with_idle_thread busy_pool_at_exit)
    glcuda_add_test(${scenario} ${CMAKE_CURRENT_SOURCE_DIR}/system/whole-exit $<TARGET_FILE:scenarios>
                    ${scenario} $<TARGET_FILE:neighbours_log>)
endforeach()
glcuda_add_test(switches env GLCUDA_DISABLE_WORKAROUNDS=whole_cube,sytem,system_heap $<TARGET_FILE:scenarios> switches)
glcuda_add_test(no_device env CUDA_VISIBLE_DEVICES= $<TARGET_FILE:scenarios> no_device)
glcuda_add_test(driver_too_old --double env GLCUDA_DOUBLE_VERSION=11040 $<TARGET_FILE:scenarios> driver_too_old)

add_executable(hard_times system/hard_times.cpp)
target_link_libraries(hard_times PRIVATE glcuda::compiled test_helpers)
foreach(situation terminated_display full_device green_context)
    glcuda_add_test(${situation} $<TARGET_FILE:hard_times> ${situation})
endforeach()
# eglTerminate unloads Mesa, whose own leaks then have no name to suppress them by.
set_tests_properties(terminated_display PROPERTIES ENVIRONMENT ASAN_OPTIONS=detect_leaks=0)
if(NOT GLCUDA_SANITIZE) # UBSan needs descriptors of its own.
    glcuda_add_test(no_descriptors $<TARGET_FILE:hard_times> no_descriptors)
endif()
glcuda_add_test(threaded_gl env __GL_THREADED_OPTIMIZATIONS=1 $<TARGET_FILE:hard_times> threaded_gl)
set_tests_properties(full_device PROPERTIES RUN_SERIAL TRUE)

glcuda_add_test(doctor_fails_without_gpu --double $<TARGET_FILE:doctor>)
set_tests_properties(doctor_fails_without_gpu PROPERTIES WILL_FAIL TRUE)

# Without the workarounds, the double's faults reach the data.
glcuda_add_test(self_test_reports_wrong_data --double sh -c
                "page=$(GLCUDA_DISABLE_WORKAROUNDS=all $<TARGET_FILE:doctor> --self-test) && exit 1 || echo $page | grep -q 'wrong data'")

# A libcuda.so.1 with nothing in it stands for a machine without the driver.
file(CONFIGURE OUTPUT empty.c CONTENT "int nothing;\n")
add_library(no_driver SHARED ${CMAKE_CURRENT_BINARY_DIR}/empty.c)
set_target_properties(no_driver PROPERTIES OUTPUT_NAME cuda SOVERSION 1
                      LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/no_driver)
glcuda_add_test(no_driver --double env -u __EGL_VENDOR_LIBRARY_FILENAMES
                LD_LIBRARY_PATH=$<TARGET_FILE_DIR:no_driver> $<TARGET_FILE:scenarios> no_driver)
