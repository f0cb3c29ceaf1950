#include "gl_context.hpp"

#include "raw_gl.hpp"

#include <glcuda/egl.hpp>

#include <stdexcept>

#ifdef _WIN32
#include <windows.h>
#endif

namespace doctor {

using Function = void (*)();

#ifdef _WIN32
struct GLContext::Native {
    explicit Native(const Native* shared) {
        surface = GetDC(CreateWindowA("STATIC", "glcuda", WS_POPUP, 0, 0, 2, 2, nullptr, nullptr,
                                      nullptr, nullptr));
        PIXELFORMATDESCRIPTOR format{};
        format.nSize = sizeof format;
        format.dwFlags = PFD_DRAW_TO_WINDOW | PFD_SUPPORT_OPENGL | PFD_DOUBLEBUFFER;
        format.cColorBits = 32;
        SetPixelFormat(surface, ChoosePixelFormat(surface, &format), &format);
        context = wglCreateContext(surface);
        if (context == nullptr ||
            (shared != nullptr && wglShareLists(shared->context, context) == 0) ||
            wglMakeCurrent(surface, context) == 0)
            throw std::runtime_error{"WGL cannot create a GL context"};
    }
    ~Native() { wglDeleteContext(context); }

    static Function address(const char* name) {
        PROC found = wglGetProcAddress(name); // It leaves GL 1.1 to the DLL.
        if (found == nullptr) found = GetProcAddress(GetModuleHandleA("opengl32.dll"), name);
        return reinterpret_cast<Function>(found);
    }

    HDC surface;
    HGLRC context;
};
#else
struct GLContext::Native {
    explicit Native(const Native* shared)
        : context{shared != nullptr ? shared->context.create_shared() : glcuda::HeadlessContext{}} {
        context.make_current();
    }

    static Function address(const char* name) {
        return glcuda::HeadlessContext::get_proc_address(name);
    }

    glcuda::HeadlessContext context;
};
#endif

GLContext::GLContext(const GLContext* shares_with)
    : native_{
          std::make_unique<Native>(shares_with != nullptr ? shares_with->native_.get() : nullptr)} {
#define DOCTOR_X(name, ...) name = reinterpret_cast<decltype(name)>(Native::address(#name));
    DOCTOR_GL_FUNCTIONS(DOCTOR_X)
#undef DOCTOR_X
}

GLContext::~GLContext() = default;

} // namespace doctor
