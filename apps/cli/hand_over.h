#pragma once

#include "apps/cli/arguments.h"

namespace circlet::cli {

/// Becomes the Python program `circlet-COMMAND`, with the same arguments. The runtimes are Python
/// packages, so a command that runs models only checks its arguments here.
[[noreturn]] void handOver(std::string_view command, const CommandLine& line);

} // namespace circlet::cli
