#include "backend/output_file.h"

#include "ir/support/error.h"

#include <fmt/format.h>

#include <fcntl.h>
#include <random>
#include <unistd.h>
#include <utility>

namespace circlet::backend {

namespace fs = std::filesystem;

namespace {

constexpr mode_t kMode = 0666;
constexpr std::string_view kTemporaryPrefix = ".circlet-";
/// A link from this folder is the only way for an ordinary user to give an open file a name.
constexpr const char* kOpenFiles = "/proc/self/fd";

int openUnnamed(const fs::path& folder) {
    return ::access(kOpenFiles, X_OK) == 0
               ? ::open(folder.c_str(), O_WRONLY | O_TMPFILE | O_CLOEXEC, kMode)
               : -1;
}

} // namespace

fs::path temporaryBeside(const fs::path& path) {
    return path.parent_path() /
           fmt::format("{}{:08x}.tmp", kTemporaryPrefix, std::random_device()());
}

bool isTemporary(const fs::path& path) {
    return path.filename().string().starts_with(kTemporaryPrefix) && path.extension() == ".tmp";
}

OutputFile::OutputFile(const fs::path& path, std::uint64_t size, const fs::path& folder) {
    // A link keeps pointing at the output.
    std::error_code error;
    path_ = fs::weakly_canonical(fs::absolute(path), error);
    if (error) {
        path_ = path;
        failToWrite(error.value());
    }
    if (fs::exists(path_, error) && !fs::is_regular_file(path_, error)) {
        fail(Reason::UnwritableOutput, "'{}' exists and is not a file", path.string());
    }
    temporary_ = temporaryBeside(folder.empty() ? path_ : folder / path_.filename());
    descriptor_ = openUnnamed(temporary_.parent_path());
    if (descriptor_ < 0) {
        descriptor_ = ::open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, kMode);
        isNamed_ = descriptor_ >= 0;
    }
    if (descriptor_ < 0) {
        failToWrite(errno);
    }
    // Reserving the blocks makes the writes faster. If it fails, they will say why, or do without.
    ::fallocate(descriptor_, 0, 0, static_cast<off_t>(size));
}

OutputFile::~OutputFile() {
    if (descriptor_ >= 0) {
        ::close(descriptor_);
    }
    if (isNamed_) {
        ::unlink(temporary_.c_str());
    }
}

void OutputFile::write(std::uint64_t offset, std::span<const std::byte> bytes) const {
    while (!bytes.empty()) {
        const ssize_t count =
            ::pwrite(descriptor_, bytes.data(), bytes.size(), static_cast<off_t>(offset));
        if (count < 0) {
            failToWrite(errno);
        }
        offset += count;
        bytes = bytes.subspan(count);
    }
}

void OutputFile::commitAs(const fs::path& path) {
    // A link cannot replace a file, so the way there leads through the hidden name.
    if (!isNamed_) {
        const std::string open = fmt::format("{}/{}", kOpenFiles, descriptor_);
        if (::linkat(AT_FDCWD, open.c_str(), AT_FDCWD, temporary_.c_str(), AT_SYMLINK_FOLLOW) !=
            0) {
            failToWrite(errno);
        }
        isNamed_ = true;
    }
    if (::close(std::exchange(descriptor_, -1)) != 0 ||
        ::rename(temporary_.c_str(), path.c_str()) != 0) {
        failToWrite(errno);
    }
    isNamed_ = false;
}

void OutputFile::failToWrite(int error) const {
    fail(Reason::UnwritableOutput, "cannot write '{}': {}", path_.string(),
         std::generic_category().message(error));
}

} // namespace circlet::backend
