#include "frontend/ops/ml/forest.h"

#include "ir/build/control_flow.h"
#include "ir/support/error.h"
#include "ir/support/limits.h"

#include <algorithm>
#include <array>
#include <cfloat>
#include <cmath>
#include <ranges>
#include <utility>

namespace circlet::frontend {
namespace {

using Link = Forest::Link;
using Branch = Forest::Branch;

/// Deeper trees are descended in a loop.
constexpr std::int64_t kMaxUnrolledDepth = 64;

/// In the order of `(feature <= threshold) + 2 * (feature >= threshold)`.
std::array<Link, 4> linksOf(const Branch& branch) {
    return {branch.ifMissing, branch.ifLess, branch.ifGreater, branch.ifEqual};
}

void checkLink(const Forest& forest, const Link& link) {
    const std::int64_t count = link.toLeaf ? forest.leafCount : std::ssize(forest.branches);
    require(link.index >= 0 && link.index < count, "a tree refers to a node that it lacks");
}

/// The branches by their distance from the roots, on the longest way. It also checks the links.
std::vector<Ints> levelsOf(const Forest& forest) {
    Ints parents(forest.branches.size());
    for (const Branch& branch : forest.branches) {
        for (const Link& link : linksOf(branch)) {
            checkLink(forest, link);
            if (!link.toLeaf) {
                ++parents[link.index];
            }
        }
    }
    Ints level = range(0, std::ssize(parents));
    std::erase_if(level, [&](std::int64_t index) { return parents[index] != 0; });
    std::vector<Ints> levels;
    while (!level.empty()) {
        Ints below;
        for (const std::int64_t index : level) {
            for (const Link& link : linksOf(forest.branches[index])) {
                if (!link.toLeaf && --parents[link.index] == 0) {
                    below.push_back(link.index);
                }
            }
        }
        levels.push_back(std::exchange(level, std::move(below)));
    }
    require(std::ranges::count(parents, 0) == std::ssize(parents), "a tree has a cycle");
    return levels;
}

/// The leaves come first in the tables, and lead to themselves.
std::int64_t numberOf(const Forest& forest, const Link& link) {
    checkLink(forest, link);
    return link.toLeaf ? link.index : forest.leafCount + link.index;
}

/// The same test for f32 features. If f32 lacks the threshold, no feature equals it, and one that
/// equals the next f32 below is less.
Branch withSingleThreshold(Branch branch) {
    const auto nearest = static_cast<float>(branch.threshold);
    if (nearest != branch.threshold && !std::isnan(nearest)) {
        branch.threshold =
            nearest < branch.threshold ? nearest : std::nextafter(nearest, -INFINITY);
        branch.ifEqual = branch.ifLess;
    }
    return branch;
}

/// Takes each of the nodes, which are [samples, trees], one level down.
class Descent {
public:
    Descent(const Forest& forest, const Expr& samples)
        : ways_(std::ranges::all_of(forest.branches, asksOnlyLessOrEqual) ? 2 : 4),
          values_(reshape(samples, {samples.type().elementCount()})),
          rowStarts_(unsqueeze(iota(samples.builder(), DType::I32, samples.dim(0)), 1) *
                     samples.dim(1)),
          features_(forest.leafCount), thresholds_(forest.leafCount) {
        for (std::int64_t leaf = 0; leaf < forest.leafCount; ++leaf) {
            successors_.insert(successors_.end(), ways_, leaf);
        }
        for (const Branch& given : forest.branches) {
            const Branch branch =
                samples.dtype() == DType::F32 ? withSingleThreshold(given) : given;
            require(branch.feature >= 0 && !provablyLessEqual(samples.dim(1), branch.feature),
                    "{} has no feature {}", samples.type(), branch.feature);
            features_.push_back(branch.feature);
            thresholds_.push_back(branch.threshold);
            for (int way = 0; way < ways_; ++way) {
                successors_.push_back(numberOf(forest, linksOf(branch).at(way)));
            }
        }
    }

    Expr descend(const Expr& start, std::int64_t depth) const {
        Builder& b = start.builder();
        const Expr features = b.integers(DType::I32, features_);
        const Expr thresholds = b.reals(values_.dtype(), thresholds_);
        const Expr successors = b.integers(DType::I32, successors_);
        const auto step = [&](const Expr& nodes) {
            const Expr value = gather(values_, gather(features, nodes, 0) + rowStarts_, 0);
            const Expr threshold = gather(thresholds, nodes, 0);
            Expr way = cast(lessEqual(value, threshold), DType::I32);
            if (ways_ == 4) {
                way = way + cast(lessEqual(threshold, value), DType::I32) * 2;
            }
            return gather(successors, nodes * ways_ + way, 0);
        };
        if (depth > kMaxUnrolledDepth) {
            const auto body = [&](const Expr&, const Exprs& nodes) {
                return Exprs{step(nodes[0])};
            };
            return buildFor(depth, {start}, body).front();
        }
        Expr nodes = start;
        for (std::int64_t level = 0; level < depth; ++level) {
            nodes = step(nodes);
        }
        return nodes;
    }

private:
    static bool asksOnlyLessOrEqual(const Branch& branch) {
        return branch.ifEqual == branch.ifLess && branch.ifMissing == branch.ifGreater;
    }

