#include <glcuda/detail/diagnosis/diagnose_impl.hpp>
