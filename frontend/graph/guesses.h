#pragma once

#include "frontend/control/sequence.h"

namespace circlet::frontend {

/// Whether its type is only a guess, because it follows from a node that was refused.
inline bool isGuessed(const Datum& datum) {
    if (!datum.isTensor()) {
        return false;
    }
    const Expr& value = datum.tensor();
    const OriginPtr& made = value.graph().node(value.definition().node).origin;
    return made && made->guessed;
}

} // namespace circlet::frontend
