#include "apps/library/batch/batch.h"

#include "apps/library/batch/line_diff.h"
#include "apps/library/io/text_file.h"
#include "apps/library/listing/open.h"
#include "apps/library/listing/text.h"
#include "ir/support/error.h"
#include "ir/support/parallel.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>

namespace circlet {
namespace {

namespace fs = std::filesystem;

/// It keeps the output's extension, so that one model can have a file for each format.
fs::path goldenFileOf(const BatchJob& job, const BatchOptions& options) {
    return (options.goldenFolder / job.name).concat(".txt");
}

void compareWithGolden(BatchResult& result, const BatchOptions& options) {
    backend::Listing listing = openListing(result.report.output);
    backend::hashData(listing);
    const std::string text = listingText(listing);
    const fs::path path = goldenFileOf(result.job, options);
    std::error_code countsAsMissing;
    const auto golden =
        fs::exists(path, countsAsMissing) ? std::optional(readTextFile(path)) : std::nullopt;
    if (golden == text) {
        return;
    }
    if (options.update) {
        writeTextFile(path, text);
        result.updatedGolden = true;
    } else if (golden) {
        result.changes.push_back(fmt::format("the result differs from '{}'", path.string()));
        result.diff = shortDiff(*golden, text);
    } else {
        result.changes.push_back(fmt::format("the golden file '{}' is missing", path.string()));
    }
}

void convertOne(BatchResult& result, const BatchOptions& options) {
    ConvertOptions& model = result.job.options;
    model.output = options.folder / result.job.name;
    model.threads = 0; // All models share the batch's arena.
    makeFoldersAbove(model.output);
    result.report = convert(model);
    if (!result.report.converted()) {
        return;
    }
    for (const Expectation& expectation : result.job.expectations) {
        if (auto violation = expectation.violationBy(result.report)) {
            result.changes.push_back(std::move(*violation));
        }
    }
    if (!options.goldenFolder.empty()) {
        compareWithGolden(result, options);
    }
}

/// The same for all paths that lead to one file, whether or not it exists yet.
fs::path identityOf(const fs::path& path) {
    std::error_code error;
    const fs::path resolved = fs::weakly_canonical(fs::absolute(path, error), error);
    return error ? path : resolved;
}

} // namespace

BatchStatus BatchResult::status() const {
    if (report.diagnostics.has(Severity::Invalid)) {
        return BatchStatus::Invalid;
    }
    if (!report.converted()) {
        return BatchStatus::Refused;
    }
    return changes.empty() ? BatchStatus::Converted : BatchStatus::Changed;
}

std::size_t BatchReport::count(BatchStatus status) const {
    return std::ranges::count(models, status, &BatchResult::status);
}

BatchStatus BatchReport::worst() const {
    BatchStatus worst = BatchStatus::Converted;
    for (const BatchResult& model : models) {
        worst = std::max(worst, model.status());
    }
    return worst;
}

std::string_view nameOf(BatchStatus status) {
    constexpr std::array kNames{"converted", "changed", "refused", "invalid"};
    return kNames.at(static_cast<std::size_t>(status));
}

void requireSeparateFiles(const BatchJobs& jobs, const BatchOptions& options,
                          const std::vector<std::string>& reports,
                          const std::vector<std::string>& manifests) {
    std::map<fs::path, std::string> uses;
    for (const std::string& manifest : manifests) {
        uses[identityOf(manifest)] = "the manifest";
    }
    for (const BatchJob& job : jobs) {
        uses[identityOf(job.options.input)] = "an input";
    }
    const auto claim = [&](const fs::path& path, const std::string& use) {
        if (const auto [other, isNew] = uses.try_emplace(identityOf(path), use); !isNew) {
            fail(Reason::BadUsage, "'{}' would be both {} and {}; name one of them otherwise",
                 path.string(), other->second, use);
        }
    };
    for (const BatchJob& job : jobs) {
        const std::string input = job.options.input.string();
        claim(options.folder / job.name, fmt::format("the output of '{}'", input));
        if (!options.goldenFolder.empty()) {
            claim(goldenFileOf(job, options), fmt::format("the golden file of '{}'", input));
        }
    }
    for (const std::string& report : reports) {
        claim(report, "a report");
    }
}

BatchReport convertAll(BatchJobs jobs, const BatchOptions& options) {
    const auto start = std::chrono::steady_clock::now();
    BatchReport batch;
    for (BatchJob& job : jobs) {
        batch.models.push_back({std::move(job)});
    }
    std::atomic<std::size_t> finished = 0;
    withThreads(options.threads, [&] {
        parallelFor(batch.models.size(), 1, [&](std::size_t index) {
            try {
                convertOne(batch.models[index], options);
            } catch (...) {
                addCurrentException(batch.models[index].report.diagnostics);
            }
            options.progress(++finished);
        });
    });
    batch.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    return batch;
}

} // namespace circlet
