#pragma once

#include "ir/build/builder.h"

// From tensors that ONNX uses as shapes, bounds and counts to symbolic sizes.
namespace circlet::frontend {

/// Each element of a small integer tensor, where it is known without running the model.
std::vector<std::optional<Dim>> knownElements(const Expr& x);

/// The elements as sizes. Each that is not known gets a new symbol, which the caller promises to
/// lie within `bounds`.
Dims sizesOf(const Expr& x, Interval bounds);

} // namespace circlet::frontend
