// Says whether zero-copy works on this machine. With --self-test, it tries everything.
#include "gl_context.hpp"
#include "self_test.hpp"

#include <glcuda/diagnose.hpp>

#include <cstdlib>
#include <iostream>
#include <optional>
#include <set>

namespace {

bool diagnose() {
    std::optional<doctor::GLContext> gl;
    try {
        gl.emplace();
    } catch (const std::runtime_error& error) {
        std::cout << error.what() << '\n';
    }
    const glcuda::Diagnosis found = glcuda::diagnose();
    std::cout << found;
    const bool on_test_double = std::getenv("GLCUDA_TEST_DOUBLE") != nullptr;
    if (on_test_double) std::cout << "That was the test double, and no GPU.\n";
    return found.verdict == glcuda::Diagnosis::Verdict::zero_copy && !on_test_double;
}

} // namespace

int main(int argc, char** argv) try {
    using Arguments = std::vector<std::string>;
    const Arguments arguments(argv + 1, argv + argc);
    if (arguments.empty()) return diagnose() ? 0 : 1;
    if (arguments.size() == 2 && arguments[0] == "--self-test-part") doctor::run_part(arguments[1]);

    std::set<std::string> flags{arguments.begin(), arguments.end()};
    const bool json = flags.erase("--json") != 0,
               reproduces = flags.erase("--reproduce-faults") != 0;
    if (flags != std::set<std::string>{"--self-test"}) {
        std::cerr << "Usage: " << argv[0] << " [--self-test [--json] [--reproduce-faults]]\n";
        return 2;
    }
    const auto results = doctor::run_self_test(argv[0], "--self-test-part", reproduces);
    std::cout << (json ? doctor::as_json(results) : doctor::as_text(results));
    return doctor::has_passed(results) ? 0 : 1;
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
