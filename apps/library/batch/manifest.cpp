#include "apps/library/batch/manifest.h"

#include "apps/library/io/toml_file.h"
#include "ir/support/error.h"

#include <fmt/ranges.h>

#include <algorithm>

namespace circlet {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

Words keysOfDefaults() {
    Words keys{"expect"};
    for (const ModelOption& option : modelOptions()) {
        keys.emplace_back(option.name);
    }
    return keys;
}

/// A value as the command line would have it. A list is a shape.
std::string wordOf(const toml::node& value) {
    if (value.is_string()) {
        return value.as_string()->get();
    }
    if (value.is_integer()) {
        return std::to_string(value.as_integer()->get());
    }
    if (value.is_floating_point()) {
        return fmt::format("{:#}", value.as_floating_point()->get());
    }
    const toml::array* sizes = value.as_array();
    if (!sizes || !std::ranges::all_of(*sizes, &toml::node::is_integer)) {
        fail(Reason::BadUsage, "expected text or a number");
    }
    Words words;
    std::ranges::transform(*sizes, std::back_inserter(words), wordOf);
    return fmt::format("[{}]", fmt::join(words, ", "));
}

/// One value, a list of them, or a table that stands for a list of `name=value`.
Words wordsOf(const toml::node& value) {
    Words words;
    if (const toml::table* table = value.as_table()) {
        for (const auto& [name, item] : *table) {
            words.push_back(fmt::format("{}={}", name.str(), wordOf(item)));
        }
    } else if (const toml::array* list = value.as_array()) {
        std::ranges::transform(*list, std::back_inserter(words), wordOf);
    } else {
        words.push_back(wordOf(value));
    }
    return words;
}

/// A manifest that was written on Windows may have backslashes between folders.
fs::path pathOf(const toml::node& value) {
    std::string text = value.value_or(std::string());
    if (text.empty() || text.find('\0') != std::string::npos) {
        fail(Reason::BadUsage, "expected a path");
    }
    std::ranges::replace(text, '\\', '/');
    return fs::path(text).lexically_normal();
}

/// An input that lies outside the manifest's folder is mirrored without the steps that lead there.
fs::path placeOf(const fs::path& input) {
    fs::path place;
    for (const fs::path& part : input.relative_path()) {
        if (part != "..") {
            place /= part;
        }
    }
    return place;
}

class ManifestReader {
public:
    ManifestReader(const fs::path& path, const OptionOverride& override)
        : file_(path, Reason::BadManifest), folder_(path.parent_path()), override_(override) {}

    BatchJobs read() {
        const toml::table& document = file_.root();
        file_.requireKeys(document, {"defaults", "models"});
        static const toml::table kNone;
        defaults_ =
            document.contains("defaults") ? &file_.table(*document.get("defaults")) : &kNone;
        file_.requireKeys(*defaults_, keysOfDefaults());

        const toml::node* models = document.get("models");
        if (!models || !models->is_array_of_tables()) {
            file_.fail((models ? *models : document).source(),
                       "expected a table for each model, which starts with [[models]]");
        }
        for (const toml::node& model : *models->as_array()) {
            addModel(*model.as_table());
        }
        return std::move(jobs_);
    }

private:
    /// Calls `use` with the value of `key`, if there is one, and adds its line to any failure.
    void withElement(const toml::table& table, std::string_view key,
                     const std::function<void(const toml::node&)>& use) const {
        const toml::node* value = table.get(key);
        try {
            if (value) {
                use(*value);
            }
        } catch (const Error& error) {
            file_.fail(value->source(), fmt::format("{}: {}", key, error.what()));
        }
    }

    void apply(const ModelOption& option, const toml::node& value, ConvertOptions& options) const {
        if (option.kind == ModelOption::Kind::Repeated) {
            ModelOption::Values words = wordsOf(value);
            if (option.valueName == "FILE") {
                for (std::string& word : words) {
                    word = (folder_ / pathOf(toml::value<std::string>(word))).string();
                }
            }
            option.apply(words, options);
        } else if (option.valueName == "FILE") {
            // A bare word that is no file beside the manifest names one that circlet ships.
            const fs::path path = pathOf(value);
            const bool isName = path == path.stem() && !fs::is_regular_file(folder_ / path);
            option.apply({(isName ? path : folder_ / path).string()}, options);
        } else if (option.kind == ModelOption::Kind::Single) {
            option.apply({wordOf(value)}, options);
        } else if (!value.is_boolean()) {
            fail(Reason::BadUsage, "expected true or false");
        } else if (value.as_boolean()->get()) {
            option.apply({}, options);
        }
    }

    ConvertOptions optionsOf(const toml::table& model) const {
        ConvertOptions options;
        for (const ModelOption& option : modelOptions()) {
            withElement(model.contains(option.name) ? model : *defaults_, option.name,
                        [&](const toml::node& value) { apply(option, value, options); });
        }
        override_(options);
        return options;
    }

    std::vector<Expectation> expectationsOf(const toml::table& model) const {
        std::vector<Expectation> expectations;
        for (const toml::table* table : {defaults_, &model}) {
            withElement(*table, "expect", [&](const toml::node& value) {
                for (std::string& text : wordsOf(value)) {
                    expectations.emplace_back(std::move(text));
                }
            });
        }
        return expectations;
    }

    void addModel(const toml::table& model) {
        file_.requireKeys(model, concatenated(Words{"input", "output"}, keysOfDefaults()));
        if (!model.contains("input")) {
            file_.fail(model.source(), "this model has no input");
        }
        std::optional<fs::path> output;
        withElement(model, "output", [&](const toml::node& value) {
            output = pathOf(value);
            if (output->is_absolute() || *output->begin() == "..") {
                fail(Reason::BadUsage, "expected a path within the folder that -o names");
            }
        });
        const ConvertOptions options = optionsOf(model);
        const std::vector<Expectation> expectations = expectationsOf(model);
        withElement(model, "input", [&](const toml::node& value) {
            const fs::path input = folder_ / pathOf(value);
            for (BatchJob& job : jobsAt(input, output.value_or(placeOf(pathOf(value))), options)) {
                // A single model's output is named in full.
                job.name = output && job.options.input == input ? *output : job.name;
                job.expectations = expectations;
                jobs_.push_back(std::move(job));
            }
        });
    }

    TomlFile file_;
    fs::path folder_;
    const OptionOverride& override_;
    const toml::table* defaults_ = nullptr;
    BatchJobs jobs_;
};

} // namespace

BatchJobs readManifest(const fs::path& path, const OptionOverride& override) {
    return ManifestReader(path, override).read();
}

} // namespace circlet
