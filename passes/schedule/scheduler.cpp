#include "passes/schedule/scheduler.h"

#include "ir/support/error.h"
#include "ir/support/parallel.h"
#include "passes/schedule/matcher.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <mutex>
#include <set>
#include <unordered_map>

namespace circlet::passes {
namespace {

/// Patches are matched and committed in batches of this many nodes, which bounds their memory.
constexpr std::size_t kBatch = 4096;
/// Rules that undo each other would never stop.
constexpr std::size_t kCommitsPerNode = 100;
constexpr std::size_t kCommitsAtLeast = 50'000;

struct Attempt {
    std::optional<Patch> patch;
    Match match;
};

/// For each node: when it last changed, and whose match depends on it.
class ChangeLog {
public:
    void record(const std::vector<NodeId>& changed, std::size_t now,
                std::vector<NodeId>& worklist) {
        for (const NodeId id : changed) {
            Entry& entry = at(id);
            entry.changedAt = now;
            worklist.insert(worklist.end(), entry.readers.begin(), entry.readers.end());
            entry.readers.clear();
        }
    }

    void watch(std::span<const NodeId> read, NodeId reader) {
        for (const NodeId id : read) {
            auto& readers = at(id).readers;
            if (readers.empty() || readers.back() != reader) {
                readers.push_back(reader);
            }
        }
    }

    bool changedSince(std::span<const NodeId> read, std::size_t then) {
        return std::ranges::any_of(read, [&](NodeId id) { return at(id).changedAt > then; });
    }

private:
    struct Entry {
        std::size_t changedAt = 0;
        SmallVector<NodeId> readers;
    };

    Entry& at(NodeId id) {
        entries_.resize(std::max<std::size_t>(entries_.size(), id + 1));
        return entries_[id];
    }

    std::vector<Entry> entries_;
};

class Scheduler {
public:
    Scheduler(Graph graph, const Rules& rules, const PassContext& context, Guard guard)
        : editor_(std::move(graph)), context_(context), guard_(guard),
          commitLimit_(kCommitsAtLeast + (kCommitsPerNode * editor_.size())) {
        for (const Rule& rule : rules) {
            if (context.options.allows(rule)) {
                rules_.push_back(&rule);
            }
        }
    }

    Graph run() && {
        for (NodeId id = 0; id < editor_.size(); ++id) {
            worklist_.push_back(id);
        }
        while (!worklist_.empty()) {
            std::vector<NodeId> round = std::exchange(worklist_, {});
            std::ranges::sort(round);
            round.erase(std::ranges::unique(round).begin(), round.end());
            for (std::size_t first = 0; first < round.size(); first += kBatch) {
                runBatch(std::span(round).subspan(first, std::min(kBatch, round.size() - first)));
            }
        }
        return std::move(editor_).finish();
    }

private:
    void runBatch(std::span<const NodeId> nodes) {
        const std::size_t frozenAt = commits_;
        std::vector<Attempt> attempts(nodes.size());
        parallelFor(nodes.size(), kNodesPerTask, [&](std::size_t slot) {
            if (editor_.isAlive(nodes[slot])) {
                attempt(nodes[slot], attempts[slot]);
            }
        });

        for (std::size_t slot = 0; slot < nodes.size(); ++slot) {
            const NodeId root = nodes[slot];
            if (!editor_.isAlive(root)) {
                continue;
            }
            Attempt& found = attempts[slot];
            if (nodeLog_.changedSince(found.patch->reads().nodes, frozenAt) ||
                useLog_.changedSince(found.patch->reads().uses, frozenAt) ||
                (found.match && context_.isOverLimit(*found.match.rules.front()))) {
                attempt(root, found);
            }
            if (found.match) {
                commit(root, *found.patch, found.match);
            } else {
                nodeLog_.watch(found.patch->reads().nodes, root);
                useLog_.watch(found.patch->reads().uses, root);
            }
        }
    }

    void attempt(NodeId root, Attempt& into) const {
        into.match = matchRules(into.patch.emplace(editor_), root, rules_, context_, guard_);
    }

