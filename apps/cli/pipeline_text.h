#pragma once

#include <string>

// The pipeline as Markdown tables, for `circlet opt --list` and the manual.
namespace circlet::cli {

std::string stagesTable();
std::string passesTable();

} // namespace circlet::cli
