#include "backend/package.h"

#include "backend/stream.h"
#include "ir/support/error.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

namespace circlet::backend {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kManifestPath = "metadata/MANIFEST";
constexpr std::string_view kManifest = R"({{
  "major-version": "1",
  "minor-version": "1",
  "patch-version": "0",
  "models": ["{}"],
  "model-types": ["{}"],
  "pkg-inputs": [{}],
  "pkg-outputs": [{}]
}}
)";

/// A hidden directory beside `path`, which goes away with whatever is still in it.
class Staging {
public:
    explicit Staging(const fs::path& path) : path_(temporaryBeside(path)) {
        fs::create_directory(path_);
    }
    Staging(const Staging&) = delete;
    Staging& operator=(const Staging&) = delete;
    ~Staging() {
        std::error_code ignored;
        fs::remove_all(path_, ignored);
    }

    const fs::path& path() const { return path_; }

private:
    fs::path path_;
};

/// Makes the writers of one package take turns, where its file system has locks for directories.
class DirectoryLock {
public:
    explicit DirectoryLock(const fs::path& directory)
        : descriptor_(::open(directory.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)) {
        while (::flock(descriptor_, LOCK_EX) != 0 && errno == EINTR) {
        }
    }
    DirectoryLock(const DirectoryLock&) = delete;
    DirectoryLock& operator=(const DirectoryLock&) = delete;
    ~DirectoryLock() { ::close(descriptor_); }

private:
    int descriptor_;
};

/// Whether replacing it loses nothing but an earlier conversion, or one that is under way.
bool isReplaceable(const fs::path& directory, const checkers::Format& format) {
    const std::string model = packagedModelName(format);
    const auto isOurs = [&](const fs::directory_entry& entry) {
        const fs::path name = entry.path().lexically_relative(directory);
        return name == model || name == kManifestPath || isTemporary(name) ||
               (name == fs::path(kManifestPath).parent_path() && entry.is_directory());
    };
    // The manifest is written first, so a model without one is the user's.
    return fs::is_directory(directory) &&
           (!fs::exists(directory / model) || fs::exists(directory / kManifestPath)) &&
           std::ranges::all_of(fs::recursive_directory_iterator(directory), isOurs);
}

void requireReplaceable(const fs::path& directory, const checkers::Format& format) {
    if (!isReplaceable(directory, format)) {
        fail(Reason::UnwritableOutput, "'{}' exists and is not a package that circlet wrote",
             directory.string());
    }
}

/// The format lets a single model leave these out, but onert's Python binding then cannot run it.
std::string endpoints(std::size_t count) {
    std::vector<std::string> entries;
    while (entries.size() < count) {
        entries.push_back(fmt::format(R"("0:0:{}")", entries.size()));
    }
    return fmt::to_string(fmt::join(entries, ", "));
}

void writeManifest(const CircleFile& file, const checkers::Format& format, const fs::path& path) {
    const std::string text =
        fmt::format(kManifest, packagedModelName(format), format.extension.substr(1),
                    endpoints(file.inputCount), endpoints(file.outputCount));
    fs::create_directory(path.parent_path());
    OutputFile output(path, text.size());
    output.write(0, std::as_bytes(std::span(text)));
    output.commit();
}

/// Follows links, and drops a trailing slash.
fs::path resolved(const fs::path& path) {
    const fs::path full = fs::weakly_canonical(fs::absolute(path));
    return full.has_filename() ? full : full.parent_path();
}

void replacePackage(const CircleFile& file, const checkers::Format& format,
                    const fs::path& directory, const WriteProgress& progress) {
    requireReplaceable(directory, format);
    OutputFile output(directory / packagedModelName(format), file.size);
    stream(file, output, progress);

    const DirectoryLock lock(directory);
    writeManifest(file, format, directory / kManifestPath);
    output.commit();
}

void createPackage(const CircleFile& file, const checkers::Format& format,
                   const fs::path& directory, const WriteProgress& progress) {
    // The long part comes first, while there is nothing that a kill would leave behind.
    const std::string model = packagedModelName(format);
    OutputFile output(directory / model, file.size, directory.parent_path());
    stream(file, output, progress);

    const Staging staging(directory);
    output.commitAs(staging.path() / model);
    writeManifest(file, format, staging.path() / kManifestPath);
    try {
        fs::rename(staging.path(), directory);
    } catch (const fs::filesystem_error&) {
        if (!fs::exists(directory)) {
            throw;
        }
        // Another writer has made it meanwhile.
        const DirectoryLock lock(directory);
        requireReplaceable(directory, format);
        writeManifest(file, format, directory / kManifestPath);
        fs::rename(staging.path() / model, directory / model);
    }
}

} // namespace

std::string packagedModelName(const checkers::Format& format) {
    return fmt::format("model{}", format.extension);
}

void writePackage(const CircleFile& file, const checkers::Format& format, const fs::path& path,
                  const WriteProgress& progress) {
    try {
        const fs::path directory = resolved(path);
        if (fs::exists(directory)) {
            replacePackage(file, format, directory, progress);
        } else {
            createPackage(file, format, directory, progress);
        }
    } catch (const fs::filesystem_error& error) {
        fail(Reason::UnwritableOutput, "cannot write '{}': {}", path.string(),
             error.code().message());
    }
}

} // namespace circlet::backend
