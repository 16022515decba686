#include "frontend/file/input_file.h"

#include "ir/support/error.h"

#include <boost/scope/scope_fail.hpp>

#include <fcntl.h>
#include <unistd.h>

namespace circlet::frontend {
namespace {

bool operator==(const timespec& a, const timespec& b) {
    return a.tv_sec == b.tv_sec && a.tv_nsec == b.tv_nsec;
}

/// A writer can set the modification time back, but not the time of the last status change. That
/// one also moves when the file gains or loses a name, which leaves its contents as they are.
bool isSameVersion(const struct stat& a, const struct stat& b) {
    return a.st_size == b.st_size && a.st_mtim == b.st_mtim &&
           (a.st_ctim == b.st_ctim || a.st_nlink != b.st_nlink);
}

} // namespace

InputFile::InputFile(std::filesystem::path path) : path_(std::move(path)) {
    // Only a regular file is read. On a pipe, `open` would wait.
    std::error_code error;
    std::ignore = std::filesystem::file_size(path_, error);
    if (error) {
        failToRead(error.value());
    }
    descriptor_ = ::open(path_.c_str(), O_RDONLY | O_CLOEXEC);
    if (descriptor_ < 0) {
        failToRead(errno);
    }
    const boost::scope::scope_fail release([&] { ::close(descriptor_); });
    if (::fstat(descriptor_, &opened_) != 0) {
        failToRead(errno);
    }
}

InputFile::~InputFile() {
    ::close(descriptor_);
}

Digest InputFile::digest() const {
    return Digest()
        .add("file")
        .add(opened_.st_dev)
        .add(opened_.st_ino)
        .add(opened_.st_ctim.tv_sec)
        .add(opened_.st_ctim.tv_nsec);
}

void InputFile::requireCurrent() const {
    struct stat named{};
    if (::stat(path_.c_str(), &named) != 0 || named.st_ino != opened_.st_ino) {
        failAsChanged();
    }
    requireUnchanged();
}

void InputFile::read(std::uint64_t offset, std::span<std::byte> destination) const {
    while (!destination.empty()) {
        const ssize_t count = ::pread(descriptor_, destination.data(), destination.size(),
                                      static_cast<off_t>(offset));
        if (count <= 0) {
            const int error = count == 0 ? ENODATA : errno;
            requireUnchanged();
            failToRead(error);
        }
        offset += count;
        destination = destination.subspan(count);
    }
    // A write moves the file's times before its bytes, so this sees any that the read has met.
    requireUnchanged();
}

void InputFile::requireUnchanged() const {
    struct stat now{};
    if (::fstat(descriptor_, &now) != 0) {
        failToRead(errno);
    }
    if (!isSameVersion(now, opened_)) {
        failAsChanged();
    }
}

void InputFile::failAsChanged() const {
    fail(Reason::UnreadableFile, "'{}' changed while it was being read", path_.string());
}

void InputFile::failToRead(int error) const {
    fail(Reason::UnreadableFile, "cannot read '{}': {}", path_.string(),
         std::generic_category().message(error));
}

} // namespace circlet::frontend
