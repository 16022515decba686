// The facts about which of a core op's operands are constants, or are broadcast.
#include "checkers/profile/tensor_facts.h"
#include "ir/ops/network.h"
#include "ir/ops/structure.h"

#include <set>

namespace circlet::checkers {
namespace {

/// Visits each field that holds operands, with those that are present.
void forEachOperandField(const Op& op,
                         const std::function<void(const std::string&, const Values&)>& visit) {
    op.readFields([&](std::string_view name, FieldRef field) {
        if (const auto* one = std::get_if<Value*>(&field)) {
            visit(snakeCase(name), **one ? Values{**one} : Values());
        } else if (const auto* several = std::get_if<Values*>(&field)) {
            visit(snakeCase(name), **several);
        }
    });
}

/// A copy is made so that a kernel does not see a constant.
bool isConstant(Value operand, const GraphView& graph) {
    const Op& op = graph.node(operand.node).op;
    return !op.is<CopyOp>() && isWeight(graph, op);
}

bool isBroadcast(const Shape& shape, const Node& node) {
    const bool isProduct = node.op.is<MatMulOp>();
    if (shape.empty() || (!isProduct && node.op.traits().layout != Layout::Elementwise)) {
        return false;
    }
    const std::int64_t axes = std::ssize(shape) - (isProduct ? 2 : 0);
    return subrange(shape, 0, axes) != subrange(node.types.front().shape, 0, axes);
}

} // namespace

Facts operandFactsOf(const Node& node, const GraphView& graph) {
    Facts facts;
    forEachOperandField(node.op, [&](const std::string& name, const Values& operands) {
        for (const Value operand : operands) {
            const Type& type = graph.type(operand);
            if (isBroadcast(type.shape, node)) {
                facts["broadcast_operands"].emplace_back(name);
            }
            if (!isConstant(operand, graph)) {
                facts["computed_operands"].emplace_back(name);
                continue;
            }
            facts["constant_operands"].emplace_back(name);
            if (type.elementCount() != 1) {
                facts["constant_batches"].emplace_back(type.shape.front());
            } else if (const auto value = graph.uniformValue(operand)) {
                facts["scalars"].emplace_back(*value);
            }
        }
    });
    const OperandList operands = node.op.operands();
    const bool repeats = std::set(operands.begin(), operands.end()).size() < operands.size();
    facts["repeats_operand"] = {Dim(repeats ? 1 : 0)};
    return facts;
}

Vocabulary operandVocabulary() {
    std::set<std::string> names;
    for (const OpInfo* op : allOps()) {
        forEachOperandField(Op(*op),
                            [&](const std::string& name, const Values&) { names.insert(name); });
    }
    const Domain fields{{names.begin(), names.end()}};
    return {{"broadcast_operands", fields}, {"computed_operands", fields},
            {"constant_operands", fields},  {"constant_batches", {}},
            {"repeats_operand", {}},        {"scalars", {}}};
}

} // namespace circlet::checkers
