#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace circlet::cli {

/// Scripts rely on these numbers.
enum class ExitCode : std::uint8_t { Success = 0, Refused = 1, Invalid = 2 };

using Arguments = std::vector<std::string>;

class CommandLine;
struct Syntax;

struct Command {
    std::string_view name;
    std::string_view summary;
    const Syntax& syntax;
    ExitCode (*body)(const CommandLine& line);
};

std::vector<Command> allCommands();

Command batchCommand();
Command checkCommand();
Command completionsCommand();
Command convertCommand();
Command diffCommand();
Command dumpCommand();
Command explainCommand();
Command opsCommand();
Command optCommand();
Command pageCommand();
Command probeCommand();
Command profileCommand();
Command quantizeCommand();
Command shapesCommand();
Command verifyCommand();

/// Under this name, the program takes the arguments of ONE's converter and gives its exit codes.
inline constexpr std::string_view kOnnx2CircleName = "onnx2circle";
inline constexpr int kOnnx2CircleFailure = 255;
ExitCode runOnnx2Circle(const Arguments& arguments);

} // namespace circlet::cli
