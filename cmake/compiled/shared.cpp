#include <glcuda/detail/shared/allocator_impl.hpp>
#include <glcuda/detail/shared/handle_impl.hpp>
