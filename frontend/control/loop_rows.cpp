#include "frontend/control/loop_rows.h"

#include "frontend/control/sequence.h"
#include "frontend/graph/graph_importer.h"
#include "frontend/graph/node_order.h"
#include "ir/algorithms/row_loop.h"
#include "ir/algorithms/scan.h"
#include "ir/build/control_flow.h"
#include "ir/build/inline_region.h"
#include "ir/ops/movement.h"

#include <onnx/onnx_pb.h>

#include <algorithm>
#include <ranges>
#include <utility>

namespace circlet::frontend {
namespace {

/// The body's inputs start with the counter and the condition, and its outputs with the condition.
constexpr int kFirstCarriedInput = 2;
constexpr int kFirstCarriedOutput = 1;

std::ptrdiff_t useCount(const onnx::GraphProto& graph, std::string_view name) {
    std::ptrdiff_t count = std::ranges::count(graph.output(), name, &onnx::ValueInfoProto::name);
    for (const onnx::NodeProto& node : graph.node()) {
        count += std::ranges::count(namesRead(node), name);
    }
    return count;
}

bool gathersByCounter(const onnx::GraphProto& body) {
    return std::ranges::any_of(body.node(), [&](const onnx::NodeProto& node) {
        return node.op_type() == "Gather" && node.input_size() == 2 &&
               node.input(1) == body.input(0).name();
    });
}

/// Whether all that the body does with a carried value is to add one element at its end.
bool onlyAppends(const onnx::GraphProto& body, int slot) {
    const std::string_view before = body.input(kFirstCarriedInput + slot).name();
    const std::string_view after = body.output(kFirstCarriedOutput + slot).name();
    const auto appends = [&](const onnx::NodeProto& node) {
        return node.op_type() == "SequenceInsert" && node.input_size() == 2 &&
               node.output_size() == 1 && node.input(0) == before && node.output(0) == after;
    };
    return std::ranges::any_of(body.node(), appends) && useCount(body, before) == 1 &&
           useCount(body, after) == 1;
}

/// A carried list that starts empty and only grows. Its elements leave the body as rows. If they
/// may differ in size along an axis, they are joined along it, and their sizes are one more row.
class GrowingList {
public:
    GrowingList(const GraphImporter& b, int slot)
        : b_(b), slot_(slot), firstInnerSymbol_(b.symbolCount()) {}

    /// Moves the new element to the rows, and leaves the list as it was.
    void collect(Iteration& iteration, const Data& carried) {
        const Datum list = std::exchange(iteration.carried[slot_], carried[slot_]);
        require(list.sequence().isList() && list.sequence().length() == 1, "expected one element");
        const Expr element = list.sequence().parts().front();
        shape_ = element.shape();
        ragged_ = range(0, element.rank());
        std::erase_if(ragged_, [&](std::int64_t axis) {
            return !b_.usesSymbolsFrom(firstInnerSymbol_, shape_[axis]);
        });
        require(ragged_.size() <= 1, "the elements may differ along several axes");
        firstRow_ = std::ssize(iteration.rows);
        if (ragged_.empty()) {
            iteration.rows.push_back(element);
            return;
        }
        iteration.joined.push_back(std::ssize(iteration.rows));
        iteration.rows.push_back(reshape(moveAxis(element, axis(), 0), {product(shape_)}));
        iteration.rows.push_back(element.builder().size(DType::I32, shape_[axis()]));
    }

    /// Makes the list from its rows, which are the last of the stacks.
    void restore(LoopResults& results) const {
        const Exprs own = subrange(results.stacks, firstRow_, std::ssize(results.stacks));
        results.stacks = subrange(results.stacks, 0, firstRow_);
        results.carried[slot_] = ragged_.empty() ? Sequence::ofRows(own[0]) : split(own[0], own[1]);
    }

private:
    int axis() const { return static_cast<int>(ragged_.front()); }

    Sequence split(const Expr& joined, const Expr& sizes) const {
        const Expr some = nonEmpty(sizes, 0, 0);
        const Dim total = bindSize(reduce(ReduceKind::Sum, some, {0}), {0, limits::kDim});
        const Dim greatest = bindSize(reduce(ReduceKind::Max, some, {0}), {0, limits::kDim});
        const Expr all = reshape(joined, concatenated({total}, withoutElement(shape_, axis())));
        return Sequence::ofSplit(moveAxis(all, 0, axis()), axis(), sizes, greatest);
    }

    const GraphImporter& b_;
    int slot_;
    int firstInnerSymbol_;
    // The body is built last with its final types, which these describe.
    Shape shape_;
    Ints ragged_;
    std::ptrdiff_t firstRow_ = 0;
};
using GrowingLists = std::vector<GrowingList>;

/// None if the loop's length may be known, since it then unrolls, and its lists stay lists.
GrowingLists growingLists(const GraphImporter& b, const onnx::GraphProto& body, const Loop& loop) {
    const bool startsByData = loop.starts && !loop.starts->constant();
    const bool countsByData = loop.count && !loop.count->isStatic();
    const bool mayRun = loop.count != 0 && (!loop.starts || loop.starts->uniformValue() != 0);
    GrowingLists lists;
    for (int slot = 0; slot < std::ssize(loop.initial); ++slot) {
        const Datum& first = loop.initial[slot];
        if (mayRun && (startsByData || countsByData) && first.isSequence() &&
            first.sequence().parts().empty() && onlyAppends(body, slot)) {
            lists.emplace_back(b, slot);
        }
    }
    return lists;
}

Loop collecting(const Loop& loop, GrowingLists& lists) {
    Loop changed = loop;
    changed.collectsRows = loop.collectsRows || !lists.empty();
    changed.body = [loop, &lists](const Expr& index, const Data& carried, const Exprs& rows) {
        Iteration iteration = loop.body(index, carried, rows);
        for (GrowingList& list : lists) {
            list.collect(iteration, carried);
        }
        return iteration;
    };
    return changed;
}

/// A large tensor from outside, whose slice along `axis` each iteration takes by its counter.
struct Table {
    Expr tensor;
    int axis;

