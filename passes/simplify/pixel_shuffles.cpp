// PyTorch's pixel shuffle orders a block's channels as CRD, and the kernels take DCR. Next to a
// convolution, its weights can make up the difference.
#include "passes/simplify/pixel_shuffles.h"

#include "ir/ops/composite.h"
#include "ir/ops/movement.h"
#include "ir/symbolic/reshape_groups.h"

#include <algorithm>

namespace circlet::passes {
namespace {

/// Computes a value with one axis turned from CRD to DCR, by shuffling the constants that it comes
/// from. It looks through a convolution to its weights, and through ops that keep the channels
/// apart.
class ConstantShuffler {
public:
    ConstantShuffler(Rewriter& r, std::int64_t block) : r_(r), pixels_(block * block) {}

    /// None if it would take an op more, as when something else reads a value on the way.
    std::optional<Expr> shuffled(const Expr& x, int axis) {
        const auto result = visit(x, axis);
        r_.setOrigin(r_.root().origin);
        const bool replacesAll = std::ranges::all_of(seen_, [&](const auto& entry) {
            return entry.second.uses == r_.useCount(r_[entry.first]);
        });
        return replacesAll ? result : std::nullopt;
    }

private:
    static constexpr int kBudget = 32;

    struct Seen {
        int axis;
        int uses;
        Expr shuffled;
    };

    std::optional<Expr> visit(const Expr& x, int axis) {
        if (x.rank() == 0 || x.dim(axis) == 1) {
            return x;
        }
        if (x.constant()) {
            return shuffleChannels(x, axis, pixels_);
        }
        if (const auto known = seen_.find(x); known != seen_.end()) {
            ++known->second.uses;
            return known->second.axis == axis ? std::optional(known->second.shuffled)
                                              : std::nullopt;
        }
        const auto result = budget_-- > 0 ? visitProducer(x, axis) : std::nullopt;
        if (result) {
            seen_.emplace(x, Seen{axis, 1, *result});
        }
        return result;
    }

    std::optional<Expr> visitProducer(const Expr& x, int axis) {
        if (const auto* conv = x.producer<ConvOp>()) {
            const bool mixesAllChannels = conv->groups == 1 && !conv->depthwise;
            return mixesAllChannels && axis == x.rank() - 1 ? visitOperands(x, 0, 1) : std::nullopt;
        }
        if (const auto* transpose = x.producer<TransposeOp>()) {
            return visitOperands(x, static_cast<int>(transpose->permutation.axes[axis]));
        }
        if (const auto* reshape = x.producer<ReshapeOp>()) {
            const auto before =
                ReshapeGroups(x.shape(), r_[reshape->input].shape()).carryAxis(axis);
            return before ? visitOperands(x, *before) : std::nullopt;
        }
        // A reduction that leaves the axis longer than 1 works along others.
        const bool keepsChannelsApart =
            x.op().traits().layout == Layout::Elementwise || x.producer<ReduceOp>();
        return keepsChannelsApart ? visitOperands(x, axis) : std::nullopt;
    }

    /// The op that produces `x`, with `axis` shuffled in its operands from position `first` on.
    std::optional<Expr> visitOperands(const Expr& x, int axis, int first = 0) {
        int position = 0;
        bool isComplete = true;
        const Op op = x.op().withOperands([&](Value operand) -> Value {
            if (position++ < first || !isComplete) {
                return operand;
            }
            const auto changed = visit(r_[operand], axis);
            isComplete = changed.has_value();
            return changed ? Value(*changed) : operand;
        });
        r_.nameAfter(x);
        return isComplete ? std::optional(r_.add(op)) : std::nullopt;
    }

