#pragma once

#include "frontend/catalog/importers.h"

// The members of the selection family that have a file of their own.
namespace circlet::frontend {

Results importNonMaxSuppression(OnnxNode& node);
Results importTfIdfVectorizer(OnnxNode& node);

} // namespace circlet::frontend
