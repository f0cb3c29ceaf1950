#pragma once

#include <glcuda/detail/base/config.hpp>

#include <cstring>

#ifdef _WIN32
// Declared as <windows.h> declares them, to keep its macros out of the user's code.
struct HINSTANCE__;
extern "C" {
__declspec(dllimport) HINSTANCE__* __stdcall LoadLibraryExA(const char*, void*, unsigned long);
__declspec(dllimport) int __stdcall GetModuleHandleExA(unsigned long, const char*, HINSTANCE__**);
__declspec(dllimport) long long(__stdcall* __stdcall GetProcAddress(HINSTANCE__*, const char*))();
__declspec(dllimport) int __stdcall CloseHandle(void*);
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

/// Stores a function's address in a pointer of its true type.
template <class Pointer, class Address> void assign(Pointer& pointer, Address address) noexcept {
    static_assert(sizeof pointer == sizeof address);
    std::memcpy(&pointer, &address, sizeof pointer);
}

/// A shared library that stays loaded, so that the functions taken from it never dangle.
class Library {
public:
    Library() = default;

#ifdef _WIN32
    /// From System32 only: a DLL of that name beside the program could be anyone's.
    static Library load(const char* name) noexcept {
        constexpr unsigned long search_system32 = 0x800;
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

    /// Null if it has no such function.
    [[nodiscard]] Function address(const char* name) const noexcept {
        Function found = nullptr;
        if (handle_ == nullptr) return found;
#ifdef _WIN32
        assign(found, GetProcAddress(static_cast<HINSTANCE__*>(handle_), name));
#else
        assign(found, dlsym(handle_, name));
#endif
        return found;
    }

    template <class Pointer> bool find(Pointer& pointer, const char* name) const noexcept {
        pointer = reinterpret_cast<Pointer>(address(name));
        return pointer != nullptr;
    }

private:
    explicit Library(void* handle) noexcept : handle_{handle} {}

    void* handle_ = nullptr;
};

#ifndef _WIN32
/// Process-wide state points into the code of every module that uses glcuda, through its exit
/// hooks and its deferred releases. So each such module stays in memory after dlclose.
__attribute__((visibility("hidden"))) inline const bool module_is_pinned = [] {
    Dl_info module{};
    const bool pinned =
        dladdr(&module_is_pinned, &module) != 0 &&
        dlopen(module.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE) != nullptr;
    if (!pinned) dlerror(); // The program itself, which needs no pin and no stale error.
    return pinned;
}();
#endif

GLCUDA_END_DETAIL
