# Makes `interface` link the back end, compiled once. The consumer's own compiler builds it, with
# the consumer's flags, and only if something links it.
function(glcuda_link_implementation interface)
    if(NOT CMAKE_CXX_COMPILER_LOADED AND NOT CMAKE_CUDA_COMPILER_LOADED)
        return()
    endif()
    if(NOT TARGET glcuda_implementation)
        set(source ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/glcuda-implementation.cpp)
        if(NOT CMAKE_CXX_COMPILER_LOADED)
            set_source_files_properties(${source} PROPERTIES LANGUAGE CUDA)
        endif()
        add_library(glcuda_implementation STATIC EXCLUDE_FROM_ALL ${source})
        target_link_libraries(glcuda_implementation PRIVATE glcuda::glcuda)
        set_target_properties(glcuda_implementation PROPERTIES POSITION_INDEPENDENT_CODE ON
                              EXPORT_COMPILE_COMMANDS OFF)
        # The back end uses exceptions inside itself, even in a program that turns them off.
        target_compile_options(glcuda_implementation PRIVATE
                               $<$<COMPILE_LANGUAGE:CXX>:$<IF:$<BOOL:${MSVC}>,/EHsc,-fexceptions>>)
        if(GLCUDA_NVTX)
            target_compile_definitions(glcuda_implementation PRIVATE GLCUDA_NVTX)
        endif()
    endif()
    target_compile_definitions(${interface} INTERFACE GLCUDA_SEPARATE_COMPILATION)
    target_link_libraries(${interface} INTERFACE $<BUILD_INTERFACE:glcuda_implementation>)
endfunction()
