#pragma once

#include "ir/symbolic/dim.h"

namespace circlet {

/// Some terms, cut into blocks of one length.
struct Blocks {
    Dim terms; ///< At least 1.
    Dim count;
    Dim length;

    Dim capacity() const { return count * length; }
};

/// As few blocks as hold the terms, as short as they can be, and never empty.
Blocks blocksFor(const Dim& terms, std::int64_t longest);

} // namespace circlet
