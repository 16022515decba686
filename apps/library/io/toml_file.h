#pragma once

#include "ir/support/reason.h"

#include <toml++/toml.h>

#include <filesystem>
#include <string>
#include <vector>

namespace circlet {

/// A TOML file that a user wrote. Each mistake in it fails with the file's name and the line.
class TomlFile {
public:
    /// Mistakes fail for `reason`.
    TomlFile(const std::filesystem::path& path, Reason reason);
    TomlFile(std::string name, std::string_view text, Reason reason);

    const toml::table& root() const { return root_; }

    [[noreturn]] void fail(const toml::source_region& place, std::string_view message) const;
    /// `kind` says what the word should have been, as in "key".
    void requireWord(const toml::source_region& place, std::string_view kind, std::string_view word,
                     const std::vector<std::string>& valid) const;
    void requireKeys(const toml::table& table, const std::vector<std::string>& valid) const;

    // Each fails if the node is of another type.
    const toml::table& table(const toml::node& node) const;
    std::string text(const toml::node& node) const;
    bool flag(const toml::node& node) const;

    /// The elements of an array, or else the node alone. None for null.
    static std::vector<const toml::node*> items(const toml::node* node);

private:
    std::string name_;
    Reason reason_;
    toml::table root_;
};

} // namespace circlet
