#include "apps/cli/command.h"

namespace circlet::cli {

std::vector<Command> allCommands() {
    return {
        convertCommand(),     quantizeCommand(), checkCommand(),   explainCommand(),
        shapesCommand(),      opsCommand(),      profileCommand(), verifyCommand(),
        dumpCommand(),        optCommand(),      diffCommand(),    batchCommand(),
        completionsCommand(), probeCommand(),    pageCommand(), // One a line, in the order of
                                                                // --help.
    };
}

} // namespace circlet::cli
