#pragma once

#include "ir/graph/graph.h"
#include "ir/source_node.h"

#include <filesystem>

namespace circlet::frontend {

struct ImportOptions {
    std::map<std::string, Interval> dims; ///< The sizes that a dynamic dim may have, by its name.
    std::map<std::string, Ints> shapes;   ///< By the name of an input.
    std::int64_t leastInputSize = 0;      ///< No dynamic dim is ever smaller.
    bool unroll = false;                  ///< Loops of static length become straight code.

    /// The tensors to cut the graph at, each a name or names with commas between them. If a list is
    /// empty, that end stays as it is.
    std::vector<std::string> inputs;
    std::vector<std::string> outputs;
    /// Whether dims of one name are equal, and one declared as `past + 1` is always that. Runtimes
    /// check neither, so a converted model does not rely on them.
    bool trustsDeclaredDims = false;
    bool describesNodes = false; ///< Whether to fill in `ImportedModel::nodes`.
};

struct ImportedModel {
    Graph graph;
    std::map<std::string, std::int64_t> opCounts; ///< Of the file's nodes, those in subgraphs too.
    std::vector<std::filesystem::path> files;     ///< The model and its external data.
    std::vector<SourceNode> nodes;                ///< Each after those that it reads from.
};

/// A node that cannot be imported adds to `diagnostics` and leaves a placeholder, so that one run
/// finds every blocker. A file that cannot be used at all throws an Error.
ImportedModel importModel(const std::filesystem::path& path, const ImportOptions& options,
                          Diagnostics& diagnostics);

} // namespace circlet::frontend
