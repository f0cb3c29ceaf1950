#pragma once

#ifndef _WIN32
#include <dlfcn.h>
#endif

#include <map>
#include <set>
#include <string>

namespace test_double {

/// What tests can set and see in the test double. The real driver has nothing like it.
struct Control {
    static constexpr int foreign_gl = -1, hidden_gpu = -2;

    int gl_device = 0;              ///< The device that GL is said to run on, or one of the above.
    const char* renderer = nullptr; ///< Replaces GL_RENDERER.
    bool exports_memory = true;     ///< False stands for WSL2 or a virtual GPU.
    std::set<std::size_t> tiles_differ; ///< The texel sizes that GL lays out otherwise than CUDA.
    std::map<std::string, int, std::less<>> refusals; ///< Driver calls, and the error of each.
    bool gl_refuses_imports = false;
    bool gl_context_lost = false;
    int reported_scale = 1; ///< GL says that textures are so many times as wide and high.
    long fail_in = -1;      ///< Lets this many calls through, then fails one.
    std::string failed_call;
    std::map<std::string, long, std::less<>> calls;
    long live = 0; ///< Objects not yet freed, and references to primary contexts.
    long gl_memory_objects = 0;
    long mapped = 0;         ///< Graphics resources.
    bool was_marked = false; ///< Whether the last buffer to be mapped had GL's mark.
};

#ifndef _WIN32
/// Null on the real driver.
inline Control* control() {
    void* library = dlopen("libcuda.so.1", RTLD_LAZY);
    void* function = library != nullptr ? dlsym(library, "glcuda_test_double") : nullptr;
    return function != nullptr ? reinterpret_cast<Control* (*)()>(function)() : nullptr;
}

#endif

} // namespace test_double
