#include <glcuda/detail/queue/handles_impl.hpp>
