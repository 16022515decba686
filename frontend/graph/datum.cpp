#include "frontend/graph/datum.h"

#include "frontend/control/sequence.h"
#include "ir/support/error.h"

#include <utility>

namespace circlet::frontend {

Datum::Datum(Sequence sequence) : value_(std::make_shared<const Sequence>(std::move(sequence))) {}

const Expr& Datum::tensor() const {
    if (!isTensor()) {
        fail(Reason::UnsupportedType, "only a tensor is supported here, not {}",
             isAbsent() ? "an empty optional" : "a sequence");
    }
    return std::get<Expr>(value_);
}

const Sequence& Datum::sequence() const {
    require(isSequence(), "expected a sequence, not {}",
            isAbsent() ? "an empty optional" : "a tensor");
    return *std::get<std::shared_ptr<const Sequence>>(value_);
}

} // namespace circlet::frontend
