#pragma once

#include <string>

// The pipeline as Markdown tables, for `circlet opt --list` and the manual.
namespace circlet::cli {

std::string stagesTable();
std::string passesTable();
std::string rulesTable();

} // namespace circlet::cli
