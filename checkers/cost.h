#pragma once

#include "checkers/target.h"

namespace circlet::checkers {

/// The size that estimates give a dynamic dim.
inline constexpr double kNominalSize = 32;

/// The elements of a tensor, with each dynamic dim at `dynamicSize`.
double nominalElements(const Type& type, double dynamicSize = kNominalSize);

/// Likewise, the multiply-adds of a convolution or a matrix product. Other ops have none.
double multiplyAddsOf(const Node& node, const GraphView& graph, double dynamicSize = kNominalSize);

/// An estimate of the node's running time, in additions of one element. None if the target rejects
/// the node.
std::optional<double> costOf(const Node& node, const GraphView& graph, const Target& target);

/// What the node's kernel takes for each element or multiply-add, in those units. 0 without a
/// kernel.
double rateOf(const Node& node, const GraphView& graph, const Target& target);

} // namespace circlet::checkers
