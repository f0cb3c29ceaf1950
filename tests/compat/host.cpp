// host PLUGIN PLUGIN_OF_ANOTHER_VERSION
#include <glcuda/diagnose.hpp>
#include <glcuda/egl.hpp>

#include <dlfcn.h>

#include <iostream>

namespace {

template <class Result> Result call(void* plugin, const char* name) {
    return reinterpret_cast<Result (*)()>(dlsym(plugin, name))();
}

void require(bool fact, const char* what) {
    if (!fact) throw std::runtime_error{what};
}

} // namespace

int main(int argc, char** argv) try {
    require(argc == 3, "give two plug-ins");
    const glcuda::HeadlessContext context;
    void* same = dlopen(argv[1], RTLD_NOW | RTLD_GLOBAL);
    void* other = dlopen(argv[2], RTLD_NOW | RTLD_GLOBAL);
    require(same != nullptr && other != nullptr, "a plug-in did not load");
    require(call<int>(same, "work") == GLCUDA_VERSION, "the first plug-in failed");
    require(call<int>(other, "work") == 9999, "the plug-in of another version failed");
    require(call<std::size_t>(other, "collect") == 1, "two versions share their state");
    if (!EXPORTS) require(call<std::size_t>(same, "collect") == 1, "the plug-in lost its resource");
    dlclose(same);
    dlclose(other);
    require(glcuda::collect() == EXPORTS, "the host shares state only if it exports its symbols");
    require(glcuda::diagnose().verdict == glcuda::Diagnosis::Verdict::zero_copy,
            "unloading broke the host");
    return 0;
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
