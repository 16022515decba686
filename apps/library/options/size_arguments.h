#pragma once

#include "frontend/import.h"

namespace circlet {

/// From `NAME=N` or `NAME=LO..HI`.
std::map<std::string, Interval> parseDims(const std::vector<std::string>& arguments);
/// From `INPUT=1x3x224x224`, `INPUT=1,3,224,224` or `INPUT=[1, 3, 224, 224]`. A name in place of a
/// size is a dynamic dim.
std::map<std::string, frontend::DeclaredShape>
parseShapes(const std::vector<std::string>& arguments);

/// The inverses of those.
std::vector<std::string> dimArguments(const std::map<std::string, Interval>& dims);
std::vector<std::string>
shapeArguments(const std::map<std::string, frontend::DeclaredShape>& shapes);

} // namespace circlet
