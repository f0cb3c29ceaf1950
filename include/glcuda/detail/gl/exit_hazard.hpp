#pragma once

#include <glcuda/detail/base/library.hpp>
#include <glcuda/detail/base/process.hpp>

#include <mutex>
#include <set>

GLCUDA_BEGIN_DETAIL

/// Notes, while it lives, that the current EGL context holds imported memory.
///
/// NVIDIA's EGL crashes in its exit handler if such a context is current on another thread. Nothing
/// can take it from that thread, so then the process must end before that handler.
class ExitHazard : Immovable {
public:
    ExitHazard() {
        process().must_end_early = any_is_in_use;
        Known& known = process_part<Known>();
        if (!known.current_context || (context_ = known.current_context()) == nullptr) return;
        display_ = known.current_display();
        const std::lock_guard lock{known.mutex};
        known.hazards.insert(this);
    }

    ~ExitHazard() {
        Known& known = process_part<Known>();
        const std::lock_guard lock{known.mutex};
        known.hazards.erase(this);
    }

    /// At exit. EGL tells only by refusing to make the context current here.
    static bool any_is_in_use() noexcept {
        constexpr int bad_access = 0x3002, draw = 0x3059, read = 0x305A;

        Known& egl = process_part<Known>();
        const std::lock_guard lock{egl.mutex};
        std::set<void*> tried;
        for (const ExitHazard* hazard : egl.hazards) {
            void* const own[] = {egl.current_display(), egl.current_surface(draw),
                                 egl.current_surface(read), egl.current_context()};
            if (hazard->context_ == own[3] || !tried.insert(hazard->context_).second) continue;
            if (egl.make_current(hazard->display_, nullptr, nullptr, hazard->context_) != 0)
                egl.make_current(own[0] != nullptr ? own[0] : hazard->display_, own[1], own[2],
                                 own[3]);
            else if (egl.get_error() == bad_access) return true;
        }
        return false;
    }

private:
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
        std::mutex mutex;
        std::set<const ExitHazard*> hazards;
    };

    void *context_ = nullptr, *display_ = nullptr;
};

GLCUDA_END_DETAIL
