#pragma once

#include "checkers/target.h"

// Conditions for the kernels that go wrong on tensors whose sizes only the run shows.
namespace circlet::checkers {

/// Adds a condition, which is judged last, to kernels that the target has.
void alsoRequire(Target& target, std::initializer_list<Builtin> builtins,
                 const Predicate& predicate);

/// Candidate::dataType cannot turn out empty.
Predicate dataIsNeverEmpty();
/// Its first axis cannot.
Predicate batchIsNeverEmpty();
/// Its last axis cannot.
Predicate channelsAreNeverEmpty();
/// The axes in between cannot, nor those of the result, because of an empty input. Sizes that
/// depend on data are taken to fit a window.
Predicate imageIsNeverFedEmpty();
/// The operands from position `first` on cannot.
Predicate operandsAreNeverEmpty(int first);
/// A dense layer with a bias sums over something, even if an input is empty.
Predicate biasMeetsAProduct();
/// No operand is repeated, if the result can.
Predicate neverBroadcastsToEmpty();

/// The operands from position `first` on have their memory before the run. One that follows a
/// dynamic size or control flow does not, even if its own shape is static.
Predicate allocatedEarly(int first);
/// The first operand is one whose memory certainly comes during the run.
Predicate firstOperandIsAllocatedLate();

} // namespace circlet::checkers
