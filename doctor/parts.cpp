// The self-test as a child process sees it.
#include "parts.hpp"

#include "checks.hpp"
#include "reproductions/reproductions.hpp"
#include "self_test.hpp"

#include <glcuda/diagnose.hpp>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <thread>

namespace doctor {
namespace {

constexpr std::chrono::seconds time_limit{15};

void say(const std::string& name, const char* outcome, std::string detail = {}) {
    std::replace(detail.begin(), detail.end(), '\n', ' ');
    std::printf("\n%s\t%s\t%s\t%s\n", marker, name.c_str(), outcome, detail.c_str());
    std::fflush(stdout);
}

void describe_machine() {
    try {
        start_drivers();
    } catch (const std::exception& error) {
        say("Problem", "", error.what());
    }
    const glcuda::Diagnosis found = glcuda::diagnose();
    say("glcuda", "",
        std::to_string(GLCUDA_VERSION / 10000) + "." + std::to_string(GLCUDA_VERSION / 100 % 100) +
            "." + std::to_string(GLCUDA_VERSION % 100));
    say("CUDA driver", "", found.driver);
    for (std::size_t i = 0; i < found.devices.size(); ++i)
        say("GPU " + std::to_string(i), "", found.devices[i]);
    say("GL renderer", "", found.gl_renderer);
    say("GL version", "", found.gl_version);
    say("Round trip", "", found.round_trip);
    for (const auto& workaround : found.workarounds)
        if (!workaround.enabled) say("Turned off", "", workaround.name);
    for (const std::string& advice : found.advice) say("Advice", "", advice);
}

void run_check(const Check& check) {
    start_drivers();
    const char* const transports[] = {"registered", "shared", "staged", "mirrored"};
    std::string used;
    try {
        for (const auto fallback : {glcuda::Fallback::if_needed, glcuda::Fallback::always}) {
            const std::string transport = transports[static_cast<int>(check.run(fallback))];
            if (transport != used) used += (used.empty() ? "" : ", ") + transport;
        }
    } catch (const WrongData& error) {
        return say(check.name, "wrong data",
                   (used.empty() ? "" : "staged: ") + std::string{error.what()});
    }
    require_no_gl_error();
    say(check.name, "passed", used);
}

void run_reproduction(const Reproduction& reproduction) {
    start_drivers();
    register_buffer(make_buffer(4)); // None of them means anything without interop.
    say(reproduction.name, reproduction.shows_fault() ? "needed" : "not needed");
}

void run_timing() {
    start_drivers();
    const HandOverTimes times = time_hand_over();
    say("hand_over_us", "measured", std::to_string(std::lround(times.glcuda)));
    say("raw_hand_over_us", "measured", std::to_string(std::lround(times.raw)));
}

} // namespace

void expect_crash() { say("", crash_expected); }

std::vector<Part> parts() {
    std::vector<Part> all{{"machine", "machine", false, describe_machine}};
    for (const Check& check : checks())
        all.push_back({"checks", check.name, false, [check] { run_check(check); }});
    for (const auto list :
         {buffer_reproductions, image_reproductions, import_reproductions, process_reproductions})
        for (const Reproduction& one : list())
            all.push_back({"workarounds", one.name, false, [one] { run_reproduction(one); }});
    all.push_back({"timings", "hand_over", true, run_timing});
    return all;
}

void run_part(const std::string& name) {
    // Writing a core file, or showing a dialogue, would take longer than the whole test.
    for (const int signal : {SIGSEGV, SIGABRT})
        std::signal(signal, [](int number) { std::_Exit(128 + number); });
    std::thread{[name] {
        std::this_thread::sleep_for(time_limit);
        say(name, "hung");
        std::_Exit(0);
    }}.detach();
    for (const Part& part : parts()) {
        if (part.name != name) continue;
        try {
            part.run();
        } catch (const std::exception& error) {
            say(name, part.section == "checks" ? "failed" : "not run", error.what());
        }
        // A reproduction may leave the driver in a state that its exit handlers cannot cope with.
        if (name == "exit_with_threads") std::exit(0);
        std::_Exit(0);
    }
    std::fprintf(stderr, "The self-test has no part called %s.\n", name.c_str());
    std::_Exit(2);
}

} // namespace doctor
