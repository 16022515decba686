// Parses the text form of the IR, prints the graph, and parses that again.
#include "ir/text/text.h"
#include "test/fuzz/fuzzer.h"

using namespace circlet;

namespace {

/// A few characters state one, and printing reads all its elements.
bool hasHugeConstant(const Graph& graph) {
    constexpr std::int64_t kHuge = 1 << 20;
    bool found = false;
    forEachGraph(graph, [&](const Graph& part) {
        for (const Node& node : part.nodes) {
            node.op.readFields([&](std::string_view, FieldRef field) {
                Constant* const* constant = std::get_if<Constant*>(&field);
                found = found || (constant && (*constant)->size() > kHuge);
            });
        }
    });
    return found;
}

} // namespace

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    const std::string_view text(reinterpret_cast<const char*>(data), size);
    fuzz::allowingRejection([&] {
        const Graph graph = parseGraph(text);
        if (!hasHugeConstant(graph)) {
            parseGraph(toText(graph));
        }
    });
    return 0;
}
