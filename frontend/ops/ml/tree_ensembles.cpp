// Reads the attributes of the tree ensembles into a Forest.
#include "frontend/ops/ml/forest.h"
#include "frontend/ops/ml/ml.h"
#include "frontend/ops/precision.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <set>
#include <span>

namespace circlet::frontend {
namespace {

using Link = Forest::Link;
using Reals = std::vector<double>;

/// The outcomes of a comparison that take a branch's true side.
struct Mode {
    std::string_view name;
    bool less;
    bool equal;
    bool greater;
};

/// In the order in which TreeEnsemble numbers them. The test for membership comes next.
constexpr auto kModes = std::to_array<Mode>({
    {"BRANCH_LEQ", true, true, false},
    {"BRANCH_LT", true, false, false},
    {"BRANCH_GTE", false, true, true},
    {"BRANCH_GT", false, false, true},
    {"BRANCH_EQ", false, true, false},
    {"BRANCH_NEQ", true, false, true},
});
constexpr std::int64_t kEqualMode = 4;
constexpr std::int64_t kMemberMode = std::ssize(kModes);

/// A branch as ONNX states it.
struct Test {
    std::int64_t feature;
    Link whenTrue;
    Link whenFalse;
    bool missingIsTrue;

    Forest::Branch branch(const Mode& mode, double threshold) const {
        const auto side = [&](bool holds) { return holds ? whenTrue : whenFalse; };
        return {.feature = feature,
                .threshold = threshold,
                .ifMissing = side(missingIsTrue || (mode.less && mode.greater)),
                .ifLess = side(mode.less),
                .ifGreater = side(mode.greater),
                .ifEqual = side(mode.equal)};
    }
};

template <class... Lists>
void requireLength(std::size_t length, const Lists&... lists) {
    require(((lists.size() == length) && ...),
            "the lists that describe the trees differ in length");
}

/// From the attribute `name`, or from its twin that is a tensor.
Reals realsOrTensor(OnnxNode& node, const std::string& name) {
    const std::string twin = name + "_as_tensor";
    return node.has(twin) ? node.tensor(twin).reals() : node.reals(name, Reals{});
}

Ints missingIsTrue(OnnxNode& node, std::size_t count) {
    node.ignore("nodes_hitrates"); // Hints for speed.
    node.ignore("nodes_hitrates_as_tensor");
    const Ints flags = node.integers("nodes_missing_value_tracks_true", Ints{});
    return flags.empty() ? Ints(count) : flags;
}

/// The nodes of the older ensembles, which go by the ids of their tree and of themselves.
class NodeIds {
public:
    void add(std::int64_t tree, std::int64_t id, Link link) {
        require(links_.emplace(std::pair(tree, id), link).second, "tree {} has two nodes {}", tree,
                id);
    }