    int ways_;
    Expr values_;
    Expr rowStarts_;
    Ints features_;
    std::vector<double> thresholds_;
    Ints successors_;
};

/// The trees of each target, if no tree votes for several. Boosting grows such trees.
std::optional<std::vector<Ints>> treesByTarget(const Forest& forest,
                                               const std::vector<Ints>& levels) {
    constexpr std::int64_t kNone = -1;
    Ints targets(forest.leafCount + forest.branches.size(), kNone);
    const auto include = [&](std::int64_t node, std::int64_t target) {
        const bool agrees = target == kNone || targets.at(node) == kNone || targets[node] == target;
        targets[node] = std::max(targets[node], target);
        return agrees;
    };
    for (const Forest::Vote& vote : forest.votes) {
        if (!include(vote.leaf, vote.target)) {
            return std::nullopt;
        }
    }
    for (const std::int64_t index : levels | std::views::reverse | std::views::join) {
        for (const Link& link : linksOf(forest.branches[index])) {
            if (!include(forest.leafCount + index, targets[numberOf(forest, link)])) {
                return std::nullopt;
            }
        }
    }
    std::vector<Ints> trees(forest.targetCount);
    for (std::int64_t tree = 0; tree < std::ssize(forest.roots); ++tree) {
        if (const std::int64_t target = targets[numberOf(forest, forest.roots[tree])];
            target != kNone) {
            trees[target].push_back(tree);
        }
    }
    return trees;
}

/// [samples, trees of one target, targets], from the vote of each tree.
Expr groupedByTarget(const Expr& votes, const std::vector<Ints>& trees, double absent) {
    const std::size_t most =
        std::max<std::size_t>(std::ranges::max(trees, {}, &Ints::size).size(), 1);
    Ints columns;
    for (std::size_t turn = 0; turn < most; ++turn) {
        for (const Ints& own : trees) {
            columns.push_back(turn < own.size() ? own[turn] : votes.dim(1).value());
        }
    }
    const Expr table = reshape(votes.builder().integers(DType::I32, columns),
                               {static_cast<std::int64_t>(most), std::ssize(trees)});
    return gather(pad(votes, {0, 0}, {0, 1}, absent), table, 1);
}

/// [leaves, targets], with `absent` where a leaf has no vote. With one column, it has all votes.
Constant weightTable(const Forest& forest, std::int64_t columns, DType dtype, ReduceKind aggregate,
                     double absent) {
    constexpr auto kMaxWeights = limits::kConstantBytes / std::int64_t{sizeof(double)};
    if (forest.leafCount > kMaxWeights / columns) {
        fail(Reason::LimitExceeded, "{} leaves by {} targets are too many weights",
             forest.leafCount, columns);
    }
    std::vector<double> weights(forest.leafCount * columns, absent);
    for (const Forest::Vote& vote : forest.votes) {
        double& weight = weights.at((vote.leaf * columns) + (vote.target % columns));
        if (aggregate == ReduceKind::Min) {
            weight = std::min(weight, vote.weight);
        } else if (aggregate == ReduceKind::Max) {
            weight = std::max(weight, vote.weight);
        } else {
            weight += vote.weight;
        }
    }
    return Constant::fromReals(dtype, {forest.leafCount, columns}, weights);
}

} // namespace

Expr evaluateForest(const Forest& forest, const Expr& samples, ReduceKind aggregate) {
    require(!forest.roots.empty(), "there are no trees");
    Builder& b = samples.builder();
    require(forest.targetCount > 0, "there are no targets");
    for (const Forest::Vote& vote : forest.votes) {
        require(vote.target >= 0 && vote.target < forest.targetCount, "there is no target {}",
                vote.target);
    }
    const std::vector<Ints> levels = levelsOf(forest);
    Ints roots;
    for (const Link& root : forest.roots) {
        roots.push_back(numberOf(forest, root));
    }
    const Expr start =
        broadcastTo(b.integers(DType::I32, roots), {samples.dim(0), std::ssize(roots)});
    const Expr leaves = Descent(forest, samples).descend(start, std::ssize(levels));

    const bool picks = aggregate == ReduceKind::Min || aggregate == ReduceKind::Max;
    const double extreme = aggregate == ReduceKind::Min ? FLT_MAX : -FLT_MAX;
    const double absent = picks ? extreme : 0;
    // A mean would count what fills up the groups.
    const bool mayGroup = aggregate != ReduceKind::Mean && forest.targetCount > 1 &&
                          forest.targetCount <= std::ssize(forest.votes);
    const auto trees = mayGroup ? treesByTarget(forest, levels) : std::nullopt;
    const Expr weights = b.constant(
        weightTable(forest, trees ? 1 : forest.targetCount, samples.dtype(), aggregate, absent));
    Expr votes = gather(weights, leaves, 0);
    if (trees) {
        votes = groupedByTarget(squeeze(votes, 2), *trees, absent);
    }
    const Expr scores = squeeze(reduce(aggregate, votes, {1}), 1);
    return picks ? where(equal(scores, absent), 0, scores) : scores;
}

} // namespace circlet::frontend
