// While GL holds imported memory, NVIDIA's exit handlers do harm in two cases. In a forked child
// they destroy the parent's objects, and they crash if another thread has an EGL context current.
// No handler can be skipped by itself. So in those cases alone, glcuda runs the destructors and
// exit handlers of every other module, and then ends the process with the program's status.
#pragma once

#include <glcuda/detail/core/window_system.hpp>
#include <glcuda/detail/core/workarounds.hpp>
#include <glcuda/detail/shared/other_threads.hpp>

#include <cstdio>

GLCUDA_BEGIN_DETAIL

#ifdef __GLIBC__
// The C++ ABI's own names. The first runs the static destructors and exit handlers of one module.
void run_static_destructors(void* module) __asm__("__cxa_finalize");
extern void* this_module __asm__("__dso_handle") __attribute__((visibility("hidden")));

/// The start of <link.h>'s `link_map`. That header would bring hundreds of macros with it.
struct LoadedModule {
    struct DynamicEntry {
        std::int64_t tag;
        std::uintptr_t value;
    };

    std::uintptr_t base;
    const char* path;
    const DynamicEntry* dynamic;
    const LoadedModule* next;

    [[nodiscard]] bool is_driver() const noexcept {
        const char* slash = std::strrchr(path, '/');
        const char* file = slash != nullptr ? slash + 1 : path;
        for (const char* start : {"libnvidia-", "libcuda.", "libEGL", "libGL.", "libGLX", "libGLES",
                                  "libGLdispatch", "libOpenGL."})
            if (std::strncmp(file, start, std::strlen(start)) == 0) return true;
        return false;
    }

    /// Runs its destructor functions, one of which runs its static destructors and exit handlers.
    void finalise() const {
        static constexpr int functions_tag = 26, size_tag = 28; // DT_FINI_ARRAY and its size.
        const Function* functions = nullptr;
        std::size_t count = 0;
        for (const DynamicEntry* entry = dynamic; entry != nullptr && entry->tag != 0; ++entry) {
            if (entry->tag == functions_tag)
                functions = reinterpret_cast<const Function*>(base + entry->value);
            if (entry->tag == size_tag) count = entry->value / sizeof(Function);
        }
        while (functions != nullptr && count > 0) functions[--count]();
    }
};

[[noreturn]] inline void exit_without_the_drivers(int status) {
    run_static_destructors(&this_module); // A program that is not a PIE has no function for this.
    const LoadedModule* first = nullptr;
    dlinfo(dlopen(nullptr, RTLD_LAZY), RTLD_DI_LINKMAP, static_cast<void*>(&first));
    // A destructor may close a module, which must then neither go nor be finalised twice.
    for (const LoadedModule* module = first; module != nullptr; module = module->next)
        Library::if_loaded(module->path);
    for (const LoadedModule* module = first; module != nullptr; module = module->next)
        if (!module->is_driver()) module->finalise();
    std::fflush(nullptr);
    std::_Exit(status);
}
#endif

/// Notes, while it lives, that GL holds imported memory.
class ExitHazard : Immovable {
public:
    ExitHazard() {
        ++watch().hazards;
        if (WindowSystem::current().is_egl) watch().uses_egl = true;
#ifdef __GLIBC__
        if (!watch().has_handler.exchange(true)) on_exit(before_the_drivers_exit, nullptr);
#endif
    }

    ~ExitHazard() { --watch().hazards; }

private:
    struct Watch {
        std::atomic<int> hazards{0};
        std::atomic<bool> has_handler{false}, uses_egl{false};
    };

    GLCUDA_PROCESS_WIDE static Watch& watch() {
        static Watch one;
        return one;
    }

#ifdef __GLIBC__
    static void before_the_drivers_exit(int status, void*) {
        if (watch().hazards == 0) return;
        if (process().forked ? works_around(Fault::forked_exit)
                             : works_around(Fault::exit_with_threads) && watch().uses_egl &&
                                   other_thread_may_have_context())
            exit_without_the_drivers(status);
    }
#endif
};

GLCUDA_END_DETAIL
