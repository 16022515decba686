#include "passes/weights/shared_weights.h"

#include "ir/constant/content_digest.h"
#include "ir/graph/editor.h"
#include "ir/ops/structure.h"
#include "ir/support/parallel.h"
#include "passes/schedule/scheduler.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <utility>

namespace circlet::passes {
namespace {

/// Up to here, constants are compared by their elements anyway.
constexpr std::int64_t kSmallElements = 1024;

using Replacements = std::map<Digest, Constant>;

/// Tells nearly all unequal weights apart by reading a few elements.
Digest sampleOf(const Constant& weight) {
    constexpr std::int64_t kSamples = 16;
    Digest digest;
    std::vector<std::byte> element(byteWidth(weight.dtype()));
    for (std::int64_t sample = 0; sample < kSamples; ++sample) {
        weight.read((weight.size() - 1) * sample / (kSamples - 1), 1, element.data());
        digest.addBytes(element);
    }
    return digest;
}

/// Splits each group by `keyOf`, and drops the weights that are left alone.
std::vector<std::vector<Constant>> refined(const std::vector<std::vector<Constant>>& groups,
                                           Digest (*keyOf)(const Constant&)) {
    std::vector<std::vector<Constant>> parts;
    for (const std::vector<Constant>& group : groups) {
        std::vector<Digest> keys(group.size());
        parallelFor(group.size(), 1, [&](std::size_t index) { keys[index] = keyOf(group[index]); });
        std::map<Digest, std::vector<Constant>> byKey;
        for (std::size_t index = 0; index < group.size(); ++index) {
            byKey[keys[index]].push_back(group[index]);
        }
        for (std::vector<Constant>& part : std::views::values(byKey)) {
            if (part.size() > 1) {
                parts.push_back(std::move(part));
            }
        }
    }
    return parts;
}

Digest sizeOf(const Constant& weight) {
    return Digest().add(weight.dtype()).add(weight.size());
}

std::vector<Constant> largeConstantsOf(const Module& module) {
    std::set<Digest> seen;
    std::vector<Constant> constants;
    for (const EntryPoint& entry : module.entries) {
        forEachGraph(entry.graph, [&](const Graph& graph) {
            for (const Node& node : graph.nodes) {
                const auto* stored = node.op.as<ConstOp>();
                if (stored && stored->value.size() > kSmallElements &&
                    seen.insert(stored->value.digest()).second) {
                    constants.push_back(stored->value);
                }
            }
        });
    }
    return constants;
}

Graph withConstants(Graph graph, const Replacements& replacements) {
    graph = transformRegions(std::move(graph), [&](Graph region) {
        return withConstants(std::move(region), replacements);
    });
    Editor editor(std::move(graph));
    for (NodeId id = 0, count = editor.size(); id < count; ++id) {
        const auto* stored = editor.isAlive(id) ? editor.producer<ConstOp>({id}) : nullptr;
        const auto found = stored ? replacements.find(stored->value.digest()) : replacements.end();
        if (found != replacements.end()) {
            Node shared = editor.node(id);
            shared.op =
                ConstOp{found->second.reshaped(stored->value.shape()), stored->quantization};
            editor.replace(id, {Value{editor.insert(std::move(shared))}});
        }
    }
    return std::move(editor).finish();
}

} // namespace

Module shareEqualWeights(Module module) {
    std::vector<std::vector<Constant>> groups{largeConstantsOf(module)};
    for (const auto keyOf : {sizeOf, sampleOf, contentDigest}) {
        groups = refined(groups, keyOf);
    }
    Replacements replacements;
    for (std::vector<Constant>& equals : groups) {
        // One that is not transposed is the fastest to read.
        std::ranges::stable_partition(equals, &Constant::readsInOrder);
        for (const Constant& copy : std::span(equals).subspan(1)) {
            replacements.emplace(copy.digest(), equals.front());
        }
    }
    for (EntryPoint& entry : module.entries) {
        if (!replacements.empty()) {
            entry.graph = withConstants(std::move(entry.graph), replacements);
        }
    }
    return module;
}

} // namespace circlet::passes
