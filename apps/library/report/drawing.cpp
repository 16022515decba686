#include "apps/library/report/drawing.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <ranges>
#include <string_view>

namespace circlet {
namespace {

/// Scopes below this depth share their parent's box.
constexpr std::size_t kMaxDepth = 16;
/// Graphviz fails on very long strings, and nobody reads them in a box.
constexpr std::size_t kMaxLineBytes = 200;

bool continuesCharacter(char byte) {
    return (static_cast<unsigned char>(byte) & 0xC0U) == 0x80U;
}

std::string escapedLine(std::string_view line) {
    std::size_t length = std::min(line.size(), kMaxLineBytes);
    while (length > 0 && length < line.size() && continuesCharacter(line[length])) {
        --length;
    }
    // The debug form spells out control characters and broken UTF-8, and escapes `"` and `\`.
    const std::string debug = fmt::format("{:?}", line.substr(0, length));
    std::string text;
    for (std::size_t at = 1; at + 1 < debug.size(); ++at) {
        if (debug[at] == '\\') {
            const char escaped = debug[++at];
            text += escaped == '"' || escaped == '\\' ? "\\" : "\\\\";
            text += escaped;
        } else if (debug[at] == '&') {
            text += "&amp;"; // Graphviz expands entities in plain labels too.
        } else {
            text += debug[at];
        }
    }
    return length < line.size() ? text + "..." : text;
}

std::string quotedLabel(std::string_view label) {
    std::string text;
    for (const auto line : std::views::split(label, '\n')) {
        text += (text.empty() ? "" : "\\n") + escapedLine({line.begin(), line.end()});
    }
    return '"' + text + '"';
}

class DotWriter {
public:
    explicit DotWriter(const Drawing& drawing) : drawing_(drawing), clusters_(1) {
        for (std::size_t node = 0; node < drawing.nodes.size(); ++node) {
            const std::size_t cluster = clusterFor(drawing.nodes[node].scope);
            clusters_[cluster].nodes.push_back(node);
        }
    }

    std::string write() && {
        text_ = "digraph model {\n"
                "  graph [fontname=Helvetica, labeljust=l, style=rounded, color=gray60];\n"
                "  node [fontname=Helvetica, shape=box, style=filled, fillcolor=white];\n"
                "  edge [fontname=Helvetica, fontsize=10];\n";
        writeContents(clusters_.front(), "  ");
        for (const auto& [from, to, label, dashed] : drawing_.edges) {
            text_ += fmt::format("  n{} -> n{} [label={}{}];\n", from, to, quotedLabel(label),
                                 dashed ? ", style=dashed" : "");
        }
        return std::move(text_) + "}\n";
    }

private:
    struct Cluster {
        std::string_view name;
        std::vector<std::size_t> nodes;
        std::vector<std::size_t> children;
    };

    std::size_t clusterFor(std::string_view scope) {
        std::size_t cluster = 0;
        for (const auto part : std::views::split(scope, '/') | std::views::take(kMaxDepth)) {
            const std::string_view name(part.begin(), part.end());
            if (name.empty()) {
                continue;
            }
            const auto [child, isNew] =
                childrenByName_.try_emplace({cluster, name}, clusters_.size());
            if (isNew) {
                clusters_[cluster].children.push_back(child->second);
                clusters_.push_back({name});
            }
            cluster = child->second;
        }
        return cluster;
    }

    void writeContents(const Cluster& cluster, const std::string& indent) {
        for (const std::size_t index : cluster.nodes) {
            const Drawing::Node& node = drawing_.nodes[index];
            text_ +=
                fmt::format("{}n{} [label={}{}{}];\n", indent, index, quotedLabel(node.label),
                            node.isEndpoint ? ", shape=oval" : "",
                            node.color.empty() ? "" : ", fillcolor=" + quotedLabel(node.color));
        }
        for (const std::size_t child : cluster.children) {
            text_ += fmt::format("{0}subgraph cluster_{1} {{\n{0}  label={2};\n", indent, child,
                                 quotedLabel(clusters_[child].name));
            writeContents(clusters_[child], indent + "  ");
            text_ += indent + "}\n";
        }
    }

    const Drawing& drawing_;
    std::vector<Cluster> clusters_; ///< The first is the whole drawing.
    std::map<std::pair<std::size_t, std::string_view>, std::size_t> childrenByName_;
    std::string text_;
};

} // namespace

std::string toDot(const Drawing& drawing) {
    return DotWriter(drawing).write();
}

} // namespace circlet
