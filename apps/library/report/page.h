#pragma once

#include <nlohmann/json_fwd.hpp>

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

namespace circlet {

/// A table to explore in a browser, with a row for each node. Any text may stand anywhere in it.
struct Page {
    struct Column {
        /// All but `Text` hold numbers. A scope shows the sum of its counts, or the extreme.
        enum class Kind : std::uint8_t { Text, Count, Least, Greatest };

        std::string name;
        Kind kind = Kind::Text;
    };
    /// From best to worst; a scope takes the worst of its rows.
    enum class Mark : std::uint8_t { None, Fine, Unchecked, Warned, Blocked };
    using Cell = std::variant<std::monostate, std::string, double>;

    struct Row {
        std::string name;
        std::string scope; ///< Such as `encoder/layer.0`; each part folds.
        Mark mark = Mark::None;
        std::vector<Cell> cells; ///< One for each column.
        /// Labels and their texts, which are shown while the row is selected.
        std::vector<std::pair<std::string, std::string>> details;
        std::vector<std::size_t> sources; ///< The rows whose results it reads.
    };

    std::string title;
    std::vector<std::string> summary; ///< The lines below the title.
    std::vector<Column> columns;      ///< Those after the rows' names.
    std::vector<Row> rows;
};

/// One HTML file that loads nothing else.
std::string toHtml(const Page& page);
/// The same, from the data that the page's script reads. That may also hold charts.
std::string dataToHtml(const nlohmann::json& data);

} // namespace circlet
