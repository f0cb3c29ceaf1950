#pragma once

#include <glcuda/detail/core/config.hpp>

#include <atomic>
#include <cstring>

#ifdef _WIN32
// Declared as <windows.h> declares them, to keep its macros out of the user's code.
struct HINSTANCE__;
extern "C" {
__declspec(dllimport) HINSTANCE__* __stdcall LoadLibraryExA(const char*, void*, unsigned long);
__declspec(dllimport) int __stdcall GetModuleHandleExA(unsigned long, const char*, HINSTANCE__**);
__declspec(dllimport) long long(__stdcall* __stdcall GetProcAddress(HINSTANCE__*, const char*))();
}
#else
#include <dlfcn.h>
#endif

GLCUDA_BEGIN_DETAIL

static_assert(sizeof(void*) == 8, "glcuda, like CUDA, needs a 64-bit target");

#ifdef _WIN32
inline constexpr const char* cuda_library_name = "nvcuda.dll";
#else
inline constexpr const char* cuda_library_name = "libcuda.so.1";
#endif

using Function = void (*)();

/// A function that was looked up by name. It converts to a pointer of the function's true type.
struct Address {
    Function function = nullptr;

    template <class Signature> operator Signature*() const noexcept {
        return reinterpret_cast<Signature*>(function);
    }
};

/// A shared library that stays loaded, so that the functions taken from it never dangle.
class Library {
public:
    Library() = default;

#ifdef _WIN32
    /// From System32 only: a DLL of that name beside the program could be anyone's.
    static Library load(const char* name) noexcept {
        static constexpr unsigned long search_system32 = 0x800;
        return Library{LoadLibraryExA(name, nullptr, search_system32)};
    }
    static Library if_loaded(const char* name) noexcept {
        HINSTANCE__* module = nullptr;
        GetModuleHandleExA(0, name, &module);
        return Library{module};
    }
#else
    static Library load(const char* name) noexcept { return Library{dlopen(name, RTLD_LAZY)}; }
    static Library if_loaded(const char* name) noexcept {
        return Library{dlopen(name, RTLD_LAZY | RTLD_NOLOAD)};
    }
#endif

    explicit operator bool() const noexcept { return handle_ != nullptr; }

    /// Null if the library is missing, or has no such function.
    [[nodiscard]] Address find(const char* name) const noexcept {
        if (handle_ == nullptr) return {};
#ifdef _WIN32
        return {
            reinterpret_cast<Function>(GetProcAddress(static_cast<HINSTANCE__*>(handle_), name))};
#else
        return {reinterpret_cast<Function>(dlsym(handle_, name))};
#endif
    }

private:
    explicit Library(void* handle) noexcept : handle_{handle} {}

    void* handle_ = nullptr;
};

/// Exit handlers and deferred releases point into the code of a module that has used a driver, so
/// such a module must stay in memory after dlclose. Each module has its own copy of this function.
#ifdef _WIN32
inline void keep_module_loaded() noexcept {}
#else
__attribute__((visibility("hidden"))) GLCUDA_OUTLINE inline void keep_module_loaded() noexcept {
    static std::atomic<bool> pinned{false};
    Dl_info module{};
    if (pinned.exchange(true) || dladdr(&pinned, &module) == 0) return;
    // That fails for the program itself, which needs no pin and no stale error.
    if (dlopen(module.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE) == nullptr) dlerror();
}
#endif

GLCUDA_END_DETAIL
