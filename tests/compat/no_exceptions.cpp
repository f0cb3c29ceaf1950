// no_exceptions [map|subspan]
// Built with -fno-exceptions. With an argument, it checks that the named failure reaches the error
// handler and then aborts.
#include "everything.hpp"

#include <glad/gl.h>

#include <csignal>
#include <cstring>

namespace {

using glcuda::Reason;
using Floats = glcuda::RegisteredBuffer<float>;

Reason expected_reason = Reason::gl_failure;
bool was_reported = false;

void require(bool fact, const char* what) {
    if (fact) return;
    std::printf("It is false that %s.\n", what);
    std::fflush(stdout);
    std::_Exit(1);
}

void expect_abort(Reason reason) {
    expected_reason = reason;
    std::signal(SIGABRT, [](int) { std::_Exit(was_reported ? 0 : 1); });
}

} // namespace

int main(int argc, char** argv) {
    glcuda::set_error_handler([](const glcuda::Error& error) {
        require(error.reason() == expected_reason, error.what());
        was_reported = true;
    });
    const glcuda::HeadlessContext gl;
    gladLoadGL(glcuda::HeadlessContext::get_proc_address);
    const float values[4] = {1, 2, 3, 4};
    GLuint name = 0;
    glCreateBuffers(1, &name);
    glNamedBufferData(name, sizeof values, values, GL_DYNAMIC_COPY);

    const auto missing = Floats::try_register(name + 1);
    require(!missing && missing.error().reason() == Reason::no_such_object,
            "a bad name is returned as an error");
    require(!glcuda::RegisteredImage<>::try_register(name + 1, GL_TEXTURE_2D),
            "so is a bad texture");
    const auto buffer =
        Floats::try_register(name, glcuda::Access::read_write, glcuda::Fallback::if_needed);
    require(buffer.has_value(), "a good name is registered");
    {
        const auto mapping = glcuda::try_map(nullptr, *buffer);
        require(mapping.has_value(), "the buffer is mapped");
        const auto again = glcuda::try_map(nullptr, *buffer);
        require(!again && again.error().reason() == Reason::already_mapped,
                "a second mapping is returned as an error");
        const glcuda::MappedSpan<float> span = mapping->view();
        if (argc == 2) {
            const bool maps = std::strcmp(argv[1], "map") == 0;
            expect_abort(maps ? Reason::already_mapped : Reason::out_of_range);
            if (maps) buffer->map(nullptr).unmap();
            else static_cast<void>(span.subspan(5));
            require(false, "the failure aborts");
        }
        glcuda::copy(nullptr, glcuda::DeviceArray::interleaved(span.data(), {2}, 1),
                     span.subspan(2));
    }
    float last = 0;
    glGetNamedBufferSubData(name, 3 * sizeof(float), sizeof last, &last);
    require(last == 2, "GL reads what CUDA wrote");
    require(glcuda::diagnose().verdict != glcuda::Diagnosis::Verdict::unusable,
            "the diagnosis works");
    return was_reported ? 1 : 0;
}
