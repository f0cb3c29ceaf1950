// The self-test as the parent process sees it. The parent never starts CUDA or GL.
#include "self_test.hpp"

#include "parts.hpp"

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <iomanip>
#include <regex>
#include <sstream>
#include <thread>

#ifdef _WIN32
#define popen _popen
#define pclose _pclose
#endif

namespace doctor {
namespace {

std::vector<Result> run_in_child(const std::string& command, const Part& part) {
    std::string line = command + " " + part.name + " 2>&1";
#ifdef _WIN32
    line = '"' + line + '"'; // cmd.exe drops the outermost pair of quotes.
#endif
    std::FILE* child = popen(line.c_str(), "r");
    if (child == nullptr)
        return {{part.section, part.name, "failed", "no child process could be started"}};
    std::stringstream output;
    for (int character = 0; (character = std::fgetc(child)) != EOF;)
        output.put(static_cast<char>(character));
    const bool crashed = pclose(child) != 0;

    std::vector<Result> results;
    bool crash_is_the_fault = false;
    std::string last_words;
    while (std::getline(output, line)) {
        std::istringstream fields{line};
        std::string first;
        Result result{part.section, {}, {}, {}};
        for (std::string* field : {&first, &result.name, &result.outcome, &result.detail})
            std::getline(fields, *field, '\t');
        if (first != marker) last_words = line.empty() ? last_words : line;
        else if (result.outcome == crash_expected) crash_is_the_fault = true;
        else results.push_back(result);
    }
    const bool hung = !results.empty() && results.back().outcome == "hung";
    if (crash_is_the_fault && (crashed || hung))
        return {
            {part.section, part.name, "needed", hung ? "the driver hung" : "the driver crashed"}};
    if (crashed || results.empty())
        results.push_back({part.section, part.name, "crashed", last_words});
    return results;
}

std::string quoted_for_shell(const std::string& path) {
#ifdef _WIN32
    return '"' + path + '"';
#else
    return "'" + std::regex_replace(path, std::regex{"'"}, R"('\'')") + "'";
#endif
}

std::string json_string(const std::string& text) {
    std::string printable = text;
    const auto is_unprintable = [](char character) { return character < ' ' || character > '~'; };
    std::replace_if(printable.begin(), printable.end(), is_unprintable, '?');
    std::ostringstream out;
    out << std::quoted(printable);
    return out.str();
}

} // namespace

std::vector<Result> run_self_test(const std::string& program, const std::string& arguments,
                                  bool reproduces_faults) {
    const std::string command = quoted_for_shell(program) + " " + arguments;
    std::vector<Part> all;
    for (const Part& part : parts())
        if (reproduces_faults || part.section != "workarounds") all.push_back(part);
    std::vector<std::vector<Result>> of_each(all.size());
    std::atomic<std::size_t> next{0};
    std::vector<std::thread> workers(3);
    for (std::thread& worker : workers)
        worker = std::thread{[&] {
            for (std::size_t i = next++; i < all.size(); i = next++)
                if (!all[i].is_timed) of_each[i] = run_in_child(command, all[i]);
        }};
    for (std::thread& worker : workers) worker.join();

    std::vector<Result> results;
    for (std::size_t i = 0; i < all.size(); ++i) {
        if (all[i].is_timed) of_each[i] = run_in_child(command, all[i]);
        results.insert(results.end(), of_each[i].begin(), of_each[i].end());
    }
    return results;
}

bool has_passed(const std::vector<Result>& results) {
    return std::all_of(results.begin(), results.end(), [](const Result& result) {
        return result.section != "checks" || result.outcome == "passed";
    });
}

std::string as_text(const std::vector<Result>& results) {
    std::ostringstream page;
    std::string section;
    for (const Result& result : results) {
        if (result.section != section)
            page << (section.empty() ? "" : "\n") << result.section << '\n';
        section = result.section;
        const bool has_both = !result.outcome.empty() && !result.detail.empty();
        page << "  " << std::left << std::setw(25) << result.name << result.outcome
             << (has_both ? ": " : "") << result.detail << '\n';
    }
    page << (has_passed(results) ? "\nEvery check passed.\n" : "\nSOME CHECKS DID NOT PASS.\n");
    return page.str();
}

std::string as_json(const std::vector<Result>& results) {
    std::string json = std::string{"{\"passed\": "} + (has_passed(results) ? "true" : "false") +
                       ", \"results\": [";
    for (const Result& result : results)
        json += (&result == &results.front() ? "\n" : ",\n") +
                ("  {\"section\": " + json_string(result.section)) +
                ", \"name\": " + json_string(result.name) +
                ", \"outcome\": " + json_string(result.outcome) +
                ", \"detail\": " + json_string(result.detail) + "}";
    return json + "\n]}\n";
}

} // namespace doctor
