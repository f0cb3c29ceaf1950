# The test double. Programs link against it for the symbols alone: `run` decides which driver loads.
add_library(test_double SHARED array.cpp captures.cpp context.cpp copies.cpp egl_vendor.cpp gl_buffers.cpp
            gl_memory.cpp graphics.cpp kernels.cpp memory.cpp mesa.cpp streams.cpp virtual_memory.cpp)
target_link_libraries(test_double PRIVATE glcuda::glcuda glcuda_warnings)
set_target_properties(test_double PROPERTIES OUTPUT_NAME cuda SOVERSION 1)
set_source_files_properties(kernels.cpp PROPERTIES COMPILE_OPTIONS -O1)

file(GENERATE OUTPUT egl_vendor.json CONTENT
     [=[{"file_format_version": "1.0.0", "ICD": {"library_path": "libcuda.so.1"}}]=])
configure_file(run run COPYONLY)
