#pragma once

#include "ir/graph/graph.h"

namespace circlet {

/// A graph that an application can call by its name.
struct EntryPoint {
    /// What runtimes call the entry point of a model that has only one.
    static constexpr std::string_view kDefaultName = "serving_default";

    std::string name;
    Graph graph;
};

/// What becomes one file. A constant that several entry points use is stored once.
struct Module {
    Module() = default;
    Module(Graph only) {
        entries.push_back({std::string(EntryPoint::kDefaultName), std::move(only)});
    }

    /// The first is the one that a runtime runs if it is not told which.
    std::vector<EntryPoint> entries;
};

} // namespace circlet
