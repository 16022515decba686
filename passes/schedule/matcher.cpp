#include "passes/schedule/matcher.h"

#include "checkers/profile/profile.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/movement.h"
#include "ir/ops/structure.h"
#include "ir/support/error.h"

#include <algorithm>
#include <map>

namespace circlet::passes {
namespace {

/// The search for a device's remedies stops this deep, and after this many dead ends.
constexpr std::size_t kMaxDepth = 12;
constexpr int kMaxDeadEnds = 48;

class Matcher {
public:
    Matcher(Patch& patch, const std::vector<const Rule*>& rules, const PassContext& context,
            Guard guard)
        : patch_(patch), rules_(rules), context_(context), guard_(guard) {}

    Match match(NodeId root) {
        std::optional<Obstacles> obstacles; // Found once a remedy asks.
        const auto isDue = [&](const Rule& rule, std::size_t round) {
            if (rule.obstacles.empty()) {
                return round == 0;
            }
            if (!obstacles) {
                obstacles = obstaclesOf(root);
            }
            return round < obstacles->size() && rule.removesAny({(*obstacles)[round]});
        };
        const OpInfo& op = patch_.node(root).op.info();
        for (std::size_t round = 0; round == 0 || (obstacles && round < obstacles->size());
             ++round) {
            for (const Rule* rule : rules_) {
                if (rule->rewrite.isFor(op) && !context_.isOverLimit(*rule) &&
                    isDue(*rule, round)) {
                    if (Match found = tryRule(*rule, root)) {
                        return found;
                    }
                }
            }
        }
        return {};
    }

private:
    Obstacles obstaclesOf(NodeId id) const {
        return checkers::obstaclesOf(patch_.node(id), patch_, context_.target);
    }

    Match tryRule(const Rule& rule, NodeId root) {
        Match found = apply(rule, root);
        if (!found || !context_.target.device) {
            return found && passesGuard(found.results) ? found : Match();
        }
        path_.push_back(root);
        const bool isComplete = hasTypesOf(root, found.results) &&
                                !multipliesProblem(root, found.results) && complete(found);
        path_.pop_back();
        deadEnds_ += isComplete ? 0 : 1;
        return isComplete ? found : Match();
    }

    Match apply(const Rule& rule, NodeId root) {
        try {
            Rewriter rewriter(patch_, root, context_.target);
            const Outcome outcome = rule.rewrite.apply(rewriter.root().op, rewriter);
            if (!outcome) {
                return {};
            }
            Match found{{outcome.values.begin(), outcome.values.end()}, {&rule}};
            if (outcome.warning) {
                found.warnings.push_back(*outcome.warning);
            }
            return found;
        } catch (const Error& error) {
            // A rule that needs a static size, or that would pass a limit, does not apply. Nor does
            // a formula for floats, where a device's limit leads it to quantised operands.
            if (error.reason() == Reason::DynamicShape || error.reason() == Reason::LimitExceeded ||
                (error.reason() == Reason::InvalidNode && context_.target.device)) {
                return {};
            }
            const OriginPtr& origin = patch_.node(root).origin;
            fail(error.reason(), "rule '{}' at node '{}': {}", rule.name,
                 origin ? origin->node : "", error.what());
        }
    }

    bool passesGuard(const Values& results) const {
        return !guard_ || std::ranges::none_of(patch_.newNodesFor(results), [&](NodeId id) {
            return std::ranges::any_of(obstaclesOf(id), guard_);
        });
    }

    bool hasTypesOf(NodeId id, const Values& results) const {
        return std::ranges::equal(results, patch_.node(id).types,
                                  [&](Value result, const Type& type) {
                                      return areCompatible(patch_.type(result), type);
                                  });
    }

    checkers::Violations violationsOf(NodeId id) const {
        const Node& node = patch_.node(id);
        const auto kernel = checkers::select(node, patch_, context_.target).kernel;
        return context_.target.device->judge(node, patch_, kernel);
    }

