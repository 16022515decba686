#include "apps/cli/arguments.h"
#include "apps/cli/ops_text.h"

#include <iostream>

namespace circlet::cli {
namespace {

const Syntax kSyntax{
    .description = "List the ONNX operators that convert, with their limits and the target's.",
    .usage = "ops [OPTIONS]",
    .flags =
        {
            modelFlag("target"),
            {"markdown", "", "print the manual's page, which covers every target"},
        },
    .closing = R"(Example:
  circlet ops --target litert | grep Resize
)",
};

ExitCode listOperators(const CommandLine& line) {
    line.operands(0, "no argument without a flag");
    const auto& target = checkers::targetNamed(line.value("target", ConvertOptions().target));
    std::cout << (line.has("markdown") ? operatorsPage() : operatorsText(target));
    return ExitCode::Success;
}

} // namespace

Command opsCommand() {
    return {"ops", "List the ONNX operators that convert", kSyntax, listOperators};
}

} // namespace circlet::cli
