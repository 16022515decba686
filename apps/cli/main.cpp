#include "apps/cli/arguments.h"
#include "apps/cli/terminal.h"

#include <fmt/format.h>

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <iostream>
#include <sstream>
#include <sys/resource.h>

namespace circlet::cli {
namespace {

void printHelp(std::ostream& stream) {
    stream << "circlet converts ONNX models to Circle files that run.\n\n"
              "Usage: circlet COMMAND [OPTIONS]\n"
              "       circlet --help | --version\n\nCommands:\n";
    for (const Command& command : allCommands()) {
        stream << fmt::format("  {:<13}{}\n", command.name, command.summary);
    }
    stream << "\nExample:\n  circlet convert model.onnx\n\nEach command has its own --help.\n";
}

void prepareProcess() {
    // A model may keep each tensor in a file of its own, and all stay open until it is written.
    if (rlimit files{}; ::getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = files.rlim_max;
        ::setrlimit(RLIMIT_NOFILE, &files);
    }
    // Passing a limit on file size should fail the write, not end the process.
    std::signal(SIGXFSZ, SIG_IGN);
}

ExitCode run(const Arguments& arguments) {
    if (arguments.empty()) {
        printHelp(std::cerr);
        return ExitCode::Invalid;
    }
    const std::string& first = arguments.front();
    if (first == "--help" || first == "-h") {
        printHelp(std::cout);
        return ExitCode::Success;
    }
    if (first == "--version") {
        std::cout << "circlet " CIRCLET_VERSION "\n";
        return ExitCode::Success;
    }
    const std::vector<Command> commands = allCommands();
    const auto command = std::ranges::find(commands, first, &Command::name);
    if (command == commands.end()) {
        std::cerr << "circlet: there is no command '" << printable(first) << "'\n\n";
        printHelp(std::cerr);
        return ExitCode::Invalid;
    }
    return runCommand(command->syntax, {arguments.begin() + 1, arguments.end()}, command->body);
}

/// Says why, if it fails.
bool writeStandardOutput(std::string_view text) {
    if (std::fwrite(text.data(), 1, text.size(), stdout) == text.size() &&
        std::fflush(stdout) == 0) {
        return true;
    }
    const std::string reason = std::generic_category().message(errno);
    std::cerr << "circlet: cannot write to standard output: " << reason << '\n';
    return false;
}

} // namespace
} // namespace circlet::cli

int main(int count, char** values) {
    using namespace circlet::cli;
    prepareProcess();
    const Arguments arguments(values + 1, values + count);
    const bool isStandIn = std::filesystem::path(values[0]).filename() == kOnnx2CircleName;

    // What a command prints is written in one place, so that no failure to write goes unseen.
    std::stringbuf printed;
    std::streambuf* const original = std::cout.rdbuf(&printed);
    ExitCode code = isStandIn ? runOnnx2Circle(arguments) : run(arguments);
    std::cout.rdbuf(original);
    if (!writeStandardOutput(printed.view())) {
        code = ExitCode::Invalid;
    }
    return isStandIn && code != ExitCode::Success ? kOnnx2CircleFailure : static_cast<int>(code);
}