    /// Whether several new nodes break the limits just as the root does. Halving a layer's filters
    /// does that, if it is the input that has too many channels.
    bool multipliesProblem(NodeId root, const Values& results) const {
        std::vector<NodeId> alike = patch_.newNodesFor(results);
        std::erase_if(alike, [&](NodeId id) {
            return &patch_.node(id).op.info() != &patch_.node(root).op.info();
        });
        if (alike.size() < 2) {
            return false;
        }
        const checkers::Violations problem = violationsOf(root);
        return !problem.empty() && std::ranges::count_if(alike, [&](NodeId id) {
                                       return violationsOf(id) == problem;
                                   }) > 1;
    }

    /// Replaces each rejected node behind `found` with what the remedies make of it.
    bool complete(Match& found) {
        std::map<NodeId, Values> replacements;
        const auto replaced = [&](Value value) {
            const auto entry = replacements.find(value.node);
            return entry == replacements.end() ? value : entry->second[value.index];
        };
        for (const NodeId id : patch_.newNodesFor(found.results)) {
            if (accepted_.contains(id)) {
                continue;
            }
            const Op op = patch_.node(id).op.withOperands(replaced);
            Match part;
            if (op.operands() != patch_.node(id).op.operands()) {
                // The builder merges it with the reshapes that the remedies before it have left.
                part.results = add(op, patch_.node(id).origin);
                if (!complete(part)) {
                    return false;
                }
            } else if (obstaclesOf(id).empty()) {
                accepted_.insert(id);
                continue;
            } else if (part = remedyOf(id); part.results.empty()) {
                return false;
            }
            replacements[id] = part.results;
            found.rules = concatenated(std::move(found.rules), part.rules);
            found.warnings = concatenated(std::move(found.warnings), part.warnings);
        }
        std::ranges::transform(found.results, found.results.begin(), replaced);
        return true;
    }

    /// What stands in for a rejected new node. It has no results if nothing does.
    Match remedyOf(NodeId id) {
        if (!isWorthTrying(id)) {
            return {};
        }
        const Node& node = patch_.node(id);
        if (!isHostsConversion(node, patch_, context_.target)) {
            return match(id);
        }
        const Values results = add(node.op, patch_.node(node.op.operands().front().node).origin);
        accepted_.insert(results.front().node);
        return {results};
    }

    Values add(const Op& op, const OriginPtr& origin) {
        Builder builder(patch_);
        builder.setOrigin(origin);
        const Exprs results = builder.addAll(op);
        return {results.begin(), results.end()};
    }

    /// Not if the remedies have come back to a node like one that they set out from.
    bool isWorthTrying(NodeId id) const {
        const auto signatureOf = [&](NodeId of) {
            Types operands;
            const Op bare = patch_.node(of).op.withOperands([&](Value operand) {
                operands.push_back(patch_.type(operand));
                return Value{0};
            });
            return std::pair(bare.digest(), operands);
        };
        const auto signature = signatureOf(id);
        return path_.size() < kMaxDepth && deadEnds_ < kMaxDeadEnds &&
               std::ranges::none_of(
                   path_, [&](NodeId above) { return signatureOf(above) == signature; });
    }

    Patch& patch_;
    const std::vector<const Rule*>& rules_;
    const PassContext& context_;
    Guard guard_;
    std::vector<NodeId> path_; ///< The nodes whose remedies are being completed, the root first.
    std::set<NodeId> accepted_;
    int deadEnds_ = 0;
};

} // namespace

bool isHostsConversion(const Node& node, const GraphView& graph, const checkers::Target& target) {
    if (!node.op.is<ReshapeOp>() && !node.op.is<CastOp>()) {
        return false;
    }
    const NodeId id = node.op.operands().front().node;
    const Node& source = graph.node(id);
    if (Patch::isNew(id) ||
        (!source.op.is<InputOp>() && checkers::obstaclesOf(source, graph, target).empty())) {
        return false;
    }
    const checkers::Decision decision = checkers::select(node, graph, target);
    const checkers::Violations violations = target.device->judge(node, graph, decision.kernel);
    return !decision.rejection && !violations.empty() &&
           std::ranges::none_of(violations, &checkers::Violation::bindsHost);
}

Match matchRules(Patch& patch, NodeId root, const std::vector<const Rule*>& rules,
                 const PassContext& context, Guard guard) {
    return Matcher(patch, rules, context, guard).match(root);
}

} // namespace circlet::passes
