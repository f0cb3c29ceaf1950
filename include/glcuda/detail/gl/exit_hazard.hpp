#pragma once

#include <glcuda/detail/base/library.hpp>
#include <glcuda/detail/base/mutex.hpp>
#include <glcuda/detail/base/process.hpp>

GLCUDA_BEGIN_DETAIL

/// Notes, while it lives, that GL holds imported memory.
///
/// NVIDIA's EGL then crashes in its exit handler if a context is current on another thread. Nothing
/// can take it from that thread, so the process must end before that handler.
class ExitHazard : Immovable {
public:
    ExitHazard() {
        ++process_part<Known>().hazards;
        process().must_end_early = any_is_in_use;
    }

    ~ExitHazard() { --process_part<Known>().hazards; }

    /// EGL does not list its contexts.
    static void note_current_context() {
        Known& egl = process_part<Known>();
        void* context = egl.current_context != nullptr ? egl.current_context() : nullptr;
        if (context == nullptr) return;
        const Lock lock{egl.mutex};
        Seen* seen = egl.seen;
        while (seen != nullptr && seen->context != context) seen = seen->next;
        if (seen == nullptr) seen = egl.seen = new Seen{context, nullptr, egl.seen};
        seen->display = egl.current_display();
    }

private:
    /// At exit. EGL tells only by refusing to make the context current here.
    static bool any_is_in_use() noexcept {
        constexpr int bad_access = 0x3002, draw = 0x3059, read = 0x305A;

        Known& egl = process_part<Known>();
        const Lock lock{egl.mutex};
        if (egl.hazards == 0) return false;
        for (const Seen* seen = egl.seen; seen != nullptr; seen = seen->next) {
            const auto [context, display, next] = *seen;
            void* const own[] = {egl.current_display(), egl.current_surface(draw),
                                 egl.current_surface(read), egl.current_context()};
            if (context == own[3]) continue;
            if (egl.make_current(display, nullptr, nullptr, context) != 0)
                egl.make_current(own[0] != nullptr ? own[0] : display, own[1], own[2], own[3]);
            else if (egl.get_error() == bad_access) return true;
        }
        return false;
    }

    struct Seen {
        void *context, *display;
        Seen* next;
    };

    struct Known {
        static constexpr Process::Part part = Process::exit_hazards;

        Known() noexcept {
            const Library egl = Library::if_loaded("libEGL.so.1");
            egl.find(current_context, "eglGetCurrentContext");
            egl.find(current_display, "eglGetCurrentDisplay");
            egl.find(current_surface, "eglGetCurrentSurface");
            egl.find(make_current, "eglMakeCurrent");
            egl.find(get_error, "eglGetError");
        }

        void* (*current_context)(), *(*current_display)(), *(*current_surface)(int);
        unsigned (*make_current)(void*, void*, void*, void*);
        int (*get_error)();
        Mutex mutex;
        Seen* seen = nullptr;
        std::atomic<int> hazards{0};
    };
};

GLCUDA_END_DETAIL
