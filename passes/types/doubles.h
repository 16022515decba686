#pragma once

#include "ir/graph/graph.h"
#include "ir/ops/elementwise.h"

// f64 is computed in f32. For values that came from f32 that is only more rounding; for the others
// it may lose what the model is about, such as the seconds of a timestamp.
namespace circlet::passes {

class DoubleAnalysis {
public:
    explicit DoubleAnalysis(const Graph& graph);

    /// Names the value that f32 cannot hold, if the node computes with one or decides by it.
    std::optional<std::string> lossAt(const Node& node) const;
    /// Names the value that f32 cannot hold, if it reaches this output.
    std::optional<std::string> lossOf(Value value) const;

    /// For a comparison of f32 values with an f64 constant, the side that is constant and the f32
    /// thresholds that decide alike.
    struct Threshold {
        Value CompareOp::* side;
        Constant values;
    };
    std::optional<Threshold> exactThreshold(const Node& node) const;

private:
    enum class Fit : std::uint8_t {
        Exact,           ///< f32 holds it.
        Computed,        ///< The result of arithmetic.
        RoundedConstant, ///< Or computed from one. Too far off to compare, or to round down.
        Wide,
    };
    struct Entry {
        Fit fit = Fit::Exact;
        NodeId source = kNoNode; ///< The node that the fit is due to.
    };

    static Fit fitOf(const Constant& value);
    Entry classify(NodeId id) const;
    std::string describeSource(const Entry& entry) const;

    const Graph& graph_;
    std::vector<Entry> entries_;
};

} // namespace circlet::passes
