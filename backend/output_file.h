#pragma once

#include <cstdint>
#include <filesystem>
#include <span>

namespace circlet::backend {

/// A hidden, random name in the folder of `path`.
std::filesystem::path temporaryBeside(const std::filesystem::path& path);
bool isTemporary(const std::filesystem::path& path);

/// A file that takes its name only when it is complete. Until then it has no name, so not even a
/// kill leaves anything behind. On a file system without such files it has a hidden name.
class OutputFile {
public:
    /// `folder`, if given, stands in for that of `path`, which then need not exist yet.
    OutputFile(const std::filesystem::path& path, std::uint64_t size,
               const std::filesystem::path& folder = {});
    OutputFile(const OutputFile&) = delete;
    OutputFile& operator=(const OutputFile&) = delete;
    ~OutputFile();

    /// Safe to call from several threads.
    void write(std::uint64_t offset, std::span<const std::byte> bytes) const;
    void commit() { commitAs(path_); }
    /// `path` must be on the same file system as the one that the file was made for.
    void commitAs(const std::filesystem::path& path);

private:
    [[noreturn]] void failToWrite(int error) const;

    std::filesystem::path path_;
    std::filesystem::path temporary_;
    int descriptor_ = -1;
    bool isNamed_ = false;
};

} // namespace circlet::backend
