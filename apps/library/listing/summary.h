#pragma once

#include "backend/reader/listing.h"

#include <map>

namespace circlet {

struct Totals {
    std::int64_t ops = 0;
    std::int64_t bytes = 0; ///< Of constants. One that is shared counts for its first reader.
    double multiplyAdds = 0;
};

struct Summary {
    struct Scope {
        std::string path;
        int depth = 0; ///< 1 for an outermost scope.
        Totals totals; ///< With the scopes inside it.
    };

    Totals totals;
    std::map<std::string, Totals> operators;
    std::vector<Scope> scopes;    ///< In the order of their first operators, each before its parts.
    bool hasDynamicSizes = false; ///< The multiply-adds take each of them as 1.
    std::vector<std::string> flags; ///< That the file was converted with, if it records them.
};

/// Counts each subgraph once, however often it runs.
Summary summarize(const backend::Listing& listing);

} // namespace circlet
