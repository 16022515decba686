#pragma once

#include "apps/library/options/options.h"
#include "ir/graph/module.h"
#include "passes/place/placement.h"
#include "passes/schedule/statistics.h"

namespace circlet {

struct NamedType {
    std::string name;
    Type type;
};

struct EntryInterface {
    std::string name;
    std::vector<NamedType> inputs;
    std::vector<NamedType> outputs;
};

using OpCounts = std::map<std::string, std::int64_t>;

std::int64_t totalOf(const OpCounts& counts);

/// What one ONNX node has become.
struct NodeCost {
    OpCounts operators;
    double multiplyAdds = 0; ///< With 1 for each dynamic dim.
};

/// What the user can do about the blockers of one reason in one model.
struct Hint {
    std::string text;
    /// The arguments that the text offers first, word by word. A trial has shown that they work.
    std::vector<std::string> flags;
};

struct ConvertReport {
    Diagnostics diagnostics;
    std::filesystem::path output;
    std::vector<NamedType> inputs;
    std::vector<NamedType> outputs;
    /// Empty unless they have names of their own. `inputs` and `outputs` are those of the first.
    std::vector<EntryInterface> entries;
    passes::NameSet channelsLast; ///< The inputs and outputs whose axis 1 has moved to the end.
    OpCounts opsBefore;
    OpCounts opsAfter;
    /// The ONNX node that each tensor of the file comes from.
    std::vector<std::pair<std::string, OriginPtr>> origins;
    std::uint64_t bytes = 0;
    float weightError = 0; ///< The most that compression has changed a weight by.
    double seconds = 0;
    std::vector<passes::StepStatistics> steps;
    std::vector<SourceNode> nodes; ///< The ONNX model's, for `check` and for a profile.
    std::optional<passes::Placement> placement; ///< With a profile, if every node was imported.
    std::optional<passes::RewriteLimit> rewriteLimit; ///< With `--max-rewrites`.
    std::set<Reason> refusedLosses; ///< The warnings that `--strict` makes refusals.

    std::map<int, NodeCost> costs; ///< For `check`, by `Origin::position`.
    std::map<Reason, Hint> hints;  ///< Where more can be said than the reason's own hint does.

    /// What a reason means in this conversion: a strict one refuses where others warn.
    ReasonInfo meaningOf(Reason reason) const;
    bool converted() const;
};

/// Lists the inputs and outputs in the report.
void describeInterface(const Module& module, ConvertReport& report);

/// Within a handler, turns what was caught into a diagnostic.
void addCurrentException(Diagnostics& diagnostics);

/// Problems with the model or the options come back as diagnostics, and then nothing is written.
ConvertReport convert(const ConvertOptions& options);

/// Does all that `convert` does, short of writing the file.
ConvertReport check(const ConvertOptions& options);

/// The step before the first pass.
inline constexpr std::string_view kImportStep = "import";

struct PartialConversion {
    ConvertReport report;
    Graph graph; ///< Empty if the conversion did not get that far.
};

/// Does what `convert` does up to the end of `step`, which is `import` or a pass. A refused node
/// leaves a placeholder.
PartialConversion convertUpTo(std::string_view step, const ConvertOptions& options);

/// Runs the named passes, in the order given, on a graph that is already imported.
PartialConversion applyPasses(Graph graph, const std::vector<std::string>& passNames,
                              const ConvertOptions& options);

/// That of an output which the user has not named, such as `.circle`.
std::string_view outputExtension(const ConvertOptions& options);

} // namespace circlet
