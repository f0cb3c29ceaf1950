#pragma once

#include <glcuda/detail/core/config.hpp>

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

/// Exit handlers and deferred releases point into the code of a module that has used a driver, so
/// such a module must stay in memory after dlclose. Each module has its own copy of this function.
#ifdef _WIN32
inline void keep_module_loaded() noexcept {}
#else
__attribute__((visibility("hidden"))) inline void keep_module_loaded() noexcept {
    static const bool pinned = [] {
        Dl_info module{};
        if (dladdr(&pinned, &module) != 0 &&
            dlopen(module.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE) != nullptr)
            return true;
        dlerror(); // This is the program itself, which needs no pin and no stale error.
        return false;
    }();
}

/// POSIX's `close`. <unistd.h> would take common words such as `link` and `pause` from the user.
int close_descriptor(int descriptor) __asm__("close");
#endif

GLCUDA_END_DETAIL
