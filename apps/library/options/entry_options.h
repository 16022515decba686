#pragma once

#include "apps/library/options/options.h"

namespace circlet {

/// From `NAME=MODEL.onnx`.
std::vector<EntryModel> parseEntries(const std::vector<std::string>& arguments);
/// From `INPUT=NUMBER`, `INPUT=true` or `INPUT=false`.
std::map<std::string, double> parseValues(const std::vector<std::string>& arguments);

/// The models of a conversion: `input`, under the default name, and then the entries.
std::vector<EntryModel> modelsOf(const ConvertOptions& options);
/// Their paths, for messages.
std::string modelsText(const ConvertOptions& options);

/// The options for each of several models. One that names a dim or an input goes to the models that
/// have it or, written as `ENTRY:NAME`, to that one. Fails with a usage error if it goes to none.
std::vector<frontend::ImportOptions> optionsForEach(const std::vector<EntryModel>& models,
                                                    const frontend::ImportOptions& options);

} // namespace circlet
