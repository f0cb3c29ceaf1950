#include <glcuda/detail/fallback/fallback_impl.hpp>
