#include "apps/cli/batch_report.h"

#include "apps/cli/report_json.h"
#include "apps/cli/report_text.h"
#include "apps/cli/terminal.h"

#include <boost/algorithm/string.hpp>
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include <algorithm>

namespace circlet::cli {
namespace {

using enum BatchStatus;

constexpr std::size_t kLongBatch = 50;

Style styleOf(BatchStatus status) {
    if (status == Converted) {
        return Style::Good;
    }
    return status == Changed ? Style::Warning : Style::Bad;
}

/// A model's blockers, warnings and changes. `stream` decides on colours.
std::string findingsText(const BatchResult& model, std::FILE* stream) {
    std::string text = diagnosticsText(model.report, stream);
    for (const std::string& change : model.changes) {
        text +=
            fmt::format("{} {}\n", styled("changed:", Style::Warning, stream), printable(change));
    }
    for (const std::string& line : model.diff) {
        const Style side = line.starts_with('+') ? Style::Good : Style::Bad;
        text += styled(printable(line), line.starts_with('@') ? Style::Faint : side, stream) + "\n";
    }
    return text;
}

std::vector<Table::Cell> rowOf(const BatchResult& model) {
    const auto figure = [&](const std::string& text) {
        return Table::Cell(model.report.converted() ? text : "", Style::Plain, Table::Align::Right);
    };
    return {
        {std::string(nameOf(model.status())), styleOf(model.status())},
        model.job.name.string(),
        figure(counted(totalOf(model.report.opsAfter), "op")),
        figure(sizeText(model.report.bytes)),
        figure(fmt::format("{:.2f} s", model.report.seconds)),
        model.updatedGolden ? "golden file written" : "",
    };
}

std::string totalsText(const BatchReport& batch) {
    std::vector<std::string> parts;
    for (const BatchStatus status : {Converted, Changed, Refused, Invalid}) {
        if (const std::size_t count = batch.count(status); count > 0) {
            parts.push_back(fmt::format("{} {}", count, nameOf(status)));
        }
    }
    const std::size_t updated = std::ranges::count(batch.models, true, &BatchResult::updatedGolden);
    return fmt::format("{} in {:.2f} s: {}{}\n", counted(batch.models.size(), "model"),
                       batch.seconds, fmt::join(parts, ", "),
                       updated > 0 ? "; " + counted(updated, "golden file") + " written" : "");
}

/// For an attribute or an element. The text must be printable already, as XML has no way to write
/// most control characters.
std::string xmlText(std::string text) {
    for (const auto& [letter, entity] :
         {std::pair{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"\"", "&quot;"}}) {
        boost::replace_all(text, letter, entity);
    }
    return text;
}

/// The first thing that is wrong with a model that did not simply convert.
std::string headlineOf(const BatchResult& model) {
    for (const Diagnostic& entry : model.report.diagnostics.sorted()) {
        if (model.report.meaningOf(entry.reason).severity != Severity::Warning) {
            return entry.message;
        }
    }
    return model.changes.front();
}

std::string testCaseOf(const BatchResult& model) {
    const std::string findings = xmlText(findingsText(model, nullptr));
    std::string text = fmt::format(
        "    <testcase classname=\"circlet\" name=\"{}\" file=\"{}\" time=\"{:.3f}\">\n",
        xmlText(printable(model.job.name.string())),
        xmlText(printable(model.job.options.input.string())), model.report.seconds);
    if (const BatchStatus status = model.status(); status != Converted) {
        text += fmt::format("      <{0} type=\"{1}\" message=\"{2}\">{3}</{0}>\n",
                            status == Invalid ? "error" : "failure", nameOf(status),
                            xmlText(printable(headlineOf(model))), findings);
    } else if (!findings.empty()) {
        text += fmt::format("      <system-out>{}</system-out>\n", findings);
    }
    return text + "    </testcase>\n";
}

/// The text of a workflow command is one line. A property also ends at a colon or a comma.
std::string commandText(std::string text, std::string_view reserved = "%\n") {
    for (const char letter : reserved) {
        boost::replace_all(text, std::string(1, letter), fmt::format("%{:02X}", int{letter}));
    }
    return text;
}

std::string annotation(std::string_view level, const BatchResult& model, std::string_view title,
                       std::vector<std::string> lines) {
    const auto property = [](std::string_view text) { return commandText(printable(text), "%:,"); };
    std::ranges::transform(lines, lines.begin(), printable);
    return fmt::format("::{} file={},title={}::{}\n", level,
                       property(model.job.options.input.lexically_normal().string()),
                       property(fmt::format("{} [{}]", model.job.name.string(), title)),
                       commandText(fmt::to_string(fmt::join(lines, "\n"))));
}

/// GitHub shows only ten of each level for a step, so the nodes of one code share one.
std::string annotationsOf(const BatchResult& model) {
    std::map<Reason, std::vector<std::string>> groups;
    for (const ReportEntry& entry : entriesOf(model.report)) {
        groups[entry.first.reason].push_back(entryLine(entry));
    }
    std::string text;
    for (const auto& [reason, lines] : groups) {
        const ReasonInfo info = model.report.meaningOf(reason);
        std::vector<std::string> hint;
        boost::split(hint, fmt::format("hint: {}", info.hint), boost::is_any_of("\n"));
        text += annotation(info.severity == Severity::Warning ? "warning" : "error", model,
                           info.code, concatenated(lines, hint));
    }
    if (!model.changes.empty()) {
        text += annotation("error", model, "changed", concatenated(model.changes, model.diff));
    }
    return text;
}

} // namespace

std::string batchAnnotations(const BatchReport& batch) {
    std::string text;
    for (const BatchResult& model : batch.models) {
        text += annotationsOf(model);
    }
    return text + totalsText(batch);
}

std::string batchText(const BatchReport& batch) {
    std::string text;
    Table table;
    for (const BatchResult& model : batch.models) {
        if (batch.models.size() > kLongBatch && model.status() == Converted) {
            continue;
        }
        table.add(rowOf(model));
        if (const std::string findings = findingsText(model, stdout); !findings.empty()) {
            const std::string title =
                fmt::format("{} -> {}", model.job.options.input.string(), model.job.name.string());
            text += fmt::format("{}\n{}\n", styled(printable(title), Style::Heading), findings);
        }
    }
    return text + table.text(0) + totalsText(batch);
}

std::string batchJson(const BatchReport& batch) {
    Json models = Json::array();
    for (const BatchResult& model : batch.models) {
        Json entry = reportJson(model.job.options, model.report, /*withSteps=*/false);
        entry["ok"] = model.status() == Converted;
        entry["status"] = nameOf(model.status());
        entry["changes"] = model.changes;
        entry["diff"] = model.diff;
        models.push_back(std::move(entry));
    }
    return jsonText(
        {{"ok", batch.worst() == Converted}, {"seconds", batch.seconds}, {"models", models}});
}

std::string batchJunit(const BatchReport& batch) {
    std::string text = fmt::format("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n"
                                   "  <testsuite name=\"circlet\" tests=\"{}\" failures=\"{}\" "
                                   "errors=\"{}\" time=\"{:.3f}\">\n",
                                   batch.models.size(), batch.count(Changed) + batch.count(Refused),
                                   batch.count(Invalid), batch.seconds);
    for (const BatchResult& model : batch.models) {
        text += testCaseOf(model);
    }
    return text + "  </testsuite>\n</testsuites>\n";
}

} // namespace circlet::cli
