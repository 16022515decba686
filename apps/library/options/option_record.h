#pragma once

#include "apps/library/options/options.h"

// What a converted file says of the options that it was made with: a JSON object that gives the
// values of each flag. It holds no path, so the same options give the same bytes anywhere.
namespace circlet {

std::string optionRecord(const ConvertOptions& options);

/// The flags of a record, such as `--dim=batch=1`. None if the text is no record.
std::vector<std::string> recordedFlags(std::string_view record);

} // namespace circlet
