#include "apps/library/report/page.h"

#include "page_files.h"

#include <boost/algorithm/string/replace.hpp>
#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <array>
#include <cmath>

namespace circlet {
namespace {

using Json = nlohmann::json;

// The script knows these names.
constexpr auto kKinds = std::to_array<std::string_view>({"text", "count", "least", "greatest"});
constexpr auto kMarks =
    std::to_array<std::string_view>({"none", "fine", "unchecked", "warned", "blocked"});

/// JSON has no infinity and no NaN, so those go as the texts that JavaScript reads them from.
Json cellJson(const Page::Cell& cell) {
    if (const auto* text = std::get_if<std::string>(&cell)) {
        return *text;
    }
    const auto* number = std::get_if<double>(&cell);
    if (!number || std::isfinite(*number)) {
        return number ? Json(*number) : Json();
    }
    return std::isnan(*number) ? "NaN" : fmt::format("{}Infinity", *number < 0 ? "-" : "");
}

Json rowJson(const Page::Row& row) {
    Json cells = Json::array();
    for (const Page::Cell& cell : row.cells) {
        cells.push_back(cellJson(cell));
    }
    Json details = Json::array();
    for (const auto& [label, text] : row.details) {
        details.push_back(Json::array({label, text}));
    }
    return {{"name", row.name},
            {"scope", row.scope},
            {"mark", kMarks.at(static_cast<std::size_t>(row.mark))},
            {"cells", std::move(cells)},
            {"details", std::move(details)},
            {"sources", row.sources}};
}

Json dataOf(const Page& page) {
    Json data{{"title", page.title},
              {"summary", page.summary},
              {"columns", Json::array()},
              {"rows", Json::array()}};
    for (const auto& [name, kind] : page.columns) {
        data["columns"].push_back(
            {{"name", name}, {"kind", kKinds.at(static_cast<std::size_t>(kind))}});
    }
    for (const Page::Row& row : page.rows) {
        data["rows"].push_back(rowJson(row));
    }
    return data;
}

} // namespace

std::string toHtml(const Page& page) {
    return dataToHtml(dataOf(page));
}

std::string dataToHtml(const Json& data) {
    // Without a `<`, no text can end the element that holds it.
    const std::string text = boost::replace_all_copy(
        data.dump(-1, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace), "<", "\\u003c");
    return fmt::format(fmt::runtime(kPageFiles.at("frame")),
                       fmt::arg("style", kPageFiles.at("style")), fmt::arg("data", text),
                       fmt::arg("script", kPageFiles.at("script")));
}

} // namespace circlet
