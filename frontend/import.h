#pragma once

#include "ir/graph/graph.h"
#include "ir/source_node.h"

#include <filesystem>
#include <set>

namespace circlet::frontend {

/// A size, or the name of a dynamic dim.
using DeclaredDim = std::variant<std::int64_t, std::string>;
using DeclaredShape = std::vector<DeclaredDim>;

struct ImportOptions {
    std::map<std::string, Interval> dims; ///< The sizes that a dynamic dim may have, by its name.
    std::map<std::string, DeclaredShape> shapes; ///< By the name of an input.
    std::map<std::string, double> values; ///< The inputs that become constants, by their names.
    std::int64_t leastInputSize = 0;      ///< No dynamic dim is ever smaller.
    bool unroll = false;                  ///< Loops of static length become straight code.

    /// The tensors to cut the graph at, each a name or names with commas between them. If a list is
    /// empty, that end stays as it is.
    std::vector<std::string> inputs;
    std::vector<std::string> outputs;
    /// Files of ONNX functions that define operators which the model leaves undefined.
    std::vector<std::filesystem::path> functions;
    /// The operators, as `DOMAIN.OP`, whose kernels the application registers.
    std::set<std::string, std::less<>> custom;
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
    /// Each is 1 for all inputs that the model is valid for, and the graph relies on that.
    Dims premises;
};

/// A node that cannot be imported adds to `diagnostics` and leaves a placeholder, so that one run
/// finds every blocker. A file that cannot be used at all throws an Error.
ImportedModel importModel(const std::filesystem::path& path, const ImportOptions& options,
                          Diagnostics& diagnostics);

/// The names by which options may speak of a model's inputs.
struct InputNames {
    std::vector<std::string> inputs;
    std::set<std::string> dims;
};

InputNames inputNamesOf(const std::filesystem::path& path, const ImportOptions& options);

} // namespace circlet::frontend
