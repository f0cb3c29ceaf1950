#define DOCTEST_CONFIG_IMPLEMENT
#include "test.hpp"

#include "../driver/control.hpp"

#include <glcuda/diagnose.hpp>

#include <cstdlib>
#include <filesystem>
#include <future>
#include <iostream>
#include <mutex>

namespace test {
namespace {

struct Environment {
    glcuda::HeadlessContext gl{glcuda::GLProfile::compatibility}; // For the luminance formats.
    glcuda::Context cuda{glcuda::Fallback::if_needed};
    Stream stream;
    bool gl_is_on_cuda_device = glcuda::diagnose().gl_device >= 0;
};

Environment* environment = nullptr;
std::mutex reports_mutex;
std::vector<glcuda::Error> heard;
bool state_was_left = false;
unsigned tests_run = 0;

/// After each test: the contexts are as they were, and no error went unnoticed.
struct LeavesNoTrace : doctest::IReporter {
    explicit LeavesNoTrace(const doctest::ContextOptions&) {}

    void test_case_start(const doctest::TestCaseData& data) override { name = data.m_name; }

    void test_case_end(const doctest::CurrentTestCaseStats&) override {
        ++tests_run;
        const auto complain = [this](const std::string& what) {
            std::cout << "FAILED: \"" << name << "\" left " << what << '\n';
            state_was_left = true;
        };
        if (current_cuda_context() != environment->cuda.get()) complain("another CUDA context");
        if (eglGetCurrentContext() != gl_context().get()) complain("another GL context");
        if (const GLenum error = glGetError()) complain("GL error " + std::to_string(error));
        for (const auto& error : std::exchange(heard, {})) complain(error.what());
    }

    void report_query(const doctest::QueryData&) override {}
    void test_run_start() override {}
    void test_run_end(const doctest::TestRunStats&) override {}
    void test_case_reenter(const doctest::TestCaseData&) override {}
    void test_case_exception(const doctest::TestCaseException&) override {}
    void subcase_start(const doctest::SubcaseSignature&) override {}
    void subcase_end() override {}
    void log_assert(const doctest::AssertData&) override {}
    void log_message(const doctest::MessageData&) override {}
    void test_case_skipped(const doctest::TestCaseData&) override {}

    const char* name = "";
};

REGISTER_LISTENER("leaves no trace", 1, LeavesNoTrace);

} // namespace

glcuda::HeadlessContext& gl_context() { return environment->gl; }

void restore_gl() noexcept {
    try {
        gl_context().make_current();
    } catch (...) {
        state_was_left = true;
    }
}

CUstream stream() { return environment->stream.get(); }
bool on_real_driver() { return test_double::control() == nullptr; }

std::vector<glcuda::Fallback> transports() {
    if (!environment->gl_is_on_cuda_device) return {glcuda::Fallback::if_needed};
    return {glcuda::Fallback::never, glcuda::Fallback::always};
}

std::vector<glcuda::Reason> reports() {
    const std::lock_guard lock{reports_mutex};
    std::vector<glcuda::Reason> reasons;
    for (const auto& error : std::exchange(heard, {})) reasons.push_back(error.reason());
    return reasons;
}

void check_error(glcuda::Reason reason, const std::vector<std::string>& words,
                 const std::function<void()>& action) {
    try {
        action();
        FAIL_CHECK("nothing was thrown");
    } catch (const glcuda::Error& error) {
        const std::string message = error.what();
        INFO(message);
        CHECK(std::string{to_string(error.reason())} == std::string{to_string(reason)});
        for (const std::string& word : words)
            CHECK_MESSAGE(message.find(word) != std::string::npos, word);
    }
}

void on_another_thread(const std::function<void()>& action) {
    std::async(std::launch::async, action).get();
}

unsigned setting(const char* name, unsigned otherwise) {
    const char* text = std::getenv(name);
    return text != nullptr ? static_cast<unsigned>(std::stoul(text)) : otherwise;
}

std::size_t open_files() {
    const std::filesystem::directory_iterator files{"/proc/self/fd"};
    return static_cast<std::size_t>(std::distance(begin(files), end(files)));
}

} // namespace test

int main(int argc, char** argv) try {
    const char* required = std::getenv("GLCUDA_REQUIRE_GPU");
    const bool gpu_required = required != nullptr && std::string{required} == "1";
    if (gpu_required && !test::on_real_driver())
        throw std::runtime_error{"GLCUDA_REQUIRE_GPU=1, but the driver is the test double"};

    test::Environment environment;
    test::environment = &environment;
    gladLoadGL(glcuda::HeadlessContext::get_proc_address);
    glcuda::set_error_handler([](const glcuda::Error& error) {
        const std::lock_guard lock{test::reports_mutex};
        test::heard.push_back(error);
    });
    std::cout << (test::on_real_driver() ? "real driver" : "test double") << ", GL on "
              << glGetString(GL_RENDERER) << '\n';

    const int status = doctest::Context{argc, argv}.run();
    glcuda::set_error_handler(nullptr);
    if (status != 0 || test::state_was_left) return 1;
    if (test::tests_run == 0) return gpu_required ? 1 : 77;
    return 0;
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
