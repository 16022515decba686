#include "apps/library/listing/open.h"

#include "backend/reader/reader.h"
#include "checkers/target.h"
#include "frontend/file/input_file.h"
#include "ir/support/error.h"

namespace circlet {
namespace {

namespace fs = std::filesystem;

bool hasModelExtension(const fs::path& path) {
    return path.extension() == checkers::kCircleFormat.extension ||
           path.extension() == checkers::kTfLiteFormat.extension;
}

/// The path itself, unless it is a package.
fs::path modelAt(const fs::path& path) {
    std::error_code error;
    if (!fs::exists(path / "metadata/MANIFEST", error)) {
        return path;
    }
    std::vector<fs::path> models;
    for (const fs::directory_entry& entry : fs::directory_iterator(path, error)) {
        if (hasModelExtension(entry.path())) {
            models.push_back(entry.path());
        }
    }
    if (models.size() != 1) {
        fail(Reason::BadUsage, "the package '{}' has {} models at its top; name the model's file",
             path.string(), models.size());
    }
    return models.front();
}

} // namespace

backend::Listing openListing(const fs::path& path) {
    const auto file = std::make_shared<const frontend::InputFile>(modelAt(path));
    try {
        return backend::readListing(file, file->size());
    } catch (const Error& error) {
        fail(error.reason(), "cannot read '{}': {}", path.string(), error.what());
    }
}

bool isConvertedFile(const fs::path& path) {
    const fs::path model = modelAt(path);
    const frontend::InputFile file(model);
    return backend::hasKnownIdentifier(file, file.size()) || hasModelExtension(model);
}

} // namespace circlet
