#include <glcuda/implementation.hpp>
