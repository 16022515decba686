#include "apps/cli/arguments.h"
#include "apps/library/profile/profile_file.h"

#include <iostream>

namespace circlet::cli {
namespace {

const Syntax kSyntax{
    .description = "Print an accelerator profile that circlet ships, to start your own from.",
    .usage = "profile NAME",
    .closing = R"(Example:
  circlet profile npu > device.toml
  circlet check model.onnx --profile device.toml
)",
    .operandChoices = shippedProfileNames,
};

ExitCode printProfile(const CommandLine& line) {
    std::cout << shippedProfile(line.operands(1, "one name, such as npu").front());
    return ExitCode::Success;
}

} // namespace

Command profileCommand() {
    return {"profile", "Print a shipped accelerator profile", kSyntax, printProfile};
}

} // namespace circlet::cli
