#pragma once

#include "apps/library/report/page.h"
#include "backend/reader/listing.h"

namespace circlet {

/// A row for each operator, with its tensors, its options and its cost.
Page listingPage(const backend::Listing& listing);

} // namespace circlet
