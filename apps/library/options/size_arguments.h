#pragma once

#include "ir/symbolic/shape.h"

namespace circlet {

/// From `NAME=N` or `NAME=LO..HI`.
std::map<std::string, Interval> parseDims(const std::vector<std::string>& arguments);
/// From `INPUT=1x3x224x224`, `INPUT=1,3,224,224` or `INPUT=[1, 3, 224, 224]`.
std::map<std::string, Ints> parseShapes(const std::vector<std::string>& arguments);

/// The inverses of those.
std::vector<std::string> dimArguments(const std::map<std::string, Interval>& dims);
std::vector<std::string> shapeArguments(const std::map<std::string, Ints>& shapes);

} // namespace circlet
