// Another library of the process, whose files are written only by its destructors.
#include <cstring>
#include <fstream>
#include <string>

namespace {

std::ofstream file;
char last_path[4096];

__attribute__((destructor)) void write_last_file() {
    if (last_path[0] != '\0') std::ofstream{last_path} << "whole\n";
}

} // namespace

extern "C" void write_log(const char* path) {
    file.open(path);
    file << "whole\n";
    (std::string{path} + ".last").copy(last_path, sizeof last_path - 1);
}
