// A plug-in. It is built against this version of glcuda, and against a copy of another number.
#include <glcuda/egl.hpp>
#include <glcuda/shared_buffer.hpp>

#include <thread>

/// Leaves a resource for the next user of the context to release.
extern "C" int work() try {
    glcuda::SharedBuffer<> buffer{64};
    buffer.map(nullptr).unmap();
    std::thread{[&] { buffer = {}; }}.join();
    return GLCUDA_VERSION;
} catch (const glcuda::Error& error) {
    std::puts(error.what());
    return 0;
}

extern "C" std::size_t collect() { return glcuda::collect(); }
