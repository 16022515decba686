#include "ir/build/inline_region.h"

#include <boost/scope/scope_exit.hpp>

namespace circlet {

Exprs inlineRegion(Builder& b, const Graph& region, const Exprs& arguments,
                   const std::map<NodeId, Expr>& given) {
    const OriginPtr outer = b.origin();
    const boost::scope::scope_exit restore([&] { b.setOrigin(outer); });
    std::vector<Exprs> results;
    for (const Expr& argument : arguments) {
        results.push_back({argument});
    }
    const auto outside = [&](Value inner) { return results[inner.node][inner.index]; };
    for (NodeId id = region.inputCount(); id < region.size(); ++id) {
        const Node& node = region.node(id);
        const auto known = given.find(id);
        b.setOrigin(node.origin ? node.origin : outer);
        results.push_back(known != given.end() ? Exprs{known->second}
                                               : b.addAll(node.op.withOperands(outside)));
    }
    Exprs outputs;
    for (const Output& output : region.outputs) {
        outputs.push_back(outside(output.value));
    }
    return outputs;
}

} // namespace circlet
