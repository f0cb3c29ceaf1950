# The self-test, which the doctor program and the Python module both hold.
add_library(glcuda_self_test STATIC checks.cpp gl_context.cpp parts.cpp raw.cpp self_test.cpp
            reproductions/buffers.cpp reproductions/images.cpp reproductions/imports.cpp
            reproductions/process.cpp)
target_link_libraries(glcuda_self_test PUBLIC glcuda::compiled $<TARGET_NAME_IF_EXISTS:glcuda_warnings>
                      $<$<PLATFORM_ID:Windows>:opengl32 gdi32 user32>)

target_include_directories(glcuda_self_test INTERFACE .)

add_executable(doctor main.cpp)
target_link_libraries(doctor PRIVATE glcuda_self_test)
