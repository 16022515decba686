#include "apps/cli/command.h"

namespace circlet::cli {

std::vector<Command> allCommands() {
    std::vector<Command> commands;
    // In the order of --help.
    for (const auto make :
         {convertCommand, quantizeCommand, checkCommand, explainCommand, shapesCommand, opsCommand,
          profileCommand, verifyCommand, dumpCommand, optCommand, diffCommand, batchCommand,
          completionsCommand, probeCommand, pageCommand}) {
        commands.push_back(make());
    }
    return commands;
}

} // namespace circlet::cli
