// Prints glcuda's diagnosis of this machine. Succeeds only if zero-copy works on a real GPU.
#include "../examples/common/run.hpp"

#include <glcuda/diagnose.hpp>
#include <glcuda/egl.hpp>

#include <optional>

int main() {
    return example::run([] {
        std::optional<glcuda::HeadlessContext> gl;
        try {
            gl.emplace();
        } catch (const glcuda::Error& error) {
            std::cout << error.what() << '\n';
        }
        const glcuda::Diagnosis found = glcuda::diagnose();
        std::cout << found;
        if (example::on_test_double()) std::cout << "That was the test double, and no GPU.\n";
        return found.verdict == glcuda::Diagnosis::Verdict::zero_copy && !example::on_test_double();
    });
}