    bool operator==(const Table&) const = default;
};

/// The body in a region of its own, where its nodes can be looked at.
class Trace {
public:
    Trace(Builder& b, const Loop& loop, const Data& carried) : b_(b) {
        Types parameters{{DType::I32, {}}};
        for (const Expr& tensor : flatten(carried)) {
            parameters.push_back(tensor.type());
        }
        OpenRegion region(b.graph(), captures_, parameters);
        const Values results = b.within(region, [&] {
            const Exprs given = b[region.parameters()];
            // Gather need not wrap an index that is known not to be negative.
            const Expr index = maximum(given.front(), 0);
            pattern_ =
                loop.body(index, unflatten(carried, subrange(given, 1, std::ssize(given))), {});
            return concatenated(Exprs{cast(index, DType::I64), pattern_.goesOn.value()},
                                concatenated(pattern_.rows, flatten(pattern_.carried)));
        });
        body_ = std::move(region).close(results);
    }

    /// The table of each Gather by the counter. One with other readers would be copied anyway.
    std::map<NodeId, Table> reads() const {
        const NodeId firstCapture = body_->inputCount() - static_cast<NodeId>(captures_.size());
        const Editor counted(*body_);
        std::map<NodeId, Table> found;
        for (NodeId id = 0; id < body_->size(); ++id) {
            const auto* read = body_->node(id).op.as<GatherOp>();
            if (read && read->indices == counter() && read->input.node >= firstCapture &&
                read->input.node < body_->inputCount() && counted.useCount(read->input.node) == 1 &&
                !provablyLessEqual(body_->type(read->input).elementCount(), kCheapCopy)) {
                found.emplace(id,
                              Table{b_[captures_[read->input.node - firstCapture]], read->axis});
            }
        }
        return found;
    }

    /// Builds the body where it was traced, with `rows` in place of those nodes.
    Iteration replay(const Expr& index, const Data& carried, std::map<NodeId, Expr> rows) const {
        rows.emplace(body_->producer<CastOp>(counter())->input.node, index); // Without its bound.
        const Exprs arguments =
            concatenated(concatenated({index}, flatten(carried)), b_[captures_]);
        const Exprs results = inlineRegion(b_, *body_, arguments, rows);
        const std::ptrdiff_t firstCarried = 2 + std::ssize(pattern_.rows);
        return {unflatten(pattern_.carried, subrange(results, firstCarried, std::ssize(results))),
                subrange(results, 2, firstCarried), results[1]};
    }

private:
    Value counter() const { return body_->outputs.front().value; }

    Builder& b_;
    Values captures_;
    Region body_;       ///< Gives the counter in i64, the condition, the rows and what is carried.
    Iteration pattern_; ///< Only its structure is still valid.
};

/// The loop with its tables scanned.
Loop scanning(Builder& b, const Loop& loop) {
    Loop changed = loop;
    std::vector<Table> tables;
    for (const auto& [id, table] : Trace(b, loop, loop.initial).reads()) {
        tables.push_back(table);
        changed.scanned.push_back(moveAxis(table.tensor, table.axis, 0));
    }
    if (tables.empty()) {
        return loop;
    }
    changed.body = [&b, loop, tables](const Expr& index, const Data& carried, const Exprs& rows) {
        if (index.contents()) { // Straight code copies nothing.
            return loop.body(index, carried, {});
        }
        const Trace trace(b, loop, carried);
        std::map<NodeId, Expr> given;
        for (const auto& [id, read] : trace.reads()) {
            for (std::size_t each = 0; each < tables.size(); ++each) {
                if (read == Table{b[tables[each].tensor], tables[each].axis}) {
                    given.emplace(id, rows[each]);
                }
            }
        }
        require(given.size() == tables.size(),
                "only some iterations read a table, so it may be shorter than the loop");
        return trace.replay(index, carried, given);
    };
    return changed;
}

LoopResults buildByRows(OnnxNode& node, const Loop& loop, bool scans, GrowingLists& lists) {
    LoopResults results =
        buildLoop(node, collecting(scans ? scanning(node.builder(), loop) : loop, lists));
    if (!results.stacks.empty()) { // Otherwise the body cannot run even once.
        for (const GrowingList& list : std::views::reverse(lists)) {
            list.restore(results);
        }
    }
    return results;
}

} // namespace

LoopResults buildLoopOverRows(OnnxNode& node, const Loop& loop) {
    const auto& attributes = node.proto().attribute();
    const auto found = std::ranges::find(attributes, "body", &onnx::AttributeProto::name);
    const int carried = static_cast<int>(loop.initial.size());
    if (node.unrolls() || found == attributes.end() ||
        found->g().input_size() != kFirstCarriedInput + carried ||
        found->g().output_size() < kFirstCarriedOutput + carried) {
        return buildLoop(node, loop);
    }
    const bool scans = gathersByCounter(found->g());
    GrowingLists lists = growingLists(node.importer(), found->g(), loop);
    if (!scans && lists.empty()) {
        return buildLoop(node, loop);
    }
    try {
        return buildByRows(node, loop, scans, lists);
    } catch (const Error&) {
        return buildLoop(node, loop); // As it is written, it may do without rows.
    }
}

} // namespace circlet::frontend
