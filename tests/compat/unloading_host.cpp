// unloading_host PLUGIN
// Checks that the plug-in unloads, as an engine's hot reload needs it to.
#include <dlfcn.h>

#include <iostream>

int main(int argc, char** argv) {
    void* plugin = argc == 2 ? dlopen(argv[1], RTLD_NOW) : nullptr;
    if (plugin == nullptr) return 1;
    float data[3] = {};
    if (reinterpret_cast<std::size_t (*)(float*, std::size_t)>(dlsym(plugin, "work"))(data, 3) != 2)
        return 2;
    dlclose(plugin);
    if (dlopen(argv[1], RTLD_NOW | RTLD_NOLOAD) == nullptr) return 0;
    std::cout << "The plug-in is still loaded.\n";
    return 3;
}
