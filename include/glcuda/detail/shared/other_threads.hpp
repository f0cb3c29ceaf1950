// Whether some other thread has a GL context current. EGL cannot list its contexts or their
// threads.
//
// libglvnd keeps each thread's table of GL functions in a thread-local variable, and glibc tells
// the kernel where each thread's list of robust mutexes is. The distance between the two is the
// same in every thread, so the kernel can say where another thread's variable lies.
#pragma once

#include <glcuda/detail/core/library.hpp>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <thread>

#ifdef __GLIBC__
#include <glob.h>

GLCUDA_BEGIN_DETAIL

// This is the function `syscall`. Its header, <unistd.h>, must not reach the user's code.
long call_kernel(long number, ...) __asm__("syscall");

/// Thread 0 is the caller. Returns 0 if the kernel does not say.
inline std::intptr_t robust_list_of(long thread) noexcept {
#ifdef __x86_64__
    static constexpr long get_robust_list = 274;
#else
    static constexpr long get_robust_list = 100;
#endif
    std::intptr_t head = 0;
    std::size_t size = 0;
    return call_kernel(get_robust_list, thread, &head, &size) == 0 ? head : 0;
}

/// It says yes where it cannot tell.
inline bool other_thread_may_have_context() {
    void* dispatch = dlopen("libGLdispatch.so.0", RTLD_LAZY | RTLD_NOLOAD);
    if (dispatch == nullptr) return true;
    const void* without_context = nullptr;
    std::intptr_t distance = 0;
    std::thread{[&] {
        void* variable = dlsym(dispatch, "_glapi_tls_Current");
        if (variable == nullptr || robust_list_of(0) == 0) return;
        without_context = *static_cast<const void**>(variable);
        distance = reinterpret_cast<std::intptr_t>(variable) - robust_list_of(0);
    }}.join();

    // A thread may end meanwhile. Reading its memory through this file then fails without a crash.
    const std::unique_ptr<std::FILE, int (*)(std::FILE*)> memory{std::fopen("/proc/self/mem", "rb"),
                                                                 std::fclose};
    glob_t threads{};
    if (distance == 0 || !memory || glob("/proc/self/task/*", 0, nullptr, &threads) != 0)
        return true;
    bool found = false;
    for (std::size_t i = 0; i < threads.gl_pathc && !found; ++i) {
        const std::intptr_t list =
            robust_list_of(std::strtol(std::strrchr(threads.gl_pathv[i], '/') + 1, nullptr, 10));
        const void* table = nullptr;
        found = list != 0 && list != robust_list_of(0) &&
                std::fseek(memory.get(), list + distance, SEEK_SET) == 0 &&
                std::fread(static_cast<void*>(&table), sizeof table, 1, memory.get()) == 1 &&
                table != without_context;
    }
    globfree(&threads);
    return found;
}

GLCUDA_END_DETAIL
#endif
