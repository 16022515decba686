#pragma once

#include "apps/cli/command.h"
#include "apps/library/options/options.h"

#include <map>

namespace circlet::cli {

struct Flag {
    std::string_view name;
    std::string_view valueName; ///< Empty for a switch.
    std::string_view help;
    char letter = 0;
    bool repeats = false;
    Arguments (*choices)() = nullptr; ///< The values that a shell offers.
};

inline constexpr Flag kJsonFlag{"json", "", "print the report as JSON"};

/// The flag of the model option that has this name.
Flag modelFlag(std::string_view name);

/// What a command takes, and what its --help says.
struct Syntax {
    std::string_view program = "circlet";
    std::string_view description;
    std::string_view usage;  ///< What follows the program's name.
    std::vector<Flag> flags; ///< All but --help.
    bool takesModelOptions = false;
    std::string_view closing;                ///< Exit codes, and an example.
    Arguments (*operandChoices)() = nullptr; ///< What a shell offers in place of files.
};

/// The command's own, --help, and the model options if it takes them.
std::vector<Flag> flagsOf(const Syntax& syntax);

/// The arguments of one run of a command. What is wrong with them fails with a usage error.
class CommandLine {
public:
    CommandLine(const Syntax& syntax, const Arguments& arguments);

    /// All of them, as they were given.
    const Arguments& arguments() const { return arguments_; }

    bool has(std::string_view flag) const { return flags_.contains(flag); }
    std::string value(std::string_view flag, std::string_view fallback = {}) const;
    /// Of a flag that repeats.
    Arguments values(std::string_view flag) const;
    /// One of `words`; the first is the default.
    std::string choice(std::string_view flag, const Arguments& words) const;

    /// The arguments that belong to no flag.
    const Arguments& operands() const { return operands_; }
    /// Those, if there are exactly `count`. `what` completes "expected", as in "one model".
    const Arguments& operands(std::size_t count, std::string_view what) const;
    /// The one operand, which `--entry` makes optional.
    std::string model() const;

    /// `options`, changed as the model options and --threads say.
    ConvertOptions modelOptions(ConvertOptions options = {}) const;

private:
    Arguments arguments_;
    std::map<std::string, Arguments, std::less<>> flags_;
    Arguments operands_;
};

/// Parses the arguments and runs `body`, or prints the help. An Error from either goes to standard
/// error, with --json to standard output too, and decides the exit code.
ExitCode runCommand(const Syntax& syntax, const Arguments& arguments,
                    ExitCode (*body)(const CommandLine& line));

} // namespace circlet::cli