    void commit(NodeId root, const Patch& patch, const Match& found) {
        const std::string_view name = found.rules.front()->name;
        countCommit(name);
        for (const Rule* rule : found.rules) {
            context_.countFiring(*rule, editor_.node(root).origin);
        }
        for (const Warning& warning : found.warnings) {
            // Regions are rewritten side by side.
            static std::mutex reporting;
            const std::scoped_lock lock(reporting);
            context_.diagnostics.add(warning.reason, warning.message, editor_.node(root).origin);
        }
        std::unordered_map<NodeId, NodeId> placed;
        const auto inGraph = [&](Value value) {
            return Patch::isNew(value.node) ? Value{placed.at(value.node), value.index} : value;
        };
        for (const NodeId id : patch.newNodesFor(found.results)) {
            Node node = patch.node(id);
            node.remapDependencies(inGraph);
            placed[id] = editor_.insert(std::move(node));
            if (placed[id] == root) {
                fail(Reason::InternalError, "rule '{}' made the node that it replaces", name);
            }
        }

        Values results(found.results.size());
        std::ranges::transform(found.results, results.begin(), inGraph);
        const auto fits = [&](Value result, const Type& type) {
            return areCompatible(editor_.type(result), type);
        };
        if (!std::ranges::equal(results, editor_.node(root).types, fits)) {
            fail(Reason::InternalError, "rule '{}' changed the type {}", name,
                 editor_.node(root).types.front());
        }
        editor_.replace(root, results);
        // A reader that now equals the root has merged with it, and so needs the rule too.
        if (editor_.useCount(root) > 0) {
            worklist_.push_back(root);
        }

        const Editor::Changes changes = editor_.takeChanges();
        worklist_.insert(worklist_.end(), changes.nodes.begin(), changes.nodes.end());
        nodeLog_.record(changes.nodes, commits_, worklist_);
        useLog_.record(changes.uses, commits_, worklist_);
    }

    void countCommit(std::string_view rule) {
        constexpr std::size_t kLastCommits = 100;
        if (++commits_ + kLastCommits > commitLimit_) {
            lastRules_.insert(rule);
        }
        if (commits_ > commitLimit_) {
            fail(Reason::InternalError, "these rules keep firing: {}", fmt::join(lastRules_, ", "));
        }
    }

    Editor editor_;
    std::vector<const Rule*> rules_;
    const PassContext& context_;
    Guard guard_;
    std::vector<NodeId> worklist_;
    ChangeLog nodeLog_;
    ChangeLog useLog_;
    std::size_t commits_ = 0;
    std::size_t commitLimit_;
    std::set<std::string_view> lastRules_;
};

Graph transformRegions(Graph graph, bool inOrder, const std::function<Graph(Graph)>& transform) {
    std::vector<Region> regions;
    std::vector<Op*> owners;
    for (Node& node : graph.nodes) {
        if (const auto own = node.op.regions(); !own.empty()) {
            regions = concatenated(std::move(regions), own);
            owners.push_back(&node.op);
        }
    }
    const auto transformOne = [&](std::size_t slot) {
        regions[slot] = std::make_shared<const Graph>(transform(*regions[slot]));
    };
    if (inOrder) {
        std::ranges::for_each(range(0, std::ssize(regions)), transformOne);
    } else {
        parallelFor(regions.size(), 1, transformOne);
    }
    auto next = regions.begin();
    for (Op* owner : owners) {
        *owner = owner->withRegions([&](const Region&) { return *next++; });
    }
    return graph;
}

} // namespace

Graph applyRules(Graph graph, const Rules& rules, const PassContext& context, Guard guard) {
    // The graph comes first, since its rules may make new regions.
    return rewriteRegions(
        Scheduler(std::move(graph), rules, context, guard).run(), context,
        [&](Graph region) { return applyRules(std::move(region), rules, context, guard); });
}

Graph transformRegions(Graph graph, const std::function<Graph(Graph)>& transform) {
    return transformRegions(std::move(graph), false, transform);
}

Graph rewriteRegions(Graph graph, const PassContext& context,
                     const std::function<Graph(Graph)>& transform) {
    return transformRegions(std::move(graph), context.rewriteLimit != nullptr, transform);
}

} // namespace circlet::passes
