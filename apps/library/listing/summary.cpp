#include "apps/library/listing/summary.h"

#include "apps/library/options/option_record.h"

#include <algorithm>
#include <ranges>
#include <set>

namespace circlet {
namespace {

using namespace backend;

/// Deeper scopes count only towards their parents.
constexpr std::size_t kMaxDepth = 32;

void add(Totals& sum, const Totals& part) {
    sum.ops += part.ops;
    sum.bytes += part.bytes;
    sum.multiplyAdds += part.multiplyAdds;
}

class ScopeTree {
public:
    void count(std::string_view path, const Totals& totals) {
        std::size_t node = 0;
        for (const auto part : std::views::split(path, '/') | std::views::take(kMaxDepth)) {
            if (!part.empty()) {
                node = childFor(node, {path.begin(), part.end()});
                add(nodes_[node].scope.totals, totals);
            }
        }
    }

    void listBelow(std::size_t node, std::vector<Summary::Scope>& scopes) const {
        for (const std::size_t child : nodes_[node].children) {
            scopes.push_back(nodes_[child].scope);
            listBelow(child, scopes);
        }
    }

private:
    struct Node {
        Summary::Scope scope;
        std::vector<std::size_t> children;
    };

    std::size_t childFor(std::size_t parent, const std::string& path) {
        const auto [entry, isNew] = byPath_.try_emplace(path, nodes_.size());
        if (isNew) {
            nodes_[parent].children.push_back(entry->second);
            nodes_.push_back({{path, nodes_[parent].scope.depth + 1}});
        }
        return entry->second;
    }

    std::vector<Node> nodes_{1};
    std::map<std::string, std::size_t> byPath_;
};

} // namespace

Summary summarize(const Listing& listing) {
    Summary summary{.flags = recordedFlags(listing.options)};
    ScopeTree tree;
    std::set<std::size_t> countedBuffers;
    for (const ListedGraph& graph : listing.subgraphs) {
        for (const ListedOperator& op : graph.operators) {
            Totals totals{.ops = 1, .multiplyAdds = op.multiplyAdds};
            for (const TensorIndex input : op.inputs) {
                const auto* data = input == kOmitted ? nullptr : &graph.tensors[input].data;
                if (data && *data && countedBuffers.insert((*data)->buffer).second) {
                    totals.bytes += (*data)->contents.byteSize();
                }
            }
            add(summary.totals, totals);
            add(summary.operators[op.name], totals);
            tree.count(op.scope, totals);
        }
        summary.hasDynamicSizes |= !std::ranges::all_of(graph.tensors, &ListedTensor::isStatic);
    }
    tree.listBelow(0, summary.scopes);
    return summary;
}

} // namespace circlet
