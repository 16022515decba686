#pragma once

#include "checkers/predicate.h"

// Conditions for the kernels that go wrong on a tensor with no elements. The data operand is the
// one that Candidate::dataType describes.
namespace circlet::checkers {

/// No axis of the data operand can have size 0.
Predicate dataIsNeverEmpty();
/// The first axis of the data operand cannot have size 0.
Predicate batchIsNeverEmpty();
/// The last axis of the data operand cannot have size 0.
Predicate channelsAreNeverEmpty();
/// An empty model input cannot make a spatial axis of the image or of the result 0. Sizes that
/// depend on data are taken to fit a window.
Predicate imageIsNeverFedEmpty();
/// No operand from position `first` on can be empty.
Predicate operandsAreNeverEmpty(int first);
/// A dense layer with a bias sums over at least one element, even if an input is empty.
Predicate biasMeetsAProduct();
/// If the result can be empty, every operand already has the result's shape.
Predicate neverBroadcastsToEmpty();

} // namespace circlet::checkers
