#pragma once

#include "frontend/control/loop.h"

// Exporters state a counted loop's length twice: as its count, and as conditions on counters. These
// prove the conditions redundant, which makes the length a size and not data.
namespace circlet::frontend {

/// Whether the loop starts whenever its count is above 0.
bool startsUnlessEmpty(const Loop& loop);

/// Whether the body's condition holds in every iteration but the last. `carried` stands for the
/// values of any iteration, as the results of a While do. It builds the body once more, so its
/// nodes must be thrown away.
bool goesOnToItsCount(Builder& b, const Loop& loop, Data carried);

} // namespace circlet::frontend
