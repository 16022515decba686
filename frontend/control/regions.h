#pragma once

#include "frontend/control/sequence.h"

#include <functional>

// Passes sequences and optionals, as well as tensors, out of the regions of an If or a While.
namespace circlet::frontend {

class GraphImporter;

/// Builds into a region that is thrown away, to learn what the building gives.
void preview(Builder& b, const Types& parameters, const std::function<void(const Exprs&)>& build);

/// The stacks that sequences are held in where two paths meet: after an If, or at the start of an
/// iteration. Only building shows which need one, and of what type, so whoever builds starts again
/// after each `Widened`.
class StackTypes {
public:
    struct Widened {};

    /// Symbols that are made after this are unknown where the paths meet.
    explicit StackTypes(GraphImporter& b);

    /// What the first path gives, in the stacks that are known to be needed.
    Data first(Data data);
    /// What the other path gives, in the structure of `pattern`, which came from `first`.
    Data second(Data data, const Data& pattern);

private:
    GraphImporter& b_;
    int firstInnerSymbol_;
    /// By position. A type is missing while only empty lists have been seen there.
    std::map<std::size_t, std::optional<ElementType>> types_;
};

/// The branches of an If give tensors of different ranks.
class RanksDiffer : public Error {
public:
    using Error::Error;
};

/// As buildIf. `buildBranch` is told whether the condition holds, and may be called several times.
Data buildBranches(GraphImporter& b, const Expr& condition,
                   const std::function<Data(bool holds)>& buildBranch);

} // namespace circlet::frontend
