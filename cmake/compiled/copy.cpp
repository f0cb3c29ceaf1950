#include <glcuda/detail/copy/copy_impl.hpp>
#include <glcuda/detail/copy/gl_image_impl.hpp>