    Link at(std::int64_t tree, std::int64_t id) const {
        const auto found = links_.find({tree, id});
        require(found != links_.end(), "tree {} has no node {}", tree, id);
        return found->second;
    }

private:
    std::map<std::pair<std::int64_t, std::int64_t>, Link> links_;
};

/// The names of the leaves' attributes start with `role`.
void readVotes(OnnxNode& node, std::string_view role, const NodeIds& nodes, Forest& forest) {
    const Ints trees = node.integers(fmt::format("{}_treeids", role));
    const Ints ids = node.integers(fmt::format("{}_nodeids", role));
    const Ints targets = node.integers(fmt::format("{}_ids", role));
    const Reals weights = realsOrTensor(node, fmt::format("{}_weights", role));
    requireLength(trees.size(), ids, targets, weights);
    for (std::size_t index = 0; index < trees.size(); ++index) {
        if (const Link link = nodes.at(trees[index], ids[index]); link.toLeaf) {
            forest.votes.push_back({link.index, targets[index], weights[index]});
        }
    }
}

Forest readOlderForest(OnnxNode& node, std::string_view role, std::int64_t targetCount) {
    const Ints trees = node.integers("nodes_treeids");
    const Ints ids = node.integers("nodes_nodeids");
    const Ints features = node.integers("nodes_featureids");
    const Ints trueIds = node.integers("nodes_truenodeids");
    const Ints falseIds = node.integers("nodes_falsenodeids");
    const std::vector<std::string> modes = node.texts("nodes_modes");
    const Reals thresholds = realsOrTensor(node, "nodes_values");
    const Ints missing = missingIsTrue(node, trees.size());
    requireLength(trees.size(), ids, features, trueIds, falseIds, modes, thresholds, missing);

    Forest forest{.targetCount = targetCount};
    NodeIds nodes;
    std::set<std::int64_t> begun;
    std::int64_t branchCount = 0;
    for (std::size_t index = 0; index < trees.size(); ++index) {
        const bool isLeaf = modes[index] == "LEAF";
        const Link link{isLeaf, isLeaf ? forest.leafCount++ : branchCount++};
        nodes.add(trees[index], ids[index], link);
        if (begun.insert(trees[index]).second) {
            forest.roots.push_back(link);
        }
    }
    for (std::size_t index = 0; index < trees.size(); ++index) {
        if (modes[index] == "LEAF") {
            continue;
        }
        const auto* mode = std::ranges::find(kModes, modes[index], &Mode::name);
        require(mode != kModes.end(), "there is no node mode '{}'", modes[index]);
        const Test test{features[index], nodes.at(trees[index], trueIds[index]),
                        nodes.at(trees[index], falseIds[index]), missing[index] != 0};
        forest.branches.push_back(test.branch(*mode, thresholds[index]));
    }
    readVotes(node, role, nodes, forest);
    return forest;
}

Expr olderScores(OnnxNode& node, const Forest& forest, ReduceKind aggregate) {
    const Expr sums = evaluateForest(forest, asSamples(widened(node.input(0))), aggregate);
    const Reals base = realsOrTensor(node, "base_values");
    require(base.empty() || std::ssize(base) == forest.targetCount,
            "expected a base value for each score");
    return cast(base.empty() ? sums : sums + node.builder().reals(sums.dtype(), base), DType::F32);
}

Results importTreeEnsembleRegressor(OnnxNode& node) {
    const auto aggregate =
        node.choice<ReduceKind>("aggregate_function", {{"SUM", ReduceKind::Sum},
                                                       {"AVERAGE", ReduceKind::Mean},
                                                       {"MIN", ReduceKind::Min},
                                                       {"MAX", ReduceKind::Max}});
    const Forest forest = readOlderForest(node, "target", node.integer("n_targets"));
    return transformed(olderScores(node, forest, aggregate), transformAttribute(node));
}

/// Two classes share one score, which is the second's: a probability, or else a margin.
Results classifyByOneScore(OnnxNode& node, Forest forest, const Ints& labels) {
    const Transform transform = transformAttribute(node);
    if (forest.votes.front().target != 0 || realsOrTensor(node, "base_values").size() > 1 ||
        (transform != Transform::None && transform != Transform::Logistic)) {
        fail(Reason::UnsupportedAttribute,
             "runtimes disagree on this form of one score for two classes");
    }
    forest.targetCount = 1;
    const Expr score = olderScores(node, forest, ReduceKind::Sum);
    const auto isNegative = [](const Forest::Vote& vote) { return vote.weight < 0; };
    if (transform == Transform::None && std::ranges::none_of(forest.votes, isNegative)) {
        return Exprs{labelByThreshold(score, 0.5, labels), concat({1 - score, score}, 1)};
    }
    return Exprs{labelByThreshold(score, 0, labels),
                 transformed(concat({-score, score}, 1), transform)};
}

Results importTreeEnsembleClassifier(OnnxNode& node) {
    const Ints labels = classLabels(node, "classlabels_int64s");
    Forest forest = readOlderForest(node, "class", std::ssize(labels));
    require(!forest.votes.empty(), "no leaf has a weight");
    const auto [least, greatest] = std::ranges::minmax(forest.votes, {}, &Forest::Vote::target);
    if (labels.size() == 2 && least.target == greatest.target) {
        return classifyByOneScore(node, std::move(forest), labels);
    }
    const Expr scores = olderScores(node, forest, ReduceKind::Sum);
    return Exprs{labelOfGreatest(scores, labels), transformed(scores, transformAttribute(node))};
}

/// The top of a binary search among the sorted `members`. Its other branches join the forest.
Forest::Branch searchFor(std::span<const double> members, const Test& test, Forest& forest) {
    const auto linkTo = [&](std::span<const double> part) {
        if (part.empty()) {
            return test.whenFalse;
        }
        const Forest::Branch below = searchFor(part, test, forest);
        forest.branches.push_back(below);
        return Link{false, std::ssize(forest.branches) - 1};
    };
    const std::size_t middle = members.size() / 2;
    Forest::Branch branch = test.branch(kModes[kEqualMode], members[middle]);
    branch.ifLess = linkTo(members.first(middle));
    branch.ifGreater = linkTo(members.subspan(middle + 1));
    return branch;
}

/// Takes the next set from a list in which NaN ends each.
Reals takeSet(std::span<const double>& sets) {
    const auto end = std::ranges::find_if(sets, [](double value) { return std::isnan(value); });
    Reals members(sets.begin(), end);
    require(!members.empty(), "a branch has no membership values");
    sets = sets.subspan(std::min(members.size() + 1, sets.size()));
    std::ranges::sort(members);
    return members;
}

void readBranches(OnnxNode& node, Forest& forest) {
    const Ints features = node.integers("nodes_featureids");
    const Ints trueIds = node.integers("nodes_truenodeids");
    const Ints trueLeaves = node.integers("nodes_trueleafs");
    const Ints falseIds = node.integers("nodes_falsenodeids");
    const Ints falseLeaves = node.integers("nodes_falseleafs");
    const Ints modes = node.tensor("nodes_modes").integers();
    const Reals thresholds = node.tensor("nodes_splits").reals();
    const Ints missing = missingIsTrue(node, features.size());
    requireLength(features.size(), trueIds, trueLeaves, falseIds, falseLeaves, modes, thresholds,
                  missing);
    const Reals allSets =
        node.has("membership_values") ? node.tensor("membership_values").reals() : Reals{};

    std::span<const double> sets = allSets;
    forest.branches.resize(features.size());
    for (std::size_t index = 0; index < features.size(); ++index) {
        const std::int64_t mode = modes[index];
        require(mode >= 0 && mode <= kMemberMode, "there is no node mode {}", mode);
        const Test test{features[index],
                        {trueLeaves[index] != 0, trueIds[index]},
                        {falseLeaves[index] != 0, falseIds[index]},
                        missing[index] != 0};
        const Forest::Branch branch = mode == kMemberMode
                                          ? searchFor(takeSet(sets), test, forest)
                                          : test.branch(kModes.at(mode), thresholds[index]);
        forest.branches[index] = branch;
    }
}

/// An attribute that is a position among `options`.
template <class T>
T numbered(OnnxNode& node, std::string_view name, std::int64_t fallback, std::vector<T> options) {
    const std::int64_t number = node.integer(name, fallback);
    require(number >= 0 && number < std::ssize(options), "there is no {} {}", name, number);
    return options[number];
}

Results importTreeEnsemble(OnnxNode& node) {
    const Ints targets = node.integers("leaf_targetids");
    const Reals weights = node.tensor("leaf_weights").reals();
    requireLength(targets.size(), weights);
    Forest forest{.leafCount = std::ssize(targets), .targetCount = node.integer("n_targets")};
    for (std::int64_t leaf = 0; leaf < forest.leafCount; ++leaf) {
        forest.votes.push_back({leaf, targets[leaf], weights[leaf]});
    }
    for (const std::int64_t root : node.integers("tree_roots")) {
        forest.roots.push_back({false, root});
    }
    readBranches(node, forest);

    const auto aggregate =
        numbered<ReduceKind>(node, "aggregate_function", 1,
                             {ReduceKind::Mean, ReduceKind::Sum, ReduceKind::Min, ReduceKind::Max});
    const auto transform =
        numbered<Transform>(node, "post_transform", 0,
                            {Transform::None, Transform::Softmax, Transform::Logistic,
                             Transform::SoftmaxZero, Transform::Probit});
    const Expr x = node.input(0);
    return cast(transformed(evaluateForest(forest, asSamples(widened(x)), aggregate), transform),
                x.dtype());
}

} // namespace

Importers treeEnsembleImporters() {
    return {
        {"TreeEnsemble", 5, importTreeEnsemble, kMlDomain},
        limited({"TreeEnsembleClassifier", 1, importTreeEnsembleClassifier, kMlDomain},
                "Integer labels only."),
        {"TreeEnsembleRegressor", 1, importTreeEnsembleRegressor, kMlDomain},
    };
}

} // namespace circlet::frontend
