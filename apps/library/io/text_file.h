#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace circlet {

/// The text in UTF-8 with `\n` between lines, however an editor saved it: with a byte order mark,
/// in UTF-16, or with `\r\n`.
std::string readTextFile(const std::filesystem::path& path);

/// Makes the folders above it. `path` changes only once the whole text is written.
void writeTextFile(const std::filesystem::path& path, std::string_view text);

/// Fails as an unwritable output.
void makeFoldersAbove(const std::filesystem::path& path);

} // namespace circlet
