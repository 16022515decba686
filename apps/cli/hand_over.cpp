#include "apps/cli/hand_over.h"

#include "ir/support/error.h"

#include <fmt/format.h>

#include <cerrno>
#include <cstdlib>
#include <system_error>
#include <unistd.h>

namespace circlet::cli {
namespace {

/// Returns only if there is no such program. A bare name is looked for on PATH.
void become(std::string program, Arguments arguments) {
    std::vector<char*> words{program.data()};
    for (std::string& argument : arguments) {
        words.push_back(argument.data());
    }
    words.push_back(nullptr);
    ::execvp(program.c_str(), words.data());
    if (errno != ENOENT) {
        fail(Reason::UnreadableFile, "cannot run '{}': {}", program,
             std::generic_category().message(errno));
    }
}

} // namespace

void handOver(std::string_view command, const CommandLine& line) {
    const std::string program = fmt::format("circlet-{}", command);
    const std::filesystem::path self = std::filesystem::read_symlink("/proc/self/exe");
    // The package then converts with this executable, and not with the one in its wheel.
    ::setenv("CIRCLET", self.c_str(), 1);
    become(self.parent_path() / program, line.arguments());
    become(program, line.arguments());
    fail(Reason::BadUsage,
         "{0} needs {1}, which is neither beside circlet nor on PATH; "
         "get it with: pip install \"circlet[{0}]\"",
         command, program);
}

} // namespace circlet::cli
