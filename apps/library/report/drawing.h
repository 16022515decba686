#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace circlet {

/// A graph to look at. Any text may stand in a label or a scope.
struct Drawing {
    struct Node {
        std::string label; ///< May have several lines.
        std::string scope; ///< Such as `encoder/layer.0`; each part is a box around the node.
        std::string color; ///< The fill, as Graphviz names it or as `#rrggbb`; white if empty.
        bool isEndpoint = false; ///< An input or an output, which is drawn round.
    };
    struct Edge {
        std::size_t from; ///< An index into `nodes`.
        std::size_t to;
        std::string label;
        bool dashed = false;
    };

    std::vector<Node> nodes;
    std::vector<Edge> edges;
};

/// The drawing in Graphviz's language, with a cluster for each scope.
std::string toDot(const Drawing& drawing);

} // namespace circlet
