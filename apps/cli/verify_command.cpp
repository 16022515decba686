// The runtimes are Python packages, so this command only checks its arguments and hands over.
#include "apps/cli/arguments.h"
#include "ir/support/error.h"

#include <cerrno>
#include <cstdlib>
#include <system_error>
#include <unistd.h>

namespace circlet::cli {
namespace {

constexpr const char* kVerifier = "circlet-verify";

const Syntax kSyntax{
    .description =
        "Run a converted file on its runtime, and compare the results with the ONNX model's.\n"
        "Without CONVERTED, the model is converted first. Needs the Python package "
        "circlet[verify].",
    .usage = "verify MODEL.onnx [CONVERTED] [OPTIONS]",
    .flags =
        {
            {.name = "data",
             .valueName = "PATH",
             .help = "use the inputs in an .npz file or test_data_set folder",
             .repeats = true},
            {"seed", "N", "draw other random inputs (default: 0)"},
            {"rtol", "X", "allow an error of X times each value"},
            {"atol", "X", "allow an error of X on top of that"},
            kJsonFlag,
        },
    .takesModelOptions = true,
    .closing = R"(Exit codes:
  0  the results match
  1  they do not, or the model does not convert
  2  a bad file, bad usage or a missing package

Example:
  circlet verify bert.onnx bert.circle --data sentences.npz
)",
};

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

ExitCode handOver(const CommandLine& line) {
    const std::filesystem::path self = std::filesystem::read_symlink("/proc/self/exe");
    // The package then converts with this executable, and not with the one in its wheel.
    ::setenv("CIRCLET", self.c_str(), 1);
    become(self.parent_path() / kVerifier, line.arguments());
    become(kVerifier, line.arguments());
    fail(Reason::BadUsage,
         "verify needs {}, which is neither beside circlet nor on PATH; "
         "get it with: pip install \"circlet[verify]\"",
         kVerifier);
}

} // namespace

Command verifyCommand() {
    return {"verify", "Compare a converted file on its runtime with the ONNX model", kSyntax,
            handOver};
}

} // namespace circlet::cli
