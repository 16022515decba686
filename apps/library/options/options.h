#pragma once

#include "frontend/import.h"
#include "passes/schedule/context.h"

namespace circlet {

/// A model that becomes one of a file's entry points.
struct EntryModel {
    std::string name;
    std::filesystem::path path;
};

struct ConvertOptions {
    std::filesystem::path input;
    std::vector<EntryModel> entries; ///< If there are any, `input` may be empty.
    std::filesystem::path output;    ///< If empty, the input's path with the target's extension.
    std::string target = "onert";
    std::string profile;               ///< An accelerator's: the name of a shipped one, or a path.
    std::filesystem::path calibration; ///< If not empty, the file that says how to quantise.
    frontend::ImportOptions import;
    passes::PassOptions passes;
    bool keepLoops = false;                  ///< Even for a target that unrolls them by default.
    bool strict = false;                     ///< Refuse every loss that has not been accepted.
    bool package = false;                    ///< The output is an nnpackage directory.
    std::optional<std::int64_t> maxRewrites; ///< How often the optional rules may fire in all.
    bool verifyEach = false;                 ///< Check the graph after each pass and each stage.
    int threads = 0;                         ///< 0 for one on each core.
    /// Hears, from any thread, of the step at work and of the share of the file that is written.
    std::function<void(std::string_view step, double done)> progress = [](auto, auto) {};
};

/// An option that says how to convert a model. Every front end offers the same ones.
struct ModelOption {
    enum class Kind : std::uint8_t { Switch, Single, Repeated };
    using Values = std::vector<std::string>;

    std::string_view name;
    Kind kind;
    std::string_view valueName;
    std::string_view help;
    /// Gets all the values that were given, so none for a switch. Fails with a usage error.
    void (*apply)(const Values& values, ConvertOptions& options);
    /// The inverse, for the file's record of its options: nothing if the option has its default.
    /// Null for one that cannot change the file.
    std::optional<Values> (*record)(const ConvertOptions& options);
    char letter = 0;               ///< Its short form on the command line, if it has one.
    Values (*choices)() = nullptr; ///< The values that a shell offers, if they are a known few.
};

std::span<const ModelOption> modelOptions();

/// For names that never hold a comma themselves.
ModelOption::Values splitAtCommas(const ModelOption::Values& values);

} // namespace circlet
