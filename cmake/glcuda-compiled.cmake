# Makes `interface` link the back end, compiled once. The consumer's own compiler builds it, with
# the consumer's flags, and only if something links it.
function(glcuda_link_implementation interface)
    if(NOT CMAKE_CXX_COMPILER_LOADED AND NOT CMAKE_CUDA_COMPILER_LOADED)
        return()
    endif()
    if(NOT TARGET glcuda_implementation)
        # Each feature is an object of its own, so that a linker leaves out those that are not used.
        file(GLOB sources ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/compiled/*.cpp)
        if(NOT CMAKE_CXX_COMPILER_LOADED)
            set_source_files_properties(${sources} PROPERTIES LANGUAGE CUDA)
        endif()
        add_library(glcuda_implementation STATIC EXCLUDE_FROM_ALL ${sources})
        target_link_libraries(glcuda_implementation PRIVATE glcuda::glcuda)
        set_target_properties(glcuda_implementation PROPERTIES POSITION_INDEPENDENT_CODE ON
                              CXX_VISIBILITY_PRESET hidden CUDA_VISIBILITY_PRESET hidden
                              VISIBILITY_INLINES_HIDDEN ON EXPORT_COMPILE_COMMANDS OFF)
        # The back end uses exceptions inside itself, even in a program that turns them off.
        target_compile_options(glcuda_implementation PRIVATE
                               $<$<COMPILE_LANGUAGE:CXX>:$<IF:$<BOOL:${MSVC}>,/EHsc,-fexceptions>>)
        target_compile_definitions(glcuda_implementation PRIVATE GLCUDA_SEPARATE_COMPILATION)
        if(GLCUDA_NVTX)
            target_compile_definitions(glcuda_implementation PRIVATE GLCUDA_NVTX)
        endif()
    endif()
    target_compile_definitions(${interface} INTERFACE GLCUDA_SEPARATE_COMPILATION)
    target_link_libraries(${interface} INTERFACE $<BUILD_INTERFACE:glcuda_implementation>)
endfunction()
