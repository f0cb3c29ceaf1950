#include <glcuda/detail/core/context_impl.hpp>
#include <glcuda/detail/core/handle_impl.hpp>
#include <glcuda/detail/core/image_view_impl.hpp>
#include <glcuda/detail/core/mapping_impl.hpp>
