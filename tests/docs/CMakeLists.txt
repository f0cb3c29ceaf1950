# Compiles each C++ block of the manual, as the body of a function that sees given.cuh.
file(GLOB pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/docs/*.md)
add_custom_command(OUTPUT snippets.cu DEPENDS ${pages} extract.awk VERBATIM
                   COMMAND awk -f ${CMAKE_CURRENT_SOURCE_DIR}/extract.awk ${pages} > snippets.cu)
add_library(doc_snippets OBJECT ${CMAKE_CURRENT_BINARY_DIR}/snippets.cu)
target_include_directories(doc_snippets PRIVATE .)
target_link_libraries(doc_snippets PRIVATE glcuda::compiled glad glcuda_warnings)

# The guide's whole program is built and run.
add_custom_command(OUTPUT first_program.cu DEPENDS ${PROJECT_SOURCE_DIR}/docs/guide.md VERBATIM
                   COMMAND awk "/^```/ { inside = /cu$/; next } inside" ${PROJECT_SOURCE_DIR}/docs/guide.md > first_program.cu)
add_executable(first_program ${CMAKE_CURRENT_BINARY_DIR}/first_program.cu)
target_link_libraries(first_program PRIVATE glcuda::compiled glad glcuda_warnings)
glcuda_add_test(first_program sh -c "[ -z $GLCUDA_TEST_DOUBLE ] || exit 77 && $<TARGET_FILE:first_program>")
