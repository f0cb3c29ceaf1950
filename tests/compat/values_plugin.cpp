// A plug-in that uses glcuda's values, and has not yet called the driver.
#include <glcuda/mapping.hpp>

extern "C" std::size_t work(float* data, std::size_t size) {
    return glcuda::MappedSpan<float>{data, size}.subspan(1).size();
}
