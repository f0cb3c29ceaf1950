#include <glcuda/detail/headless/context_impl.hpp>
