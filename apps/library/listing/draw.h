#pragma once

#include "apps/library/report/drawing.h"
#include "backend/reader/listing.h"

namespace circlet {

/// A box for each operator, which lists its weights, and an arrow for each computed tensor.
Drawing drawListing(const backend::Listing& listing);

} // namespace circlet
