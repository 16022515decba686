#pragma once

#include "ir/symbolic/dim.h"

namespace circlet {

/// Whether a size can be 0 even if every input's size that is presumed positive is at least 1.
bool mayTurnEmpty(const Dim& size);

/// Whether a size can be 0 and depends on an input's size that the user has said can be 0.
bool mayBeFedEmpty(const Dim& size);

/// `size`, spelt to show that it is not negative, so that one more is seen to be positive. Whatever
/// adds a spare slice or cuts it off uses this spelling, which gives the cut a constant bound.
Dim beforeSpareSlice(const Dim& size);

} // namespace circlet
