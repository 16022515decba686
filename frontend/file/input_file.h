#pragma once

#include "ir/constant/storage.h"

#include <filesystem>
#include <sys/stat.h>

namespace circlet::frontend {

/// A file that weights stay in until the writer streams them out.
///
/// Each read gives the bytes that the file had when it was opened, or fails. The file is never
/// mapped: that would count towards the process's memory, and end in SIGBUS if it is cut short.
class InputFile final : public Storage {
public:
    explicit InputFile(std::filesystem::path path);
    ~InputFile() override;

    std::uint64_t size() const { return opened_.st_size; }
    /// Fails if the file has changed, or if another has taken its name.
    void requireCurrent() const;

    void read(std::uint64_t offset, std::span<std::byte> destination) const override;
    /// It identifies this version of this file, so models that are opened side by side share a
    /// constant only if they read it from the same place.
    Digest digest() const override;

private:
    void requireUnchanged() const;
    [[noreturn]] void failAsChanged() const;
    [[noreturn]] void failToRead(int error) const;

    std::filesystem::path path_;
    struct stat opened_{};
    int descriptor_ = -1;
};

} // namespace circlet::frontend
