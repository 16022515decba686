#pragma once

#include "checkers/target.h"

#include <set>

namespace circlet::passes {

/// Two kinds of matrix cause half of what a language model loses by 4-bit weights, so they get 8:
/// the one with a row for each word, and those that give attention its values.
class SensitiveWeights {
public:
    SensitiveWeights() = default;
    explicit SensitiveWeights(const Graph& graph);

    /// The format for one matrix when the user has chosen `format`.
    WeightFormat formatFor(const Constant& matrix, WeightFormat format,
                           const checkers::Target& target) const;

private:
    void addLayersBehind(Value values, const Graph& graph);

    std::set<Digest> valueLayers_;
};

} // namespace circlet::passes