    Rewriter& r_;
    Dim pixels_;
    std::map<Value, Seen> seen_;
    int budget_ = kBudget;
};

Outcome shuffleOutputChannels(const DepthToSpaceOp& op, Rewriter& r) {
    const auto input = op.order == BlockOrder::CRD
                           ? ConstantShuffler(r, op.block).shuffled(r[op.input], 3)
                           : std::nullopt;
    return input ? Outcome(r.add(DepthToSpaceOp{*input, op.block, BlockOrder::DCR})) : std::nullopt;
}

Outcome shuffleInputChannels(const ConvOp& op, Rewriter& r) {
    const Expr x = r[op.input];
    const auto* blocks = x.producer<SpaceToDepthOp>();
    if (!blocks || blocks->order != BlockOrder::CRD || !r.hasOneUse(x) || op.groups != 1 ||
        op.depthwise) {
        return std::nullopt;
    }
    const auto weight = ConstantShuffler(r, blocks->block).shuffled(r[op.weight], 3);
    if (!weight) {
        return std::nullopt;
    }
    ConvOp conv = op;
    conv.weight = *weight;
    r.nameAfter(x);
    conv.input = r.add(SpaceToDepthOp{blocks->input, blocks->block, BlockOrder::DCR});
    r.setOrigin(r.root().origin);
    return r.add(std::move(conv));
}

/// Reshape, Transpose and Reshape from one channels-first image to another, by way of six axes.
struct SpeltShuffle {
    Expr input;
    Shape split;
    Ints order;
};

std::optional<SpeltShuffle> speltShuffle(const ReshapeOp& last, Rewriter& r) {
    const Expr moved = r[last.input];
    const auto* transpose = moved.producer<TransposeOp>();
    const auto* first = transpose ? r[transpose->input].producer<ReshapeOp>() : nullptr;
    if (!first || last.shape.size() != 4 || moved.rank() != 6 || r[first->input].rank() != 4 ||
        !r.hasOneUse(moved) || !r.hasOneUse(r[transpose->input])) {
        return std::nullopt;
    }
    return SpeltShuffle{r[first->input], first->shape, transpose->permutation.axes};
}

bool isBlock(const Dim& rows, const Dim& columns) {
    return rows == columns && rows.isStatic() && rows.value() > 1;
}

/// Only after a convolution: elsewhere, one transpose is cheaper than two around the kernel.
Outcome recognizeShuffle(const ReshapeOp& op, Rewriter& r) {
    const auto found = speltShuffle(op, r);
    const bool isCrd = found && found->order == Ints{0, 1, 4, 2, 5, 3};
    if (!isCrd && !(found && found->order == Ints{0, 3, 4, 1, 5, 2})) {
        return std::nullopt;
    }
    const Shape& split = found->split;
    const Dim& block = split[2];
    const Dim& depth = split[isCrd ? 1 : 3];
    if (!isBlock(block, split[isCrd ? 3 : 1]) ||
        found->input.shape() != Shape{split[0], depth * block * block, split[4], split[5]} ||
        op.shape != Shape{split[0], depth, split[4] * block, split[5] * block}) {
        return std::nullopt;
    }
    const auto shuffled = ConstantShuffler(r, block.value()).shuffled(found->input, 1);
    if (!shuffled) {
        return std::nullopt;
    }
    const Expr image = moveAxis(isCrd ? *shuffled : found->input, 1, -1);
    return moveAxis(r.add(DepthToSpaceOp{image, block.value(), BlockOrder::DCR}), -1, 1);
}

/// Likewise only before a convolution.
Outcome recognizeUnshuffle(const ConvOp& op, Rewriter& r) {
    const auto* toChannelsLast = r[op.input].producer<TransposeOp>();
    if (!toChannelsLast || toChannelsLast->permutation.axes != Ints{0, 2, 3, 1} ||
        !r.hasOneUse(r[op.input]) || !r.hasOneUse(r[toChannelsLast->input])) {
        return std::nullopt;
    }
    const Expr image = r[toChannelsLast->input];
    const auto* last = image.producer<ReshapeOp>();
    const auto found = last ? speltShuffle(*last, r) : std::nullopt;
    const bool isCrd = found && found->order == Ints{0, 1, 3, 5, 2, 4};
    if (!isCrd && !(found && found->order == Ints{0, 3, 5, 1, 2, 4})) {
        return std::nullopt;
    }
    const Expr& x = found->input;
    const Dim& block = found->split[3];
    if (!isBlock(block, found->split[5])) {
        return std::nullopt;
    }
    const Dim height = floorDiv(x.dim(2), block);
    const Dim width = floorDiv(x.dim(3), block);
    if (found->split != Shape{x.dim(0), x.dim(1), height, block, width, block} ||
        image.shape() != Shape{x.dim(0), x.dim(1) * block * block, height, width}) {
        return std::nullopt;
    }
    ConvOp conv = op;
    r.nameAfter(image);
    conv.input = r.add(SpaceToDepthOp{moveAxis(x, 1, -1), block.value(),
                                      isCrd ? BlockOrder::CRD : BlockOrder::DCR});
    r.setOrigin(r.root().origin);
    return r.add(std::move(conv));
}

} // namespace

Rules pixelShuffleRules() {
    return {
        {"recognize-pixel-shuffle", Exact, recognizeShuffle},
        {"recognize-pixel-unshuffle", Exact, recognizeUnshuffle},
        {"shuffle-output-channels", Exact, shuffleOutputChannels},
        {"shuffle-input-channels", Exact, shuffleInputChannels},
    };
}

Graph foldPixelShuffles(Graph graph, const PassContext& context) {
    return applyRules(std::move(graph), pixelShuffleRules(), context);
}

} // namespace circlet::passes
